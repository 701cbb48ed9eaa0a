package rollout

import (
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// historyOf reads changes such as "a b a<0 c!". The letter is the effect. "<0" is a rollback to the first change,
// "!" did not succeed, "." is a stop, "~" a drain, and "+" brought only other peers.
func historyOf(words string) (h Changes) {
	for i, word := range strings.Fields(words) {
		_, target, _ := strings.Cut(strings.TrimSuffix(word, "!"), "<")
		h = append(h, Change{
			Digest: digest.Digest(strconv.Itoa(i)), Effect: int64(word[0]), ReturnsTo: digest.Digest(target),
			Stop: word == ".", Succeeded: !strings.HasSuffix(word, "!"),
			Drain: strings.Contains(word, "~"), OnlyPeers: strings.Contains(word, "+"),
		})
	}
	return h
}

func TestWhereARollbackGoes(t *testing.T) {
	// Each target is its place in the history, after "=" if it is current, "x" if it was left, and ">" for the default.
	for name, c := range map[string]struct{ history, targets string }{
		"nothing was deployed":                  {"", ""},
		"one deploy":                            {"a", "=0"},
		"the previous deploy":                   {"a b c", "=2 >1 0"},
		"past a rerun":                          {"a b b", "=2 1 >0"},
		"after a failure":                       {"a b c!", ">1 0"},
		"after a stop":                          {"a b .", ">1 0"},
		"past a drain":                          {"a b c~", "=1 >0"},
		"past new peers":                        {"a b c+", "=2 1 >0"},
		"past what a drain made of it":          {"a b c~ c", "=3 1 >0"},
		"a second rollback goes further":        {"a b c b<1", "=3 x2 1 >0"},
		"a second rollback has nowhere to go":   {"a b a<0", "=2 x1 0"},
		"a third does not return to the first":  {"a b c b<1 a<0", "=4 x3 x2 x1 0"},
		"what a rollback jumped over is left":   {"a b c d b<1", "=4 x3 x2 1 >0"},
		"the same as a bad deploy is passed":    {"a b c b c<2", "=4 x3 2 1 >0"},
		"a rollback with today's settings":      {"a b c d<1", "=3 x2 1 >0"},
		"a rollback that failed is tried again": {"a b a<0!", "=1 >0"},
		"a deploy after a rollback":             {"a b a<0 c", "=3 >2 x1 0"},
		"a rollback to a rollback":              {"a b c b<1 d b<3", "=5 x4 3 x2 1 >0"},
		"what was left and deployed again":      {"a b a<0 b c", "=4 >3 2 x1 0"},
		"after going forward again":             {"a b a<0 b<1", "=3 >2 x1 0"},
	} {
		var got []string
		for _, target := range historyOf(c.history).Targets() {
			marks := map[bool]string{true: "="}[target.Current] + map[bool]string{true: "x"}[target.Left] +
				map[bool]string{true: ">"}[target.Default]
			got = append(got, marks+string(target.Digest))
		}
		testkit.Equal(t, name, strings.Join(got, " "), c.targets)
	}
}
