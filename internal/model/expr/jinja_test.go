package expr

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestJinjaIsToldFromOtherBraces(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"a.conf", "x\r\n{% for h in hosts %}\r\n{{ h }}", "2 {% for h in hosts %}"},
		{"a.conf", "${{ vars.port\n}}\n{%- if tls -%}", "3 {%- if tls -%}"},
		{"a.conf", "listen {{ http_port }};", "1 {{ http_port }}"},
		{"a.conf", "{{ .Go }} {{ x | default('a') }}", "1 {{ x | default('a') }}"},
		{"a.conf", "{{ .Go }} # {{ ansible_managed }}", "1 {{ ansible_managed }}"},
		{"a.conf", "${{ node.name }} {{ hostvars[h].ip }}", "1 {{ hostvars[h].ip }}"},
		{"a.conf", "${{ node.name }} {{port}}", "1 {{port}}"},
		{"a.conf", "${{ node.name }} {{ vars.port }}", "1 {{ vars.port }}"},
		{"a.conf.J2", "${{ node.name }} {{ a or b }}", "1 {{ a or b }}"},

		{"converted.j2", "${{ vars.port }} {{ .Name }}{{ end }}", ""},
		{"rules.yml", `summary: "{{ $labels.instance }} at {{ $value | humanize }} {{ with query "up" }}{{ . | first | value }}{{ end }}"`, ""},
		{"daemon.json", `{"tag": "{{.ImageName}}/{{.Name}}", "f": "{{json .Config}} {{ index .Labels "a" }} {{ hostname }}"}`, ""},
		{"board.json", `{"legendFormat": "{{instance}} {{ port }}"}`, ""},
		{"a.ctmpl", `{{ key "a/b" }} {{ env "HOME" | toLower }} {{ now | date "2006" }}`, ""},
		{"a.sh", `n=${#x}; echo ${#a[@]} ${y%}; printf '{%s} {%d%}' a 1; awk '{{print $1}}'`, ""},
		{"a.json", `{"a":{"b":{"c":1}}} [[1]] {{1, 2}, {3, 4}}`, ""},
		{"vector.toml", `${{ vars.port }} key = "{{ host }}"`, ""},
		{"home.yaml", `${{ '{%' }} if a %} {{ states('x') }} {% endif %}`, ""},
		{"a.j2", `${{ "{{" }} a }} {{ b }}`, ""},
	} {
		got := ""
		if found, ok := Template(c.content).FindJinja(c.file, []string{"port"}); ok {
			got = fmt.Sprint(found.Line, " ", found.Text)
		}
		testkit.Equal(t, c.content, got, c.want)
	}
}
