package bot

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestLogsInAChatKeepTheirEndAndStayText(t *testing.T) {
	res := &deployv1.ReadAppLogsResponse{
		Nodes: []string{"web-1", "web-2"}, Notices: []*deployv1.AppLogNotice{{Node: "web-2", Message: "its agent has no link"}},
	}
	for i := range 500 {
		res.Lines = append(res.Lines, &deployv1.AppLogLine{Node: "web-1", Service: "api", Text: fmt.Sprint(i, strings.Repeat(" é", i))})
	}
	res.Lines = append(res.Lines, &deployv1.AppLogLine{Node: "web-1", Service: "api", Text: "<!channel> \x1b[2J\nforged"})
	page := logPage{project: "shop"}
	page.add(res)
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	testkit.Must(t, encoder.Encode(page.blocks()))
	testkit.Contains(t, encoded.String(), "of 501 lines", "web-2: its agent has no link", "web-1 api | 499 é", "(cut short)",
		`web-1 api | &lt;!channel&gt; \\x1b[2J\\nforged"`)
	testkit.Equal(t, "it fits, and has no markup", sizeOf(page.blocks()) <= maxMessage && !strings.Contains(encoded.String(), "mrkdwn"), true)
}

func TestTheLogsCommandTakesTheFlagsOfDeployctl(t *testing.T) {
	now := time.Unix(6000, 0)
	req, err := parseLogs(strings.Fields("acme/shop --app --service web --node a --node b --since 10m"), now)
	testkit.Must(t, err)
	testkit.Equal(t, "the request", fmt.Sprintln(req.GetOrg(), req.GetProject(), req.GetService(), req.GetNodes(), req.GetSince().GetSeconds(), req.GetTail()),
		"acme shop web [a b] 5400 200\n")
	for words, want := range map[string]string{"": "name one project", "shop -f": "cannot follow", "shop -n x": "--tail", "shop --since soon": "--since"} {
		_, err := parseLogs(strings.Fields(words), now)
		testkit.Fails(t, err, want)
	}
}
