package environment

import (
	"fmt"
	"slices"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAProjectIsPlacedByItsNameAndPoolUnlessAnAdminSays(t *testing.T) {
	for _, c := range []struct {
		project, pool string
		given, want   Place
	}{
		{"shop-prod", "default", Place{}, Place{"shop", "prod"}},
		{"shop-api-staging", "default", Place{}, Place{"shop-api", "staging"}},
		{"shop-pre-prod", "default", Place{}, Place{"shop", "pre-prod"}},
		{"shop-api", "default", Place{}, Place{"shop-api", ""}},
		{"shop-web", "web", Place{}, Place{"shop-web", ""}},
		{"shop-dev-portal", "default", Place{}, Place{"shop-dev-portal", ""}},
		{"contest", "default", Place{}, Place{"contest", ""}},
		{"prod", "default", Place{}, Place{"prod", ""}},
		{"prod", "prod", Place{}, Place{"prod", "prod"}},
		{"shop", "prod", Place{}, Place{"shop", "prod"}},
		{"shop-prod-eu", "prod-eu", Place{}, Place{"shop", "prod-eu"}},
		{"shop-eu-prod", "eu-prod", Place{}, Place{"shop", "eu-prod"}},
		{"shop-staging", "prod", Place{}, Place{"shop", "staging"}},
		{"shop-demo", "default", Place{Environment: "demo"}, Place{"shop", "demo"}},
		{"load-test", "default", Place{Environment: "prod"}, Place{"load-test", "prod"}},
		{"load-test", "default", Place{App: "load-test"}, Place{"load-test", ""}},
		{"shop-eu", "default", Place{App: "shop"}, Place{"shop", "eu"}},
		{"store-prod", "default", Place{App: "shop"}, Place{"shop", "prod"}},
		{"legacy-dev", "qa", Place{"shop", "prod"}, Place{"shop", "prod"}},
	} {
		testkit.Equal(t, fmt.Sprint(c.project, " in ", c.pool, " with ", c.given), Of(c.project, c.pool, c.given), c.want)
	}
}

func TestEnvironmentsAreInTheOrderThatAReleasePassesThem(t *testing.T) {
	names := []Name{"demo", "prod-us", "production", "pre-prod", "eu-prod", "staging", "qa", "dev"}
	slices.SortFunc(names, Compare)
	testkit.Equal(t, "the order", fmt.Sprint(names), "[dev qa staging pre-prod eu-prod prod-us production demo]")
}
