//go:build system

package bench

import (
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var projectCount = flag.Int("projects", 1000, "how many projects the large estate has, from 100 up, each on 10 nodes of its own")

const pageRounds = 11

// BenchmarkPages times what people look at, with a tenth of the projects and with all. Both have all the nodes.
func BenchmarkPages(b *testing.B) {
	e := newEstate(b, *projectCount)
	small := map[string]time.Duration{}
	for _, projects := range []int{*projectCount / 10, *projectCount} {
		e.growTo(projects)
		testkit.Equal(b, "the nodes' states", e.countStates(), e.wantedStates())
		for _, v := range e.views() {
			b.Run(fmt.Sprintf("projects=%d/%s", projects, v.name), func(b *testing.B) {
				took := e.measure(b, v)
				if projects < *projectCount {
					small[v.name] = took
				} else if small[v.name] > 0 {
					b.ReportMetric(ratio(took, small[v.name]), "times-a-tenth")
				}
			})
		}
		b.Run(fmt.Sprintf("projects=%d/health-summaries", projects), e.sumUpHealth)
	}
}

// sumUpHealth has the leader tell of a cause that has hit every node of every project.
// The time includes up to a second until the leader next looks.
func (e *estate) sumUpHealth(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	awaitAllTold := func() {
		testkit.Eventually(b, "every change is told", func() bool {
			time.Sleep(100 * time.Millisecond) // asking more often would be a load of its own
			return e.Query("SELECT EXISTS (SELECT FROM untold_health)") == "false"
		})
	}
	summaries := func() int64 { return number(e.Query("SELECT count(*) FROM receipts WHERE kind = 'health.summary'")) }
	awaitAllTold()
	before := summaries()
	defer traceSQL(b, e.Rig)()
	server, postgres := process(e.Server.PID()), process(e.Postgres.PID())
	busyBefore := server.busy() + postgres.busy()
	e.Exec(`INSERT INTO untold_health (org, project, node, health, reason, digest, changed_at)
		SELECT nodes.org, project, nodes.name, 'unhealthy', 'no answer', digest, now() - interval '1 minute'
		FROM app_reports JOIN nodes ON nodes.id = app_reports.node_id`)
	b.ReportMetric(timed(awaitAllTold).Seconds(), "all-told-s")
	b.ReportMetric(ms(server.busy()+postgres.busy()-busyBefore)/float64(e.projects), "cpu-ms/project")
	testkit.Equal(b, "summaries", summaries()-before, int64(e.projects))
}

// view is something to look at, with what it must show.
type view struct {
	name  string
	load  func() string
	shows []string
}

func (e *estate) views() []view {
	browser, last := signIn(e.b, e.Rig, "reviewer"), projectName(e.projects-1)
	page := func(url string) func() string {
		return func() string {
			req, err := http.NewRequestWithContext(e.b.Context(), http.MethodGet, url, nil)
			testkit.Must(e.b, err)
			return readAnswer(e.b, browser, req)
		}
	}
	at, nodes := e.Server.URL, e.groups*groupSize
	return []view{
		{"status", func() string { return e.Ctl("reviewer", "status").OK() }, []string{last, "10 in sync", "1 unhealthy"}},
		{"overview", page(at + "/overview"), []string{
			fmt.Sprintf("<strong>%d</strong> projects", e.projects), fmt.Sprint(e.groups/downCycle, " nodes are down"),
			"tile-" + projectName(sickSample),
		}},
		{"projects", page(at + "/projects"), []string{"row-" + projectName(steadySample), "10 in sync"}},
		{"fleet", page(at + "/fleet"), []string{
			fmt.Sprintf("1 to 100 of %d<", nodes), fmt.Sprintf("errored %d<", e.groups/downCycle), "region=eu-west",
		}},
		{"fleet-search", page(at + "/fleet?find=node-7+tier=web"), []string{fmt.Sprintf("all %d<", nodes), "node-7.1<"}},
		{"inbox", page(at + "/"), []string{projectName(waitingSample), "1.4.0"}},
		{"project", page(at + "/projects/" + last), []string{fmt.Sprintf("node-7.%d<", e.projects-1), "1.2.0"}},
		{"metrics", page("http://" + metricsAddress + "/metrics"), []string{
			fmt.Sprintf(`countersign_instances_unhealthy{org="default",project="%s"} 1`, projectName(sickSample)),
		}},
	}
}

// measure reports the median time, and the mean processor time of the server and of PostgreSQL.
func (e *estate) measure(b *testing.B, v view) time.Duration {
	b.ReportMetric(0, "ns/op")
	defer traceSQL(b, e.Rig)()
	server, postgres := process(e.Server.PID()), process(e.Postgres.PID())
	serverBefore, postgresBefore := server.busy(), postgres.busy()
	took := rounds(pageRounds, func(int) time.Duration {
		var shown string
		took := timed(func() { shown = v.load() })
		testkit.Contains(b, shown, v.shows...)
		return took
	})
	b.ReportMetric(ms(took.median()), "median-ms")
	b.ReportMetric(ms(server.busy()-serverBefore)/pageRounds, "server-cpu-ms")
	b.ReportMetric(ms(postgres.busy()-postgresBefore)/pageRounds, "postgres-cpu-ms")
	return took.median()
}

// signIn returns a client with a session of the console.
func signIn(b *testing.B, r *rig.Rig, user string) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(testkit.Read(r.Dir, "tls.crt")))
	jar, err := cookiejar.New(nil)
	testkit.Must(b, err)
	browser := &http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	b.Cleanup(browser.CloseIdleConnections)
	_, query, _ := strings.Cut(strings.TrimSpace(r.Ctl(user, "console").OK()), "?")
	req, err := http.NewRequestWithContext(b.Context(), http.MethodPost, r.Server.URL+"/sign-in", strings.NewReader(query))
	testkit.Must(b, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	readAnswer(b, browser, req)
	return browser
}

func readAnswer(b *testing.B, client *http.Client, req *http.Request) string {
	res, err := client.Do(req)
	testkit.Must(b, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	testkit.Must(b, err)
	if res.StatusCode != http.StatusOK {
		b.Fatalf("%s answers %s: %s", req.URL.Path, res.Status, body)
	}
	return string(body)
}
