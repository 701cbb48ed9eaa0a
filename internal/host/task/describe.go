package task

import (
	"cmp"
	"encoding"
	"fmt"
	"path"
	"reflect"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// Description is all that a step will do, for an approver to read.
type Description struct {
	// Params has every parameter that is set, but for the text that the step writes.
	Params string
	// Text is what it writes to the file or unit that Writes names.
	Writes, Text string
	// Source is the file or folder of the release that it copies or runs. Files has what is in that, by the path within it.
	Source string
	Files  map[string]release.File
}

// RunsCode reports whether the step runs a command or a program of the app's.
func (s *Step) RunsCode() bool {
	switch spec := s.spec.(type) {
	case *Ansible, *Command, *Plugin, *Tofu:
		return true
	case *Wait:
		return spec.Command != nil
	case *File:
		return spec.Validator != nil
	}
	return false
}

// Describe words a step that Expand has returned, so it contains no secret's value.
// It walks the kind's fields, so that one which is added later cannot go unshown.
func (a *App) Describe(s *Step) (d Description) {
	var params paramWriter
	switch spec := s.spec.(type) {
	case nil:
		return d
	case *File:
		rest := *spec
		d.Writes, d.Text, rest.Content = spec.Path, textOf(spec.Content, spec.Template), nil
		params.fields(reflect.ValueOf(rest))
	case *Service:
		rest := *spec
		d.Writes, d.Text, rest.Unit = spec.Name, textOf(spec.Unit, spec.Template), nil
		params.fields(reflect.ValueOf(rest))
	default:
		params.fields(reflect.ValueOf(spec).Elem())
	}
	d.Source, d.Files = sourceOf(s.spec)
	params.value("become", reflect.ValueOf(s.become))
	params.value("ignore_errors", reflect.ValueOf(s.IgnoreErrors))
	for _, name := range expr.SecretsAmong(s.Hides) {
		if command := a.Plan.Secrets[name].Command; command != nil {
			params.line("secrets."+name+".command", shellWords(command))
		}
	}
	d.Params = params.String()
	return d
}

func sourceOf(spec Spec) (source string, files map[string]release.File) {
	var one *AppFile
	switch spec := spec.(type) {
	case *File:
		one = spec.Source
	case *Plugin:
		one = &spec.Source
	case *Directory:
		if spec.Source == nil {
			break
		}
		source, files = spec.Source.Path, map[string]release.File{}
		for _, f := range spec.Source.Files {
			within := f.Path
			f.Path = path.Join(source, within)
			files[within] = f
		}
	}
	if one != nil {
		return one.File.Path, map[string]release.File{"": one.File}
	}
	return source, files
}

func textOf(inline *string, template *AppTemplate) string {
	switch {
	case inline != nil:
		return *inline
	case template != nil:
		return template.Text
	}
	return ""
}

type paramWriter struct{ strings.Builder }

func (w *paramWriter) fields(spec reflect.Value) {
	for _, field := range reflect.VisibleFields(spec.Type()) {
		if field.IsExported() && !field.Anonymous {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			w.value(cmp.Or(name, strings.ToLower(field.Name)), spec.FieldByIndex(field.Index))
		}
	}
}

func (w *paramWriter) value(name string, v reflect.Value) {
	if v.IsZero() {
		return
	}
	switch value := reflect.Indirect(v).Interface().(type) {
	case map[string]string:
		for _, key := range text.Keys(value) {
			w.line(name+"."+text.Line(key), value[key])
		}
	case PlaybookVars:
		for _, key := range text.Keys(value) {
			spelt, _ := expr.Spell(value[key]) // it was read from JSON
			w.line(name+"."+text.Line(key), spelt)
		}
	case []AppFile, []AppFolder:
		for i := range v.Len() {
			w.value(name, v.Index(i))
		}
	default:
		w.line(name, spell(value))
	}
}

// line indents a value of several lines, so that none of them can pass for another parameter.
func (w *paramWriter) line(name, value string) {
	value = strings.TrimSuffix(value, "\n")
	if strings.Contains(value, "\n") {
		value = "|\n  " + strings.ReplaceAll(value, "\n", "\n  ")
	}
	fmt.Fprintf(w, "%s: %s\n", name, value)
}

func spell(value any) string {
	switch v := value.(type) {
	case Run:
		if v.Script == "" {
			return shellWords(v.Argv)
		}
		return v.shown()
	case Question:
		if v.Service != "" {
			return "in " + v.Service + ": " + spell(v.Run)
		}
		return spell(v.Run)
	case []string:
		return shellWords(v)
	case AppFile:
		return v.Name
	case AppTemplate:
		return v.Name
	case AppFolder:
		return v.Name
	case encoding.TextMarshaler:
		spelt, _ := v.MarshalText()
		return string(spelt)
	case map[string]expr.Value, []expr.Value:
		spelt, _ := expr.Spell(v) // it was read from JSON
		return spelt
	}
	return fmt.Sprint(value)
}

// shellWords quotes as a shell would need, so that a reader sees where each word ends.
func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.ShellWord(word)
	}
	return strings.Join(quoted, " ")
}
