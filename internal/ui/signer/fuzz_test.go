package signer

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzLink checks that a link which is accepted is for one thing: a passkey for a plain name, or a signature.
func FuzzLink(f *testing.F) {
	for _, seed := range []string{"id=p-1&token=t&message=a%20b", "new&user=alice", "new&user=a%0Ab", "id=%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, fragment string) {
		switch l, err := parseLink(fragment); {
		case err != nil:
		case l.makesPasskey:
			// The name becomes the first word of a line in a trust file.
			testkit.Equal(t, "the name is one word", l.user != "" && !strings.ContainsAny(l.user, " \t\r\n,\"#*?"), true)
		default:
			testkit.Equal(t, "it has an ID and a token", l.id != "" && l.token != "", true)
		}
	})
}

// FuzzConfig checks that the page would send a token only to a bare origin.
func FuzzConfig(f *testing.F) {
	for _, seed := range []string{"https://Deploy.example.com/", "http://localhost:7400", "http://example.com", "https://a@b/c?d#e"} {
		f.Add([]byte(`{"server": "` + seed + `"}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if server, err := parseConfig(data); err == nil {
			testkit.Equal(t, "what it has beside a host", server.User.String()+server.Path+server.RawQuery+server.Fragment, "")
			testkit.Equal(t, "it has a host", server.Host != "", true)
		}
	})
}
