package signing

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Row is a setting that differs, under a name that people know. Its values are in JSON, so that none can pass for two.
type Row struct {
	// Subject is the task or the service that it belongs to, if any.
	Subject, Name string
	// Before is empty if it is added, and After if it is removed.
	Before, After string
}

// Edit is unchanged for a setting of a task or an item that has only moved in its list.
func (r Row) Edit() deployv1.Edit {
	return review.Edit(r.Before != "", r.After != "", r.Before == r.After)
}

// Sections has each setting that differs in one of its lists.
type Sections struct {
	Vars, Services, Tasks, Runbooks, SavedPlan, Secrets, Nodes, Source, Rollout []Row
	// Other has those that no wording knows, under their paths.
	Other []Row
	// Internals may be folded away. They change nothing that runs, or the Title and the Facts have said them.
	Internals []Row
}

// These are only markers that Prepare derives from settings and files that are shown, and a job's random number.
var internals = []string{"plan.uses_commit", "plan.template_features", "plan.stack.late_keys", "nonce"}

// saidAbove are in the Title or the Facts.
var saidAbove = []string{"kind", "version", "fresh_data", "rerun", "source.commit"}

// lists are shown by their items, so that one of them is empty says nothing.
var lists = []string{"tags", "vars", "placement", "plan.tasks", "plan.stop"}

func isInternal(s review.Setting) bool {
	isEmpty := slices.Contains([]string{"{}", "[]", "null"}, s.Value)
	return slices.Contains(internals, s.Path) || slices.Contains(saidAbove, s.Path) || (isEmpty && slices.Contains(lists, s.Path))
}

// wording puts the settings whose paths match into a section. subject and name may use the pattern's groups.
type wording struct {
	section       func(*Sections) *[]Row
	path          *regexp.Regexp
	subject, name string
}

// ITEM is an item's name in a list, and KEY a map's key, as package review writes them.
var pathParts = strings.NewReplacer(
	"ITEM", `\[("(?:[^"\\]|\\.)*"|[^\]]*)\]`, "KEY", `("(?:[^"\\]|\\.)*"|[^.\[]*)`, "REST", `(.+)`,
)

func word(section func(*Sections) *[]Row, path, subject, name string) wording {
	return wording{section, regexp.MustCompile("^" + pathParts.Replace(path) + "$"), subject, name}
}

func vars(s *Sections) *[]Row      { return &s.Vars }
func services(s *Sections) *[]Row  { return &s.Services }
func tasks(s *Sections) *[]Row     { return &s.Tasks }
func runbooks(s *Sections) *[]Row  { return &s.Runbooks }
func savedPlan(s *Sections) *[]Row { return &s.SavedPlan }
func secrets(s *Sections) *[]Row   { return &s.Secrets }
func nodes(s *Sections) *[]Row     { return &s.Nodes }
func source(s *Sections) *[]Row    { return &s.Source }
func rollout(s *Sections) *[]Row   { return &s.Rollout }

// wordings are tried in order.
var wordings = []wording{
	word(vars, `vars\.intent\.REST`, "given with the request", "$1"),
	word(vars, `vars\.app\.REST`, "from deploy.yaml", "$1"),
	word(vars, `vars\.(project|pool)\.REST`, "from the $1", "$2"),
	word(vars, `vars\.imported`, "from the project", "(the names that were imported)"),

	word(services, `imagesITEM\.reference`, "$1", "image"),
	word(services, `imagesITEM\.digest`, "$1", "image pinned to"),
	word(services, `imagesITEM\.build`, "$1", "hash of its build"),
	word(services, `imagesITEM\.REST`, "$1", "image $2"),
	word(services, `plan\.stack\.servicesITEM\.definition`, "$1", "hash of its settings"),
	word(services, `plan\.stack\.servicesITEM\.files`, "$1", "hash of its mounted files"),
	word(services, `plan\.stack\.servicesITEM\.REST`, "$1", "$2"),
	word(services, `plan\.stack\.REST`, "the Compose stack", "$1"),

	word(tasks, `plan\.tasksITEM\.REST`, "$1", "$2"),
	word(tasks, `plan\.(stop|before|drain|health|undrain)ITEM\.REST`, "($1) $2", "$3"),
	word(runbooks, `plan\.runbooks\.KEY\.REST`, "$1", "$2"),
	word(runbooks, `operation\.REST`, "this run", "$1"),
	word(savedPlan, `plan\.saved_plan\.REST`, "", "$1"),
	word(secrets, `plan\.secrets\.KEY\.REST`, "$1", "$2"),

	word(nodes, `nodes\[REST\]`, "", "$1"),
	word(nodes, `pool`, "how nodes are chosen", "pool"),
	word(nodes, `placement\.REST`, "how nodes are chosen", "$1"),
	word(nodes, `stateful`, "how nodes are chosen", "keeps data on its nodes"),
	word(nodes, `plan\.peers\.KEY\.REST`, "the peers $1", "$2"),

	word(source, `source\.repository`, "", "repository"),
	word(source, `source\.path`, "", "folder"),
	word(tasks, `tags\.(only|skip)`, "the filter", "$1 these tags"),

	word(rollout, `plan\.rollout\.canary`, "", "nodes in the first wave"),
	word(rollout, `plan\.rollout\.batch`, "", "nodes in each later wave"),
	word(rollout, `plan\.rollout\.max_failures`, "", "nodes that may fail"),
	word(rollout, `plan\.rollout\.max_offline`, "", "nodes that may be left behind"),
	word(rollout, `plan\.rollout\.on_failure`, "", "after a failure"),
	word(rollout, `plan\.rollout\.timeout`, "", "time for each node"),
	word(rollout, `plan\.rollout\.REST`, "", "$1"),
}

// Sections sorts the settings that differ by what they mean to an approver.
func (c Change) Sections() Sections { return sectionsOf(c.Settings) }

func sectionsOf(changes []review.SettingChange) (all Sections) {
	type place struct {
		section *[]Row
		index   int
	}
	// seen has where the first change of each path went, so that a removal and an addition make one row.
	seen := map[string]place{}
	for _, change := range changes {
		section, row := all.placeOf(change.Setting)
		value := valueOf(change.Setting)
		if at, isSeen := seen[change.Path]; isSeen && !change.IsLine && at.section == section {
			if side := (*section)[at.index].side(change.Removed); *side == "" {
				*side = value
				continue
			}
		}
		*row.side(change.Removed) = value
		if !change.IsLine {
			seen[change.Path] = place{section, len(*section)}
		}
		*section = append(*section, row)
	}
	all.Services = imagesFirst(all.Services)
	return all
}

// imagesFirst leads with the name by which people know an image. The revision has it after the image's hashes.
func imagesFirst(rows []Row) []Row {
	var images, others []Row
	for _, row := range rows {
		if row.Name == "image" {
			images = append(images, row)
		} else {
			others = append(others, row)
		}
	}
	return append(images, others...)
}

func (r *Row) side(removed bool) *string {
	if removed {
		return &r.Before
	}
	return &r.After
}

func (s *Sections) placeOf(setting review.Setting) (*[]Row, Row) {
	if isInternal(setting) {
		return &s.Internals, Row{Name: setting.Path}
	}
	for _, w := range wordings {
		if w.path.MatchString(setting.Path) {
			fill := func(template string) string { return w.path.ReplaceAllString(setting.Path, template) }
			return w.section(s), Row{Subject: fill(w.subject), Name: fill(w.name)}
		}
	}
	return &s.Other, Row{Name: setting.Path}
}

// comparedHash is a hash that stands for files which are shown, and that nobody can look up.
var comparedHash = regexp.MustCompile(`^plan\.stack\.services\[[\w-]+\]\.(definition|files)$`)

func valueOf(s review.Setting) string {
	if strings.HasPrefix(s.Path, "nodes[") {
		return targetWords(s.Value)
	}
	if sum, err := digest.Parse(strings.Trim(s.Value, `"`)); err == nil && comparedHash.MatchString(s.Path) {
		return sum.Short()
	}
	return s.Value
}

// targetWords turns {"action":"apply","labels":{"a":"b"}} into: apply, with labels {"a":"b"}.
func targetWords(value string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(value), &fields) != nil || len(fields["action"]) <= len(`""`) {
		return value
	}
	words := string(fields["action"][1 : len(fields["action"])-1])
	for _, key := range text.Keys(fields) {
		if key != "action" {
			words += ", with " + key + " " + string(fields[key])
		}
	}
	return words
}

// Group is the rows of one subject.
type Group struct {
	Subject string
	Rows    []Row
}

// Groups puts the rows of each subject together, in the order that the subjects first appear.
func Groups(rows []Row) (groups []Group) {
	indexes := map[string]int{}
	for _, row := range rows {
		i, isKnown := indexes[row.Subject]
		if !isKnown {
			i, indexes[row.Subject] = len(groups), len(groups)
			groups = append(groups, Group{Subject: row.Subject})
		}
		groups[i].Rows = append(groups[i].Rows, row)
	}
	return groups
}

// TaskOrder lists the app's own tasks as they run, since rows do not show where a task stands.
func (c Change) TaskOrder() string {
	var ids []string
	for _, t := range c.Revision.Plan.Tasks {
		ids = append(ids, t.ID)
	}
	if len(ids) < 2 {
		return ""
	}
	return "In this order: " + strings.Join(ids, ", ")
}
