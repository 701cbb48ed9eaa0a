package applog

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

const password = "Zq8vN2xK7wLp4TfR9bHs"

func newTestBuffer(logs int) *Buffer {
	mask := new(secret.Mask)
	mask.Add(password)
	return NewBuffer(mask, logs, time.Time{})
}

func TestALongLineIsCutOnlyOnceItIsMasked(t *testing.T) {
	b, filler := newTestBuffer(1), strings.Repeat(".", MaxLine-3)
	b.Add(Entry{Stream: "stdout", Text: filler + password[:3], Continues: true})
	b.Add(Entry{Stream: "stderr", Text: "between \xff"})
	b.Add(Entry{Stream: "stdout", Text: password[3:] + " and the rest"})
	b.Add(Entry{Stream: "stdout", Text: filler + password + " in one entry"})
	b.Add(Entry{Stream: "stdout", Text: "next"})
	lines, dropped := b.Take()
	var got []string
	for _, l := range lines {
		got = append(got, fmt.Sprint(strings.TrimPrefix(l.Text, filler), " ", l.Cut))
	}
	testkit.Equal(t, "the lines", strings.Join(got, "|"), "*** true|between \ufffd false|*** true|next false")
	testkit.Equal(t, "dropped", dropped, 0)
}

func TestAFloodLosesItsOldestLinesAndNoSecretAtTheGap(t *testing.T) {
	encoded := hex.EncodeToString([]byte(password))
	// The gap ends at each place within the secret.
	for extra := range 4 {
		b, total := newTestBuffer(100), 0
		for ; total < 10_000+extra; total++ {
			b.Add(Entry{Text: encoded[total%4*10:][:10]})
		}
		lines, dropped := b.Take()
		testkit.Equal(t, "lines shown or counted", len(lines)+dropped, total)
		testkit.Equal(t, "some, and few, are kept", len(lines) > 0 && len(lines) <= minRoom/entryCost, true)
		for _, l := range lines {
			testkit.Equal(t, "a line", l.Text, "***")
		}
		testkit.Equal(t, "it is empty", b.IsEmpty(), true)
	}
}

func TestEarlierLinesAreChosenByTailAndTime(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1000+second), 0) }
	for name, c := range map[string]struct {
		query      Query
		has        int
		overflowed bool
		want       int
		limited    bool
	}{
		"the default":           {Query{}, 300, false, 100, false},
		"none":                  {Query{Tail: new(0)}, 200, true, 0, false},
		"a time":                {Query{Since: at(50)}, 300, true, 250, false},
		"a time and a tail":     {Query{Since: at(50), Tail: new(7)}, 207, false, 7, false},
		"too many since a time": {Query{Since: at(0)}, MaxTail + 1, false, MaxTail, true},
		"too large":             {Query{}, 30, true, 30, true},
	} {
		var lines []Line
		for i := range c.has {
			lines = append(lines, Line{Time: at(i)})
		}
		got, limited := c.query.Earlier(lines, c.overflowed)
		testkit.Equal(t, name, fmt.Sprint(len(got), limited), fmt.Sprint(c.want, c.limited))
		if len(got) > 0 {
			testkit.Equal(t, name+": the last", got[len(got)-1], lines[c.has-1])
		}
	}
}

func TestAQueryNamesOneServiceAndABoundedTail(t *testing.T) {
	for _, q := range []Query{{Service: "*"}, {Service: "--merge"}, {Service: "a b"}, {Service: "../x"}} {
		testkit.Fails(t, q.Check(), "is not the name of")
	}
	testkit.Fails(t, Query{Tail: new(MaxTail + 1)}.Check(), "from 0 to 5000")
	testkit.Fails(t, Query{Tail: new(-1)}.Check(), "from 0 to 5000")
	q := Query{Service: "web@1"}
	testkit.Must(t, q.Check())
	testkit.Equal(t, "what it wants", [3]bool{q.Wants("web@1"), q.Wants("web@1.service"), q.Wants("web@1.timer")}, [3]bool{true, true, false})
}
