package cli

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// sshKey is a key as ssh-keygen -Y sign takes one: a private key, or the public half of one that ssh-agent has.
type sshKey struct {
	file    string
	content []byte
	public  ssh.PublicKey
	// signer is nil until the passphrase has been given.
	signer ssh.Signer
}

// readKey asks for no passphrase, so that the key is not unlocked before its owner has read the change.
func (a *app) readKey(ctx context.Context, file string) (*sshKey, error) {
	raw, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "cannot read the key: %v", err)
	}
	content := text.FromFile(raw)
	k := &sshKey{file: file, content: []byte(content)}
	if k.signer, err = ssh.ParsePrivateKey(k.content); err == nil {
		k.public = k.signer.PublicKey()
		return k, nil
	}
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if isLocked {
		k.public = locked.PublicKey
	} else {
		k.public, _, _, _, _ = ssh.ParseAuthorizedKey(k.content)
	}
	if _, isCertificate := k.public.(*ssh.Certificate); isCertificate || k.public == nil {
		return nil, fault.New(fault.InvalidArgument, "%s is neither a private key that this program can use nor a plain public key", file).
			WithHint("For a hardware key, or one in an old format, run ssh-add and name its .pub file.")
	}
	if k.signer = a.fromAgent(ctx, k.public); k.signer != nil || (isLocked && a.proc.CanAsk()) {
		return k, nil
	}
	why := "is a public key"
	if isLocked {
		why = "has a passphrase, there is no terminal to ask on"
	}
	return nil, fault.New(fault.InvalidArgument, "%s %s, and no ssh-agent has %s", file, why, signed.FingerprintOf(k.public)).WithHint("Add it with ssh-add.")
}

func (a *app) fromAgent(ctx context.Context, public ssh.PublicKey) ssh.Signer {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", a.proc.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	signers, _ := sshagent.NewClient(conn).Signers()
	for _, s := range signers {
		if bytes.Equal(s.PublicKey().Marshal(), public.Marshal()) {
			return s
		}
	}
	return nil
}

func (k *sshKey) sign(a signed.Approval, proc program.Process) (signed.Statement, error) {
	if k.signer == nil {
		passphrase, err := proc.AskUnseen("Passphrase for " + k.file)
		if err == nil {
			k.signer, err = ssh.ParsePrivateKeyWithPassphrase(k.content, passphrase)
		}
		if err != nil {
			return signed.Statement{}, fault.New(fault.InvalidArgument, "cannot unlock %s: %v", k.file, err)
		}
	}
	return a.Sign(k.signer)
}
