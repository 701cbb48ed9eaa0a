package review

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestEachRecreateSaysWhetherTheServiceIsDown(t *testing.T) {
	const db, web = 0, 1
	type edit func(*plan.Stack)
	stack := func(edits ...edit) (rev revision.Revision) {
		rev.Plan.Stack = &plan.Stack{
			Services: []plan.Service{{Name: "db", Replicas: 1}, {Name: "web", Replicas: 1, StartFirst: &plan.StartFirst{ProxyFollows: true, Checked: true}}},
			Networks: []plan.Resource{{Key: "default", Definition: "1", Users: []string{"db", "web"}}},
		}
		for _, e := range edits {
			e(rev.Plan.Stack)
		}
		return rev
	}
	changed := func(i int) edit { return func(s *plan.Stack) { s.Services[i].Definition = "2" } }
	replicas := func(i, n int) edit { return func(s *plan.Stack) { s.Services[i].Replicas = n } }
	follows := func(i int, other string) edit { return func(s *plan.Stack) { s.Services[i].Follows = []string{other} } }
	stopFirst := func(s *plan.Stack) { s.Services[web].StartFirst, s.Networks[0] = nil, plan.Resource{Key: "default"} }
	publishes := func(s *plan.Stack) { s.Services[web].Ports = []string{"80/tcp"} }
	otherNetwork := func(s *plan.Stack) { s.Networks[0].Definition = "2" }
	unchecked := func(s *plan.Stack) { s.Services[web].StartFirst.Checked = false }
	otherProxy := func(s *plan.Stack) { s.Services[web].StartFirst.ProxyFollows = false }
	job := func(s *plan.Stack) { s.Services[db].OneShot = true }
	words := func(changes []*deployv1.ServiceChange) string {
		var all []string
		for _, c := range changes {
			all = append(all, present.Service(c))
		}
		return strings.Join(all, " | ")
	}
	const down, up, restart = "recreate (definition): DOWN meanwhile", "recreate (definition): stays up", "restart, with a service that it depends on"
	const doubt = "recreate (definition): starts first, but "
	for _, c := range []struct {
		before, after revision.Revision
		want          string
	}{
		{revision.Revision{}, stack(), "create | create"},
		{stack(), stack(changed(db), changed(web)), down + " | " + up},
		{stack(), stack(changed(db), follows(web, "db")), down + " | " + restart + ": stays up"},
		{stack(), stack(changed(web), follows(db, "web")), restart + ": DOWN meanwhile | " + up},
		{stack(), stack(replicas(web, 2), follows(db, "web")), "keep | scale"},
		{stack(), stack(replicas(web, 0)), "keep | scale: DOWN meanwhile"},
		{stack(job), stack(job, changed(db)), "recreate (definition), one-shot | keep"},
		{stack(), stack(stopFirst, changed(web)), "keep | " + down},
		{stack(stopFirst), stack(changed(web)), "keep | " + doubt + "may lose requests this first time"},
		{stack(stopFirst), stack(changed(db), changed(web)), down + " | " + doubt + "may lose requests this first time"},
		{stack(), stack(unchecked, changed(web)), "keep | " + doubt + "may lose requests with no healthcheck"},
		{stack(), stack(otherProxy, changed(web)), "keep | " + doubt + "its proxy or clients may lose requests"},
		{stack(stopFirst, publishes), stack(changed(web)), "keep | " + down + ", to give up its port"},
		{stack(), stack(otherNetwork, changed(db), changed(web)), down + " | " + down + ", as its network changes"},
	} {
		testkit.Equal(t, "the services", words(Services(c.before, c.after)), c.want)
	}
	testkit.Equal(t, "with nothing to compare", words(UncomparedServices(stack())),
		"if it is recreated: DOWN meanwhile | if it is recreated: stays up, unless its network changes")
	testkit.Contains(t, words(UncomparedServices(stack(otherProxy))), "its proxy or clients may lose requests")
}
