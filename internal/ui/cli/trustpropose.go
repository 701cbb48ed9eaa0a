package cli

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/trustapp"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trustProposing is one run of trust propose.
type trustProposing struct {
	*app
	project, repository string
	yes                 bool

	file *trust.File
	// needsNewAgent is set if an agent from before passkeys could not take the file.
	needsNewAgent bool
	clone         *worktree.Copy
	commit        string
}

func (a *app) trustProposeCommand() *cobra.Command {
	t := &trustProposing{app: a}
	cmd := &cobra.Command{
		Use:   "propose DIR",
		Short: "Propose a committed trust file to every node of its pool",
		Long: `Propose DIR/trust.yaml to every node of the pool that it names, as an ordinary change.
DIR is in a git clone, and the commit that is checked out must have been pushed.

It refuses a file that would lock the pool out. The first time, it creates the project that
carries the file, which needs the admin role. That project asks for as many approvals and
signatures as the file does.`,
		Example: `  deployctl trust propose keys -m "add carol's passkey"`,
	}
	flags := cmd.Flags()
	flags.StringVar(&t.project, "project", "", "the `project` that carries the file (default: trust-POOL)")
	flags.StringVar(&t.repository, "repo", "", "for a new project, the `URL` at which the server reads the repository (default: the clone's origin)")
	flags.BoolVarP(&t.yes, "yes", "y", false, "do not ask whether the fingerprints have been compared")
	return a.proposing(cmd, t.run)
}

func (t *trustProposing) run(ctx context.Context, ask asking) error {
	if err := t.read(ctx, ask.args[0]); err != nil {
		return err
	}
	t.project = cmp.Or(t.project, "trust-"+t.file.Pool)
	// A project that the caller cannot see would go unchecked.
	if err := t.needWholeOrg(ctx); err != nil {
		return err
	}
	projects, _, err := t.listProjects(ctx, false)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(projects, func(p *deployv1.Project) bool {
		return p.GetName() == t.project || slices.Contains(p.GetFormerNames(), t.project)
	})
	isNew := at < 0
	if isNew {
		projects = append(projects, &deployv1.Project{Name: t.project, Pool: t.file.Pool})
	} else if err := t.adopt(projects[at]); err != nil {
		return err
	}
	warnings, err := t.checkPool(ctx, projects)
	if err != nil {
		return err
	}
	if err := t.confirmFile(ctx, warnings); err != nil {
		return err
	}
	if isNew {
		if err := t.createProject(ctx); err != nil {
			return err
		}
	}
	// The pin makes the proposal carry the very file that was checked here.
	// The rerun reaches a node that has this revision, but whose file was since changed by hand.
	return t.prepare(ctx, &deployv1.ReconcileIntent{Project: t.project, Ref: t.commit, Pin: true, Rerun: true}, ask)
}

func (t *trustProposing) read(ctx context.Context, dir string) (err error) {
	if t.file, err = trust.Read(filepath.Join(dir, trust.FileName)); err != nil {
		return fault.New(fault.InvalidArgument, "%v", err).
			WithHint("Name a folder that deployctl trust write has written.")
	}
	manifest, err := readOrNothing(filepath.Join(dir, trustManifestName))
	if err != nil {
		return err
	}
	if !bytes.Contains(manifest, []byte(trust.FileName)) {
		return fault.New(fault.InvalidArgument, "%s has no %s that deploys %s", dir, trustManifestName, trust.FileName).
			WithHint("Write one with: deployctl trust write %s", text.ShellWord(dir))
	}
	t.needsNewAgent = t.file.SigningOrigin != "" || bytes.Contains(manifest, []byte("facts."+facts.TrustFile))
	if t.clone, err = worktree.Open(ctx, dir); err != nil {
		return err
	}
	if t.clone.NoClone != nil {
		return fault.New(fault.InvalidArgument, "%s is not in a git clone: %v", dir, t.clone.NoClone).
			WithHint("Commit the folder to a repository that the server can read.")
	}
	if t.clone.StandingOf(path.Join(t.clone.Dir, trust.FileName)) == worktree.Ignored {
		return fault.New(fault.InvalidArgument, "git ignores %s in %s, and the server reads it from git", trust.FileName, dir)
	}
	t.commit, err = t.clone.Commit(ctx)
	return err
}

func (t *trustProposing) subject(originalName string) string {
	return cmp.Or(t.org, id.Default) + "/" + originalName
}

// threshold is that of a new project.
func (t *trustProposing) threshold() int32 { return int32(t.file.ThresholdOf(t.subject(t.project))) }

// adopt refuses a project that would deploy another folder, or to another pool.
func (t *trustProposing) adopt(p *deployv1.Project) error {
	if p.GetPool() != t.file.Pool || p.GetPath() != t.clone.Dir {
		return fault.New(fault.InvalidArgument, "%s deploys the folder %q to pool %s, and this file is in %q and for pool %s",
			p.GetName(), p.GetPath(), p.GetPool(), t.clone.Dir, t.file.Pool).
			WithHint("Name another project with --project, or change this one with: deployctl project set %s", p.GetName())
	}
	t.project = p.GetName()
	return nil
}

func (t *trustProposing) checkPool(ctx context.Context, projects []*deployv1.Project) (warnings []string, err error) {
	nodes, err := t.listNodes(ctx, &deployv1.ListNodesRequest{Pool: t.file.Pool, PageSize: pageSize})
	if err != nil {
		return nil, err
	}
	if len(nodes) == 0 {
		return nil, fault.New(fault.InvalidArgument, "the trust file is for pool %s, which has no nodes", t.file.Pool).
			WithHint("Name another with: deployctl trust write DIR --pool POOL")
	}
	pool := trustapp.Pool{Nodes: map[string]facts.Facts{}}
	for _, n := range nodes {
		pool.Nodes[n.GetName()] = n.GetFacts()
	}
	for _, p := range projects {
		if p.GetPool() != t.file.Pool {
			continue
		}
		placement, err := wire.ReadPlacement(cmp.Or(p.GetCarriedPlacement(), p.GetPlacement()))
		if err != nil {
			return nil, err
		}
		pool.Projects = append(pool.Projects, trustapp.Project{
			Name: p.GetName(), Subject: t.subject(ledger.OriginalName(p.GetName(), p.GetFormerNames())), Placement: placement,
		})
	}
	if t.needsNewAgent {
		if err := pool.CheckAgents(); err != nil {
			return nil, err
		}
	}
	return pool.Check(t.file, t.proc.Now())
}

func (t *trustProposing) confirmFile(ctx context.Context, warnings []string) error {
	t.progress.trustFile(t.file)
	for _, warning := range warnings {
		t.progress.line(caution.of(warning))
	}
	switch {
	case t.yes:
		return nil
	case !t.proc.CanAsk():
		return fault.New(fault.InvalidArgument, "nothing was proposed, as there is no terminal to ask on").
			WithHint("Compare the fingerprints, and add --yes.")
	case !t.agrees(ctx, fmt.Sprintf("Are these the right keys, to propose to pool %s?", t.file.Pool)):
		return fault.New(fault.Declined, "nothing was proposed")
	}
	return nil
}

// createProject has even the first file signed, so that a pool is not handed to too few people who can sign.
func (t *trustProposing) createProject(ctx context.Context) error {
	repository := absoluteIfLocal(cmp.Or(t.repository, t.clone.Address(ctx)))
	_, err := t.api.Projects.SetProject(ctx, &deployv1.SetProjectRequest{
		Org: t.org, Name: t.project, Repository: &repository, Path: &t.clone.Dir, Pool: &t.file.Pool,
		Placement: &deployv1.Placement{All: true}, Approvals: proto.Int32(t.threshold()),
		Policy: &deployv1.PolicyEdit{Policy: &deployv1.Policy{Signatures: t.threshold()}, Fields: []string{"signatures"}},
		// --idempotency-key is for the proposal.
		IdempotencyKey: rand.Text(),
	})
	if err != nil {
		return err
	}
	t.progress.linef("Created project %s, which deploys the folder %q of %s.", t.project, t.clone.Dir, repository)
	return nil
}
