package compose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// SecretStandIn starts the value that a Varying variable has in place of a secret.
const SecretStandIn = "secret-"

// argumentsKey is the way from a service to a program that it starts. The host's ps shows those in containers too.
var argumentsKey = regexp.MustCompile(`^(entrypoint|command|healthcheck test|(post_start|pre_stop) command)$`)

// noteSecretArgument goes by the name of an imported variable, since an env file has ports and the like too.
func (r *reading) noteSecretArgument(service string, n *yamlfile.Node, s scope, keys []string) {
	if service == "" || !strings.Contains(n.Text, "$") || !argumentsKey.MatchString(strings.Join(keys, " ")) {
		return
	}
	isDeclared := func(name string) bool {
		return r.Varying[name] != "" && strings.HasPrefix(s.variables[name], SecretStandIn)
	}
	looksSecret := func(o origin) bool { return mayBeSecret.MatchString(o.name) }
	if names := variablesIn(n.Text); slices.ContainsFunc(names, isDeclared) || slices.ContainsFunc(s.originsOf(names), looksSecret) {
		r.secretArguments = append(r.secretArguments, subject{"services", service})
	}
}

func (r *reading) warnOfSecretArguments(service string) {
	hasOne := func(s subject) bool { return slices.Contains(r.secretArguments, s) }
	if slices.ContainsFunc(r.withBases(subject{"services", service}), hasOne) {
		r.warn(warning.Warning{Kind: warning.SecretArgument, Subject: "the service " + service})
	}
}
