package stack

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func replica(service string, number int) container {
	c := running(service, number)
	c.Config.Labels[projectLabel] = "shop"
	c.Name = "/" + c.nameAs(serving)
	return c
}

func TestTheOrderInWhichReplicasAreReplaced(t *testing.T) {
	for _, c := range []struct {
		has                   []int
		stale                 string
		replicas, parallelism int
		want                  string
	}{
		{nil, "", 2, 1, "[+1 +2] drop []"},
		{[]int{1, 2, 3}, "web1 web2 web3", 3, 1, "[1] [2] [3] drop []"},
		{[]int{1, 2, 3}, "web1 web2 web3", 3, 2, "[1 2] [3] drop []"},
		{[]int{1, 2, 3}, "web1 web3", 3, 0, "[1 3] drop []"},
		{[]int{1}, "web1", 3, 1, "[+2 +3] [1] drop []"},
		{[]int{1, 2, 3}, "web1 web2 web3", 1, 1, "[1] drop [web2 web3]"},
		{[]int{2, 3}, "", 2, 0, "[+1] drop [web3]"},
	} {
		var own []container
		for _, number := range c.has {
			own = append(own, replica("web", number))
		}
		service := plan.Service{Name: "web", Replicas: c.replicas, StartFirst: &plan.StartFirst{Parallelism: c.parallelism}}
		r := rotaOf(service, own, func(one container) bool { return strings.Contains(c.stale, one.ID) })
		got := ""
		for _, group := range r.groups {
			var words []string
			for _, one := range group {
				words = append(words, map[bool]string{true: "+"}[one.old == nil]+fmt.Sprint(one.number))
			}
			got += fmt.Sprint(words, " ")
		}
		testkit.Equal(t, fmt.Sprint(c), got+fmt.Sprint("drop ", idsOf(r.extra)), c.want)
	}
}

func TestNothingThatAStartFirstServiceNeedsOrServesIsTouchedTooEarly(t *testing.T) {
	cfg, err := parseConfig([]byte(`{"services": {"db": {}, "job": {"depends_on": {"db": {}}},
		"web": {"depends_on": {"job": {}}}, "side": {"depends_on": {"web": {}}}}}`))
	testkit.Must(t, err)
	stack := plan.Stack{Services: []plan.Service{
		{Name: "db", Replicas: 1}, {Name: "job", Replicas: 1}, {Name: "side", Replicas: 1, Follows: []string{"web"}},
		{Name: "web", Replicas: 1, Follows: []string{"db"}, StartFirst: &plan.StartFirst{}},
	}}
	for _, c := range []struct {
		outdated  string
		publishes bool
		want      string
	}{
		{"web", false, "stop [] recreate [] start [db job] roll [web]; stop [side1] recreate [] start [side] roll []; stop [cache1] recreate [] start [] roll []"},
		{"web", true, "stop [web1] recreate [] start [db job] roll [web]; stop [side1] recreate [] start [side] roll []; stop [cache1] recreate [] start [] roll []"},
		{"db", false, "stop [db1 cache1] recreate [db] start [db job] roll [web]; stop [side1] recreate [] start [side] roll []"},
		{"job", false, "stop [cache1] recreate [job] start [job] roll []"},
	} {
		seen := change{config: cfg}
		for _, name := range []string{"db", "job", "side", "web", "cache"} {
			seen.own = append(seen.own, replica(name, 1))
		}
		if c.publishes {
			seen.own[3].HostConfig.PortBindings = map[string][]portBinding{"80/tcp": {{HostPort: "80"}}}
		}
		if c.outdated == "db" {
			seen.own[0].Config.Env = []string{preStopVariable + "=[]"}
		}
		seen.surplus, seen.stale = seen.own[4:], ofService(seen.own, c.outdated)
		seen.pending, seen.outdated = []string{c.outdated}, []string{c.outdated}
		seen.chooseRolled(stack)
		var got []string
		for _, s := range seen.stages(stack) {
			stopped := idsOf(filter(seen.own, func(one container) bool { return one.isAmong(s.stop) }))
			got = append(got, fmt.Sprintf("stop %v recreate %v start %v roll %v", stopped, s.recreate, s.start, s.rolled))
		}
		testkit.Equal(t, c.outdated, strings.Join(got, "; "), c.want)
	}
}

func TestTheNodeRefusesAnOverlapThatPrepareCannotSee(t *testing.T) {
	d := Deployment{Stack: plan.Stack{Services: []plan.Service{{Name: "web", StartFirst: &plan.StartFirst{SharedMounts: []string{"/cache"}}}}}}
	check := func(published, volume string) string {
		return fmt.Sprint(d.checkOverlap(change{
			rolled: []string{"web"}, layouts: map[string]layout{"web": {anonymous: []string{volume}}},
			config: config{Services: map[string]serviceConfig{"web": {Ports: []portConfig{{json.RawMessage(published)}}}}},
		}))
	}
	testkit.Equal(t, "a free port and a shared volume", check("", "/cache")+check(`"0"`, "/cache"), "<nil><nil>")
	testkit.Contains(t, check(`"80"`, "/cache"), "publishes a port on this node")
	testkit.Contains(t, check("", "/db"), "anonymous volume at /db", "x-shared-mounts")
}
