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
	jinjaStatement = regexp.MustCompile(`(?s)\{%[-+]?\s*(if|elif|else|endif|for|endfor|set|macro|call|filter|include|import|from|extends|block|with|raw|do)\b.*?%\}`)
	// jinjaValue starts with a name, a string or a bracket. Go's mostly start with a dot or a dollar sign.
	jinjaValue = regexp.MustCompile(`\{\{[-+]?\s*(([A-Za-z_]\w*|['(\[])[^{}]*?)[-+]?\}\}`)
	// onlyJinja is what Go and Grafana never have after a name: a call, an index, an operator, or one of Jinja's filters.
	onlyJinja = regexp.MustCompile(`^'|^[\w.]+(\(|\[|\s*[~+*]\s|\s+(if|is)\s|\s*\|\s*(\w+\(|(to_\w+|b64\w+|int|bool|mandatory|quote|lower|upper|length|comment)\s*($|\|)))`)
	// ansibleName is a variable that Ansible sets, or one of ours that lacks its dollar sign.
	ansibleName = regexp.MustCompile(`^(ansible_\w+|inventory_hostname\w*|hostvars|group_names|(item|vars|secrets|inputs|facts)(\.\w+)+|item)$`)
	bareName    = regexp.MustCompile(`^\w+(\.\w+)*$`)
	goWord      = regexp.MustCompile(`^(end|else|break|continue|nil|now|if|range|with|define|template|block|and|or|not)$`)
	goTemplate  = regexp.MustCompile(`\{\{-?\s*(\w+\s+)*\(?[.$]|\{\{-?\s*end\s*-?\}\}`)
	grafana     = regexp.MustCompile(`(?i)legend_?format|"(panels|datasource|alias)"\s*:`)
	ownBraces   = regexp.MustCompile(`^['"]\{[{%]`)
)

// FindJinja returns the first piece of Jinja in a template file. names are the vars, secrets and inputs that it can read.
// There is none in a template that writes {{ or {% with an expression anywhere: its author means the braces to stay.
func (t Template) FindJinja(file string, names []string) (found Jinja, ok bool) {
	literal, meansBraces := t.withoutExpressions()
	if meansBraces {
		return found, false
	}
	isNamedSo := slices.Contains([]string{".j2", ".jinja", ".jinja2"}, strings.ToLower(path.Ext(file)))
	// In other languages, a name by itself is a function or a label.
	isOther := strings.Contains(literal, "{{") && (goTemplate.MatchString(literal) || grafana.MatchString(literal))
	first := jinjaStatement.FindStringIndex(literal)
	for _, at := range jinjaValue.FindAllStringSubmatchIndex(literal, -1) {
		value, name := strings.TrimSpace(literal[at[2]:at[3]]), literal[at[4]:at[5]]
		if goWord.MatchString(name) || (first != nil && first[0] < at[0]) {
			continue
		}
		isVariable := bareName.MatchString(value) && (t.Literal() || slices.Contains(names, name))
		if onlyJinja.MatchString(value) || ansibleName.MatchString(value) || (!isOther && (isNamedSo || isVariable)) {
			first = at
			break
		}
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
