package peers

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzAddress checks that an address has one spelling, and nothing that a shell or a config file would act on.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"DB-1.Example.com.", "::FFFF:10.0.0.1", "fe80::1%eth0", "10.1", "a;b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		address, err := ParseAddress(given)
		if err != nil {
			return
		}
		testkit.Equal(t, "its other characters", strings.Trim(address, "abcdefghijklmnopqrstuvwxyz0123456789.:_-"), "")
		again, err := ParseAddress(address)
		testkit.Must(t, err)
		testkit.Equal(t, "the address, read again", again, address)
	})
}
