package compose

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// proxyFile is for a user's Compose file. TestNoRequestFailsThroughStartFirstUpdates runs it as the refusal prints it.
//
// It names each container, and not the service. Docker can move a container's name while both containers run, and
// answers for the service with the old one until that has stopped. So the proxy need never send a request twice.
const proxyFile = `
services:
  %[1]s:
    image: haproxy:lts
    restart: unless-stopped
    ports: [%[2]s]%[3]s
    configs: [{source: %[1]s, target: /usr/local/etc/haproxy/haproxy.cfg}]
configs:
  %[1]s:
    content: |
      global
        maxconn 4096
      resolvers docker
        nameserver engine 127.0.0.11:53
        timeout resolve 500ms
        timeout retry 500ms
        hold nx 1s
        hold other 1s
        hold refused 1s
        hold timeout 5s
      defaults
        mode http
        option http-server-close
        option forwardfor
        option redispatch 1
        timeout connect 2s
        timeout client 1m
        timeout server 1m
        default-server resolvers docker resolve-prefer ipv4 init-addr none
`

// mostProxyServers keeps the advice within what an error can carry.
const mostProxyServers = 16

// proxyAdvice shows a proxy that takes over the service's ports.
func (r *reading) proxyAdvice(project *types.Project, s types.ServiceConfig) string {
	if slices.ContainsFunc(s.Ports, func(p types.ServicePortConfig) bool { return cmp.Or(p.Protocol, "tcp") != "tcp" }) {
		return " Have a proxy that can pass UDP publish the ports, or remove order: start-first."
	}
	name, intro := "proxy", " Add this proxy, which takes its requests (for other than HTTP, write mode tcp):\n"
	if _, taken := project.AllServices()[name]; taken || project.Configs[name].Name != "" {
		name = s.Name + "-proxy"
	}
	targets, published := r.portsOf(s)
	if len(targets) == 0 {
		port := "8080"
		if len(s.Expose) > 0 {
			port, _, _ = strings.Cut(s.Expose[0], "/")
		}
		targets, published = []string{port}, []string{strconv.Quote(port + ":" + port)}
		intro = " Other containers reach it as " + s.Name + ". For requests from outside, add this proxy, with the port that it listens on:\n"
	}
	networks := ""
	if keys := text.Keys(s.Networks); len(keys) > 0 && !slices.Contains(keys, "default") {
		networks = "\n    networks: [" + keys[0] + "]"
	}
	file := fmt.Appendf(nil, proxyFile, name, strings.Join(published, ", "), networks)
	for _, port := range targets {
		file = fmt.Appendf(file, "      listen %s-%s\n        bind :%[2]s\n        # One line for each replica.\n", s.Name, port)
		for number := range min(max(s.GetScale(), 1), mostProxyServers) {
			file = fmt.Appendf(file, "        server %[1]s-%[2]d ${COMPOSE_PROJECT_NAME}-%[1]s-%[2]d:%[3]s\n", s.Name, number+1, port)
		}
	}
	return intro + strings.TrimSuffix(string(file), "\n")
}

// portsOf returns the ports that the service listens on, and its entries under ports. Those are as they were written
// where they can be, since Prepare has only a sample of a variable that differs by node.
func (r *reading) portsOf(s types.ServiceConfig) (targets, published []string) {
	for _, p := range s.Ports {
		target := fmt.Sprint(p.Target)
		entry := target
		if p.HostIP != "" {
			entry = net.JoinHostPort(p.HostIP, p.Published) + ":" + target
		} else if p.Published != "" {
			entry = p.Published + ":" + target
		}
		if published = append(published, strconv.Quote(entry)); !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	var written []string
	for _, definition := range r.definitionsOf(subject{"services", s.Name}) {
		for i, ports := 0, definition.Get("ports"); ports != nil && i < len(ports.Items); i++ {
			if item := ports.Items[i]; item.Shape == yamlfile.Scalar {
				written = append(written, strconv.Quote(item.Text))
			}
		}
	}
	if len(written) == len(published) {
		return targets, written
	}
	return targets, published
}
