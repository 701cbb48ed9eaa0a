package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// verified is what audit verify found.
type verified struct {
	Receipts int64  `json:"receipts"`
	Root     string `json:"root"`
	Key      string `json:"key"`
	// Withheld receipts were checked by their hash, since the caller may not read them.
	Withheld int64 `json:"withheld"`
	// Signatures are those of approvers and nodes, but for those in the first SignaturesAfter receipts, which an earlier run checked.
	Signatures      int64 `json:"signatures"`
	SignaturesAfter int64 `json:"signatures_after"`
	// Extends is the size of the kept checkpoint, or zero if there was none.
	Extends        int64  `json:"extends"`
	CheckpointFile string `json:"checkpoint_file"`
	File           string `json:"file"`
	// SigningOrigins are where passkeys made the signatures that were checked.
	SigningOrigins []signed.Origin `json:"signing_origins,omitempty"`
}

// verifying is what a log is checked against.
type verifying struct {
	// key is a verifier key, or a file that starts with one.
	key, checkpointFile string
	// origins are the only places where passkeys may have signed. If there are none, each receipt names its own.
	origins []signed.Origin
	// whole refuses a log in which some receipts are only hashes.
	whole bool
	// each, if set, gets the entries as they are read. They hold only if the check ends well.
	each func(ledger.Entry)
	// redact, if set, gives what a server's entry is exported as, and what each gets. The check has it whole.
	redact func(ledger.Entry) ledger.Entry
}

func (v verifying) redacted(e ledger.Entry) ledger.Entry {
	if v.redact == nil {
		return e
	}
	return v.redact(e)
}

func (v *verifying) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&v.checkpointFile, "checkpoint", "", "`file` in which to keep the checkpoint (default, for a server's log: beside the config)")
	cmd.Flags().StringVar(&v.key, "key", "", "the log's public `key`, or a file that has it")
	cmd.Flags().Func("signing-origin", "fail if a passkey signed anywhere but at this `URL`; repeatable", func(value string) error {
		origin, err := signed.ParseOrigin(value)
		v.origins = append(v.origins, origin)
		return err
	})
}

func (a *app) auditVerifyCommand() *cobra.Command {
	var against verifying
	var file string
	var partial, acceptGaps bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check every receipt against the signed checkpoints",
		Long: `Check every receipt against the signed checkpoints. The hashing is done here, not on the server.

The log's key and latest checkpoint are then kept in a file, and the next run proves that the log
has only grown since. Keep that file where the database's owner cannot change it.

Given a folder from audit evidence, it also makes each page and CSV again, and compares them.`,
		Example: `  deployctl audit verify
  deployctl audit verify --file receipts.jsonl --key log.pub --checkpoint audit.checkpoint
  deployctl audit verify --file evidence-q1 --key log.pub`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if info, err := os.Stat(file); err == nil && info.IsDir() {
				return a.verifyEvidence(file, against, partial, acceptGaps)
			}
			if against.whole = file != "" && !partial; cmd.Flags().Changed("file") {
				return a.showVerified(against.export(file))
			}
			return a.online(func(ctx context.Context, _ []string) error {
				return a.showVerified(a.verifyServer(ctx, against, io.Discard))
			})(cmd, args)
		},
	}
	against.flags(cmd)
	cmd.Flags().StringVar(&file, "file", "", "check this `export` or folder of evidence instead, with no server; needs --key or --checkpoint")
	cmd.Flags().BoolVar(&partial, "partial", false, "take an export that has only the hashes of some receipts, or a folder that lacks some diffs")
	cmd.Flags().BoolVar(&acceptGaps, "accept-gaps", false, "take a folder whose maker says that the receipts it lacks are other orgs'")
	return cmd
}

func (a *app) auditExportCommand() *cobra.Command {
	var against verifying
	cmd := &cobra.Command{
		Use:     "export FILE",
		Short:   "Verify the log, and write it to a file that anyone with its public key can check",
		Example: "  deployctl audit export receipts.jsonl",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if same, _ := filepath.Abs(args[0]); args[0] == "-" || slices.ContainsFunc([]string{against.checkpointFile, against.key}, func(name string) bool {
				other, _ := filepath.Abs(name)
				return other == same
			}) {
				return fault.New(fault.InvalidArgument, "the export needs a file of its own, and %s is none", args[0])
			}
			var v verified
			err := writeNamed(args[0], func(f *os.File) (err error) {
				w := bufio.NewWriter(f)
				if v, err = a.verifyServer(ctx, against, w); err != nil {
					return err
				}
				return w.Flush()
			})
			v.File = args[0]
			return a.showVerified(v, err)
		}),
	}
	against.flags(cmd)
	return cmd
}

// writeNamed writes a file that the user has named, whole or not at all.
func writeNamed(name string, fill func(*os.File) error) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fault.New(fault.InvalidArgument, "%s is there, and is not a regular file", name)
	}
	filled := false
	err := disk.Replace(name, 0o600, func(f *os.File) error {
		filled = true
		return fill(f)
	})
	if err != nil && !filled {
		return fault.New(fault.InvalidArgument, "%v", err)
	}
	return err
}

func (a *app) showVerified(v verified, err error) error {
	if err != nil {
		return err
	}
	return a.resultValue(func() any { return v }, func() { a.out.verified(v) })
}

func (p *printer) verified(v verified) {
	p.line(good.f("Verified %s against the signed checkpoint, and %s of approvers and nodes.", text.Count(v.Receipts, "receipt"), text.Count(v.Signatures, "signature")))
	if v.Withheld > 0 && v.File != "" {
		p.line(caution.f("The export is partial: of %s it has only the hashes. Verifying it takes --partial.", text.Count(v.Withheld, "receipt")))
	} else if v.Withheld > 0 {
		p.linef("%d of the receipts, which you may not read, were checked by their hashes.", v.Withheld)
	}
	if len(v.SigningOrigins) > 0 {
		p.linef("Passkeys signed at %s.", strings.Join(id.Strings(v.SigningOrigins), ", "))
	}
	if v.Extends > 0 {
		p.linef("The log has only grown since you last verified it, at receipt %d.", v.Extends)
		if v.SignaturesAfter > 0 {
			p.linef("The signatures up to there were checked then.")
		}
	} else {
		p.linef("This is the first check from here, so a log that was cut short earlier would not show.")
	}
	p.field("Root", normal.of(v.Root))
	p.field("Key", normal.of(v.Key))
	for _, f := range [][2]string{{"Kept in", v.CheckpointFile}, {"Export", v.File}} {
		if f[1] != "" {
			p.field(f[0], normal.of(f[1]))
		}
	}
}

func (a *app) verifyServer(ctx context.Context, against verifying, export io.Writer) (verified, error) {
	stream, err := a.api.Audit.ReadLog(ctx, new(deployv1.ReadLogRequest))
	if err != nil {
		return verified{}, err
	}
	defer stream.Close()
	if !stream.Receive() {
		return verified{}, errors.Join(stream.Err(), errors.New("the server sent no log"))
	}
	head := ledger.Kept{Key: stream.Msg().GetKey(), Checkpoint: stream.Msg().GetCheckpoint()}
	if name, _, _ := strings.Cut(head.Key, "+"); against.checkpointFile == "" {
		against.checkpointFile = filepath.Join(filepath.Dir(a.configFile()), "checkpoints",
			digest.Of([]byte(name)).Hex()[:16])
	}
	if err := ledger.WriteHead(export, head); err != nil {
		return verified{}, err
	}
	return against.check(head, func(yield func(ledger.Entry, error) bool) {
		for more := true; more; more = stream.Receive() {
			for _, m := range stream.Msg().GetEntries() {
				e := ledger.Entry{
					Number: m.GetNumber(), Body: m.GetBody(), WithheldHash: m.GetWithheldHash(),
					StoredHash: m.GetStoredHash(), Checkpoint: m.GetCheckpoint(), AlteredColumn: m.GetAlteredColumn(),
				}
				if export != io.Discard {
					err = ledger.WriteEntry(export, against.redacted(e))
				}
				if !yield(e, err) {
					return
				}
			}
		}
		if stream.Err() != nil {
			yield(ledger.Entry{}, stream.Err())
		}
	})
}

func (v verifying) export(file string) (verified, error) {
	f, err := os.Open(file)
	if err != nil {
		return verified{}, fault.New(fault.InvalidArgument, "%v", err)
	}
	defer f.Close()
	head, entries, err := ledger.ReadExport(f)
	if err != nil {
		return verified{}, err
	}
	if kept, err := v.kept(); err == nil && kept.Key == "" {
		return verified{}, fault.New(fault.InvalidArgument, "anyone can sign a file, so say which key it must have: give --key, or a --checkpoint from an earlier check").
			WithHint("deployctl audit verify prints the key. Get it from someone other than whoever gave you the file.")
	}
	found, err := v.check(head, entries)
	found.File = file
	return found, err
}

// kept returns the key and the checkpoint that are known from outside the log, if any.
func (v verifying) kept() (kept ledger.Kept, err error) {
	if kept, err = ledger.ReadKept(v.checkpointFile); err != nil || v.key == "" {
		return kept, err
	}
	given := ledger.Kept{Key: v.key}
	if _, notKey := note.NewVerifier(v.key); notKey != nil {
		if given, _ = ledger.ReadKept(v.key); given.Key == "" {
			return kept, fault.New(fault.InvalidArgument,
				"--key is neither a log's key, which starts with countersign/, nor a file that has one")
		}
	}
	if kept.Key != "" && kept.Key != given.Key {
		return kept, fault.New(fault.InvalidArgument, "%s was made under another key than --key", v.checkpointFile)
	}
	// A file that someone else has handed over vouches for no signature.
	kept.SignaturesChecked = kept.SignaturesChecked && kept.Checkpoint != ""
	kept.Key, kept.Checkpoint = given.Key, cmp.Or(kept.Checkpoint, given.Checkpoint)
	return kept, nil
}

func (v verifying) check(head ledger.Kept, entries iter.Seq2[ledger.Entry, error]) (verified, error) {
	found := verified{Key: head.Key, CheckpointFile: v.checkpointFile}
	kept, err := v.kept()
	if err != nil {
		return found, err
	}
	if kept.Key != "" && kept.Key != head.Key {
		return found, fault.New(fault.LogTampered, "the log is signed by %.200s, and should be by %s", head.Key, kept.Key).
			WithHint("This is another installation, or the log was made anew.")
	}
	key, err := note.NewVerifier(head.Key)
	if err != nil {
		return found, fault.New(fault.LogTampered, "the log's key is not valid: %v", err)
	}
	verifier, err := ledger.NewVerifier(key, head.Checkpoint, kept)
	if err != nil {
		return found, err
	}
	verifier.PinOrigins(v.origins...)
	if kept.SignaturesChecked && len(v.origins) == 0 {
		found.SignaturesAfter = verifier.KeptSize()
	}
	const maxNamed = 5
	var withheld []string
	for e, err := range entries {
		if err == nil {
			err = verifier.Add(e)
		}
		if err != nil {
			return found, err
		}
		if v.each != nil {
			v.each(v.redacted(e))
		}
		if len(e.WithheldHash) > 0 {
			if found.Withheld++; len(withheld) < maxNamed {
				withheld = append(withheld, fmt.Sprint(e.Number))
			} else {
				withheld = append(withheld[:maxNamed], "…")
			}
		}
	}
	checkpoint, err := verifier.Finish()
	found.Receipts, found.Root, found.Extends, found.Signatures = checkpoint.Size, checkpoint.Root.String(), verifier.KeptSize(), verifier.Signed()
	found.SigningOrigins = verifier.SigningOrigins()
	if err == nil && v.whole && withheld != nil {
		err = fault.New(fault.LogTampered, "the export lacks the text of %s: %s", text.Count(found.Withheld, "receipt"), strings.Join(withheld, ", ")).
			WithHint("They were cut out, or whoever made it may not read them. Get one from an admin of the installation, or add --partial.")
	}
	if err != nil || v.checkpointFile == "" {
		return found, err
	}
	head.SignaturesChecked = found.Withheld == 0
	if err := os.MkdirAll(filepath.Dir(v.checkpointFile), 0o700); err != nil {
		return found, err
	}
	return found, head.Write(v.checkpointFile)
}
