package diffview

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// bracketed writes a diff's lines with each mark in brackets.
func bracketed(hunks string) string {
	d := parse(hunks)
	markChanges(d.Lines)
	var out strings.Builder
	for _, l := range d.Lines {
		if out.WriteString(l.Mark); l.Parts == nil {
			out.WriteString(l.Text)
		}
		for _, part := range l.Parts {
			if part.Marked {
				part.Text = "«" + part.Text + "»"
			}
			out.WriteString(part.Text)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func TestWhatChangedWithinALineIsMarked(t *testing.T) {
	for name, want := range map[string]string{
		"a word":            "-port: «8080» # web\n+port: «8081» # web\n",
		"only a space":      "-rm -rf /tmp/x\n+rm -rf /« »tmp/x\n",
		"an accent":         "-at the «cafe\u0301» now\n+at the «cafe\u0300» now\n",
		"an emoji":          "-by the «👩‍👩‍👧» team\n+by the «👩‍👩‍👦» team\n",
		"no spaces":         "-今日は«晴»れです\n+今日は«荒»れです\n",
		"nothing in common": "-one thing\n+quite another matter\n",
		"after a new line":  "-size: «1»\n+# a remark\n+size: «2»\n",
		"two in a row":      "-a = «1»\n+a = «2»\n-b = «1»\n+b = «2»\n",
		"past a remark":     "-a = «1»\n\\ No newline at end of file\n+a = «2»\n",
		"not past a line":   "-a = 1\n kept\n+a = 2\n",
	} {
		testkit.Equal(t, name, bracketed(strings.NewReplacer("«", "", "»", "").Replace(want)), want)
	}
}

func TestMarksLoseNothingAndLeaveOnlyWhatBothLinesHave(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.StringOfN(rapid.RuneFrom([]rune("ab1 .,\u0301晴")), 0, 400, -1)
		shared := line.Draw(t, "shared")
		before, after := line.Draw(t, "before")+shared, shared+line.Draw(t, "after")
		was, is := compareWords(before, after)
		join := func(parts []Part) (whole, unmarked string) {
			for _, part := range parts {
				if whole += part.Text; !part.Marked {
					unmarked += part.Text
				}
			}
			return whole, unmarked
		}
		wasWhole, wasKept := join(was)
		isWhole, isKept := join(is)
		if was != nil && (wasWhole != before || isWhole != after || wasKept != isKept) {
			t.Fatalf("the parts are %v and %v", was, is)
		}
	})
}

func TestOnlySoMuchOfADiffIsComparedWordByWord(t *testing.T) {
	long := strings.Repeat("word ", 800)
	marks := strings.Count(bracketed(strings.Repeat("-"+long+"1\n+"+long+"2\n", 100)), "«")
	testkit.Equal(t, "marks", marks, 2*(maxCompared/(2*len(long+"1"))))
}
