package secret

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestALineMaskKeepsLinesApartAndHoldsNoneBack(t *testing.T) {
	const value = "correct horse battery staple"
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	// Lines are parted by |, and calls by ¶.
	for given, want := range map[string]string{
		"a|key " + value + " used|b":                      "a|key *** used|b",
		"key cor|rect horse battery staple!":              "key ***|***!",
		"key correct¶ horse battery staple!":              "key ***¶***!",
		"key cor¶¶rect horse battery staple!":             "key cor¶¶***!",
		"x " + encoded[:20] + "¶" + encoded[20:30] + "¶y": "x ***¶***¶y",
		"this is correc|tly spelt":                        "this is ***|***ly spelt",
		"run co|rrel|ated":                                "run co|rrel|ated",
		"it ends in c¶100%¶C:\\":                          "it ends in c¶100%¶C:\\",
	} {
		mask := new(Mask)
		lines := mask.Lines()
		mask.Add(value)
		var got []string
		for call := range strings.SplitSeq(given, "¶") {
			got = append(got, strings.Join(lines.Hide(strings.Split(call, "|")), "|"))
		}
		if strings.Join(got, "¶") != want {
			t.Errorf("%q is masked as %q, and not as %q", given, strings.Join(got, "¶"), want)
		}
	}
}
