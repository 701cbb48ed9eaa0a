package revision

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func example(t *testing.T) Revision {
	t.Helper()
	targets, err := NewTargets([]Target{
		{Name: "web-2", ID: "n-2", Action: ActionStop},
		{Name: "web-1", ID: "n-1", Action: ActionApply, Labels: map[string]string{"zone": "a", "tier": "web"}, Vars: expr.Vars{"weight": []byte("2")}},
	})
	testkit.Must(t, err)
	params := new(yamlfile.Node).WithValue
	return Revision{
		Format: Format, Kind: Apply, Installation: "i-example", Org: "default", Project: "shop",
		Source:  Source{Repository: "https://git.example.com/apps.git", Commit: strings.Repeat("a", 40), Path: "shop"},
		Release: digest.Of([]byte("release")),
		Plan: plan.Plan{
			Tasks: []plan.Task{
				{ID: "conf", Kind: "file", Params: params(map[string]any{"path": "/etc/shop", "content": "<é> & ${{ vars.port }}\n", "mode": "0640"})},
				{ID: "site", ForEach: []byte(`["a"]`), LeftOut: true, Action: &plan.Action{
					Dir: "shop/site", Inputs: map[string]plan.Input{"name": {Type: expr.String, Value: []byte(`"${{ item }}"`)}}, Tasks: []plan.Task{},
				}},
				{ID: "start", When: "vars.port > 0", Kind: "command", Params: params(map[string]any{"run": []any{"bin/start"}}),
					Become: "shop", IgnoreErrors: true, RestartOn: []string{"conf"}},
			},
			Stop: []plan.Task{}, Rollout: plan.DefaultRollout,
			Secrets: map[string]plan.Secret{"db": {Age: "shop/db.age", Digest: digest.Of([]byte("age"))}},
		},
		Images: []plan.Image{{Service: "web", Reference: "shop:1", Digest: digest.Of([]byte("image"))}},
		Vars:   Vars{App: expr.Vars{"port": []byte("8080"), "db": []byte(`{"z": 1, "a": [true]}`)}, Pool: expr.Vars{"region": []byte(`"eu"`)}, Intent: expr.Vars{"port": []byte("9090")}},
		Tags:   Tags{Skip: []string{"slow"}},
		Pool:   "default", Placement: Placement{Labels: map[string]string{"tier": "web"}, Replicas: 1},
		Targets: targets.Root, Base: Base{Digest: digest.Of([]byte("base")), Sequence: 7},
	}
}

// Approvals name a hash of these bytes. If this test fails, stored revisions no longer resolve to themselves.
func TestTheEncodingIsGolden(t *testing.T) {
	golden := []byte(strings.TrimSpace(testkit.Read("testdata/format1.json")))
	encoded, err := example(t).Encode()
	testkit.Must(t, err)
	testkit.Equal(t, "the encoding", string(encoded), string(golden))

	decoded, err := Decode(golden, digest.Of(golden))
	testkit.Must(t, err)
	again, err := decoded.Encode()
	testkit.Must(t, err)
	testkit.Equal(t, "the encoding of what was decoded", string(again), string(golden))
}

func TestDecodeRefusesWhatItCannotVouchFor(t *testing.T) {
	encoded, err := example(t).Encode()
	testkit.Must(t, err)
	_, err = Decode(append(encoded, ' '), digest.Of(encoded))
	testkit.Fails(t, err, "has digest")
	for from, to := range map[string]string{`"format":1`: `"format":2`, `"kind":"apply"`: `"kind":"wipe"`, `"org":`: `"sudo":true,"org":`, `"when":`: `"until":"x","when":`} {
		changed := bytes.Replace(encoded, []byte(from), []byte(to), 1)
		_, err = Decode(changed, digest.Of(changed))
		testkit.Fails(t, err, "cannot read")
	}
}

func TestEachTargetProvesItselfAndNoOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := make([]Target, rapid.IntRange(1, 70).Draw(t, "targets"))
		for i := range list {
			list[i] = Target{Name: fmt.Sprint("node-", i), ID: id.Node(fmt.Sprint("n-", i)), Action: ActionApply}
		}
		targets, _ := NewTargets(rapid.Permutation(list).Draw(t, "order"))
		sorted, _ := NewTargets(list)
		rev, index := Revision{Targets: sorted.Root}, rapid.IntRange(0, len(list)-1).Draw(t, "index")
		proof, _ := targets.Prove(index)
		if got, err := rev.Verify(proof); err != nil || got.ID != targets.List[index].ID || len(proof.Hashes) > 7 {
			t.Fatalf("got %v, %v, from %d hashes", got, err, len(proof.Hashes))
		}
		proof.Leaf = bytes.Replace(proof.Leaf, []byte("apply"), []byte("stop"), 1)
		if _, err := rev.Verify(proof); err == nil {
			t.Fatal("an altered target passed")
		}
	})
}

func TestWhatTheFirstReleaseCannotReadIsNamed(t *testing.T) {
	body := []byte(testkit.Read("testdata/format1.json"))
	rev, err := Decode(body, digest.Of(body))
	testkit.Must(t, err)
	testkit.Equal(t, "in its own revision", len(rev.NewerThanFirstRelease()), 0)

	rev.FreshData, rev.Images = []string{"db"}, []plan.Image{{Bases: []plan.Base{{Reference: "debian"}}}}
	rev.Plan.Stack = &plan.Stack{LateKeys: []plan.LateKey{plan.IPAMOptions}}
	testkit.Equal(t, "in a newer one", strings.Join(rev.NewerThanFirstRelease(), "; "),
		"--fresh-data; a build with pinned base images; the Compose key ipam.options")
}

func TestAnImportIsInTheEffectAndTooNewForTheFirstAgents(t *testing.T) {
	effectWith := func(ciphertext string) digest.Digest {
		rev := Revision{Plan: plan.Plan{Stack: &plan.Stack{Imports: plan.Imports{{Digest: digest.Of([]byte(ciphertext))}}}}}
		testkit.Contains(t, strings.Join(rev.NewerThanFirstRelease(), ""), "project import")
		effect, err := rev.Effects()
		testkit.Must(t, err)
		return effect(Target{})
	}
	testkit.Equal(t, "the same effect", effectWith("a") == effectWith("b"), false)
	testkit.Equal(t, "features of imported vars", len(Revision{Vars: Vars{Imported: []string{"TAG"}}}.NewerThanFirstRelease()), 1)
}
