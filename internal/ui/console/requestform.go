package console

import (
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// requestKind is the last part of the address of the page that asks for it.
type requestKind string

const (
	askPrepare  requestKind = "prepare"
	askPromote  requestKind = "promote"
	askRollback requestKind = "rollback"
	askStop     requestKind = "stop"
	askAgain    requestKind = "again"
)

// requestForm is all that decides a plan, as it was typed. Each page sends it on in a form's body, never in an address.
type requestForm struct {
	Kind         requestKind
	Ref, Version string
	// From is the project to promote from, To the deploy to go back to, and Again the proposal to make anew.
	From, To, Again string
	// Vars has a line of NAME=VALUE for each, and FreshData the names of services.
	Vars, FreshData                string
	Unset                          []string
	Public, Current, Rerun, Forget bool
}

func readRequestForm(v *visit, kind requestKind) requestForm {
	isOn := func(name string) bool { return v.Param(name) == "true" }
	f := requestForm{Kind: kind, FreshData: v.Param("fresh_data")}
	switch kind {
	case askRollback:
		f.To = v.Param("to")
		return f
	case askAgain:
		f.Again = v.Param("proposal")
		return f
	case askStop:
		return requestForm{Kind: kind, Forget: isOn("forget")}
	case askPromote:
		f.From, f.Version = v.Param("from"), v.Param("version")
	case askPrepare:
		f.Ref, f.Version, f.Current = v.Param("ref"), v.Param("version"), isOn("current")
	}
	// Param would trim the last value.
	f.Vars = text.Storable(strings.ReplaceAll(v.r.FormValue("vars"), "\r\n", "\n"), maxForm)
	for _, name := range v.r.Form["unset"] {
		f.Unset = append(f.Unset, text.Storable(name, maxForm))
	}
	f.Public, f.Rerun = isOn("public"), isOn("rerun")
	return f
}

// lacksChoice reports whether the form has yet to name what it is about.
func (f requestForm) lacksChoice() bool {
	return (f.Kind == askPromote && f.From == "") || (f.Kind == askRollback && f.To == "") ||
		(f.Kind == askAgain && f.Again == "")
}

func (f requestForm) freshData() []string {
	return strings.FieldsFunc(f.FreshData, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func (f requestForm) intent(project *deployv1.Project) (*deployv1.ReconcileIntent, error) {
	vars, err := parseVars(f.Vars)
	intent := &deployv1.ReconcileIntent{
		Org: project.GetOrg(), Project: project.GetName(), Ref: f.Ref, Version: f.Version, From: f.From,
		Vars: vars, UnsetVars: f.Unset, FreshData: f.freshData(), Current: f.Current, Rerun: f.Rerun, Forget: f.Forget,
	}
	if f.Kind == askStop {
		intent.Kind = deployv1.Kind_KIND_STOP
	}
	return intent, err
}

// parseVars keeps every space of a value. Its errors quote no line, which may be a secret.
func parseVars(lines string) (map[string]string, error) {
	vars := map[string]string{}
	for i, line := range strings.Split(lines, "\n") {
		name, value, isPair := strings.Cut(strings.TrimLeft(line, " \t"), "=")
		_, isRepeated := vars[name]
		switch {
		case !isPair && name == "":
			continue
		case !isPair:
			return nil, fault.New(fault.InvalidArgument, "line %d of the vars is not NAME=VALUE", i+1)
		case isRepeated:
			return nil, fault.New(fault.InvalidArgument, "line %d of the vars sets a var that an earlier line has set", i+1)
		case text.Lines(line) != line:
			// A page shows such a character as an escape, and would send the escape back.
			return nil, fault.New(fault.InvalidArgument, "line %d of the vars has an invisible character", i+1).
				WithHint("Type the line again. If the character belongs there, use deployctl prepare --var.")
		}
		vars[name] = value
	}
	return vars, nil
}

type formField struct{ Name, Value string }

// Fields are what a plan's page must send to ask for the same again.
func (f requestForm) Fields() []formField {
	flag := map[bool]string{true: "true"}
	fields := []formField{
		{"ref", f.Ref}, {"version", f.Version}, {"from", f.From}, {"to", f.To}, {"proposal", f.Again},
		{"vars", f.Vars}, {"fresh_data", f.FreshData},
		{"public", flag[f.Public]}, {"current", flag[f.Current]}, {"rerun", flag[f.Rerun]}, {"forget", flag[f.Forget]},
	}
	for _, name := range f.Unset {
		fields = append(fields, formField{"unset", name})
	}
	return slices.DeleteFunc(fields, func(field formField) bool { return field.Value == "" })
}
