package warning

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func of(kind Kind, service, detail string) Warning {
	return Warning{Kind: kind, Subject: service, Detail: detail}
}

func literal(file string, line int) Warning { return AtLine(Literal, file, line, "KEY", "it is one.") }

func TestLinesAreRankedSaidOnceAndSetApart(t *testing.T) {
	const root = ", which is root on the host."
	offline := Others("Not connected.")[0]
	for name, c := range map[string]struct {
		running, now List
		want         []string
	}{
		"by rank": {nil, List{New(Remark, "", "A remark."), of(HostNetwork, "a", ""), offline, offline, of(Privileged, "b", "")}, []string{
			"danger Service b is privileged" + root, "caution Not connected.", "caution Service a uses the host's network.", "note A remark.",
		}},
		"services and details": {nil, List{
			of(SystemRead, "a", "/proc"), of(SystemRead, "b", "/proc"), of(SystemRead, "a", "/sys"), of(SystemRead, "b", "/sys"),
			of(SystemRead, "a", "/sys"), of(SystemRead, "b", "/{who}"),
		}, []string{"caution Services a, b can read the host's /proc, /sys.", "caution Service b can read the host's /{who}."}},
		"the new come first": {List{of(Privileged, "a", "")}, List{of(Privileged, "a", ""), of(HostNetwork, "a", "")}, []string{
			"caution Service a uses the host's network.", "old danger Service a is privileged" + root,
		}},
		"a service is gained": {List{of(Privileged, "a", "")}, List{of(Privileged, "a", ""), of(Privileged, "b", "")}, []string{
			"danger Services b, a are privileged" + root + " New: b.",
		}},
		"a service is lost": {List{of(Privileged, "a", ""), of(Privileged, "b", "")}, List{of(Privileged, "b", "")}, []string{
			"old danger Service b is privileged" + root,
		}},
		"a path is gained": {List{of(SystemWrite, "a", "/etc")}, List{of(SystemWrite, "a", "/etc"), of(SystemWrite, "a", "/usr")}, []string{
			"danger Service a can write to the host's /usr.", "old danger Service a can write to the host's /etc.",
		}},
		"a line has moved": {List{literal("x", 1)}, List{literal("x", 7)}, []string{"old caution x:7: it is one."}},
		"what passes is never old": {List{offline, of(MovedImage, "a", "i")}, List{offline, of(MovedImage, "a", "i")}, []string{
			"caution Not connected.", "caution " + of(MovedImage, "a", "i").String(),
		}},
		"no wording": {nil, List{New(UnknownProfile, "a", "No a."), New(UnknownProfile, "b", "No b.")}, []string{"caution No a.", "caution No b."}},
	} {
		var got []string
		for _, line := range c.now.Lines(c.running) {
			got = append(got, map[bool]string{true: "old "}[line.ApprovedBefore]+string(line.Rank)+" "+line.Text)
		}
		testkit.Equal(t, name, strings.Join(got, "\n"), strings.Join(c.want, "\n"))
	}
}

func TestADangerNamesEveryService(t *testing.T) {
	var all List
	for i := range 30 {
		all = append(all, of(Privileged, fmt.Sprint("s", i), ""))
	}
	testkit.Contains(t, all.String(), "s28, s29 are privileged")
}

func TestTheManualHasEveryKindUnderItsRank(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/warnings.md")
	testkit.Must(t, err)
	for name, k := range kinds {
		testkit.Contains(t, string(page), fmt.Sprintf("| `%s` | %s |", name, k.rank))
	}
}
