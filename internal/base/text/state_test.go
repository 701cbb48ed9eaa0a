package text

import "testing"

func TestAStateIsSaidOnce(t *testing.T) {
	for detail, want := range map[string]string{
		"": "withdrawn", "withdrawn by ann: too early": "withdrawn by ann: too early", "its train ended": "withdrawn: its train ended",
	} {
		if got := StateWith("withdrawn", detail); got != want {
			t.Errorf("with %q it is %q, want %q", detail, got, want)
		}
	}
}
