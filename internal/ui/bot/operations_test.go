package bot

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestRunAndRestartAreReadAsTyped(t *testing.T) {
	for line, want := range map[string]string{
		"run shop": "default/shop  map[]  [] ",
		"run payments/shop backup table=a=b days=7 —node web-1 -m disk &amp; more": "payments/shop backup map[days:7 table:a=b]  [web-1] disk & more",
		"run shop backup --input days=7":                                           "default/shop backup map[days:7]  [] ",
		"restart shop web -m it hangs":                                             "default/shop  map[] web [] it hangs",
		"restart shop --service web":                                               "default/shop  map[] web [] ",
	} {
		c, err := parseCommand(line)
		testkit.Must(t, err)
		testkit.Equal(t, line, fmt.Sprintf("%s/%s %s %v %s %v %s",
			c.org, c.project, c.runbook, map[string]string(c.inputs), c.service, []string(c.nodes), c.why), want)
	}
	for line, want := range map[string]string{
		"run":                          "name the project",
		"run shop backup orders":       `"orders" is no input`,
		"run shop backup table=“a b”":  "no quotes or spaces",
		"restart shop web is too slow": "one service at most",
	} {
		_, err := parseCommand(line)
		testkit.Fails(t, err, want)
	}
}
