package manifest

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestTheSchemaTakesWhatLoadTakesAndFindsSlips(t *testing.T) {
	validator := func(ofAction bool) func(string) error {
		encoded, err := Schema(ofAction)
		testkit.Must(t, err)
		doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		testkit.Must(t, err)
		compiler := jsonschema.NewCompiler()
		testkit.Must(t, compiler.AddResource("schema.json", doc))
		schema, err := compiler.Compile("schema.json")
		testkit.Must(t, err)
		return func(file string) error {
			asJSON, err := yaml.YAMLToJSON([]byte(file))
			testkit.Must(t, err)
			value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
			testkit.Must(t, err)
			return schema.Validate(value)
		}
	}
	app, action := validator(false), validator(true)
	examples, _ := filepath.Glob("../../../examples/*/deploy.yaml")
	testkit.Equal(t, "there are examples", len(examples) > 0, true)
	for _, file := range examples {
		testkit.Must(t, app(testkit.Read(file)))
	}
	var pages string
	for _, page := range []string{"reference/deploy-yaml", "reference/tasks", "guides/secrets", "guides/cloud-identity", "guides/tofu"} {
		pages += testkit.Read("../../../docs", page+".md")
	}
	blocks := strings.Split(pages, "```yaml\n")
	for _, block := range blocks[1:] {
		block, _, _ = strings.Cut(block, "```")
		if strings.Contains(block, "inputs:") && !strings.Contains(block, "runbooks:") {
			testkit.Must(t, action(block))
		} else {
			testkit.Must(t, app(block))
		}
	}
	testkit.Must(t, app("x-a: 1\ntasks: [{reboot: }, {service: {name: a, enabled: '${{ vars.on }}'}}, {uses: {git: a, ref: b}, with: {c: [1]}}]"))
	for _, slip := range []string{
		"task: []", "tasks: [{id: a}]", "tasks: [{file: {content: x}}]", "tasks: [{file: {path: x, onwer: y}}]",
		"tasks: [{service: {name: a, state: up}}]", "tasks: [{command: {run: x, retries: many}}]", "tasks: [{reboot: {}, wait: {}}]", "secrets: {a: b}",
		"runbooks: {a: {}}", "runbooks: {a: {tasks: [], nodes: some}}", "runbooks: {a: {tasks: [], inputs: {b: {type: list}}}}", "health: [{command: {service: db}}]",
	} {
		testkit.Fails(t, app(slip))
	}
	testkit.Fails(t, action("inputs: {a: {type: text}}\ntasks: []"))
}
