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
		{"a.yml", "{{ values | default({}) | to_nice_yaml }}", "1 {{ values | default({}) | to_nice_yaml }}"},
		{"a.conf", `ssl = {{ "on" if tls else "off" }}`, `1 {{ "on" if tls else "off" }}`},
		{"a.conf", "{{ name | trim }}", "1 {{ name | trim }}"},
		{"rules.yml", "a: {{ limit }}\nb: {{ '{{ $value }}' }}", "2 {{ '{{ $value }}' }}"},
		{"board.json", `{"legendFormat": "{{job}}", "datasource": "{{ source }}"}`, "1 {{ source }}"},
		{"board.json.j2", `{"alias": "{{ name }}"}`, "1 {{ name }}"},
		{"rules.j2", `{{ limit }} {{ "{{ $value }}" }}`, "1 {{ limit }}"},
		{"a.j2", "{{ not debug }}", "1 {{ not debug }}"},
		{"a.j2", "a\n{# a note #}", "2 {# a note #}"},

		{"converted.j2", "${{ vars.port }} {{ .Name }}{{ end }}", ""},
		{"rules.yml", `summary: "{{ $labels.instance }} at {{ $value | humanize }} {{ with query "up" }}{{ . | first | value }}{{ end }}"`, ""},
		{"daemon.json", `{"tag": "{{.ImageName}}/{{.Name}}", "f": "{{json .Config}} {{ index .Labels "a" }} {{ hostname }}"}`, ""},
		{"board.json", `{"legendFormat": "{{instance}} {{ port }}"}`, ""},
		{"a.ctmpl", `{{ key "a/b" }} {{ env "HOME" | toLower }} {{ now | date "2006" }}`, ""},
		{"a.sh", `n=${#x}; echo ${#a[@]} ${y%}; printf '{%s} {%d%}' a 1; awk '{{print $1}}'`, ""},
		{"a.json", `{"a":{"b":{"c":1}}} [[1]] {{1, 2}, {3, 4}}`, ""},
		{"a.lua", `t = {{'a', 'b'}} u = {{"a", 1}} v = {{"a"}}`, ""},
		{"board.yml", "legend_format: '{{ job }}'", ""},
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
