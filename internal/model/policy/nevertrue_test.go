package policy

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func withRule(when string) Policy {
	return Policy{Rules: []Rule{{Name: "r", When: when, Approvals: 2}}}
}

func TestARuleThatCanNeverBeTrueIsRefused(t *testing.T) {
	const whole, part = "when can never be true", "the test at column"
	for when, want := range map[string]string{
		`kind == "aply"`:                                      `did you mean "apply"?`,
		`"aply" == kind`:                                      `kind is never "aply"`,
		`kind != "Stop"`:                                      `kind is never "Stop"`,
		`kind == "plan"`:                                      `kind is never "plan"`,
		`phase in ["plan", "aply"]`:                           `phase is never "aply"`,
		`kind in {"job": 1, "halt": 2}`:                       `kind is never "halt"`,
		`nodes > 3 || !(kind == "rollback")`:                  `kind is never "rollback"`,
		`paths.exists(p, p == "a" && kind == "")`:             `kind is never ""`,
		`nodes > 3 || kind.startsWith("deploy")`:              part,
		`nodes > 3 || (kind == "stop" && phase == "plan")`:    part,
		`kind.matches("^aply$")`:                              whole,
		`["aply"].exists(k, k == kind)`:                       whole,
		`kind == "apply" && kind == "stop"`:                   whole,
		`kind == "apply" && phase == "plan"`:                  whole,
		`kind == "stop" && "a" in paths`:                      whole,
		`kind in []`:                                          whole,
		`false`:                                               whole,
		`1 > 2 && "a" in paths`:                               whole,
		`paths.exists(p, false)`:                              whole,
		`fresh_data.exists(s, s == "db" && 1 > 2)`:            whole,
		`!paths.all(p, true) && nodes > 1`:                    whole,
		`paths.exists(p, p.startsWith("/app/db"))`:            `"/app/db" fits no path`,
		`nodes > 3 || paths.exists(p, p.startsWith("./app"))`: "fits no path",
		`paths.exists(p, p in ["a", "app/db/"])`:              "fits no path",
		`paths.exists(p, p.endsWith("db/"))`:                  "fits no path",
		`paths.exists(p, p.matches("^/app"))`:                 "fits no path",
		`"/app/deploy.yaml" in paths`:                         "fits no path",
		`nodes < 0`:                                           whole,
		`nodes > 5 && nodes < 6 && kind == "job"`:             whole,
		`size(fresh_data) < 0`:                                whole,
		`paths.size() > 3 && size(paths) == 1`:                whole,
	} {
		t.Run(when, func(t *testing.T) {
			testkit.Must(t, withRule(when).Check())
			testkit.Fails(t, withRule(when).CheckNewRules(Policy{}), "rule 1", want)
			testkit.Must(t, withRule(when).CheckNewRules(withRule(when)))
		})
	}
}

func TestARuleThatCanBeTrueIsTaken(t *testing.T) {
	for _, when := range []string{
		`true`, `kind == "stop"`, `kind != "check" && nodes > 10`, `kind == "job" && phase == "apply"`, `kind != phase`,
		`phase in ["plan", "apply"]`, `nodes == 0`, `nodes > 5 && nodes < 7`, `nodes % 7 == 6`, `nodes > 9000000000`,
		`nodes in [4, 5]`, `size(paths) > nodes`, `size(fresh_data) > 0`, `size(paths) == 1 && paths[0] == "a"`,
		`paths.exists(kind, kind == "a")`, `kind in paths`, `compose_warnings.exists(w, w.contains("privileged"))`,
		`["stop", "apply"].exists(k, kind == k && phase == "stop")`, `kind == "stop" ? nodes > 1 : "a" in paths`, `1 / 0 > 1`,
		`paths.exists(p, p.startsWith("app/db/"))`, `paths.exists(p, p.startsWith("."))`, `paths.exists(p, p.endsWith("/up.sql"))`,
		`paths.exists(p, p.matches("^/?app"))`, `paths.exists(p, p.contains("/db/"))`, `paths.all(p, false)`, `!paths.exists(p, true)`,
		`paths.exists(p, p == "a") && paths.exists(p, p == "b")`, `paths.exists(p, paths.exists(q, p != q))`,
		`paths.exists(p, true) && !fresh_data.exists(s, true)`, `size(paths.filter(p, true)) > 1`,
	} {
		t.Run(when, func(t *testing.T) { testkit.Must(t, withRule(when).CheckNewRules(Policy{})) })
	}
}
