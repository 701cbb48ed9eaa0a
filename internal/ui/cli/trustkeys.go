package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// gatherKeys adds the lines of --key and --user to the edit.
func (w *trustWriting) gatherKeys(ctx context.Context) error {
	for _, given := range w.keyFiles {
		lines, err := linesOfKeyFile(given)
		if err != nil {
			return err
		}
		w.edit.Add = append(w.edit.Add, lines...)
	}
	unmatched := slices.Clone(w.fingerprints)
	for _, user := range w.users {
		keys, err := w.confirmedKeys(ctx, user)
		if err != nil {
			return err
		}
		for _, key := range keys {
			w.edit.Add = append(w.edit.Add, signed.SignerLine(user, key))
			unmatched = slices.DeleteFunc(unmatched, func(given string) bool { return given == confirmation(user, key) })
		}
	}
	if len(unmatched) > 0 {
		return fault.New(fault.InvalidArgument, "--fingerprint %s matches no key of a --user", unmatched[0])
	}
	return nil
}

// confirmation names the user too, or a server could offer one person's confirmed key as another's.
func confirmation(user string, key ssh.PublicKey) string {
	return user + "=" + string(signed.FingerprintOf(key))
}

// linesOfKeyFile takes NAME=FILE.
func linesOfKeyFile(given string) (lines []string, err error) {
	name, file, _ := strings.Cut(given, "=")
	if name == "" || file == "" || strings.ContainsAny(name, " \t") {
		return nil, fault.New(fault.InvalidArgument, "--key takes NAME=FILE, such as alice=id_ed25519.pub")
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	for rest := []byte(text.FromFile(content)); len(rest) > 0; {
		var key ssh.PublicKey
		if key, _, _, rest, err = ssh.ParseAuthorizedKey(rest); err != nil {
			break // only comments are left
		}
		lines = append(lines, signed.SignerLine(name, key))
	}
	if len(lines) == 0 {
		return nil, fault.New(fault.InvalidArgument, "%s has no SSH public key", file).WithHint("Name the file that ends in .pub.")
	}
	return lines, nil
}

// confirmedKeys returns those of the keys that the server has for a user which the caller vouches for.
func (w *trustWriting) confirmedKeys(ctx context.Context, user string) (confirmed []ssh.PublicKey, err error) {
	offered, err := w.keysSignedWith(ctx, user)
	if err != nil {
		return nil, err
	}
	if len(offered) == 0 {
		return nil, fault.New(fault.NotFound, "the log has no recent signature by %s", user).
			WithHint("Ask for their key, and give it with --key or --line.")
	}
	var fingerprints []string
	for _, key := range offered {
		fingerprints = append(fingerprints, string(signed.FingerprintOf(key)))
		if w.confirms(ctx, user, key) {
			confirmed = append(confirmed, key)
		}
	}
	if len(confirmed) == 0 {
		return nil, fault.New(fault.Declined, "no key of %s was confirmed: the server offers %s", user, text.List(fingerprints)).
			WithHint("Ask %s for the fingerprint, and give it as --fingerprint %[1]s=SHA256:...", user)
	}
	return confirmed, nil
}

func (w *trustWriting) confirms(ctx context.Context, user string, key ssh.PublicKey) bool {
	if len(w.fingerprints) > 0 || !w.proc.CanAsk() {
		return slices.Contains(w.fingerprints, confirmation(user, key))
	}
	return w.agrees(ctx, fmt.Sprintf("The server says that %s has signed with %s. Has %[1]s told you that fingerprint?",
		user, signed.FingerprintOf(key)))
}

// keysSignedWith looks through one page of the user's latest votes and signatures.
func (w *trustWriting) keysSignedWith(ctx context.Context, user string) (keys []ssh.PublicKey, err error) {
	res, err := w.api.Audit.ListReceipts(ctx, &deployv1.ListReceiptsRequest{
		Filter: &deployv1.ReceiptFilter{
			Org: cmp.Or(w.org, id.Default), Actor: user, Kind: string(ledger.ProposalVoted + "," + ledger.ProposalSigned),
		},
		NewestFirst: true, PageSize: pageSize,
	})
	if err != nil {
		return nil, err
	}
	seen := map[signed.Fingerprint]bool{}
	for _, receipt := range res.GetReceipts() {
		// A vote need not have a signature.
		if key, err := wire.ReadStatement(receipt.GetSigned()).PublicKey(); err == nil && !seen[signed.FingerprintOf(key)] {
			keys, seen[signed.FingerprintOf(key)] = append(keys, key), true
		}
	}
	return keys, nil
}
