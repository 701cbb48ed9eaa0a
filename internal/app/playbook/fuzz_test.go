package playbook

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzConfig checks that a mistake in ansible.cfg is named with its file, and that no setting is made up.
func FuzzConfig(f *testing.F) {
	f.Add("# note\n[defaults]\nRoles_Path = a:b ; why\n  c\n[galaxy]\nserver: x\n")
	f.Add("key = 1\n[")
	f.Fuzz(func(t *testing.T, content string) {
		parsed, err := parseConfig("ansible.cfg", content)
		if err != nil {
			testkit.Equal(t, "it starts with the file: "+err.Error(), strings.HasPrefix(err.Error(), "ansible.cfg:"), true)
			return
		}
		for section, settings := range parsed {
			testkit.Contains(t, content, "["+section+"]")
			for _, value := range settings {
				testkit.Contains(t, content, strings.Split(value.Text, "\n")...)
			}
		}
	})
}
