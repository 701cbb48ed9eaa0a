package plan

import "slices"

// StartFirst says how a service's containers are replaced while they serve: each new one starts beside the old.
type StartFirst struct {
	// Parallelism is how many replicas are replaced at once. Zero stands for all.
	Parallelism int `json:"parallelism"`
	// Delay passes between two such groups. Monitor is how long a new container must serve before the old one stops.
	Delay   Duration `json:"delay,omitempty"`
	Monitor Duration `json:"monitor,omitempty"`
	// SharedMounts are the targets of the writable mounts that the old and the new container may both have.
	SharedMounts []string `json:"shared_mounts,omitempty"`
	// ProxyFollows is set if the stack has a proxy that is known to leave an old container before that stops.
	ProxyFollows bool `json:"proxy_follows,omitempty"`
	// Checked is set if the files give the service a health check.
	Checked bool `json:"checked,omitempty"`
}

// SharedMountsKey is the extension of update_config that lists SharedMounts.
const SharedMountsKey = "x-shared-mounts"

// StartsFirst reports whether the stack, which may be nil, has a service that is updated start-first.
func (s *Stack) StartsFirst() bool {
	return s != nil && slices.ContainsFunc(s.Services, func(one Service) bool { return one.StartFirst != nil })
}
