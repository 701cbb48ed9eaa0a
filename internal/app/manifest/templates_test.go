package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func loadWithTemplates(t *testing.T, task string, in Input) (App, error) {
	t.Helper()
	return load(t, testkit.Files{
		"deploy.yaml":      "vars: {which: plain, hosts: [a]}\ntasks:\n- " + task,
		"t/plain.conf":     "${{ vars.which }} {{ .Name }}",
		"t/loop.conf":      "${{ for h in vars.hosts.sort() }}${{ h }}${{ end }}",
		"t/jinja.conf":     "a\n{% for h in hosts %}{{ h }}{% endfor %}",
		"compose.yaml":     web,
		"price.j2":         "${{ price }} {{ currency }}",
		"open.conf":        "a\n\n${{ if true }}\n",
		"site/action.yaml": "tasks: [{file: {path: x, content: '${{ toYAML(1) }}'}}]",
	}, in)
}

func TestAPlanNamesTheTemplateFeaturesThatItUses(t *testing.T) {
	for task, want := range map[string]string{
		"file: {path: x, template: t/plain.conf}":                             "[]",
		"file: {path: x, source: t/loop.conf}":                                "[]",
		"file: {path: x, template: 't/${{ vars.which }}.conf'}":               "[]",
		"file: {path: x, template: t/loop.conf}":                              "[blocks sort]",
		"{file: {path: x, template: 't/${{ item }}'}, for_each: [loop.conf]}": "[blocks sort]",
		"{command: {run: x}, when: \"toJSON(1) == ''\"}":                      "[toJSON]",
		"{command: {run: x}, for_each: 'vars.hosts.sortBy(h, h)'}":            "[sortBy]",
		"uses: site": "[toYAML]",
	} {
		app, err := loadWithTemplates(t, task, Input{})
		testkit.Must(t, err)
		testkit.Equal(t, task, fmt.Sprint(app.Plan.TemplateFeatures), want)
		testkit.Equal(t, task+" has the field", strings.Contains(asJSON(t, app.Plan), "template_features"), want != "[]")
	}
}

func TestAJinjaTemplateIsRefusedUnlessItHasRun(t *testing.T) {
	const want = "t/jinja.conf:2: {% for h in hosts %} is Jinja"
	for _, task := range []string{
		"file: {path: x, template: t/jinja.conf}",
		"service: {name: x, template: t/jinja.conf}\n- compose: {}",
		"{file: {path: x, template: 't/${{ item }}.conf'}, for_each: [jinja]}",
		"file: {path: x, template: 't/${{ facts.distro }}.conf'}",
	} {
		_, err := loadWithTemplates(t, task, Input{})
		testkit.Fails(t, err, want)
		app, err := loadWithTemplates(t, task, Input{HasRun: true})
		testkit.Must(t, err)
		testkit.Contains(t, fmt.Sprint(app.Warnings), want, "an ansible task", "write one {% in it as ${{ '{%' }}")
	}
	_, err := loadWithTemplates(t, "file: {path: x, template: price.j2}", Input{})
	testkit.Fails(t, err, "price.j2:1: {{ currency }} is Jinja")
	_, err = loadWithTemplates(t, "file: {path: x, template: open.conf}", Input{})
	testkit.Fails(t, err, "open.conf:3: ${{ if true }} has no ${{ end }}")
}
