package expr

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Jinja is a piece of Jinja in a template, which would reach the node as it is written.
type Jinja struct {
	Text string
	Line int
}

// Go's templates, which Prometheus and Docker use, and Grafana's legends have {{ }} too. These tell them from Jinja.
var (
	jinjaStatement = regexp.MustCompile(
		`(?s)\{%[-+]?\s*(if|elif|else|endif|for|endfor|set|macro|call|filter|include|import|from|extends|block|with|raw|do)\b.*?%\}`)
	jinjaComment = regexp.MustCompile(`(?s)\{#.*?#\}`)
	// jinjaValue starts with a name, a string or a bracket. Go's mostly start with a dot or a dollar sign.
	jinjaValue = regexp.MustCompile(`\{\{[-+]?\s*(([A-Za-z_]\w*|'[^'\n]*'|"[^"\n]*"|[(\[])(?:[^{}]|\{[^{}]*\})*?)[-+]?\}\}`)
	// onlyJinja is what Go and Grafana never have after a name: a call, an index, an operator, or one of Jinja's filters.
	onlyJinja = regexp.MustCompile(`^'[^']*'\s*($|[^,\s])|^([\w.]+|"[^"]*")` +
		`(\(|\[|\s*[~+*]\s|\s+(if|is)\s|\s*\|\s*(\w+\(|(to_\w+|b64\w+|int|bool|mandatory|quote|lower|upper|length|comment)\s*($|\|)))`)
	// ansibleName is a variable that Ansible sets, or one of ours that lacks its dollar sign.
	ansibleName = regexp.MustCompile(`^(ansible_\w+|inventory_hostname\w*|hostvars|group_names|(item|vars|secrets|inputs|facts)(\.\w+)+|item)$`)
	// plainName may have filters that take nothing.
	plainName  = regexp.MustCompile(`^\w+(\.\w+)*(\s*\|\s*\w+)*$`)
	goWord     = regexp.MustCompile(`^(end|else|break|continue|nil|now|if|range|with|define|template|block|and|or|not)$`)
	goTemplate = regexp.MustCompile(`\{\{-?\s*(\w+\s+)*\(?[.$]|\{\{-?\s*end\s*-?\}\}`)
	// legend is a setting of Grafana's with its value, in which a label is a name by itself.
	legend    = regexp.MustCompile(`(?i)((legend|title|text)_?format"?|"(alias|legend|displayName)")\s*[:=]\s*("(\\.|[^"\\\n])*"|.*)`)
	label     = regexp.MustCompile(`\{\{[ \t]*[\w.]+[ \t]*\}\}`)
	ownBraces = regexp.MustCompile(`^['"]\{[{%]`)
)

// FindJinja returns the first piece of Jinja in a template file. names are the vars, secrets and inputs that it can read.
// There is none in a template that writes {{ or {% with an expression anywhere: its author means the braces to stay.
func (t Template) FindJinja(file string, names []string) (found Jinja, ok bool) {
	literal, meansBraces := t.withoutExpressions()
	if meansBraces {
		return found, false
	}
	isNamedSo, isLiteral := slices.Contains([]string{".j2", ".jinja", ".jinja2"}, strings.ToLower(path.Ext(file))), t.Literal()
	// Nobody has rewritten such a file, so even what looks like another language was written for Jinja to render.
	isUntouched := isNamedSo && isLiteral
	if !isUntouched && strings.Contains(literal, "{{") {
		literal = legend.ReplaceAllStringFunc(literal, func(setting string) string { return label.ReplaceAllString(setting, "") })
	}
	isGo := goTemplate.MatchString(literal)
	isJinja := func(value, name string) bool {
		switch {
		case isUntouched:
			return true
		case goWord.MatchString(name):
			return false
		case onlyJinja.MatchString(value) || ansibleName.MatchString(value):
			return true
		case isGo: // a name by itself is a function there
			return false
		}
		return isNamedSo || (plainName.MatchString(value) && (isLiteral || slices.Contains(names, name)))
	}
	first := jinjaStatement.FindStringIndex(literal)
	for _, at := range jinjaValue.FindAllStringSubmatchIndex(literal, -1) {
		if first != nil && first[0] < at[0] {
			break
		}
		if isJinja(strings.TrimSpace(literal[at[2]:at[3]]), literal[at[4]:at[5]]) {
			first = at
			break
		}
	}
	if first == nil && isUntouched {
		first = jinjaComment.FindStringIndex(literal)
	}
	if first == nil {
		return found, false
	}
	return Jinja{Text: literal[first[0]:first[1]], Line: 1 + strings.Count(literal[:first[0]], "\n")}, true
}

// withoutExpressions returns the literal text, each line at its number.
func (t Template) withoutExpressions() (literal string, meansBraces bool) {
	var out strings.Builder
	for rest := string(t); ; {
		before, after, found := strings.Cut(rest, "${{")
		end := closing(after)
		if !found || end < 0 {
			return out.String() + rest, meansBraces
		}
		written := after[:end]
		meansBraces = meansBraces || ownBraces.MatchString(strings.TrimSpace(written))
		out.WriteString(before + "$" + strings.Repeat("\n", strings.Count(written, "\n")))
		rest = after[end+len("}}"):]
	}
}
