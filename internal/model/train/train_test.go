package train

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

func try(state rollout.State) rollout.Rollout { return rollout.Rollout{ID: 1, State: state} }

// conditions are what may have come of a member.
var conditions = map[string]Member{
	"pending":   {Pending: true},
	"approved":  {},
	"rejected":  {Dropped: fault.Rejected, DroppedDetail: "no"},
	"expired":   {Dropped: fault.Expired, DroppedDetail: "late"},
	"stale":     {Dropped: fault.StaleRevision, DroppedDetail: "moved"},
	"running":   {Try: try(rollout.Running)},
	"canary":    {Try: try(rollout.Paused)},
	"stuck":     {Try: rollout.Rollout{ID: 1, State: rollout.Paused, AcceptedBroken: 1}, Irreversible: true},
	"canceled":  {Try: try(rollout.Canceled)},
	"done":      {Try: try(rollout.Succeeded), Succeeded: true},
	"lasting":   {Try: try(rollout.Succeeded), Succeeded: true, Irreversible: true},
	"idle":      {Try: try(rollout.Succeeded), Succeeded: true, Irreversible: true, Idle: true},
	"job":       {Try: try(rollout.Succeeded), Succeeded: true, Irreversible: true, Job: true},
	"dry":       {Try: try(rollout.Succeeded)},
	"untouched": {Try: try(rollout.Failed)},
	"halted":    {Try: try(rollout.Failed), Irreversible: true},
	"undoing":   {Try: try(rollout.Failed), Rollback: try(rollout.Running)},
	"undone":    {Try: try(rollout.Failed), Rollback: try(rollout.Succeeded)},
	"closed":    {Try: try(rollout.Failed), Rollback: try(rollout.Succeeded), Closed: true},
	"remains":   {Try: try(rollout.Failed), Rollback: try(rollout.Succeeded), RanBefore: true, OwesNodes: true, Drained: true},
	"broken":    {Try: try(rollout.Failed), Rollback: try(rollout.Failed)},
}

// trainOf reads members such as "done running,approved". Their projects are a, b, c and so on.
func trainOf(state State, members string) Train {
	t := Train{ID: "tr-1", Position: Position{State: state, Detail: "why"}}
	for i, stage := range strings.Fields(members) {
		for condition := range strings.SplitSeq(stage, ",") {
			m := conditions[condition]
			m.Stage, m.Project = i+1, string(rune('a'+len(t.Members)))
			m.Proposal = id.Proposal("p-" + m.Project)
			t.Members = append(t.Members, m)
		}
	}
	return t
}

func TestWhereMembersPutATrain(t *testing.T) {
	for _, c := range []struct {
		from     State
		members  string
		to       State
		detail   string
		rollBack string
	}{
		{Pending, "approved pending", Pending, "", ""},
		{Pending, "approved approved", Approved, "", ""},
		{Approved, "pending approved", Pending, "", ""},
		{Approved, "approved stale", Stale, "b (p-b) is stale: moved", ""},
		{Pending, "expired pending", Expired, "a (p-a) ended as expired: late", ""},

		{Running, "done running,done approved", Running, "stage 2 of 3: b, c", ""},
		{Running, "done done,done pending", Running, "stage 3 of 3: d", ""},
		{Running, "canary,approved", Running, "stage 1 of 1: a, b", ""},
		{Running, "done idle", Succeeded, "2 members succeeded in 2 stages", ""},
		{Running, "done canceled approved", Canceled, "the rollout of b (p-b) was canceled; not rolled back: a, b; not started: c", ""},
		{Running, "done expired", Canceled, "b (p-b) ended as expired: late; not rolled back: a; not started: b", ""},
		{Running, "running rejected", Canceled, "b (p-b) ended as rejected: no; not rolled back: a; not started: b", ""},

		{Running, "done untouched approved", RollingBack, "b (p-b) failed in stage 2", "a"},
		{Running, "done undoing", RollingBack, "b (p-b) failed in stage 2", ""},
		{Running, "done undoing,running,canary,approved", RollingBack, "b (p-b) failed in stage 2", "c, d"},
		{Running, "done dry approved", RollingBack, "b (p-b) ran only as a dry run in stage 2", "a"},
		{Running, "running stale", RollingBack, "b (p-b) is stale: moved", "a"},
		{Running, "done idle undone", RollingBack, "c (p-c) failed in stage 3", "a"},

		{Running, "done lasting undone", Paused, "c (p-c) failed in stage 3; no other member is rolled back, since b cannot be", ""},
		{Running, "done stuck", Paused, "b (p-b) failed in stage 2; no other member is rolled back, since b cannot be", ""},
		{Running, "done halted", Paused, "b (p-b) failed in stage 2; no other member is rolled back, since b cannot be", ""},
		{Paused, "lasting running", Running, "stage 2 of 2: b", ""},
		{Paused, "lasting closed", Canceled, "b (p-b) was closed; rolled back: b; not rolled back: a", ""},

		{RollingBack, "done,done done undone", RollingBack, "why", "c"},
		{RollingBack, "done,done undone closed expired", RollingBack, "why", "a, b"},
		{RollingBack, "undone idle untouched approved", Failed, "why; rolled back: a; not started: d", ""},
		{RollingBack, "remains undone", Failed, "why; rolled back: b, a; NOT UNDONE: the before tasks of a; " +
			"STILL TO GO BACK, on nodes that were away: a; STILL DRAINED: nodes of a", ""},
		{RollingBack, "done broken,undoing", RollingBack, "why", ""},
		{RollingBack, "done broken,undone", Failed, "why; THE ROLLBACK FAILED at b (p-b); rolled back: c; not rolled back: a, b", ""},
		{RollingBack, "done lasting undone", Failed, "why; THE ROLLBACK FAILED at b (p-b); rolled back: c; not rolled back: a, b", ""},
		{Failed, "undone expired", Failed, "why", ""},
	} {
		train, name := trainOf(c.from, c.members), fmt.Sprintf("%s with %s", c.from, c.members)
		train.Position = train.Next()
		testkit.Equal(t, name, fmt.Sprint(train.State, ": ", train.Detail), fmt.Sprint(c.to, ": ", c.detail))
		testkit.Equal(t, name+": to roll back", projects(train.ToRollBack()), c.rollBack)
	}
}

func TestAnExceptionOrARollbackCancelsWhatRemains(t *testing.T) {
	for _, state := range []State{Running, Paused, RollingBack} {
		train := trainOf(state, "done canary,running approved")
		train.Overtaker = "p-urgent"
		train.Position = train.Next()
		testkit.Equal(t, "the state", train.State, Canceled)
		testkit.Equal(t, "the rollouts that it cancels", projects(train.ToCancel()), "b")
	}
}

func TestARetryTakesTheStagesInOrderAndForgivesOnlyOldFailures(t *testing.T) {
	train := trainOf(Failed, "idle undone undone approved")
	testkit.Must(t, train.CheckRetry())
	train.Position = train.Start()
	testkit.Equal(t, "where it stands", train.Next(), Position{Running, 2, "stage 2 of 4: b", 1})
	testkit.Equal(t, "to retry", projects(train.ToRetry()), "b")

	train.Members[1].Try.ID = 2
	testkit.Equal(t, "after another failure", train.Next().State, RollingBack)

	for members, reason := range map[string]fault.Reason{"closed": fault.Closed, "undone expired": fault.Expired, "undone stale": fault.StaleRevision} {
		testkit.Equal(t, members, fault.Is(trainOf(Failed, members).CheckRetry(), reason), true)
	}
	testkit.Equal(t, "a canceled train", fault.Is(trainOf(Canceled, "canceled").CheckRetry(), fault.NothingToRetry), true)
}

func TestTheWayBackHasWhatMayBeOnNodesInReverse(t *testing.T) {
	stages, err := trainOf(Paused, "done,idle job lasting,undone untouched stuck,canceled approved").ToReverse()
	testkit.Must(t, err)
	var names []string
	for _, stage := range stages {
		names = append(names, projects(stage))
	}
	testkit.Equal(t, "the stages", strings.Join(names, "; "), "g, h; d; a")
	_, err = trainOf(Running, "done running").ToReverse()
	testkit.Equal(t, "while it runs", fault.Is(err, fault.RolloutInProgress), true)
}

func TestTheDigestCoversMembersStagesAndOrder(t *testing.T) {
	a, b := digest.Of([]byte("a")), digest.Of([]byte("b"))
	testkit.Equal(t, "the bytes", Digest([][]digest.Digest{{a}, {b, a}}), digest.Of([]byte("countersign train 1\n"+a+"\n"+b+","+a+"\n")))
	seen := map[digest.Digest]bool{a: true}
	for _, stages := range [][][]digest.Digest{{{a}}, {{a, b}}, {{b, a}}, {{a}, {b}}, {{b}, {a}}} {
		testkit.Equal(t, fmt.Sprint(stages, " is like another"), seen[Digest(stages)], false)
		seen[Digest(stages)] = true
	}
}

func TestShapesThatAreNoTrain(t *testing.T) {
	for want, stages := range map[string][][]string{
		"has 0":                  nil,
		"has 51":                 {slices.Repeat([]string{"a"}, MaxMembers+1)},
		"stage 2 has no project": {{"a"}, {}, {"b"}},
		`"a" is named twice`:     {{"a"}, {"b", "a"}},
	} {
		testkit.Contains(t, fmt.Sprint(CheckShape(stages)), want)
	}
	testkit.Must(t, CheckShape([][]string{{"a"}, {"b", "c"}}))
}

// Members begin, end and go back in any order that the train allows, and a failed train is retried once.
func TestNoStageRunsAheadOrGoesBackEarly(t *testing.T) {
	for seed := range uint64(500) {
		dice := rand.New(rand.NewPCG(seed, 0))
		stages := make([]string, 1+dice.IntN(4))
		for i := range stages {
			stages[i] = "approved" + strings.Repeat(",approved", dice.IntN(3))
		}
		s := simulation{Train: trainOf(Approved, strings.Join(stages, " ")), t: t, dice: dice}
		for tries := 0; tries < 2 && s.State != Succeeded; tries++ {
			s.Position = s.Start()
			for steps := 0; !s.State.IsFinal(); steps++ {
				testkit.Equal(t, fmt.Sprint("seed ", seed, " ends"), steps < 2000, true)
				s.step(&s.Members[dice.IntN(len(s.Members))])
				s.Position = s.Next()
			}
			wantAhead := map[State]int{Succeeded: len(s.Members)}[s.State]
			testkit.Equal(t, fmt.Sprint("seed ", seed, ": members on nodes"), len(s.where(Member.mayBeOnNodes)), wantAhead)
		}
	}
}

type simulation struct {
	Train
	t        *testing.T
	dice     *rand.Rand
	rollouts int64
}

func (s *simulation) begin() rollout.Rollout {
	s.rollouts++
	return rollout.Rollout{ID: s.rollouts, State: rollout.Running}
}

func (s *simulation) step(m *Member) {
	fail := func() { m.Try.State, m.Succeeded, m.Rollback = rollout.Failed, false, s.begin() }
	switch {
	case (m.IsOpen() && s.HasTurn(m.Stage)) || slices.Contains(s.ToRetry(), *m):
		if early, found := s.first(func(o Member) bool { return o.Stage < m.Stage && !o.Succeeded }); found {
			s.t.Fatalf("%s begins ahead of %s", m, early)
		}
		m.Try, m.Rollback = s.begin(), rollout.Rollout{}
	case slices.Contains(s.ToRollBack(), *m):
		if late, found := s.first(func(o Member) bool { return o.Stage > m.Stage && o.mayBeOnNodes() }); found {
			s.t.Fatalf("%s goes back ahead of %s", m, late)
		}
		fail()
	case m.Try.State == rollout.Running && s.dice.IntN(6) == 0:
		fail()
	case m.Try.State == rollout.Running:
		m.Try.State, m.Succeeded = rollout.Succeeded, true
	case m.Rollback.State == rollout.Running:
		m.Rollback.State = rollout.Succeeded
	}
}
