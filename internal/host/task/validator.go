package task

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// Validator keeps the first mistake in a task's parameters.
type Validator struct {
	task plan.Task
	// hidden are the keys whose values are not known here. The node validates again, with all of them.
	hidden []string
	// reveals is set if secrets have their values.
	reveals bool
	err     error
}

// refuse notes a mistake, if it is one. It is judged from the value of key, or from no value if key is empty.
func (v *Validator) refuse(key string, wrong bool, format string, args ...any) {
	if wrong && v.err == nil && !slices.Contains(v.hidden, key) {
		v.err = cmp.Or(v.task.Params.Get(key), v.task.Params).Errorf(string(v.task.Kind)+": "+format, args...)
	}
}

func (v *Validator) path(key, name string) {
	v.refuse(key, name == "", "%s is empty", key)
	v.refuse("", strings.HasPrefix(name, "~"), "no shell expands the ~ in %q: write the whole path", name)
}

// erasable guards a folder whose content is to be deleted. A part that is missing is mostly a var that is empty.
func (v *Validator) erasable(name string) {
	clean := path.Clean(name)
	v.refuse("", clean != strings.TrimPrefix(name, "./") || clean == "." || strings.HasPrefix(clean, "..") || strings.LastIndex(clean, "/") == 0,
		"files would be deleted in %q: it must be a whole path with no empty part or final slash, and not a top folder", name)
}

func (v *Validator) address(key, address string) {
	u, err := url.Parse(address)
	v.refuse(key, err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"), "%s must be an http or https address", key)
}

func (v *Validator) unit(key, name string) {
	v.refuse(key, !isUnitName(name), "%q is not the name of a systemd unit", name)
}

var isServiceName = memo.Pattern(`^[A-Za-z0-9._-]{1,200}$`)

// inService refuses an empty name too, which is mostly a var that is empty, and must not bring the command to the host.
func (v *Validator) inService(key, name string, access Access) {
	v.refuse(key, !isServiceName(name), "%q is not the name of a Compose service", name)
	v.refuse("", access.Sandbox || access.IDTokenFiles != nil, "sandbox and id_token_files do not reach into a service")
}

func (v *Validator) env(env map[string]string) {
	for _, name := range text.Keys(env) {
		v.refuse("", id.VarName.Check(name) != nil, "%q is not a valid name for an environment variable", name)
		v.refuse("", strings.ContainsRune(env[name], 0), "the value of %s contains a NUL byte, which no environment can", name)
	}
}

func (v *Validator) run(key string, r Run) {
	v.refuse(key, strings.TrimSpace(r.Script) == "" && (len(r.Argv) == 0 || r.Argv[0] == ""),
		"%s is empty: give a string for sh, or a list of a program and its arguments", key)
	_, _, err := r.process(nil)
	v.refuse(key, err != nil, "%s: %v", key, err)
}

func count(given ...bool) (n int) {
	for _, is := range given {
		if is {
			n++
		}
	}
	return n
}
