// Package text words messages, and keeps foreign text harmless.
package text

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Line makes s safe to print within one line of a terminal. Whatever could
// move the cursor, start an escape sequence or reorder text is spelt out.
func Line(s string) string { return escape(s, "") }

// Tabbed is Line for text that keeps its tabs.
func Tabbed(s string) string { return escape(s, "\t") }

// Lines is Tabbed for text that also keeps its line breaks.
func Lines(s string) string { return escape(s, "\t\n") }

func escape(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case !Hidden(r) || strings.ContainsRune(keep, r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}

// Hidden reports whether r acts on a terminal, or hides from a reader, instead of showing.
// The joiners stay, because Persian and emoji need them.
func Hidden(r rune) bool {
	if r == '\u200c' || r == '\u200d' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Storable cuts s to about limit bytes, and replaces what PostgreSQL and protobuf refuse in text.
func Storable(s string, limit int) string {
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\ufffd"), "\x00", "\ufffd")
}

// Count words a number of things: "1 node", "2 nodes".
func Count[N int | int32 | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins the first few items, and counts the rest.
func List[S ~string](items []S) string {
	const most = 8
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, string(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(items)-most)
	}
	return strings.Join(words, ", ")
}

// Pairs words a map as "a=1,b=2".
func Pairs(m map[string]string) string {
	var pairs []string
	for _, key := range Keys(m) {
		pairs = append(pairs, key+"="+m[key])
	}
	return strings.Join(pairs, ",")
}

// Keys returns the keys of all the maps, in order and once each.
func Keys[M ~map[K]V, K ~string, V any](ms ...M) []K {
	var keys []K
	for _, m := range ms {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// ShortCommit abbreviates a commit id for a message.
func ShortCommit(commit string) string { return fmt.Sprintf("%.10s", commit) }

// Labelled is Versioned for a sentence: "version 1.4.2 (1a2b3c4d5e)", or "commit 1a2b3c4d5e".
func Labelled(version, commit string) string {
	if version == "" {
		return "commit " + ShortCommit(commit)
	}
	return "version " + Versioned(version, commit)
}

// Versioned names what is deployed, as in "1.4.2 (1a2b3c4d5e)". With no version, it is the short commit alone.
func Versioned(version, commit string) string {
	if version == "" {
		return ShortCommit(commit)
	}
	return version + " (" + ShortCommit(commit) + ")"
}

// Skew words how far one clock is ahead of another: "3h behind".
func Skew(ahead time.Duration) string {
	if ahead < 0 {
		return Duration(-ahead.Round(time.Minute)) + " behind"
	}
	return Duration(ahead.Round(time.Minute)) + " ahead of"
}

// Duration words a length of time without its trailing zeros: "24h", "1h30m", "45s".
func Duration(d time.Duration) string {
	s := d.String()
	for _, zeros := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(s, zeros) {
			s = s[:len(s)-2]
		}
	}
	return s
}

// ParseDuration reads a duration as Go writes one, or a number of days.
func ParseDuration(value string) (time.Duration, error) {
	if number, isDays := strings.CutSuffix(value, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 15); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	d, err := time.ParseDuration(value)
	if err != nil {
		return 0, errors.New("write a duration such as 30m, 12h or 90d")
	}
	return d, nil
}
