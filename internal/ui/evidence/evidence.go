// Package evidence makes and checks the folder that an auditor gets for a period.
//
// Each page and CSV is a pure function of a verified export, of the parameters, and of content that hashes to digests
// in the receipts. So a check makes them again, and compares. That makes every byte of them a stored format: a change
// to a word, a limit or an order needs a new format number, with this rendering kept. testdata/format1 guards that.
package evidence

import (
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
)

const format = 1

// ExportFile is the name of the log's export in a folder.
const ExportFile = "receipts.jsonl"

const (
	manifestFile = "evidence.json"
	pageFile     = "index.html"
	contentDir   = "content"
)

// Params are what the auditor asked for. Nothing proves them, so a check prints them.
type Params struct {
	Org string `json:"org"`
	// Project is any name that the project has had, or empty for the whole org.
	Project string    `json:"project"`
	Since   time.Time `json:"since"`
	// Until is not in the period. Make moves it to the log's end, if it is later than that or zero.
	Until  time.Time `json:"until"`
	Seed   string    `json:"seed"`
	Sample int       `json:"sample"`
}

// seedForm leaves no two seeds that read the same.
var seedForm = regexp.MustCompile(`^[!-~]+( [!-~]+)*$`)

const maxSeed = 200

// OwnSeed is for a folder that no auditor gave a seed for. It says so itself, wherever it is shown.
func OwnSeed() string { return "not from an auditor: " + rand.Text() }

// Check refuses what is wrong whatever the log has.
func (p Params) Check() error {
	if !seedForm.MatchString(p.Seed) || len(p.Seed) > maxSeed {
		return fault.New(fault.InvalidArgument,
			"the seed must be 1 to %d printable ASCII characters, with spaces only between words", maxSeed).
			WithHint("Ask the auditor for one, after the period has ended.")
	}
	if p.Sample < 1 {
		return fault.New(fault.InvalidArgument, "the sample must have 1 change or more")
	}
	return nil
}

func (p Params) covers(t time.Time) bool { return !t.Before(p.Since) && t.Before(p.Until) }

// Reason is why a folder lacks some content. It is the word of whoever made the folder.
type Reason string

const (
	pruned     Reason = "pruned"
	seemSecret Reason = "secret"
	binary     Reason = "binary"
)

// Words completes a sentence about the content. It is empty for a reason that the format does not have.
func (r Reason) Words() string {
	return map[Reason]string{
		pruned:     "the server has pruned it",
		seemSecret: "it seems to contain a secret",
		binary:     "it is not text",
	}[r]
}

// manifest is evidence.json: all that the folder rests on, and that no hash proves.
type manifest struct {
	Format int `json:"format"`
	Params
	LeftOut map[digest.Digest]Reason `json:"left_out"`
	// Withheld counts the receipts that the export has only as hashes.
	Withheld int64 `json:"withheld,omitempty"`
}

func (m manifest) encode() ([]byte, error) {
	encoded, err := json.MarshalIndent(m, "", "  ")
	return append(encoded, '\n'), err
}

// Omission is a part of a sampled change whose diff the folder cannot show.
type Omission struct {
	Proposal string `json:"proposal_id"`
	// What is a file's path, or a revision.
	What   string `json:"what"`
	Reason Reason `json:"reason"`
}

// Summary is what a folder covers.
type Summary struct {
	Params
	Population int `json:"population"`
	Sampled    int `json:"sampled"`
	Exceptions int `json:"exceptions"`
	// LogEndsAt is the time of the export's last receipt. Outcomes are as of then.
	LogEndsAt time.Time  `json:"log_ends_at"`
	LeftOut   []Omission `json:"left_out"`
	// OtherOrgs are those of which the export discloses some receipts too.
	OtherOrgs []string `json:"other_orgs"`
	// Withheld receipts are only hashes. That they are other orgs' is the word of whoever made the folder.
	Withheld int64 `json:"withheld"`
}

// LacksPruned reports whether a clone could have filled some of the gaps.
func (s Summary) LacksPruned() bool {
	return slices.ContainsFunc(s.LeftOut, func(o Omission) bool { return o.Reason == pruned })
}

// Folder is what belongs beside the export.
type Folder struct {
	Summary
	// Files are by their paths, with slashes.
	Files map[string][]byte
}

// build is the one function behind making a folder and checking it.
func build(log *Log, from store) (Folder, error) {
	period, err := log.period()
	if err != nil {
		return Folder{}, err
	}
	content := newContent(from)
	p := page{
		Summary: Summary{
			Params: log.params, Population: len(period.changes), LogEndsAt: log.lastTime, OtherOrgs: log.otherOrgs(),
			Withheld: log.withheld,
		},
		Receipts: log.size, Operations: period.operations, Access: period.access, Notable: period.exceptions,
	}
	for _, c := range draw(period.changes, log.params.Sample) {
		s := log.explain(c)
		if s.Diff, err = content.compare(c); err != nil {
			return Folder{}, err
		}
		p.Changes = append(p.Changes, s)
	}
	p.Sampled, p.Exceptions, p.LeftOut = len(p.Changes), len(p.Notable), content.omissions

	files := content.files
	if files[manifestFile], err = (manifest{format, log.params, content.leftOut, log.withheld}).encode(); err != nil {
		return Folder{}, err
	}
	if files[pageFile], err = p.render(); err != nil {
		return Folder{}, err
	}
	for name, rows := range tables(period, p.Changes) {
		if files[name], err = encodeCSV(rows); err != nil {
			return Folder{}, err
		}
	}
	return Folder{p.Summary, files}, nil
}
