package manifest

import (
	"encoding"
	"encoding/json"
	"reflect"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
)

// schema is the part of JSON Schema, draft 7, that we need.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	ByPattern   map[string]*schema `json:"patternProperties,omitempty"`
	// Others is false, or the *schema of a map's values.
	Others      any                `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	OneOf       []*schema          `json:"oneOf,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

// Schema returns a JSON Schema of deploy.yaml, or of action.yaml. It is made from the types that those are read into.
func Schema(ofAction bool) ([]byte, error) {
	title, t := FileNames[0], reflect.TypeFor[document]()
	if ofAction {
		title, t = actionNames[0], reflect.TypeFor[actionDocument]()
	}
	one := schemaOf(reflect.TypeFor[taskKeys](), false)
	for _, kind := range task.Kinds() {
		one.Properties[string(kind)] = schemaOf(reflect.TypeOf(task.NewSpec(kind)), true)
	}
	source := one.Properties[string(task.PluginKind)].Properties["source"]
	*source = schema{Description: source.Description, AnyOf: schemaOf(reflect.TypeFor[usesValue](), false).AnyOf}
	for _, key := range append(id.Strings(task.Kinds()), "uses") {
		one.OneOf = append(one.OneOf, &schema{Required: []string{key}})
	}
	top := schemaOf(t, false)
	top.Dialect, top.Title = "http://json-schema.org/draft-07/schema#", title
	top.ByPattern, top.Definitions = map[string]*schema{"^x-": {}}, map[string]*schema{"task": one}
	return json.MarshalIndent(top, "", "  ")
}

// anyScalar is for text, which YAML lets be written as a number too.
func anyScalar() *schema { return &schema{Type: []string{"string", "number", "boolean"}} }

// schemaOf describes what a yamlfile.Decoder takes for a type. Among a task's parameters, any value may be an expression.
func schemaOf(t reflect.Type, isParam bool) *schema {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	either := func(choices ...*schema) *schema {
		if isParam {
			choices = append(choices, &schema{Type: []string{"string"}, Pattern: `\$\{\{`})
		}
		if len(choices) == 1 {
			return choices[0]
		}
		return &schema{AnyOf: choices}
	}
	switch value := reflect.New(t).Interface().(type) {
	case *yamlfile.Node, *json.RawMessage:
		return &schema{}
	case *task.PlaybookVars:
		return either(&schema{Type: []string{"object", "null"}})
	case *taskList:
		return &schema{Type: []string{"array", "null"}, Items: &schema{Ref: "#/definitions/task"}}
	case *healthList:
		return &schema{Type: []string{"array", "null"}, Items: schemaOf(reflect.TypeFor[task.Wait](), true)}
	case *usesValue:
		return either(anyScalar(), schemaOf(reflect.TypeFor[remoteAction](), false))
	case *task.Run:
		return schemaOf(reflect.TypeFor[[]string](), false)
	case *task.Question:
		forms := schemaOf(reflect.TypeFor[task.Run](), false).AnyOf
		return &schema{AnyOf: append(forms, objectOf(reflect.TypeFor[task.QuestionInService](), isParam))}
	case yamlfile.Choice:
		return either(&schema{Enum: value.Choices()})
	case *scalar, *task.AppFile, *task.AppTemplate, *task.AppFolder, encoding.TextUnmarshaler:
		return anyScalar()
	}
	switch t.Kind() {
	case reflect.Bool:
		return either(&schema{Type: []string{"boolean"}}, &schema{Enum: []string{"yes", "no", "on", "off"}})
	case reflect.Int:
		return either(&schema{Type: []string{"integer"}})
	case reflect.Map:
		return either(&schema{Type: []string{"object", "null"}, Others: schemaOf(t.Elem(), isParam)})
	case reflect.Slice:
		list := &schema{Type: []string{"array"}, Items: schemaOf(t.Elem(), isParam)}
		if t.Elem().Kind() == reflect.String {
			return &schema{AnyOf: []*schema{list, anyScalar()}}
		}
		return list
	case reflect.Struct:
		return objectOf(t, isParam)
	}
	return anyScalar()
}

func objectOf(t reflect.Type, isParam bool) *schema {
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: false}
	fields := yamlfile.Fields(t)
	for _, name := range text.Keys(fields) {
		object.Properties[name] = schemaOf(fields[name].Type, isParam)
		object.Properties[name].Description = fields[name].Tag.Get("doc")
		if fields[name].Tag.Get("required") != "" {
			object.Required = append(object.Required, name)
		}
	}
	if object.Required == nil {
		object.Type = append(object.Type, "null")
	}
	return object
}
