package bot

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestARenamedProjectStaysInItsChannels(t *testing.T) {
	routes, err := ParseRoutes([]string{"shop=#old", "store=#new", "blog=#blog", "acme/shop=#acme"})
	testkit.Must(t, err)
	testkit.Equal(t, "channels", strings.Join(routes.channelsOf("default", "store", "shop"), " "), "#new #old")
}
