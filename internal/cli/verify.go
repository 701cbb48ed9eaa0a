package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-deploy/countersign/internal/contexts"
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// verified is what audit verify found.
type verified struct {
	Receipts int64  `json:"receipts"`
	Root     string `json:"root"`
	Key      string `json:"key"`
	// Withheld receipts were checked by their hash, since the caller may not read them.
	Withheld int64 `json:"withheld"`
	// Extends is the size of the kept checkpoint, or zero if there was none.
	Extends        int64  `json:"extends"`
	CheckpointFile string `json:"checkpoint_file"`
}

func (a *app) auditVerifyCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check every receipt against the signed checkpoints",
		Long: `Check every receipt against the signed checkpoints. The hashing is done here, not on the server.

The log's key and latest checkpoint are then kept in a file, and the next run proves that the log
has only grown since. Keep that file where the database's owner cannot change it.`,
		Example: "  deployctl audit verify\n  deployctl audit verify --checkpoint /srv/audit/countersign.checkpoint",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			v, err := a.verifyLog(ctx, file)
			if err != nil {
				return err
			}
			return a.resultValue(func() any { return v }, func() { a.out.verified(v) })
		}),
	}
	cmd.Flags().StringVar(&file, "checkpoint", "", "`file` in which to keep the checkpoint (default: beside the config)")
	return cmd
}

func (p *printer) verified(v verified) {
	p.line(good.f("Verified %s against the signed checkpoint.", text.Count(v.Receipts, "receipt")))
	if v.Withheld > 0 {
		p.linef("%d of them, which you may not read, were checked by their hashes.", v.Withheld)
	}
	if v.Extends > 0 {
		p.linef("The log has only grown since you last verified it, at receipt %d.", v.Extends)
	} else {
		p.linef("This is the first check from here, so a log that was cut short earlier would not show.")
	}
	p.field("Root", normal.of(v.Root))
	p.field("Key", normal.of(v.Key))
	p.field("Kept in", normal.of(v.CheckpointFile))
}

func (a *app) verifyLog(ctx context.Context, file string) (verified, error) {
	stream, err := a.api.Audit.ReadLog(ctx, new(deployv1.ReadLogRequest))
	if err != nil {
		return verified{}, err
	}
	defer stream.Close()
	if !stream.Receive() {
		return verified{}, errors.Join(stream.Err(), errors.New("the server sent no log"))
	}
	v, head := verified{Key: stream.Msg().GetKey(), CheckpointFile: file}, stream.Msg().GetCheckpoint()
	key, err := note.NewVerifier(v.Key)
	if err != nil {
		return v, fault.New(fault.LogTampered, "the server's log key is not valid: %v", err)
	}
	if file == "" {
		v.CheckpointFile = filepath.Join(filepath.Dir(contexts.Path()), "checkpoints", digest.Of([]byte(key.Name())).Hex()[:16])
	}
	kept, err := keptCheckpoint(v.CheckpointFile, v.Key)
	if err != nil {
		return v, err
	}
	verifier, err := ledger.NewVerifier(key, head, kept)
	if err != nil {
		return v, err
	}
	if v.Withheld, err = feed(verifier, stream); err != nil {
		return v, err
	}
	checkpoint, err := verifier.Finish()
	if err != nil {
		return v, err
	}
	v.Receipts, v.Root, v.Extends = checkpoint.Size, checkpoint.Root.String(), verifier.KeptSize()
	if err := os.MkdirAll(filepath.Dir(v.CheckpointFile), 0o700); err != nil {
		return v, err
	}
	return v, disk.WriteFile(v.CheckpointFile, []byte(v.Key+"\n"+head), 0o644)
}

// feed passes the verifier the message in hand and all that follow.
func feed(verifier *ledger.Verifier, stream *connect.ServerStreamForClient[deployv1.ReadLogResponse]) (withheld int64, err error) {
	for more := true; more; more = stream.Receive() {
		for _, e := range stream.Msg().GetEntries() {
			if len(e.GetWithheldHash()) > 0 {
				withheld++
			}
			err := verifier.Add(ledger.Entry{
				Number: e.GetNumber(), Body: e.GetBody(), WithheldHash: e.GetWithheldHash(),
				StoredHash: e.GetStoredHash(), Checkpoint: e.GetCheckpoint(), AlteredColumn: e.GetAlteredColumn(),
			})
			if err != nil {
				return 0, err
			}
		}
	}
	return withheld, stream.Err()
}

// keptCheckpoint reads the file, which holds the log's key and then a signed checkpoint.
func keptCheckpoint(file, key string) (string, error) {
	raw, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	content, _ := text.FromFile(raw)
	keptKey, checkpoint, _ := strings.Cut(content, "\n")
	if _, err := note.NewVerifier(keptKey); err != nil {
		return "", fault.New(fault.InvalidArgument, "%s is not a checkpoint file", file).WithHint("Restore it, or name a file that does not exist yet.")
	}
	if keptKey != key {
		return "", fault.New(fault.LogTampered, "the log is signed by %s, and %s was made under %s", key, file, keptKey).
			WithHint("This is another installation, or the log was made anew.")
	}
	return strings.TrimRight(checkpoint, "\n") + "\n", nil
}
