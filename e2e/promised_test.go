package e2e

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const module = "github.com/countersign-deploy/countersign/"

// The API's own messages and calls are guarded by buf breaking, in make lint.
func TestAllThatAReleasePromisedIsStillThere(t *testing.T) {
	t.Parallel()
	now := strings.Split(promised(t), "\n")
	for _, release := range []string{release1, release2} {
		then := strings.Split(testkit.Read(release, "promised.txt"), "\n")
		testkit.Equal(t, release+" promised something", len(then) > 100, true)
		for _, line := range then {
			if isStillPromised(line) && !slices.Contains(now, line) {
				t.Errorf("gone or changed since %s: %s", release, line)
			}
		}
	}
}

// goAPI is what the docs show of the Go packages: the names that join a server, and the agent's entry points.
// A name that ends in a dot stands for all fields and methods of the type.
var goAPI = []string{
	"store.Config.", "store.Init", "store.Open", "store.Store", "store.Store.Close", "store.Store.Installation", "store.Store.IDTokenKeys",
	"fleet.Config.", "fleet.Open", "fleet.Fleet", "fleet.Fleet.Close", "fleet.Fleet.Links", "fleet.Fleet.Run", "fleet.Fleet.ServeNodes",
	"reconcile.Config.", "reconcile.New", "reconcile.Service.",
	"operator.Config.", "operator.SSO.", "operator.New", "operator.Reconciler", "operator.Service.",
	"agent.Config.", "agent.Run", "agent.Enrolment.", "agent.Enrol", "agent.Bundle.", "agent.ApplyBundle", "agent.Applied.",
}

var goName = regexp.MustCompile(`^[a-z]+\.[A-Z][\w.]*`)

// isStillPromised is false of the Go names that a release exported only for its own packages.
func isStillPromised(line string) bool {
	name := goName.FindString(line)
	if name == "agent.Config.Unlocked" {
		return false // it was there for a benchmark
	}
	return name == "" || slices.ContainsFunc(goAPI, func(kept string) bool {
		return name == kept || (strings.HasSuffix(kept, ".") && strings.HasPrefix(name+".", kept))
	})
}

// promised lists, one to a line, what a user's program can rest on: exported Go names, commands, flags, routes and exit codes.
func promised(t *testing.T) string {
	t.Helper()
	lines := slices.Concat(exportedNames(t), httpRoutes(t))
	for _, reason := range fault.Reasons() {
		lines = append(lines, fmt.Sprintf("%s exits %d", reason, reason.ExitCode()))
	}
	option := regexp.MustCompile(`\\fB(--?\w[\w-]*)\\fP`)
	for command, page := range manual(t) {
		own, _, _ := strings.Cut(page, "OPTIONS INHERITED")
		lines = append(lines, command)
		for _, match := range option.FindAllStringSubmatch(own, -1) {
			lines = append(lines, command+" "+match[1])
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n") + "\n"
}

// manual has the page of each command of each program, by the page's name.
func manual(t *testing.T) map[string]string {
	t.Helper()
	dir, pages := t.TempDir(), map[string]string{}
	for _, program := range []string{"deployctl", "deployd", "node-agent", "deploybot"} {
		rig.Run(t, nil, "", rig.Bin(t, program), "man", dir).OK()
	}
	files, _ := filepath.Glob(dir + "/*.1")
	for _, file := range files {
		pages[strings.TrimSuffix(filepath.Base(file), ".1")] = testkit.Read(file)
	}
	return pages
}

func exportedNames(t *testing.T) (lines []string) {
	t.Helper()
	exports := map[string]string{}
	public := []string{"agent", "fleet", "operator", "reconcile", "store"}
	argv := append([]string{"go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, testkit.BuildFlags()...)
	for _, name := range public {
		argv = append(argv, module+name)
	}
	for line := range strings.Lines(rig.Run(t, nil, "", argv...).OK()) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, name := range public {
		pkg, err := from.Import(module + name)
		testkit.Must(t, err)
		for _, member := range pkg.Scope().Names() {
			if token.IsExported(member) {
				lines = append(lines, describe(name+"."+member, pkg.Scope().Lookup(member))...)
			}
		}
	}
	return lines
}

// describe gives a struct a line for each field and method, since it may gain more. An interface may not, and has one line.
func describe(name string, object types.Object) (lines []string) {
	named, isNamed := object.Type().(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !isNamed {
		return []string{name + " " + spell(object.Type())}
	}
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, name+"."+method.Name()+" "+spell(method.Type()))
		}
	}
	fields, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		return append(lines, name+" "+spell(named.Underlying()))
	}
	for field := range fields.Fields() {
		if field.Exported() {
			lines = append(lines, name+"."+field.Name()+" "+spell(field.Type()))
		}
	}
	return append(lines, name+" struct")
}

// spell leaves out the names of a function's parameters, on which no caller rests.
func spell(t types.Type) string {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, (*types.Package).Name)
	}
	list := func(tuple *types.Tuple) string {
		var each []string
		for v := range tuple.Variables() {
			each = append(each, spell(v.Type()))
		}
		return strings.Join(each, ", ")
	}
	return fmt.Sprintf("func(%s%s) (%s)", list(signature.Params()), map[bool]string{true: "..."}[signature.Variadic()], list(signature.Results()))
}

// httpRoutes finds the patterns in all the code that deployd links, so that none can be added out of the tests' sight.
func httpRoutes(t *testing.T) (routes []string) {
	t.Helper()
	pattern := regexp.MustCompile(`"((?:GET|HEAD|POST|PUT|PATCH|DELETE) /[^"]*)"|\.Handle(?:Func)?\("(/[^"]*[^/"])"`)
	const sources = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	for file := range strings.Lines(rig.Run(t, nil, "", "go", "list", "-deps", "-f", sources, "../cmd/deployd").OK()) {
		for _, match := range pattern.FindAllStringSubmatch(testkit.Read(strings.TrimSpace(file)), -1) {
			routes = append(routes, match[1]+match[2])
		}
	}
	return routes
}
