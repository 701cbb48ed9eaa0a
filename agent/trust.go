package agent

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// memory is what the node has accepted, by installation and project.
type memory map[string]trust.Accepted

func (o order) memoryKey() string { return o.revision.Installation + "/" + string(o.project) }

func (cfg Config) trustFile() string {
	return cmp.Or(cfg.TrustFile, stateDir(cfg.StateDir).join(trust.FileName))
}

func (cfg Config) wholeTrustFile() string {
	whole, _ := filepath.Abs(cfg.trustFile()) // the state folder's own has worked
	return whole
}

// Trust words the rules of the node's trust file. It returns none if the node takes its server's word.
func Trust(cfg Config) (rules []string, err error) {
	file, _, err := loadTrust(cfg)
	if file == nil {
		return nil, err
	}
	return file.Rules(), file.Unmeetable(time.Now())
}

// loadTrust reads the files at each use, so that a signed change can rotate the keys. It returns nil for a node that has never had a trust file.
func loadTrust(cfg Config) (*trust.File, memory, error) {
	acceptedFile := stateDir(cfg.StateDir).acceptedFile()
	remembered, memoryErr := disk.ReadJSON[memory](acceptedFile)
	isNew := errors.Is(memoryErr, fs.ErrNotExist)
	if _, err := os.Lstat(cfg.trustFile()); isNew && errors.Is(err, fs.ErrNotExist) && cfg.TrustFile == "" {
		return nil, nil, nil
	}
	file, err := trust.Read(cfg.trustFileInForce())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fault.New(fault.Untrusted, "the trust file %s is missing", cfg.trustFile()).
			WithHint("Put it back. To have this node take its server's word again, also delete %s.", acceptedFile)
	case err != nil:
		return nil, nil, fault.New(fault.Untrusted, "cannot read the trust file: %v", err)
	case isNew:
		return file, memory{}, nil
	case memoryErr != nil || remembered == nil:
		return nil, nil, fault.New(fault.Untrusted, "cannot tell which revisions are old: %s is damaged", acceptedFile).
			WithHint("Restore it, or delete it once all earlier signatures have expired.")
	}
	return file, remembered, nil
}

// noteTrust remembers that there is a trust file, even a damaged one, so that its loss is never taken for permission. No run may be writing.
func (a *agent) noteTrust() error {
	if _, err := os.Lstat(a.cfg.trustFile()); err == nil {
		if _, err := os.Lstat(a.dir.acceptedFile()); errors.Is(err, fs.ErrNotExist) {
			return disk.WriteJSON(a.dir.acceptedFile(), memory{})
		}
	}
	return nil
}

func (a *agent) logTrust(ctx context.Context) {
	file, _, err := loadTrust(a.cfg)
	if file != nil {
		a.log.InfoContext(ctx, "running only signed revisions", "rules", strings.Join(file.Rules(), " | "))
	}
	// A trust file that cannot be read is noted too, or deleting it would lift the demand for signatures.
	if noteErr := a.noteTrust(); err == nil {
		err = noteErr
	}
	if err != nil {
		a.log.ErrorContext(ctx, "every call will be refused", "error", err)
	}
}

func (o order) request(call *deployv1.Call) trust.Request {
	return trust.Request{
		Revision: o.revision, Digest: o.digest, Action: o.action, Target: o.target,
		Follower: call.GetFollower(), Signatures: wire.ReadStatements(call.GetSignatures()),
	}
}

// checkTrust refuses a new call that the trust file does not let in. It remembers no revision yet.
func (a *agent) checkTrust(o order, call *deployv1.Call) (order, error) {
	if err := a.noteTrust(); err != nil {
		return o, err
	}
	file, remembered, err := loadTrust(a.cfg)
	if file == nil {
		return o, err
	}
	if call.GetFollower() {
		// Nobody signed a follower's name and labels, and expressions read them. So the journal gets the node's own.
		o.target = a.asFollower(file)
		call.Target = o.target.Encode()
	} else if o.target.Name != a.self.Name {
		return o, fault.New(fault.Untrusted, "the approvers saw this node as %q, and it is %s", o.target.Name, a.self.Name)
	}
	was := remembered[o.memoryKey()]
	req, err := a.requestFor(o, call)
	if err != nil {
		return o, err
	}
	if _, err := file.Verify(was, req, a.cfg.Now()); err != nil && !a.allowsOnlyUndo(file, was, o, call) {
		return o, err
	}
	if record, _ := a.recordToUndo(o); record != nil && o.action == revision.ActionUndo {
		return o, a.checkUndo(file, was, o, call, record)
	}
	return o, nil
}

func (a *agent) asFollower(file *trust.File) revision.Target {
	return revision.Target{Name: a.self.Name, ID: a.self.id, Action: revision.ActionApply, Labels: file.Labels}
}

// commit decides again as the run starts, which the server may have put off for any time, and makes that durable.
func (r *run) commit() error {
	return r.remember(func(file *trust.File, was trust.Accepted, req trust.Request) (trust.Accepted, error) {
		is, err := file.Verify(was, req, r.cfg.Now())
		if r.onlyUndoes = err != nil && (r.journal.hasUndone() || r.allowsOnlyUndo(file, was, r.order, r.journal.call)); r.onlyUndoes {
			return was, nil
		}
		return is, err
	})
}

func (r *run) noteEnd(succeeded bool) {
	err := r.remember(func(_ *trust.File, was trust.Accepted, req trust.Request) (trust.Accepted, error) {
		if r.onlyUndoes {
			req.Action = revision.ActionUndo
		}
		return was.After(req, succeeded, r.journal.begun()), nil
	})
	if err != nil {
		r.log.Error("cannot note how a run ended", "run", r.run, "error", err)
	}
}

func (r *run) remember(next func(*trust.File, trust.Accepted, trust.Request) (trust.Accepted, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	file, remembered, err := loadTrust(r.cfg)
	if file == nil {
		return err
	}
	req, err := r.requestFor(r.order, r.journal.call)
	if err != nil {
		return err
	}
	was := remembered[r.memoryKey()]
	req.Run = r.run
	is, err := next(file, was, req)
	if err != nil || r.dryRun() || reflect.DeepEqual(is, was) {
		return err
	}
	remembered[r.memoryKey()] = is
	return disk.WriteJSON(r.dir.acceptedFile(), remembered)
}
