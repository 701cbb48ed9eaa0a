package trustapp

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

const origin signed.Origin = "https://sign.example.com"

func TestAnEditKeepsWhatItDoesNotName(t *testing.T) {
	alice, bob, carol := passkey.New(t, "alice", origin), passkey.New(t, "bob", origin), passkey.New(t, "carol", origin)
	first, err := Edit{Add: []string{alice.Line(), bob.Line()}, SigningOrigin: origin, Threshold: 2, Pool: "123"}.Apply(nil)
	testkit.Must(t, err)
	file, err := trust.Parse(trust.FileName, first)
	testkit.Must(t, err)
	testkit.Equal(t, "the first file", file.Pool+" "+strings.Join(file.Rules(), "|"), "123 */*: 2 of alice, bob")

	limited := strings.Replace(bob.Line(), " ", " valid-before=20300101 ", 1)
	byHand := "# Ask ops first.\nsigning_origin: " + string(origin) + "\nallowed_signers: |\n  # phones\n  " + alice.Line() + "\n  " + limited +
		"\nprojects:\n  - {match: db, threshold: 1, signers: [bob]} # the DBA\n  - {match: '*', threshold: 2, allow: [logs]}\n"
	for _, which := range []string{"alice", string(signed.FingerprintOf(alice.PublicKey()))} {
		after, err := Edit{Remove: []string{which}, Add: []string{bob.Line(), carol.Line()}}.Apply([]byte(byHand))
		testkit.Must(t, err)
		testkit.Contains(t, string(after), "# Ask ops first.", "# phones", "# the DBA", limited)
		file, err := trust.Parse(trust.FileName, after)
		testkit.Must(t, err)
		testkit.Equal(t, "the rules", strings.Join(file.Rules(), "|"), "default/db: 1 of bob|default/*: 2 of bob, carol; unsigned: logs")
	}

	for want, edit := range map[string]Edit{
		`no key with the name or fingerprint "alise"`: {Remove: []string{"alise"}},
		"would have no keys":                          {Remove: []string{"alice", "bob"}},
		"a file with one rule":                        {Threshold: 1},
		"write a name and then a public key":          {Add: []string{"carol"}},
		"write one line":                              {Add: []string{carol.Line() + "\n" + alice.Line()}},
	} {
		_, err := edit.Apply([]byte(strings.Replace(byHand, "  # phones\n", "", 1)))
		testkit.Fails(t, err, want)
	}
}

func TestAFileIsJudgedAgainstItsPool(t *testing.T) {
	key := strings.TrimPrefix(passkey.New(t, "alice", origin).ForSSH().Line(), "alice")
	file, err := trust.Parse(trust.FileName, []byte("allowed_signers: alice valid-before=20300101"+key+"\nprojects: [{match: 'shop*', threshold: 1}]"))
	testkit.Must(t, err)
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	pool := Pool{Projects: []Project{
		{Name: "renamed", Subject: "default/shop"},
		{Name: "shop-job", Subject: "default/shop-job", Placement: revision.Placement{Any: true, Labels: map[string]string{"a": "b"}}},
	}}
	warnings, err := pool.Check(file, now)
	testkit.Must(t, err)
	testkit.Equal(t, "warnings", len(warnings), 1)
	testkit.Contains(t, strings.Join(warnings, "\n"), "chooses for shop-job")

	_, err = pool.Check(file, now.AddDate(4, 0, 0))
	testkit.Fails(t, err, "may sign approvals now")
	pool.Projects = append(pool.Projects, Project{Name: "shop-db", Subject: "default/db"})
	_, err = pool.Check(file, now)
	testkit.Fails(t, err, "no rule for default/db")

	pool.Nodes = map[string]facts.Facts{"new": {facts.TrustFile: "/t"}, "unseen": nil}
	testkit.Must(t, pool.CheckAgents())
	pool.Nodes["old"] = facts.Facts{"os": "linux"}
	testkit.Fails(t, pool.CheckAgents(), "the agent on old is too old")
}
