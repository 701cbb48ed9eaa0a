package compose

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/envfile"
)

// Prepare never sees an imported value. So one may stand only in a setting: free text that goes to the app. Everything
// else is the stack's shape, which an approver must see, and there a variable has to be a var.
var (
	serviceSetting = regexp.MustCompile(`^(environment|command|entrypoint|labels|annotations|hostname|domainname|` +
		`healthcheck test|logging options|(post_start|pre_stop) (command|environment)|x-\S*)( |$)`)
	sectionSetting = regexp.MustCompile(`^(configs \S+ content|(configs|secrets) \S+ environment|\S+ \S+ (labels|x-\S*))( |$)`)
	driverOption   = regexp.MustCompile(`^volumes \S+ driver_opts (\S+)$`)
	// shareLogin is the login among the mount options of a network share.
	shareLogin = regexp.MustCompile(`(^|,)(user|username|pass|password|domain)=[^,]*`)

	onlyComment = regexp.MustCompile(`^\s*(#.*)?$`)
	anyWord     = regexp.MustCompile(`\w+`)
)

// shapeVariables returns the variables by which one value decides the shape.
// keys is the way to n from its service or its section.
func shapeVariables(service string, n *yamlfile.Node, keys []string) []string {
	way := strings.Join(keys, " ")
	if service != "" {
		if serviceSetting.MatchString(way) {
			return nil
		}
		return variablesAt(n, keys)
	}
	switch option := driverOption.FindStringSubmatch(way); {
	case sectionSetting.MatchString(way):
		return nil
	case option == nil || option[1] == "type" || option[1] == "device":
		return variablesIn(n.Text)
	case option[1] == "o":
		return variablesIn(shareLogin.ReplaceAllString(n.Text, ""))
	}
	return nil
}

// origin is one variable of an imported env file. Its value is a stand-in, except in a survey.
type origin struct{ file, name, value string }

// traced returns the scope's origins, with those of an env file that has just been read into its variables.
// above are the variables that override the file's.
func (s scope) traced(content []byte, from *importedFile, above map[string]string) map[string][]origin {
	origins := maps.Clone(s.origins)
	if from == nil && len(origins) == 0 {
		return nil
	}
	if origins == nil {
		origins = map[string][]origin{}
	}
	trace := func(name string, originsOfValue []origin) {
		switch _, isOverridden := above[name]; {
		case isOverridden || name == "PWD":
		case from != nil:
			origins[name] = []origin{{from.Path, name, s.variables[name]}}
		default:
			origins[name] = originsOfValue
		}
	}
	written := text.FromFile(content)
	var others []string
	for a := range envfile.Assignments(written) {
		trace(a.Key, scope{origins: origins}.originsOf(variablesIn(a.Expanded())))
		if a.Quoted != "" && !onlyComment.MatchString(a.Rest) {
			others = append(others, anyWord.FindAllString(a.Rest, -1)...)
		}
	}
	// Compose also reads assignments that follow a closing quote. Those may be made from anything in the file.
	if len(others) > 0 {
		all := s.originsOf(variablesIn(written))
		for _, name := range others {
			if _, isSet := s.variables[name]; isSet {
				trace(name, all)
			}
		}
	}
	return origins
}

func (s scope) originsOf(names []string) (all []origin) {
	for _, name := range names {
		for _, o := range s.origins[name] {
			if !slices.Contains(all, o) {
				all = append(all, o)
			}
		}
	}
	return all
}

// decideShape refuses an imported value in the variables. A survey notes that it is to become a var. at may be nil.
func (r *reading) decideShape(at *yamlfile.Node, s scope, names ...string) *fault.Error {
	for _, name := range names {
		r.shaping[name] = true
	}
	for _, o := range s.originsOf(names) {
		if r.Survey == nil {
			return refusal(at, "the variable %s decides the stack's shape here, which an approver must see, and its value is hidden in the imported %s", o.name, o.file).
				WithHint("To make it a var, import again from a working copy of this commit: %s", importCommand)
		}
		if err := r.makeVar(at, o, s); err != nil {
			return err
		}
	}
	return nil
}

// noteHiddenReads keeps the values of all variables in a text that reads an imported one. What the text comes to
// does not do, since a stand-in is never empty, and ${A:+x} or ${A:-$B} would hide a change.
func (r *reading) noteHiddenReads(sub subject, s scope, names []string) {
	if r.Survey != nil || len(s.originsOf(names)) == 0 {
		return
	}
	for _, name := range names {
		r.hiddenReads[sub] = append(r.hiddenReads[sub], name+"="+s.variables[name])
	}
}

// hiddenReadsOf gathers them for a service, from all that it extends and uses.
func (r *reading) hiddenReadsOf(config types.ServiceConfig) (reads []string) {
	subjects := r.withBases(subject{"services", config.Name})
	for _, c := range config.Configs {
		subjects = append(subjects, subject{"configs", c.Source})
	}
	for _, s := range config.Secrets {
		subjects = append(subjects, subject{"secrets", s.Source})
	}
	for _, sub := range subjects {
		reads = append(reads, r.hiddenReads[sub]...)
	}
	return slices.Compact(slices.Sorted(slices.Values(reads)))
}
