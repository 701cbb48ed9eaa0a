package console

import (
	"encoding/hex"
	"io/fs"
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var (
	cssComment = regexp.MustCompile(`(?s)/\*.*?\*/`)
	cssRule    = regexp.MustCompile(`([^{}]+)\{([^{}]*)\}`)
	cssVar     = regexp.MustCompile(`var\((--[\w-]+)(?:, ([^()]+))?\)`)
	cssMix     = regexp.MustCompile(`^color-mix\(in srgb, (#\w+) (\d+)%, (#\w+)\)$`)
)

// declarations are properties and their values.
type declarations map[string]string

// readRules returns each selector's rules, in the order of the stylesheets.
func readRules(t *testing.T) map[string][]declarations {
	names, err := stylesheets()
	testkit.Must(t, err)
	rules := map[string][]declarations{}
	for _, name := range names {
		css, err := fs.ReadFile(files, "static/"+name)
		testkit.Must(t, err)
		for _, rule := range cssRule.FindAllStringSubmatch(cssComment.ReplaceAllString(string(css), ""), -1) {
			declared, selector := declarations{}, strings.TrimSpace(rule[1])
			for declaration := range strings.SplitSeq(rule[2], ";") {
				property, value, _ := strings.Cut(strings.TrimSpace(declaration), ": ")
				declared[property] = value
			}
			rules[selector] = append(rules[selector], declared)
		}
	}
	return rules
}

func (d declarations) with(more declarations) declarations {
	both := maps.Clone(d)
	maps.Copy(both, more)
	return both
}

// colour works out a value's red, green and blue, from 0 to 1.
func (d declarations) colour(t *testing.T, value string) (rgb [3]float64) {
	for cssVar.MatchString(value) {
		use := cssVar.FindStringSubmatch(value)
		meant, isSet := d[use[1]]
		if !isSet {
			meant = use[2]
		}
		value = strings.Replace(value, use[0], meant, 1)
	}
	if mix := cssMix.FindStringSubmatch(value); mix != nil {
		percent, err := strconv.ParseFloat(mix[2], 64)
		testkit.Must(t, err)
		first, second := d.colour(t, mix[1]), d.colour(t, mix[3])
		for i := range rgb {
			rgb[i] = (first[i]*percent + second[i]*(100-percent)) / 100
		}
		return rgb
	}
	channels, err := hex.DecodeString(strings.TrimPrefix(regexp.MustCompile(`^#(.)(.)(.)$`).ReplaceAllString(value, "$1$1$2$2$3$3"), "#"))
	if err != nil || len(channels) != len(rgb) {
		t.Fatalf("%q is no opaque colour", value)
	}
	for i, channel := range channels {
		rgb[i] = float64(channel) / 255
	}
	return rgb
}

// contrast is the ratio that WCAG 2 defines.
func contrast(a, b [3]float64) float64 {
	luminance := func(rgb [3]float64) (sum float64) {
		for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
			if rgb[i] <= 0.04045 {
				sum += weight * rgb[i] / 12.92
			} else {
				sum += weight * math.Pow((rgb[i]+0.055)/1.055, 2.4)
			}
		}
		return sum + 0.05
	}
	return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))
}

func TestEveryToneIsReadableInLightAndDark(t *testing.T) {
	testkit.Equal(t, "black on white", math.Round(contrast([3]float64{}, [3]float64{1, 1, 1})), 21)
	rules := readRules(t)
	plain := declarations{"--tone": "var(--soft)", "--fill": "var(--soft)"}
	tones := map[string]declarations{"no tone": plain}
	for selector, all := range rules {
		if all[0]["--tone"] != "" {
			tones[selector] = plain.with(all[0])
		}
	}
	testkit.Equal(t, "the bad tone is among them", tones[".bad, .removed"] != nil, true)

	type pair struct{ text, behind string }
	var pairs []pair
	for _, selector := range []string{".badge", ".count", ".offline", ".diff mark", ":is(button, .button).primary"} {
		pairs = append(pairs, pair{rules[selector][0]["color"], rules[selector][0]["background"]})
	}
	for _, behind := range []string{"var(--page)", "var(--card)", "var(--sunk)", rules[".note"][0]["background"]} {
		for _, text := range []string{"var(--tone, var(--ink))", "var(--ink)", "var(--soft)", "var(--accent)"} {
			pairs = append(pairs, pair{text, behind})
		}
	}

	changedLine := rules[".diff :is(.added, .removed)"][0]["background"]
	pairs = append(pairs, pair{"var(--ink)", changedLine}, pair{"var(--soft)", changedLine})

	light := rules[":root"][0]
	for scheme, root := range map[string]declarations{"light": light, "dark": light.with(rules[":root"][1])} {
		for name, tone := range tones {
			vars := root.with(tone)
			for _, p := range pairs {
				if ratio := contrast(vars.colour(t, p.text), vars.colour(t, p.behind)); ratio < 4.5 {
					t.Errorf("%s, %s: %s on %s has a contrast of %.2f", scheme, name, p.text, p.behind, ratio)
				}
			}
		}
	}
}
