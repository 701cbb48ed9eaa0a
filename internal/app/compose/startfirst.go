package compose

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

const startFirst = "start-first"

func updateConfigOf(s types.ServiceConfig) types.UpdateConfig {
	if s.Deploy == nil || s.Deploy.UpdateConfig == nil {
		return types.UpdateConfig{}
	}
	return *s.Deploy.UpdateConfig
}

// startFirstOf returns nil for a service that is updated stop-first. Where it cannot be otherwise, that is a flaw.
func (r *reading) startFirstOf(project *types.Project, s types.ServiceConfig) *plan.StartFirst {
	update := updateConfigOf(s)
	if update.Order != startFirst {
		return nil
	}
	at := r.placeOf(setting{subject: subject{"services", s.Name}, keys: []string{"deploy", "update_config", "order"}})
	var shared []string
	if _, err := update.Extensions.Get(plan.SharedMountsKey, &shared); err != nil {
		r.flaw(at.Errorf("service %s: %s is no list of paths", s.Name, plan.SharedMountsKey).
			WithHint("Write the mounts' paths in the container, as in [/uploads]."))
		return nil
	}
	for i := range shared {
		shared[i] = path.Clean(shared[i])
	}
	followed, lagging := r.judgeFronts(project, s)
	if found := append(r.obstaclesTo(s, shared), lagging...); len(found) > 0 {
		var whys, insteads []string
		for _, o := range found {
			whys, insteads = append(whys, o.why), append(insteads, o.instead)
		}
		hint := strings.Join(slices.Compact(insteads), " ")
		if slices.ContainsFunc(found, func(o obstacle) bool { return o.wantsProxy }) {
			hint += r.proxyAdvice(project, s)
		}
		r.flaw(at.Errorf("service %s cannot be updated start-first, with a new container beside the old: %s",
			s.Name, strings.Join(whys, "; ")).WithHint("%s", hint))
		return nil
	}
	if !hasHealthcheck(s) {
		r.warn(warning.New(warning.NoHealthcheck, s.Name, "Service %s is updated start-first, and has no healthcheck. Unless its image has one, "+
			"a new container gets requests once it has stayed up, whether or not it is ready.", s.Name))
	}
	if !followed {
		r.warn(warning.Warning{Kind: warning.UnknownProxy, Subject: s.Name})
	}
	found := &plan.StartFirst{
		Parallelism: 1, Delay: atLeast(update.Delay), Monitor: atLeast(update.Monitor), SharedMounts: shared,
		ProxyFollows: followed, Checked: hasHealthcheck(s),
	}
	if update.Parallelism != nil {
		found.Parallelism = int(min(*update.Parallelism, uint64(s.GetScale())))
	}
	return found
}

// atLeast rounds up to the whole seconds that a plan can have.
func atLeast(d types.Duration) plan.Duration {
	return plan.Duration((max(time.Duration(d), 0) + time.Second - 1).Truncate(time.Second))
}

// obstacle is why two containers of a service cannot run at once, or why the new one would get requests too early.
type obstacle struct {
	why, instead string
	// wantsProxy is set if the setting is how clients find the service, so that something must take its place.
	wantsProxy bool
}

func (r *reading) obstaclesTo(s types.ServiceConfig, shared []string) []obstacle {
	const (
		orStopFirst = "Remove that, or order: start-first."
		onNetwork   = "Put it on a network of the stack."
	)
	var found []obstacle
	add := func(applies bool, o obstacle) {
		if applies {
			found = append(found, o)
		}
	}
	add(slices.ContainsFunc(s.Ports, func(p types.ServicePortConfig) bool { return p.Published != "" && p.Published != "0" }),
		obstacle{"it publishes a port, which only one container can have", "Remove its ports.", true})
	add(s.ContainerName != "",
		obstacle{"it has a container_name, which only one container can have", "Remove its container_name.", true})
	add(s.NetworkMode == "host", obstacle{"it uses the host's network, which has each port once", onNetwork, true})
	add(hasFixedAddress(s), obstacle{"it has a fixed IP or MAC address", "Remove the address.", true})
	add(s.Hostname != "", obstacle{
		why: "Docker would answer for its hostname before the new container is well", instead: "Give that name under aliases instead.",
	})
	add(strings.HasPrefix(s.NetworkMode, types.ContainerPrefix), obstacle{why: "it uses another container's network", instead: onNetwork})
	for _, other := range r.services.tied[s.Name] {
		add(true, obstacle{why: "it shares a namespace or volumes_from with service " + other, instead: orStopFirst})
	}
	add(r.isOneShot(s), obstacle{why: "it is a one-shot service", instead: "Remove order: start-first."})
	add(checksItselfByName(s), obstacle{
		why: "its healthcheck asks the service by name, which the old container would answer", instead: "Have it ask localhost.",
	})
	if unshared := unsharedMounts(s, shared); len(unshared) > 0 {
		add(true, obstacle{
			why: "both would write to " + text.List(unshared),
			instead: fmt.Sprintf("A database would be damaged by that: remove order: start-first. "+
				"If two may write there, as to a folder of uploads, add to update_config: %s: [%s]",
				plan.SharedMountsKey, strings.Join(slices.Concat(shared, unshared), ", ")),
		})
	}
	return found
}

func hasFixedAddress(s types.ServiceConfig) bool {
	for _, n := range s.Networks {
		if n != nil && (n.Ipv4Address != "" || n.Ipv6Address != "" || n.MacAddress != "" || len(n.LinkLocalIPs) > 0) {
			return true
		}
	}
	return s.MacAddress != ""
}

func hasHealthcheck(s types.ServiceConfig) bool {
	return s.HealthCheck != nil && !s.HealthCheck.Disable && !slices.Equal(s.HealthCheck.Test, []string{"NONE"})
}

func checksItselfByName(s types.ServiceConfig) bool {
	if !hasHealthcheck(s) {
		return false
	}
	names := namesOf(s)
	for i := range names {
		names[i] = regexp.QuoteMeta(names[i])
	}
	name := "(" + strings.Join(names, "|") + ")"
	asks, err := regexp.MatchString(`://`+name+`([:/'"\s]|$)|\s`+name+`:\d`, strings.Join(s.HealthCheck.Test, " "))
	return asks || err != nil
}

// unsharedMounts leaves out the storage that several replicas have in common anyway.
func unsharedMounts(s types.ServiceConfig, shared []string) (targets []string) {
	for _, v := range s.Volumes {
		isCommon := v.Source != "" && s.GetScale() > 1
		if target := path.Clean(v.Target); keepsData(v) && !isCommon && !slices.Contains(shared, target) {
			targets = append(targets, target)
		}
	}
	return targets
}

// livesIn returns the services whose containers this one's are tied to, by a namespace or by their volumes.
func livesIn(s types.ServiceConfig) (others []string) {
	for _, mode := range []string{s.NetworkMode, s.Ipc, s.Pid} {
		if other, found := strings.CutPrefix(mode, types.ServicePrefix); found {
			others = append(others, other)
		}
	}
	for _, from := range s.VolumesFrom {
		if !strings.HasPrefix(from, types.ContainerPrefix) {
			other, _, _ := strings.Cut(from, ":")
			others = append(others, other)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(others)))
}

// describeNetworks lets a later review tell whether a network changes, which takes even a start-first service down.
// Other stacks lack this, and so keep the bytes that they have always had.
func (r *reading) describeNetworks(project *types.Project) (err error) {
	if !r.Result.Stack.StartsFirst() {
		return nil
	}
	users := map[string][]string{}
	for _, name := range project.ServiceNames() {
		for key := range project.Services[name].Networks {
			users[key] = append(users[key], name)
		}
	}
	for i := range r.Result.Stack.Networks {
		n := &r.Result.Stack.Networks[i]
		n.Users = users[n.Key]
		if n.Definition, err = r.hash(project.Networks[n.Key]); err != nil {
			return err
		}
	}
	return nil
}

// These are the checks of keyTable for the keys of update_config and rollback_config.

func pacesStartFirst(s setting) *voidValue {
	if updateConfigOf(s.service).Order == startFirst {
		return nil
	}
	return &voidValue{"it applies only with order: start-first", "Add that. Or remove it, and pace the nodes with rollout in deploy.yaml."}
}

func rollsBack(s setting) *voidValue {
	switch {
	case s.text() != "rollback":
		return &voidValue{"deploy.yaml says what follows a failure", "Remove it, and set on_failure under rollout there."}
	case !s.rollsBack:
		return &voidValue{"the rollout in deploy.yaml does not roll back", "Keep one of the two."}
	}
	return pacesStartFirst(s)
}

// sameAsUpdate accepts what happens anyway, since a rollback is an update to the earlier files.
func sameAsUpdate(s setting) *voidValue {
	update, back := updateConfigOf(s.service), s.service.Deploy.RollbackConfig
	starts := update.Order == startFirst
	parallelism := uint64(1)
	if update.Parallelism != nil {
		parallelism = *update.Parallelism
	}
	same := map[string]bool{
		"order":       starts == (back.Order == startFirst),
		"parallelism": starts && back.Parallelism != nil && *back.Parallelism == parallelism,
		"delay":       starts && back.Delay == update.Delay,
		"monitor":     starts && back.Monitor == update.Monitor,
	}
	if same[s.keys[len(s.keys)-1]] {
		return nil
	}
	return &voidValue{"a rollback goes by update_config", "Remove it, or write the same there, with order: start-first."}
}
