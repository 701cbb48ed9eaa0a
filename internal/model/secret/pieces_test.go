package secret

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func parseError(address string) string {
	_, err := url.Parse(address)
	return strings.TrimPrefix(err.Error(), fmt.Sprintf("parse %q: ", address))
}

func TestASecretIsMaskedOnceTakenApartOrRewritten(t *testing.T) {
	const slash, percent = "postgres://app:k9/Zq7x@db/shop", "https://app:k9%zzQ@db/"
	for _, c := range []struct{ secret, printed, want string }{
		{slash, parseError(slash), "invalid port *** after host"},
		{percent, parseError(percent), "invalid URL escape ***"},
		{"postgres://app:p%40ssw0rd@db/shop", "postgres refuses p@ssw0rd for app at db", "postgres refuses *** for app at db"},
		{"redis://:letmein@cache:6379", "AUTH letmein", "AUTH ***"},
		{"app:letmein@tcp(db:3306)/shop", "denied letmein", "denied ***"},
		{"host=db user=postgres password='let me in'", "postgres: let me in", "postgres: ***"},
		{"Server=db;Uid=app;Pwd=letmein;", "bad letmein", "bad ***"},
		{"https://api.example.com/v1?token=letmein&page=1", "api.example.com: letmein", "api.example.com: ***"},
		{"https://hooks.example.com/services/Xk29fJ3mQ", "POST /services/Xk29fJ3mQ", "POST /services/***"},
		{"user: app\npassword: letmein\n", "found letmein", "found ***"},
		{"Hunter2-Zq", "lookup hunter2-zq, HUNTER2-ZQ", "lookup ***, ***"},
		{"größe-über", "GRÖßE-ÜBER", "***"},
		{"correcthorsebattery", "cannot unmarshal `correct...`", "cannot unmarshal `***`"},
		{"correcthorsebattery", "cut: correcthor", "cut: ***"},
		{"a81Bc92Cd03De14Ef", "… c92Cd03De1 …", "… *** …"},
		{"first$second:ab", `The "second" variable is not set; invalid port "ab"`, `The "***" variable is not set; invalid port ***`},
		{"wrapped over lines", "│ wrapped over\n│ lines", "│ ***\n│ ***"},
		{"my-production-password", "the production password is set", "the production password is set"},
	} {
		var current, earlier Mask
		current.Add(c.secret)
		earlier.AddEarlier(PastValue{Value: []byte(c.secret)})
		for _, mask := range []*Mask{&current, &earlier} {
			var out strings.Builder
			w := mask.Writer(&out)
			for i := range len(c.printed) {
				_, _ = w.Write([]byte{c.printed[i]})
			}
			testkit.Must(t, w.Flush())
			testkit.Equal(t, c.secret, mask.Hide(c.printed), c.want)
			testkit.Equal(t, c.secret+", byte by byte", strings.ReplaceAll(out.String(), "******", "***"), c.want)
		}
	}
}

func TestOnlyAWholeCurrentSecretIsFound(t *testing.T) {
	var mask Mask
	mask.Add("postgres://app:letmein@db")
	mask.AddEarlier(PastValue{Value: []byte("now-a-plain-value")})
	testkit.Equal(t, "the secret", mask.Finds("url=postgres://app:letmein@db"), true)
	testkit.Equal(t, "a piece", mask.Finds("letmein"), false)
	testkit.Equal(t, "an earlier value", mask.Finds("now-a-plain-value"), false)
}

func TestAHistoryKeepsTheLatestValuesOfEachNameEncrypted(t *testing.T) {
	dir := t.TempDir()
	history := History{File: filepath.Join(dir, "work/secrets.age"), KeyFile: filepath.Join(dir, "key")}
	testkit.Must(t, history.Remember(PastValue{Name: "db", Value: []byte("hunter2\xff")}))
	for i := range maxPastOfName + 5 {
		testkit.Must(t, history.Remember(PastValue{Name: "token", Value: fmt.Append(nil, "token-", i)}))
	}
	past, err := history.Recall()
	testkit.Must(t, err)
	testkit.Equal(t, "values", len(past), maxPastOfName+1)
	testkit.Equal(t, "the latest", string(past[0].Value), fmt.Sprint("token-", maxPastOfName+4))
	testkit.Equal(t, "the other name's", string(past[maxPastOfName].Value), "hunter2\xff")
	testkit.Equal(t, "in the clear", strings.Contains(testkit.Read(history.File), "token"), false)

	testkit.Must(t, os.Remove(history.KeyFile))
	_, err = history.Recall()
	testkit.Fails(t, err, "cannot tell which earlier secrets to mask", "delete the first")
}

func TestAHistoryIsBounded(t *testing.T) {
	var many, large []PastValue
	for i := range maxPastValues + 1 {
		many = append(many, PastValue{Name: fmt.Sprint(i), Value: []byte("x")})
	}
	for i := range 5 {
		large = append(large, PastValue{Name: fmt.Sprint(i), Value: make([]byte, MaxSize)})
	}
	testkit.Equal(t, "many", len(withinLimits(many)), maxPastValues)
	testkit.Equal(t, "large", len(withinLimits(large)), maxPastBytes/MaxSize)
}
