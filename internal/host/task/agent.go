package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/version"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/host/upgrade"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	agentPackage                            = "countersign-agent"
	defaultAgentTimeout, defaultAgentSettle = 2 * time.Minute, 10 * time.Second
)

// ErrPutBack is in the error of an agent task whose upgrade was undone.
var ErrPutBack = errors.New("was put back")

// Agent replaces the agent that runs it. The run goes on under the new agent, or fails under the old one.
type Agent struct {
	URL     string            `json:"url,omitempty" doc:"The http or https address of node-agent: the binary, an archive with it, a .deb or an .rpm."`
	Version string            `json:"version,omitempty" doc:"In place of url: a version of countersign-agent in the node's apt or dnf repositories."`
	SHA256  string            `json:"sha256" required:"true" doc:"The checksum of that file or package, in hex."`
	Headers map[string]string `json:"headers,omitempty" doc:"Request headers for url, such as Authorization."`
	Timeout plan.Duration     `json:"timeout,omitempty" doc:"How long the new agent has to link, before the old one is put back. The default is 2m."`
	Settle  plan.Duration     `json:"settle,omitempty" doc:"How long the new agent must then stay up. The default is 10s."`
}

// Upgrader is the agent's part in its own upgrade.
type Upgrader interface {
	// BeginUpgrade waits until no other run is at work, lets no other begin, has the server wait, and begins the trial.
	// Just before that it calls ready, which puts the new binary where the trial expects it.
	BeginUpgrade(ctx context.Context, t *upgrade.Trial, packageFile string, ready func() error) error
	// ConfirmRun returns nil once a server has said, just now, that the run may go on.
	ConfirmRun(ctx context.Context) error
}

// Validate implements Spec.
func (a *Agent) Validate(v *Validator) {
	_, err := a.download().digest()
	v.refuse("sha256", err != nil, "sha256 must be 64 hex digits, as sha256sum prints them")
	v.refuse("", count(a.URL != "", a.Version != "") != 1, "give either url or version")
	if a.URL != "" {
		v.address("url", a.URL)
		return
	}
	v.refuse("version", !packageName.MatchString(agentPackage+"="+a.Version),
		"%q is not a package's version: write it as the package manager does, such as 1.4.2", a.Version)
	v.refuse("", a.Headers != nil, "headers need url")
}

// Summary implements Spec.
func (a *Agent) Summary() string {
	if a.Version != "" {
		return agentPackage + "=" + a.Version
	}
	return "from " + a.URL
}

func (a *Agent) needs(facts.Facts) Trait {
	if a.Version != "" {
		return needsPackageManager
	}
	return 0
}

func (a *Agent) download() *Download {
	return &Download{URL: a.URL, SHA256: a.SHA256, Headers: a.Headers}
}

// ownTrial returns the trial that the step in hand began, or nil.
func (h *Host) ownTrial() *upgrade.Trial {
	if t, _ := h.Setup.Upgrades.Latest(); t != nil && t.Step == h.Mark {
		return t
	}
	return nil
}

// Check implements Spec. It downloads nothing, so it knows what a file contains only once a run has fetched it.
func (a *Agent) Check(ctx context.Context, h *Host) (string, error) {
	if t := h.ownTrial(); t != nil {
		return t.Change, nil
	}
	running, err := upgrade.Running()
	if err != nil {
		return "", err
	}
	b, isKnown := a.knownBuild(h)
	if sum, _ := a.download().digest(); sum == running {
		return "", nil
	}
	// Two projects that ask for different agents would otherwise repair each other's work for ever.
	if h.Upkeep && running != b.Binary && running == h.Setup.Upgrades.Approved() {
		return "", nil
	}
	if !isKnown {
		return "download, and replace the agent " + version.Version + " if it is another", nil
	}
	if running != b.Binary {
		return "replace the agent " + version.Version, nil
	}
	if p := b.Package; p != nil && h.listedVersion(ctx, *p) != p.Version {
		return "install " + p.Name + " " + p.Version, nil
	}
	return "", nil
}

// stage refuses, before any task has run, an upgrade that could not be made.
func (a *Agent) stage(ctx context.Context, h *Host) error {
	if change, err := a.Check(ctx, h); change == "" {
		return err
	}
	b, err := a.fetchBuild(ctx, h)
	if err != nil {
		return err
	}
	if change, err := a.Check(ctx, h); change == "" {
		return err
	}
	_, err = b.fits(ctx, h)
	return err
}

// Apply implements Spec. It ends with ErrStopping as the guard stops the agent. The next agent begins it again, and it
// then says what came of the trial.
func (a *Agent) Apply(ctx context.Context, h *Host) error {
	t := h.ownTrial()
	if t == nil {
		var err error
		if t, err = a.begin(ctx, h); err != nil {
			return untouched{err}
		}
	}
	for !t.Ended() {
		if t.Phase() == upgrade.Trying {
			if err := proveItself(ctx, h, t); err != nil {
				return err
			}
		}
		if err := h.pause(ctx, upgrade.Poll); err != nil {
			return err
		}
	}
	switch t.Phase() {
	case upgrade.Kept:
		h.Site.Note("the agent is now " + version.Version + ", and was " + t.From)
		return errors.Join(h.Undo.NoteStep(undo.Step{Key: h.step.Key, Lasting: true}), h.Setup.Upgrades.NoteApproved(t.Binary))
	case upgrade.Undone:
		return untouched{tellVerdict(h, t.Verdict())}
	}
	return fmt.Errorf("%s was removed before the upgrade had ended, and the agent is now %s", t.GuardUnit(), version.Version)
}

func (a *Agent) begin(ctx context.Context, h *Host) (*upgrade.Trial, error) {
	b, err := a.fetchBuild(ctx, h)
	if err != nil {
		return nil, err
	}
	if last, _ := h.Setup.Upgrades.Latest(); h.Upkeep && last != nil && last.Binary == b.Binary && last.Phase() == upgrade.Undone {
		return nil, errors.New("the last upgrade to this agent was undone, and only a deploy tries it again")
	}
	t := &upgrade.Trial{
		Step: h.Mark, From: version.Version, Binary: b.Binary, Package: b.Package,
		Timeout: a.Timeout.Or(defaultAgentTimeout), Settle: a.Settle.Or(defaultAgentSettle),
	}
	if t.Change, err = a.Check(ctx, h); err != nil {
		return nil, err
	}
	file := a.download().cached(h)
	return t, h.Upgrader.BeginUpgrade(ctx, t, file, func() (err error) {
		if t.Service, err = b.fits(ctx, h); err != nil {
			return err
		}
		if b.Package != nil {
			t.Listed = h.listedVersion(ctx, *b.Package)
		}
		if err = h.unpackAgent(ctx, file, t.Service); err != nil {
			_ = os.Remove(t.NewFile())
		}
		return err
	})
}

// proveItself is the new agent's part. A failure goes to the guard and not to the run, which ignore_errors would
// take on to its next task.
func proveItself(ctx context.Context, h *Host, t *upgrade.Trial) error {
	running, err := upgrade.Running()
	if err == nil && running != t.Binary {
		err = fmt.Errorf("%s started another binary than the new one", t.Unit)
	}
	if err == nil {
		err = h.pause(ctx, t.Settle)
	}
	if err == nil {
		err = h.Upgrader.ConfirmRun(ctx)
	}
	if err == nil {
		err = t.Pass()
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrStopping) {
		return err
	}
	_ = t.Object(h.Mask.Hide(err.Error())) // without that, the guard waits until the time is up
	return nil
}

func tellVerdict(h *Host, v upgrade.Verdict) error {
	for _, line := range v.LastWords {
		fmt.Fprintln(h.Output, text.Line(line))
	}
	words := v.Cause
	if headline := v.Headline(); headline != "" {
		words += "; its last words: " + text.Line(headline)
	}
	if v.Left != nil {
		words += "; NOT undone (" + strings.Join(v.Left, "; ") + ")"
	}
	return fmt.Errorf("the agent %s %w: %s", version.Version, ErrPutBack, words)
}
