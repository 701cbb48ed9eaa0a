package compose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

var (
	// nginxAddress finds the directive, the host, and all that follows the host.
	nginxAddress  = regexp.MustCompile(`\b(\w+_pass|server|set\s+\$\w+)\s+["']?(?:\w+://)?([\w.-]+)((?:\$\{\w+\}|[^;{}])*);`)
	nginxUpstream = regexp.MustCompile(`\bupstream\s+(\S+?)\s*\{`)
	nginxResolver = regexp.MustCompile(`\bresolver\s([^;]*);`)
	nginxValid    = regexp.MustCompile(`\bvalid=(\S+)`)
	// nginxVariable leaves out ${PORT}, which the official image fills in before nginx reads the file.
	nginxVariable = regexp.MustCompile(`\$\{?[a-z0-9]`)
)

// dockerTTL is how long Docker's DNS says that its answers may be kept.
const dockerTTL = 10 * time.Minute

// nginxLookups returns the hosts that nginx looks up only as it starts, and those that it asks its resolver for.
func nginxLookups(config string) (once, again []string) {
	var groups []string
	for _, upstream := range nginxUpstream.FindAllStringSubmatch(config, -1) {
		groups = append(groups, upstream[1])
	}
	for _, address := range nginxAddress.FindAllStringSubmatch(config, -1) {
		directive, host, rest := address[1], address[2], address[3]
		switch {
		case directive == "server" && slices.Contains(strings.Fields(rest), "resolve"):
			again = append(again, host)
		case directive == "server":
			once = append(once, host)
		case slices.Contains(groups, host):
		case strings.HasPrefix(directive, "set") || nginxVariable.MatchString(rest):
			again = append(again, host)
		default:
			once = append(once, host)
		}
	}
	return once, again
}

func nginxAsksFor(config, name string) bool {
	once, again := nginxLookups(config)
	return slices.Contains(once, name) || slices.Contains(again, name)
}

// nginxLag says why nginx would have an old address for one of the names after the handover, or "".
func nginxLag(config string, names []string, handover time.Duration) string {
	once, again := nginxLookups(config)
	for _, name := range names {
		// This comes first, since a variable that names the same host is given that address too.
		if slices.Contains(once, name) {
			return "it looks up " + name + " only when it starts"
		}
		if kept := nginxCacheTime(config); slices.Contains(again, name) && handover > 0 && kept >= handover {
			return fmt.Sprintf("its resolver keeps an answer for %s, and the handover is %s", text.Duration(kept), text.Duration(handover))
		}
	}
	return ""
}

// nginxCacheTime is the longest of any resolver that asks Docker.
func nginxCacheTime(config string) (longest time.Duration) {
	for _, resolver := range nginxResolver.FindAllStringSubmatch(config, -1) {
		// Another is for certificates or for outside hosts. A variable is filled in from the container's resolv.conf.
		if !strings.Contains(resolver[1], "127.0.0.11") && !strings.Contains(resolver[1], "$") {
			continue
		}
		kept := dockerTTL
		if valid := nginxValid.FindStringSubmatch(resolver[1]); valid != nil {
			for _, unit := range []string{"", "s"} {
				if parsed, err := time.ParseDuration(valid[1] + unit); err == nil {
					kept = parsed
					break
				}
			}
		}
		longest = max(longest, kept)
	}
	return longest
}

// nginxAdvice names the container where there is only one, since that name leaves the old one before it stops.
func nginxAdvice(service string, replicas []string) string {
	const advice = `In nginx write "resolver 127.0.0.11 valid=1s; set $backend %s; proxy_pass http://$backend:PORT;", with the service's port.`
	if len(replicas) == 1 {
		return fmt.Sprintf(advice, replicas[0])
	}
	return fmt.Sprintf(advice, service) + " Requests can then still fail as a container stops. The HAProxy in the guide to start-first avoids that."
}
