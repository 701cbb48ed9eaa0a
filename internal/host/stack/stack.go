// Package stack drives a Compose stack on a node, through the docker and Compose programs.
package stack

import (
	"maps"
	"regexp"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Inherited are the variables that Compose gets from the agent. A Compose file may not read them.
var Inherited = []string{"PATH", "DOCKER_HOST", "DOCKER_CONFIG", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION"}

// ConfiguresCompose reports whether Compose reads a variable as a setting of its own.
func ConfiguresCompose(name string) bool { return composeSetting.MatchString(name) }

var composeSetting = regexp.MustCompile(`^COMPOSE_(PROJECT_NAME|FILE|PROFILES|PATH_SEPARATOR|CONVERT_WINDOWS_PATHS|(IGNORE|REMOVE)_ORPHANS|` +
	`PARALLEL_LIMIT|ANSI|STATUS_STDOUT|PROGRESS|MENU|ENV_FILES|DISABLE_ENV_FILE|COMPATIBILITY|BAKE|EXPERIMENTAL\w*)$`)

// VersionVariable is the name under which Compose files read the revision's version.
const VersionVariable = "APP_VERSION"

// Variables returns what ${NAME} can read: the app's .env file, and over it the vars.
func Variables(envFile []byte, vars map[string]string, appDir string) (map[string]string, error) {
	above := map[string]string{"PWD": appDir}
	maps.Copy(above, vars)
	all, err := dotenv.UnmarshalWithLookup(text.FromFile(envFile), func(name string) (string, bool) {
		value, ok := above[name]
		return value, ok
	})
	maps.Copy(all, above)
	return all, err
}
