package compose

import (
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/schema"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func schemaPaths() (paths []string) {
	for _, p := range schema.AttributePaths() {
		paths = append(paths, strings.ReplaceAll(string(p), ".[]", ""))
	}
	return paths
}

// decidedAbove reports whether a rule for an outer key covers all below it.
func decidedAbove(path string) bool {
	for i, c := range path {
		if c == '.' && keyRules[path[:i]].kind != works {
			return true
		}
	}
	return false
}

func TestEveryKeyOfTheSpecificationIsClassified(t *testing.T) {
	paths := schemaPaths()
	testkit.Equal(t, "the schema is read", slices.Contains(paths, "services.*.volumes.bind.selinux"), true)
	for _, path := range paths {
		// A last * is a name of the user's, and no key.
		if _, known := keyRules[path]; !known && !decidedAbove(path) && !strings.HasSuffix(path, "*") {
			t.Errorf("find out what Docker Compose does with %s, and add it to keyTable", path)
		}
	}
	for path := range keyRules {
		if !slices.Contains(paths, path) {
			t.Errorf("keyTable has %s, and the specification does not", path)
		}
	}
}

func TestEveryKeyThatDoesNotSimplyWorkIsDocumented(t *testing.T) {
	page := testkit.Read("../../../docs/reference/compose-keys.md")
	for path, rule := range keyRules {
		name := path[strings.LastIndex(path, ".")+1:]
		if (rule.check != nil || !rule.kind.takesEffect()) && !strings.Contains(page, name+"`") && !strings.Contains(page, name+":") {
			t.Errorf("docs/reference/compose-keys.md does not mention %s", path)
		}
	}
}

func TestAKeyThatWouldNotTakeEffectIsAFlaw(t *testing.T) {
	const sources = "\nsecrets: {file: {file: f}, env: {environment: SET}}\nconfigs: {inline: {content: x}}\nvolumes: {data: {}}"
	for line, key := range map[string]string{
		"command: migrate && serve":        "command",
		"entrypoint: 'héllo wörld > /log'": "entrypoint",
		"pre_stop: [{command: 'a; b'}]":    "pre_stop.command",
		"mem_limit: 1e9":                   "mem_limit",
		"mem_swappiness: 0":                "mem_swappiness",
		"cpu_count: 2":                     "cpu_count",
		"isolation: hyperv":                "isolation",
		"umask: 077":                       "umask",
		"networks: {default: {use_service_name_alias: false}}":                          "networks.default.use_service_name_alias",
		"env_file: [{path: f, format: json}]":                                           "env_file.format",
		"deploy: {mode: replicated-job}":                                                "deploy.mode",
		"deploy: {mode: global, replicas: 2}":                                           "deploy.mode",
		"deploy: {endpoint_mode: vip}":                                                  "deploy.endpoint_mode",
		"deploy: {labels: [a=b]}":                                                       "deploy.labels",
		"deploy: {placement: {constraints: [node.role==manager]}}":                      "deploy.placement",
		"deploy: {update_config: {delay: 5s}}":                                          "deploy.update_config.delay",
		"deploy: {rollback_config: {order: start-first}}":                               "deploy.rollback_config.order",
		"deploy: {rollback_config: {parallelism: 1}}":                                   "deploy.rollback_config.parallelism",
		"deploy: {resources: {reservations: {cpus: '0.5', memory: 1g}}}":                "deploy.resources.reservations.cpus",
		"deploy: {restart_policy: {condition: any, delay: 5s}}":                         "deploy.restart_policy.delay",
		"deploy: {restart_policy: {condition: any, max_attempts: 3}}":                   "deploy.restart_policy.max_attempts",
		"deploy: {restart_policy: {max_attempts: 3}}":                                   "deploy.restart_policy",
		"restart: always\n    deploy: {restart_policy: {condition: none}}":              "restart",
		"ports: ['8080:80']\n    network_mode: host":                                    "ports.target",
		"ports: ['127.0.0.1:80:80']\n    network_mode: host":                            "ports.target",
		"ports: ['80:80']\n    network_mode: none":                                      "ports.target",
		"volumes: ['./f:/f:z,rshared']":                                                 "volumes.bind.selinux",
		"volumes: ['data:/d:rshared']":                                                  "volumes.bind.propagation",
		"volumes: [{type: volume, target: /d, tmpfs: {size: 1m}}]":                      "volumes.tmpfs.size",
		"volumes: [{type: npipe, source: a, target: /d}]":                               "volumes.type",
		"secrets: [{source: file, uid: '70'}]":                                          "secrets.uid",
		"secrets: [{source: file, mode: 0400}]":                                         "secrets.mode",
		"configs: [inline]\n    read_only: true":                                        "configs.source",
		"build: {ssh: [default]}":                                                       "build.ssh",
		"build: {secrets: [{source: env, gid: '1'}]}":                                   "build.secrets.gid",
		"pull_policy: always\n    build: .":                                             "pull_policy",
		"volumes: [{type: volume, source: data, target: /d, volume: {labels: {a: b}}}]": "volumes.volume.labels",
	} {
		files := testkit.Files{"compose.yaml": web + "    " + line + sources, "f": "", "Dockerfile": "FROM scratch"}
		in := Input{Vars: map[string]string{"SET": "1"}}
		wantOneFlaw(t, files, in, "compose.yaml:4: service web: "+key+" would not take effect: ")
	}
}

func TestKeysThatWorkOrAskForNothingAreAccepted(t *testing.T) {
	wantOneFlaw(t, testkit.Files{"f": "", "Dockerfile": "FROM scratch", "compose.yaml": `
version: "3.8"
services:
  web:
    image: web:1
    pull_policy: always
    command: sh -c 'a && b > c' "d;e" f;
    restart: always
    shm_size: 1.5g
    isolation: default
    ports: ["80:80", {target: 443, published: 443, mode: host, name: tls, app_protocol: https}]
    volumes: ["./f:/f:ro,Z", "data:/d:z", "./f:/g:cached", "data:/e:nocopy", "/srv:/srv:rslave", /anonymous]
    secrets: [{source: env, uid: "70", mode: 0400}, {source: file, mode: 0444}]
    develop: {watch: [{path: ., action: rebuild}]}
    deploy:
      mode: replicated
      replicas: 2
      endpoint_mode: dnsrr
      placement: {constraints: []}
      update_config: {order: stop-first}
      restart_policy: {condition: any}
      resources: {limits: {cpus: 0.50, memory: 1g}, reservations: {memory: 1m}}
    x-note: {placement: 1.10}
  agent: {build: {context: ., tags: [a], ssh: [git=/etc/key]}, network_mode: host, ports: ["53:53/udp"], deploy: {mode: global}}
  off: {image: off, profiles: [tools], cpu_count: 1, secrets: [swarm], environment: {V: 1.10}}
  cloud: {provider: {type: x}, profiles: [tools]}
secrets:
  env: {environment: SET}
  file: {file: f, external: false, name: n, labels: {a: b}}
  swarm: {external: true}
volumes: {data: {}, unused: {labels: {v: 1.10}}}
`}, Input{Vars: map[string]string{"SET": "1"}}, "")
}

func TestAConfigOrSecretNeedsASourceThatComposeHas(t *testing.T) {
	for definition, want := range map[string]string{
		"{external: true}":                   "compose.yaml:6: secret s: external would not take effect",
		"{external: {name: other}}":          "compose.yaml:6: secret s: external would not take effect",
		"{file: f, template_driver: golang}": "compose.yaml:6: secret s: template_driver would not take effect",
		"{environment: UNSET}":               "the variable UNSET is not set",
	} {
		for _, use := range []string{"secrets: [s]", "build: {secrets: [s]}"} {
			files := testkit.Files{"compose.yaml": web + "    " + use + "\nsecrets:\n  s: " + definition, "f": "", "Dockerfile": ""}
			wantOneFlaw(t, files, Input{}, want)
		}
	}
	wantOneFlaw(t, testkit.Files{
		"compose.yaml": "include: [db/compose.yaml]", "db/.env": "OWN=1",
		"db/compose.yaml": web + "    secrets: [s]\nsecrets: {s: {environment: OWN}}",
	}, Input{}, "")
}

func TestAPullPolicyMustAgreeWithTheProjectsLocalImages(t *testing.T) {
	for _, c := range []struct {
		policy string
		local  bool
		want   string
	}{
		{"never", true, ""}, {"never", false, "would be looked up in its registry"},
		{"always", false, ""}, {"daily", true, "only if it lacks it"},
		{"missing", true, ""}, {"missing", false, ""},
	} {
		in := Input{IsLocalImage: func(string) bool { return c.local }}
		wantOneFlaw(t, testkit.Files{"compose.yaml": web + "    pull_policy: " + c.policy}, in, c.want)
	}
}

func TestAFlawIsFoundWhereItIsWritten(t *testing.T) {
	const base = "services:\n  base:\n    image: base\n    profiles: [never]\n    cpu_count: 1\n"
	for want, files := range map[string]testkit.Files{
		"compose.override.yaml:3: ": {"compose.yaml": web + "    cpu_count: 1", "compose.override.yaml": "services:\n  web:\n    cpu_count: 2"},
		"base.yaml:5: service web":  {"base.yaml": base, "compose.yaml": web + "    extends: {file: base.yaml, service: base}\n    profiles: !reset []"},
		"compose.yaml:5: service b": {"compose.yaml": base + "  b: {extends: base, profiles: !reset []}"},
		"db/compose.yaml:4: ":       {"compose.yaml": "include: [db/compose.yaml]", "db/compose.yaml": web + "    cpu_count: 1"},
		"compose.yaml:1: ":          {"compose.yaml": "x-a: &a {cpu_count: 1}\n" + web + "    <<: *a"},
		"compose.yaml:6: ": {"f": "", "compose.yaml": web + "    secrets:\n      - {source: a, uid: '1'}\n      - {source: b, uid: '1'}\n" +
			"secrets: {a: {environment: PWD}, b: {file: f}}"},
		"": {"compose.yaml": web + "    cpu_count: 1", "compose.override.yaml": "services: {web: {cpu_count: !reset null}}"},
	} {
		wantOneFlaw(t, files, Input{}, want)
	}
}
