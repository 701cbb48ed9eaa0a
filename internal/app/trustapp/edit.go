// Package trustapp is the app that carries a trust file to a pool: it edits the file, and judges it against the pool.
package trustapp

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

// Manifest is the app's deploy.yaml.
const Manifest = `# Puts trust.yaml where each node's agent reads it, once that agent has accepted the file.
vars:
  node_agent: node-agent # give its whole path if it is not in the agent's PATH
tasks:
  - id: trust
    file:
      path: ${{ facts.trust_file }}
      source: trust.yaml
      validate: ["${{ vars.node_agent }}", trust, $FILE]
`

// blank is what a first edit starts from.
const blank = `allowed_signers: ""
projects:
  - {match: "*/*", threshold: 1}
`

// Edit is a change to a trust file. A zero field changes nothing.
type Edit struct {
	// Remove has names and fingerprints. Those keys go before the lines of Add come, so one edit can replace a key.
	Remove, Add   []string
	Pool          string
	SigningOrigin signed.Origin
	Threshold     int
}

// Apply returns the edited file, with its other rules and its comments kept. Empty content stands for a new file.
// It does not check the result: trust.Parse does.
func (e Edit) Apply(content []byte) ([]byte, error) {
	if len(bytes.TrimSpace(content)) == 0 {
		content = []byte(blank)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return nil, fault.New(fault.InvalidArgument, "%s: %v", trust.FileName, err)
	}
	if len(document.Content) != 1 || document.Content[0].Kind != yaml.MappingNode {
		return nil, fault.New(fault.InvalidArgument, "%s is not a trust file", trust.FileName)
	}
	top := document.Content[0]
	signers := valueOf(top, "allowed_signers")
	lines, err := e.editSigners(signers.Value)
	if err != nil {
		return nil, err
	}
	signers.SetString(lines)
	signers.Style = yaml.LiteralStyle
	if e.Pool != "" {
		valueOf(top, "pool").SetString(e.Pool)
	}
	if e.SigningOrigin != "" {
		valueOf(top, "signing_origin").SetString(string(e.SigningOrigin))
	}
	if err := e.setThreshold(valueOf(top, "projects")); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return out.Bytes(), err
}

// valueOf adds the key to the mapping if it is missing.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	value := &yaml.Node{Kind: yaml.ScalarNode}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}

func (e Edit) setThreshold(rules *yaml.Node) error {
	if e.Threshold == 0 {
		return nil
	}
	if len(rules.Content) != 1 || rules.Content[0].Kind != yaml.MappingNode {
		return fault.New(fault.InvalidArgument, "--threshold is for a file with one rule").
			WithHint("Change the rules under projects in %s with an editor.", trust.FileName)
	}
	threshold := valueOf(rules.Content[0], "threshold")
	threshold.Tag, threshold.Value = "!!int", strconv.Itoa(e.Threshold)
	return nil
}

func (e Edit) editSigners(signers string) (string, error) {
	lines := strings.FieldsFunc(signers, func(r rune) bool { return r == '\n' })
	for _, which := range e.Remove {
		before := len(lines)
		lines = slices.DeleteFunc(lines, func(line string) bool {
			l, err := trust.ParseLine(line)
			return err == nil && (string(l.Fingerprint) == which || slices.Contains(l.Names, which))
		})
		// A typo must not pass for the removal of a stolen key.
		if len(lines) == before {
			return "", fault.New(fault.InvalidArgument, "%s has no key with the name or fingerprint %q", trust.FileName, which)
		}
	}
	for _, line := range e.Add {
		added, err := trust.ParseLine(line)
		if err != nil {
			return "", fault.New(fault.InvalidArgument, "%.40q is no line of a trust file: %v", line, err)
		}
		at := slices.IndexFunc(lines, func(line string) bool {
			l, _ := trust.ParseLine(line)
			return l.Fingerprint == added.Fingerprint && slices.Equal(l.Names, added.Names)
		})
		// The line that is there stays, so that naming a key again does not lift its options.
		if at < 0 {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	if len(lines) == 0 {
		return "", fault.New(fault.InvalidArgument, "the trust file would have no keys").
			WithHint("Add some with --key, --line or --user.")
	}
	return strings.Join(lines, "\n") + "\n", nil
}
