package push

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestEventsOfPullRequestsAreToldFromPushes(t *testing.T) {
	for line, want := range map[string]bool{
		"X-GitHub-Event: pull_request":       true,
		"X-GitHub-Event: issue_comment":      true,
		"X-Gitlab-Event: Merge Request Hook": true,
		"X-Gitlab-Event: Note Hook":          true,
		"X-GitHub-Event: push":               false,
		"X-Gitlab-Event: Push Hook":          false,
		"X-Event-Key: repo:push":             false,
	} {
		name, value, _ := strings.Cut(line, ": ")
		event := http.Header{}
		event.Set(name, value)
		testkit.Equal(t, line, isOfPullRequest(event), want)
	}
}
