package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/text"
)

// format is the value of --output.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
	// A command that can print one of these has it among its annotations.
	formatLines format = "jsonl"
	formatCSV   format = "csv"
)

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); !slices.Contains([]format{formatText, formatJSON, formatLines, formatCSV}, *f) {
		*f = formatText
		return errors.New("use text or json")
	}
	return nil
}

// result prints a message as JSON if that was asked for, and otherwise runs human.
func (a *app) result(m proto.Message, human func()) error {
	return a.resultValue(func() any { return plain(m.ProtoReflect()) }, human)
}

// results is result for a list.
func results[M proto.Message](a *app, messages []M, human func()) error {
	return a.resultValue(func() any { return plainList(messages) }, human)
}

func (a *app) resultValue(value func() any, human func()) error {
	if a.format == formatJSON {
		return a.out.json(value(), true)
	}
	human()
	return nil
}

// json prints a value. JSON lets some control characters stand unescaped, and a terminal would act on them.
func (p *printer) json(value any, indent bool) error {
	var encoded bytes.Buffer
	enc := json.NewEncoder(&encoded)
	enc.SetEscapeHTML(false)
	if indent {
		enc.SetIndent("", "  ")
	}
	if err := enc.Encode(value); err != nil {
		return err
	}
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r == '\n' || !text.Hidden(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := fmt.Fprint(p.w, safe.String())
	return err
}

func plainList[M proto.Message](messages []M) []any {
	list := make([]any, len(messages))
	for i, m := range messages {
		list[i] = plain(m.ProtoReflect())
	}
	return list
}

// plain converts a message for scripts: every field is there under its proto
// name, states are plain words, numbers are numbers and bytes are text.
func plain(m protoreflect.Message) any {
	if !m.IsValid() {
		return nil
	}
	switch known := m.Interface().(type) {
	case *timestamppb.Timestamp:
		return known.AsTime().Format(time.RFC3339Nano)
	case *durationpb.Duration:
		return text.Duration(known.AsDuration())
	}
	object := map[string]any{}
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		object[string(fields.Get(i).Name())] = plainField(fields.Get(i), m.Get(fields.Get(i)))
	}
	return object
}

func plainField(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch {
	case field.IsMap():
		object := map[string]any{}
		for key, item := range value.Map().Range {
			object[key.String()] = plainValue(field.MapValue(), item)
		}
		return object
	case field.IsList():
		list := make([]any, value.List().Len())
		for i := range list {
			list[i] = plainValue(field, value.List().Get(i))
		}
		return list
	}
	return plainValue(field, value)
}

func plainValue(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch field.Kind() {
	case protoreflect.MessageKind:
		return plain(value.Message())
	case protoreflect.EnumKind:
		return enum.WordOf(field.Enum(), value.Enum())
	case protoreflect.BytesKind:
		return string(value.Bytes())
	default:
		return value.Interface()
	}
}
