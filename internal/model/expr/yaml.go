package expr

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// No library writes this YAML. A server and an agent of different versions must give the same bytes, and the text has
// only escapes that a secret.Mask sees through.

const (
	yamlIndent = "  "
	// maxYAMLKey is how far a parser looks for the colon after a key.
	maxYAMLKey = 1024
)

// toYAML writes blocks with sorted keys, and no final line break. YAML 1.1 and 1.2 read it alike.
func toYAML(value Value) (string, error) {
	var out strings.Builder
	err := writeYAML(&out, value, "\n")
	return out.String(), err
}

// writeYAML starts where out ends. newline has the indentation of the lines that follow.
func writeYAML(out *strings.Builder, value Value, newline string) (err error) {
	if !isYAMLBlock(value) {
		scalar, err := yamlScalar(value)
		out.WriteString(scalar)
		return err
	}
	lead, deeper := "", newline+yamlIndent
	list, _ := value.([]Value)
	for i := 0; i < len(list) && err == nil; i++ {
		out.WriteString(lead + "- ")
		lead, err = newline, writeYAML(out, list[i], deeper)
	}
	object, _ := value.(map[string]Value)
	for _, key := range text.Keys(object) {
		spelt, gap := yamlText(key), " "
		if len(spelt) >= maxYAMLKey {
			return fmt.Errorf("a key in YAML must be shorter than %d bytes", maxYAMLKey)
		}
		if isYAMLBlock(object[key]) {
			gap = deeper
		}
		out.WriteString(lead + spelt + ":" + gap)
		if lead, err = newline, writeYAML(out, object[key], deeper); err != nil {
			break
		}
	}
	return err
}

func isYAMLBlock(value Value) bool {
	list, _ := value.([]Value)
	object, _ := value.(map[string]Value)
	return len(list)+len(object) > 0
}

func yamlScalar(value Value) (string, error) {
	if s, isText := value.(string); isText {
		return yamlText(s), nil
	}
	spelt, err := toJSON(value)
	// YAML 1.1 takes 1e+21 for text.
	if _, isDouble := value.(float64); isDouble && !strings.Contains(spelt, ".") {
		spelt = strings.Replace(spelt, "e", ".0e", 1)
	}
	return spelt, err
}

var (
	plainYAML = regexp.MustCompile(`^[A-Za-z/][\w./@-]*$`)
	// yamlWord is plain, and is no text to some parser.
	yamlWord = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null|nan|inf|infinity|e[-\d_]+)$`)
)

func yamlText(s string) string {
	if plainYAML.MatchString(s) && !yamlWord.MatchString(s) {
		return s
	}
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range s {
		switch short := strings.IndexRune("\"\\\n\r\t", r); {
		case short >= 0:
			out.WriteString(`\` + `"\nrt`[short:short+1])
		case needsEscape(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}

// needsEscape is true of what YAML does not allow in a file, or takes for a line break.
func needsEscape(r rune) bool {
	return r < ' ' || (r >= 0x7f && r < 0xa0) || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff
}
