package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// format is the value of --output.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
	// A command that can print one of these has it among its annotations.
	formatLines    format = "jsonl"
	formatCSV      format = "csv"
	formatMarkdown format = "markdown"
)

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

// Set takes any word, since only the command knows which it can print.
func (f *format) Set(value string) error {
	*f = format(value)
	return nil
}

// checkFor refuses a format that the command cannot print, and lists those that it can.
func (f format) checkFor(cmd *cobra.Command) error {
	known := []format{formatText, formatJSON}
	for _, extra := range []format{formatLines, formatCSV, formatMarkdown} {
		if cmd.Annotations[string(extra)] != "" {
			known = append(known, extra)
		}
	}
	if slices.Contains(known, f) {
		return nil
	}
	last := len(known) - 1
	return fault.New(fault.InvalidArgument, "%s cannot print %.40s: use %s or %s", cmd.CommandPath(), f,
		text.List(known[:last]), known[last])
}

// result prints a message as JSON if that was asked for, and otherwise runs human.
func (a *app) result(m proto.Message, human func()) error {
	return a.resultValue(func() any { return present.Plain(m.ProtoReflect()) }, human)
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
		list[i] = present.Plain(m.ProtoReflect())
	}
	return list
}
