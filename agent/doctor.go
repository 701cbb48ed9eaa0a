package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/checkup"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/host/task"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const probeTimeout = 10 * time.Second

// Doctor examines this host and its way to the servers. It changes nothing, and may run beside the agent.
// It serves node-agent, and its result has an internal type.
func Doctor(ctx context.Context, cfg Config) (found checkup.Findings) {
	examineLink(ctx, &found, cfg)
	if rules, err := Trust(cfg); err != nil {
		fix := cmp.Or(fault.From(err).Hint, "Mend the trust file, and check it with: node-agent trust")
		found.Add("trust", checkup.Failed, fault.From(err).Message, fix)
	} else if rules != nil {
		found.Add("trust", checkup.OK, "it runs only signed revisions", "")
	}
	examineState(&found, cfg)
	examineDocker(ctx, &found)
	examineSandbox(ctx, &found, cfg)
	if free, size := disk.Room(cfg.StateDir); size > 0 {
		found.Disk(cfg.StateDir, free, size, "Make room. With a full disk, runs are refused.")
	}
	return found
}

// EnrolledAs returns the node's name, or nothing if this host is none.
func EnrolledAs(cfg Config) string {
	self, _ := stateDir(cfg.StateDir).readIdentity()
	return self.Name
}

// Linked reports whether a server has a link to this node.
func Linked(ctx context.Context, cfg Config) bool {
	self, err := stateDir(cfg.StateDir).readIdentity()
	if err != nil {
		return false
	}
	res, _ := self.probe(ctx, cmp.Or(cfg.Server, self.Server))
	return res.GetLinked()
}

func (i identity) probe(ctx context.Context, address string) (*deployv1.ProbeResponse, error) {
	conn, err := i.dial(address, "", time.Now)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	res, err := deployv1.NewNodeServiceClient(conn).Probe(ctx, &deployv1.ProbeRequest{Protocols: wire.Protocols()})
	if err != nil {
		return nil, explain(err, address)
	}
	return res, nil
}

func examineLink(ctx context.Context, found *checkup.Findings, cfg Config) {
	dir := stateDir(cfg.StateDir)
	self, err := dir.readIdentity()
	switch {
	case errors.Is(err, errNotEnrolled):
		err = dir.notEnrolled()
	case errors.Is(err, fs.ErrPermission):
		err = fault.New(fault.PermissionDenied, "%v", err).WithHint("Run this as root.")
	case err == nil:
		_, err = dir.loadFences()
	}
	if err != nil {
		found.Fail("enrolment", err)
		return
	}
	found.Add("enrolment", checkup.OK, fmt.Sprintf("this is %s, of installation %s", self.Name, self.Installation), "")
	found.Add("certificate", checkup.If(time.Now().After(self.expires), checkup.Warning), "the node's lasts until "+self.expires.Format(time.DateOnly), "It renews at the agent's next link.")

	address := cmp.Or(cfg.Server, self.Server)
	res, err := self.probe(ctx, address)
	switch {
	case fault.Is(err, fault.DatabaseUnreachable):
		found.Add("database", checkup.Failed, fault.From(err).Message, "Nothing is wrong here. An admin runs: deployctl doctor")
	case fault.Is(err, fault.NodeRemoved) || fault.Is(err, fault.NodeCopied):
		found.Fail("enrolment", err)
	case err != nil:
		found.Fail("connectivity", err)
	default:
		found.Add("connectivity", checkup.OK, fmt.Sprintf("%s answers, runs %s and takes the certificate", address, res.GetVersion()), "")
		found.Clock("this host's", time.Since(res.GetTime().AsTime()))
		found.Add("database", checkup.OK, "the server reaches PostgreSQL", "")
		found.Add("quorum", checkup.If(res.GetBlocked() != "", checkup.Failed), cmp.Or(res.GetBlocked(), "runs can start"), "Nothing is wrong here. An admin runs: deployctl doctor")
		found.Add("link", checkup.If(!res.GetLinked(), checkup.Failed), map[bool]string{true: "the agent is linked", false: "no agent is linked as this node"}[res.GetLinked()],
			"Start it with systemctl enable --now node-agent, and read: journalctl -u node-agent")
	}
}

func examineState(found *checkup.Findings, cfg Config) {
	whole, _ := filepath.Abs(cfg.StateDir)
	dir := stateDir(whole)
	if _, err := dir.readIdentity(); !dir.hasBeenEnrolled() || errors.Is(err, fs.ErrPermission) {
		return // the check of the enrolment says why
	}
	damaged := dir.examineNode(cfg)
	for _, project := range dir.projects() {
		damaged = append(damaged, dir.examineProject(project, thorough)...)
	}
	for _, words := range damaged.words(dir) {
		found.Add(stateCheck, checkup.Failed, words, "Run: node-agent mend")
	}
	journals := damagedJournals(dir.runs())
	for _, runDir := range journals {
		found.Add(stateCheck, checkup.Warning, dir.relative(journalPath(runDir))+" is damaged",
			"The agent ends that run, and repeats none of it. See what it did, and retry it.")
	}
	if len(damaged)+len(journals) == 0 {
		found.Add(stateCheck, checkup.OK, "the files in "+whole+" are sound", "")
	}
}

func examineDocker(ctx context.Context, found *checkup.Findings) {
	ask := func(argv ...string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).Output()
		return strings.TrimSpace(string(out)), err
	}
	engine, err := ask("docker", "version", "--format", "{{.Server.Version}}")
	if errors.Is(err, exec.ErrNotFound) {
		found.Add("docker", checkup.OK, "not installed, and only Compose apps need it", "")
		return
	}
	if err != nil {
		found.Add("docker", checkup.Failed, "the engine does not answer", "Start it with systemctl enable --now docker, or set DOCKER_HOST for the agent.")
		return
	}
	program, version := stack.FindCompose(func(argv ...string) (string, bool) {
		out, err := ask(argv...)
		return out, err == nil
	})
	if program != nil {
		found.Add("docker", checkup.OK, "engine "+engine+", Compose "+version, "")
		return
	}
	found.Add("docker", checkup.Warning, "engine "+engine+", and no Compose of version 2 or later", "For Compose apps, install Docker's Compose plugin.")
}

func examineSandbox(ctx context.Context, found *checkup.Findings, cfg Config) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	level := map[bool]checkup.State{false: checkup.Warning, true: checkup.Failed}[cfg.RequireSandbox]
	switch err := task.TrySandbox(ctx); {
	case err == nil:
		found.Add("sandbox", checkup.OK, "bubblewrap works", "")
	case errors.Is(err, exec.ErrNotFound) && !cfg.RequireSandbox:
		found.Add("sandbox", checkup.OK, "bubblewrap is not installed, and only sandboxed tasks need it", "")
	default:
		found.Add("sandbox", level, text.Line(err.Error()), "Install bubblewrap, and let the agent's user make user namespaces.")
	}
}
