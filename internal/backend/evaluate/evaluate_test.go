package evaluate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

var plainApp = testkit.Files{"deploy.yaml": "tasks: [{command: {run: ['true']}}]"}

func draftOf(t *testing.T, files testkit.Files) *release.Draft {
	t.Helper()
	dir := t.TempDir()
	files.WriteTo(t, dir)
	draft, err := worktree.Read(t.Context(), dir)
	testkit.Must(t, err)
	return draft
}

// prepare loads an app, and forecasts it for one node.
func prepare(ctx context.Context, s *Session, draft *release.Draft) error {
	app, err := s.Load(ctx, "", manifest.Input{Draft: draft})
	if err != nil {
		return err
	}
	_, err = s.Forecast(ctx, Change{Resolved: Resolved{
		Revision: revision.Revision{Kind: revision.Apply, Plan: app.Plan, Vars: app.Vars, Source: revision.Source{Path: "."}},
		Targets:  []revision.Target{{Name: "web", Action: revision.ActionApply}}, Files: draft.Tree,
	}})
	return err
}

func TestTheChildGivesTheSameRevisionAsTheProcessItself(t *testing.T) {
	files := testkit.Files{
		"deploy.yaml": `vars: {tag: "<a&b>", big: 9007199254740993, none: [], ratio: 1.10}
tasks:
- {id: conf, for_each: ["<", {a: 1}], file: {path: /x, template: long.conf, mode: 0644}}
- {uses: greet, with: {who: "${{ vars.tag }}"}, restart_on: [conf]}
- compose: {}
`,
		"long.conf":         strings.Repeat("a line\n", pieceSize) + "${{ vars.tag }}",
		"greet/action.yaml": "inputs: {who: {type: string}}\ntasks: [{service: {name: '${{ inputs.who }}'}}]",
		"compose.yaml":      "services: {web: {image: 'nginx:1', volumes: ['./data:/data:ro']}}",
		"data/large.bin":    strings.Repeat("\xff", 5*pieceSize),
	}
	encoded := func(load func(context.Context, manifest.Input) (manifest.App, error)) string {
		draft := draftOf(t, files)
		app, err := load(t.Context(), manifest.Input{Draft: draft, StackName: "shop", IsLocalImage: func(string) bool { return true }})
		testkit.Must(t, err)
		body, err := revision.Revision{Plan: app.Plan, Vars: app.Vars, Images: app.Images}.Encode()
		testkit.Must(t, err)
		long, _ := draft.Stat("long.conf")
		content, err := draft.Read(long, 1<<20)
		testkit.Must(t, err)
		return fmt.Sprint(string(body), app.Warnings, app.Plan.Places(), draft.Roots, draft.Files, len(content))
	}
	inChild := func(ctx context.Context, in manifest.Input) (manifest.App, error) {
		return New(0, t.TempDir()).Begin(Line{}).Load(ctx, "", in)
	}
	testkit.Equal(t, "the app", encoded(inChild), encoded(manifest.Load))
}

func TestARefusalNamesTheFileAndTheLimit(t *testing.T) {
	testkit.AtScale(t)
	const first = "tasks:\n- command: {run: ['true']}\n"
	large := "vars: {s: " + strings.Repeat("x", 200_000) + "}\n"
	reads := func(times int) string { return strings.Repeat("${{ vars.s }}", times) }
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	slow := "${{ " + strings.Repeat(ten+".all(x, ", 4) + "true)))) }}"
	for name, c := range map[string]struct {
		files testkit.Files
		want  []string
		time  time.Duration
	}{
		"memory": {
			files: testkit.Files{"deploy.yaml": large + first + "- command: {run: [&a '" + reads(50) + "'" + strings.Repeat(", *a", 1000) + "]}"},
			want:  []string{"deploy.yaml:4: ", "more than 128 MiB of memory"},
		},
		"time": {
			files: testkit.Files{"deploy.yaml": first + "- {for_each: [" + strings.Repeat("1,", 1500) + "], command: {run: [&a '" + slow + "'" + strings.Repeat(", *a", 1000) + "]}}"},
			want:  []string{"deploy.yaml:3: ", "more than 2s of processor time"}, time: 2 * time.Second,
		},
		"an expression": {
			files: testkit.Files{"deploy.yaml": large + first + "- file:\n    path: /x\n    content: ${{ vars.s.replace('x', vars.s) }}"},
			want:  []string{"deploy.yaml:6: ", "more than 64 MiB", "(on node web)"},
		},
		"a template": {
			files: testkit.Files{"deploy.yaml": large + first + "- file: {path: /x, template: x.conf}", "x.conf": "\n" + reads(100)},
			want:  []string{"x.conf:2: ", "past 16 MiB"},
		},
		"a plan": {
			files: testkit.Files{"deploy.yaml": first + "- command: {run: [&a " + strings.Repeat("x", 200_000) + strings.Repeat(", *a", 16) + "]}"},
			want:  []string{"exceed 3 MiB"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(128<<20, t.TempDir())
			if c.time > 0 {
				e.baseTime = c.time
			}
			err := prepare(t.Context(), e.Begin(Line{}), draftOf(t, c.files))
			testkit.Fails(t, err, c.want...)
			testkit.Equal(t, "the reason", fault.From(err).Cause, fault.InvalidApp)

			// With this much time, only a refusal that was remembered can come at once.
			e.baseTime = time.Hour
			err = prepare(t.Context(), e.Begin(Line{}), draftOf(t, c.files))
			testkit.Fails(t, err, c.want...)
			testkit.Must(t, prepare(t.Context(), e.Begin(Line{}), draftOf(t, plainApp)))
		})
	}
}

func TestAFileThatTheServerCannotReadIsNotBlamedOnTheApp(t *testing.T) {
	draft := draftOf(t, testkit.Files{"deploy.yaml": "tasks: [{file: {path: /x, template: x.conf}}]", "x.conf": "text"})
	broken, read := errors.New("the database is away"), draft.Copy
	draft.Copy = func(w io.Writer, f release.File) error {
		if f.Path == "x.conf" {
			return broken
		}
		return read(w, f)
	}
	err := prepare(t.Context(), New(0, t.TempDir()).Begin(Line{}), draft)
	testkit.Equal(t, fmt.Sprint("the error is the server's own: ", err), errors.Is(err, broken), true)
}

func TestCallsEndWithTheirCallerAndDelayOnlyTheirOwnLine(t *testing.T) {
	e, busy := New(0, t.TempDir()), Line{Project: "busy"}
	ctx, leave := context.WithCancel(t.Context())
	reading, ended := make(chan struct{}), make(chan error)
	for range maxInLine {
		draft := draftOf(t, plainApp)
		draft.Copy = func(io.Writer, release.File) error {
			reading <- struct{}{}
			<-ctx.Done()
			return nil
		}
		go func() {
			ended <- prepare(ctx, e.Begin(busy), draft)
		}()
		<-reading
	}
	testkit.Equal(t, "free places in the line", cap(e.lines[busy].places)-len(e.lines[busy].places), 0)
	for _, other := range []Line{{Project: "other"}, {Project: "busy", Approved: true}} {
		testkit.Must(t, prepare(t.Context(), e.Begin(other), draftOf(t, plainApp)))
	}
	leave()
	for range maxInLine {
		testkit.Equal(t, "the call ends", <-ended, context.Canceled)
	}
	testkit.Equal(t, "children that are kept", len(e.idle), 1)
	testkit.Equal(t, "lines that are kept", len(e.lines), 0)

	// One that has died while it was kept is replaced.
	e.idle[0].Close()
	testkit.Must(t, prepare(t.Context(), e.Begin(busy), draftOf(t, plainApp)))
}
