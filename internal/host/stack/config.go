package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/host/ownership"
)

// config is the part of `compose config` that we read. It may contain secrets, so it stays in memory.
type config struct {
	Services map[string]serviceConfig
	Volumes  map[string]volumeConfig
	Networks map[string]networkConfig
}

type serviceConfig struct {
	Volumes            []mountConfig
	Tmpfs              []string
	VolumesFrom        []string `json:"volumes_from"`
	ContainerName      string   `json:"container_name"`
	NetworkMode        string   `json:"network_mode"`
	Ipc, Pid, User     string
	CapDrop            []string                              `json:"cap_drop"`
	DependsOn          map[string]struct{ Condition string } `json:"depends_on"`
	Ports              []portConfig
	Networks           map[string]json.RawMessage
	PostStart          []ownership.Hook `json:"post_start"`
	PreStop            []ownership.Hook `json:"pre_stop"`
	PullPolicy         string           `json:"pull_policy"`
	Annotations, Build map[string]json.RawMessage
}

// portConfig has Published as a number or as text, by the version of Compose.
type portConfig struct{ Published json.RawMessage }

func (p portConfig) isFixed() bool { return strings.Trim(string(p.Published), `"0`) != "" }

type mountConfig struct {
	Type, Source, Target string
	ReadOnly             bool `json:"read_only"`
	Volume               struct{ Subpath string }
}

// resourceConfig is what volumes and networks have in common.
type resourceConfig struct {
	Name, Driver string
	DriverOpts   map[string]string `json:"driver_opts"`
	Labels       map[string]string
	External     external
}

// external is a boolean, which early versions of Compose print as an object if it has a name.
type external bool

func (e *external) UnmarshalJSON(data []byte) error {
	*e = external(!slices.Contains([]string{"false", "null", "{}"}, string(data)))
	return nil
}

// livesIn reports whether the service's containers are tied to the other's, by a namespace or by its volumes.
func (s serviceConfig) livesIn(other string) bool {
	return slices.Contains([]string{s.NetworkMode, s.Ipc, s.Pid}, "service:"+other) ||
		slices.ContainsFunc(s.VolumesFrom, func(from string) bool { return strings.HasPrefix(from+":", other+":") })
}

// config has the node's own Compose check and resolve the files.
func (p project) config(ctx context.Context) (config, error) {
	printed, err := p.printConfig(ctx, false)
	if err != nil {
		return config{}, err
	}
	return parseConfig(printed)
}

func (p project) printConfig(ctx context.Context, quiet bool, services ...string) ([]byte, error) {
	var out bytes.Buffer
	argv := slices.Concat(p.argv, []string{"config", "--format", "json"}, services)
	if err := p.node.Run(ctx, Process{Argv: argv, Env: p.env, Stdout: &out, Quiet: quiet}); err != nil {
		return nil, fmt.Errorf("this node's Compose refuses the files, and is version %s: %w", p.version, err)
	}
	return out.Bytes(), nil
}

func parseConfig(printed []byte) (c config, err error) {
	// Compose prints a file that it could read again.
	if err := json.Unmarshal(bytes.ReplaceAll(printed, []byte("$$"), []byte("$")), &c); err != nil {
		return c, fmt.Errorf("read what compose config prints: %w", err)
	}
	return c, nil
}

// inJSON returns text as it stands inside a JSON string.
func inJSON(s string) []byte {
	quoted, _ := json.Marshal(s)
	return quoted[1 : len(quoted)-1]
}
