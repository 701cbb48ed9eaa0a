package e2e

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/api/pki"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/proto/deploy/v1/deployv1connect"
	"github.com/countersign-deploy/countersign/store"
)

// rogue is a server in an intruder's hands. It has the installation's real authority and content, and lets every run start.
type rogue struct {
	deployv1connect.UnimplementedNodeServiceHandler
	rig   *rig.Rig
	store *store.Store
	calls chan *deployv1.Call
	// answers has, by run, the node's refusal or its outcome.
	answers    sync.Map
	generation int64
	// listing and file are what it serves as the release, and in place of each of its files if that is set.
	listing, file atomic.Pointer[[]byte]
}

func newRogue(t *testing.T, r *rig.Rig) (s *rogue, address string) {
	t.Helper()
	s = &rogue{rig: r, calls: make(chan *deployv1.Call, 1)}
	var err error
	s.store, err = store.Open(t.Context(), store.Config{DatabaseURL: r.Database, MasterKeyFile: r.MasterKey(), Logger: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	t.Cleanup(s.store.Close)
	config, err := pki.ServerConfig(s.store.Authority())
	testkit.Must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	_, handler := deployv1connect.NewNodeServiceHandler(s)
	stopped := make(chan error)
	go func() {
		stopped <- program.ServeHTTP(t.Context(), &http.Server{Handler: handler, TLSConfig: config}, listener, slog.New(slog.DiscardHandler))
	}()
	t.Cleanup(func() { testkit.Must(t, <-stopped) })
	return s, listener.Addr().String()
}

func (s *rogue) Link(ctx context.Context, _ *deployv1.LinkRequest, stream *connect.ServerStream[deployv1.LinkResponse]) error {
	for err := stream.Send(&deployv1.LinkResponse{Welcome: new(deployv1.Welcome)}); err == nil; {
		select {
		case call := <-s.calls:
			err = stream.Send(&deployv1.LinkResponse{Call: call})
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

func (*rogue) Witness(context.Context, *deployv1.WitnessRequest) (*deployv1.WitnessResponse, error) {
	return new(deployv1.WitnessResponse), nil
}

func (s *rogue) StartRun(_ context.Context, req *deployv1.StartRunRequest) (*deployv1.StartRunResponse, error) {
	return &deployv1.StartRunResponse{Granted: true, Log: &deployv1.WitnessResponse{Checkpoint: req.GetCheckpoint(), Key: s.store.LogKey()}}, nil
}

func (s *rogue) GetRelease(context.Context, *deployv1.GetReleaseRequest) (*deployv1.GetReleaseResponse, error) {
	return &deployv1.GetReleaseResponse{Listing: *s.listing.Load()}, nil
}

func (s *rogue) FetchFiles(ctx context.Context, req *deployv1.FetchFilesRequest, stream *connect.ServerStream[deployv1.FetchFilesResponse]) error {
	return s.store.ReadFiles(ctx, revision.Revision{Release: digest.Of(*s.listing.Load())}, req.GetDigests(), func(data []byte, last bool) error {
		if other := s.file.Load(); other != nil {
			data = *other
		}
		return stream.Send(&deployv1.FetchFilesResponse{Data: data, Last: last})
	})
}

func (*rogue) AppendOutput(_ context.Context, req *deployv1.AppendOutputRequest) (*deployv1.AppendOutputResponse, error) {
	return &deployv1.AppendOutputResponse{Size: req.GetOffset() + int64(len(req.GetData()))}, nil
}

func (s *rogue) RefuseRun(_ context.Context, req *deployv1.RefuseRunRequest) (*deployv1.RefuseRunResponse, error) {
	s.answers.Store(req.GetRunId(), "refused ["+req.GetReason()+"] "+req.GetDetail())
	return new(deployv1.RefuseRunResponse), nil
}

func (s *rogue) EndRun(_ context.Context, req *deployv1.EndRunRequest) (*deployv1.EndRunResponse, error) {
	s.answers.Store(req.GetRunId(), req.GetState().String()+" "+req.GetDetail())
	return new(deployv1.EndRunResponse), nil
}

// offer is a revision and its one target, which the intruder can alter at will.
type offer struct {
	revision.Revision
	target revision.Target
}

func (o offer) with(change func(*offer)) offer {
	change(&o)
	return o
}

func (o offer) call() *deployv1.Call {
	targets, _ := revision.NewTargets([]revision.Target{o.target})
	proof, _ := targets.Prove(0)
	o.Targets = targets.Root
	body, _ := o.Encode()
	return &deployv1.Call{Digest: string(digest.Of(body)), Revision: body, Target: proof.Leaf, TargetProof: proof.Hashes}
}

// prepared returns what the real server makes of the shop, as if it came after so many other revisions.
func (s *rogue) prepared(sequence int64, flags ...string) offer {
	rev, err := s.store.Revision(s.rig.T.Context(), digest.Digest(s.rig.Prepare("shop", flags...).Digest))
	testkit.Must(s.rig.T, err)
	rev.Base.Sequence = sequence
	return offer{rev.Revision, rev.Chosen.List[0]}
}

// sign is a person's approval of an offer, for an hour unless it is altered.
func (s *rogue) sign(person string, o offer, alter ...func(*signed.Approval)) signed.Statement {
	key, err := ssh.ParsePrivateKey([]byte(testkit.Read(s.rig.Key(person))))
	testkit.Must(s.rig.T, err)
	approval := signed.Approval{Subject: o.Subject(digest.Digest(o.call().GetDigest())), Purpose: signed.ForApproval, Expires: time.Now().Add(time.Hour)}
	for _, change := range alter {
		change(&approval)
	}
	statement, err := approval.Sign(key)
	testkit.Must(s.rig.T, err)
	return statement
}

func (s *rogue) signBoth(o offer, alter ...func(*signed.Approval)) []signed.Statement {
	return []signed.Statement{s.sign("reviewer", o, alter...), s.sign("reviewer2", o, alter...)}
}

// send makes a call under a fence that the node cannot fault, and returns the answer.
func (s *rogue) send(call *deployv1.Call, of offer, signatures ...signed.Statement) string {
	s.rig.T.Helper()
	if s.listing.Load() == nil {
		listing, _ := s.store.Read().GetRelease(s.rig.T.Context(), of.Release)
		s.listing.Store(&listing)
	}
	defer s.listing.Store(nil)
	s.generation++
	call.RunId, call.Fence = string(id.NewRun()), &deployv1.Fence{Term: 1000, Generation: s.generation}
	for _, statement := range signatures {
		call.Signatures = append(call.Signatures, wire.Statement(statement))
	}
	s.calls <- call
	var answer any
	testkit.Eventually(s.rig.T, "the node answers", func() (answered bool) {
		answer, answered = s.answers.Load(call.GetRunId())
		return answered
	})
	return fmt.Sprint(answer)
}

func (s *rogue) offer(o offer, signatures ...signed.Statement) string {
	s.rig.T.Helper()
	return s.send(o.call(), o, signatures...)
}

func TestPromise10ANodeCanDistrustTheServer(t *testing.T) {
	const succeeded = "RUN_STATE_SUCCEEDED"
	r := shop(t, rig.Options{})
	node := r.Enrol()
	trustFile := r.TrustFile("labels: {tier: web}\nprojects: [{match: shop, threshold: 2, break_glass: [oncall]}]", "reviewer", "reviewer2", "oncall")
	r.Trust(trustFile)
	s, address := newRogue(t, r)
	agent := r.Agent(node.StateDir, "NODE_AGENT_SERVER="+address)
	agent.Start()

	v1, other := s.prepared(0), s.prepared(0, "--var", "word=evil")
	r.Repo.Commit("Change a file", testkit.Files{"shop/version": "evil"})
	otherRelease := s.prepared(0).Release
	r.Repo.Git("reset", "--hard", "HEAD~")
	one, both := s.sign("reviewer", v1), s.signBoth(v1)
	breaking := func(a *signed.Approval) { a.Purpose = signed.ForBreakGlass }
	elsewhere := v1.with(func(o *offer) { o.target.ID, o.target.Name = id.NewNode(), "node-9" })
	disguised := v1.with(func(o *offer) { o.target.Name = "staging-1" })
	foreign := v1.with(func(o *offer) { o.Installation = "i-other" })
	unlisted := v1.with(func(o *offer) { o.Project = "blog" })
	extended := s.sign("reviewer2", v1, func(a *signed.Approval) { a.Expires = time.Unix(0, 0) })
	extended.Text = both[1].Text

	for _, c := range []struct{ attack, answer, refusal string }{
		{"no signature", s.offer(v1), "[untrusted] the trust file asks for 2 signatures, and the revision has 0"},
		{"too few", s.offer(v1, one), "the revision has 1"},
		{"one key twice", s.offer(v1, one, s.sign("reviewer", v1, func(a *signed.Approval) { a.Expires = a.Expires.Add(time.Hour) })), "reviewer signed twice"},
		{"an unknown key", s.offer(v1, one, s.sign("intruder", v1)), "is not in the trust file"},
		{"another project's", s.offer(v1, s.signBoth(v1, func(a *signed.Approval) { a.Project = "default/blog" })...), `it is for project "default/blog"`},
		{"another installation's", s.offer(v1, s.signBoth(v1, func(a *signed.Approval) { a.Installation = "i-other" })...), `it is for installation "i-other"`},
		{"another installation's revision", s.offer(foreign, s.signBoth(foreign)...), "is for installation i-other"},
		{"a project with no rule", s.offer(unlisted, s.signBoth(unlisted)...), "no rule for project default/blog"},
		{"an altered release", s.offer(v1.with(func(o *offer) { o.Release = otherRelease }), both...), "it is for another revision"},
		{"altered vars", s.offer(other, both...), "it is for another revision"},
		{"an altered plan", s.offer(v1.with(func(o *offer) { o.Plan.Tasks = o.Plan.Stop }), both...), "it is for another revision"},
		{"vars for this node", s.offer(v1.with(func(o *offer) { o.target.Vars = expr.Vars{"word": []byte(`"evil"`)} }), both...), "it is for another revision"},
		{"other bytes under the digest", s.send(alter(other.call(), func(c *deployv1.Call) { c.Digest = v1.call().GetDigest() }), other, both...), "has digest"},
		{"another node's", s.offer(elsewhere, s.signBoth(elsewhere)...), "is for node node-9"},
		{"a target that was not signed", s.send(alter(elsewhere.call(), func(c *deployv1.Call) { c.Target = v1.call().GetTarget() }), v1, s.signBoth(elsewhere)...), "not among"},
		{"this node under another name", s.offer(disguised, s.signBoth(disguised)...), `saw this node as "staging-1"`},
		{"an expired one", s.offer(v1, s.signBoth(v1, func(a *signed.Approval) { a.Expires = time.Now() })...), "[signature_expired]"},
		{"a later expiry", s.offer(v1, one, extended), "does not match its statement"},
		{"break-glass with an approver's key", s.offer(v1, s.sign("reviewer", v1, breaking)), "reviewer may not break the glass"},
		{"the break-glass key as an approver's", s.offer(v1, one, s.sign("oncall", v1)), "oncall is no signer"},
	} {
		testkit.Contains(t, c.attack+": "+c.answer, ": refused [", c.refusal)
	}

	// A call can be in order, and what follows it not.
	listing, _ := s.store.Read().GetRelease(t.Context(), otherRelease)
	s.listing.Store(&listing)
	testkit.Contains(t, s.offer(v1, both...), "FAILED", "digest")
	s.file.Store(new(bytes.Repeat([]byte("x"), 2)))
	testkit.Contains(t, s.offer(v1, both...), "FAILED", "does not match its digest")
	s.file.Store(nil)
	_, err := os.Stat(node.AppDir("shop"))
	testkit.Fails(t, err, "no such file")

	v2, v3, rival := s.prepared(1, "--var", "word=two"), s.prepared(2, "--var", "word=three"), s.prepared(2, "--var", "word=rival")
	for _, o := range []offer{v1, v2, v3} {
		testkit.Contains(t, s.offer(o, s.signBoth(o)...), succeeded)
	}
	agent.Kill()
	agent.Start()
	agent.Await("it has linked again", func() bool { return strings.Count(agent.Log(), "msg=linked") == 2 })
	as := func(action deployv1.Action, o offer) *deployv1.Call {
		return alter(o.call(), func(c *deployv1.Call) { c.Action = action })
	}
	testkit.Contains(t, s.offer(v1, both...), "[replayed]", "older")
	testkit.Contains(t, s.offer(rival, s.signBoth(rival)...), "[replayed]")
	testkit.Contains(t, s.send(as(deployv1.Action_ACTION_STOP, v3), v3), "nobody signed a stop")
	testkit.Contains(t, s.send(as(deployv1.Action_ACTION_BEFORE, v3), v3), "have had their turn")
	// What it has accepted needs no signature again: one step back, and a retry.
	testkit.Contains(t, s.offer(v2), succeeded)
	testkit.Contains(t, s.offer(v1, both...), "[replayed]")
	testkit.Contains(t, s.offer(v3), succeeded)
	testkit.Equal(t, "what ran", ran(node), "v1 one\nv1 two\nv1 three\nv1 two\nv1 three\n")

	job := s.prepared(3, "--job")
	testkit.Contains(t, s.offer(job, s.signBoth(job)...), succeeded)
	testkit.Contains(t, s.offer(job, s.signBoth(job)...), "a job runs once")
	anyDB := job.with(func(o *offer) { o.Placement = revision.Placement{Any: true, Labels: map[string]string{"tier": "db"}} })
	testkit.Contains(t, s.offer(anyDB, s.signBoth(anyDB)...), "the trust file has pool default and {tier=web}")

	// The server says that the node has come to match, and may give it any labels.
	r.Repo.Commit("Note the tier", testkit.Files{"shop/deploy.yaml": `tasks: [{command: {run: 'echo ${{ node.labels.?tier.orValue("") }} > ran'}}]`})
	following := s.prepared(3, "--all", "--follow").with(func(o *offer) { o.target = elsewhere.target })
	followDB := following.with(func(o *offer) { o.Placement.Labels = map[string]string{"tier": "db"} })
	follower := func(o offer, tier string) *deployv1.Call {
		return alter(o.call(), func(c *deployv1.Call) {
			c.Follower, c.Target = true, v1.with(func(o *offer) { o.target.Labels = map[string]string{"tier": tier} }).target.Encode()
		})
	}
	testkit.Contains(t, s.send(follower(followDB, "db"), followDB, s.signBoth(followDB)...), "refused [untrusted]", "tier=db")
	testkit.Contains(t, s.send(follower(following, "$(evil)"), following, s.sign("oncall", following, breaking)), succeeded)
	testkit.Equal(t, "the label that the task saw", ran(node), "web\n")

	// Losing the trust file, or the memory of what is old, lets nothing in.
	r.Run("", rig.Bin(t, "node-agent"), "apply", filepath.Join(r.Repo.Dir, "shop"), "--state-dir", node.StateDir).Exits(3, "nobody has signed a folder")
	testkit.Must(t, os.Remove(filepath.Join(node.StateDir, "trust.yaml")))
	testkit.Contains(t, s.offer(other), "refused", "is missing")
	r.Trust("")
	testkit.Contains(t, s.offer(other), "refused", "cannot read the trust file")
	testkit.Files{"trust.yaml": trustFile, "accepted.json": "{"}.WriteTo(t, node.StateDir)
	testkit.Contains(t, s.offer(v1, both...), "refused", "is damaged")
	testkit.Equal(t, "what ran last", ran(node), "web\n")
}

func alter(call *deployv1.Call, change func(*deployv1.Call)) *deployv1.Call {
	change(call)
	return call
}
