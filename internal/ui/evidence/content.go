package evidence

import (
	"cmp"
	"path"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// These bound what one change brings into a folder. They go by the releases' listings, so a check can apply them.
const (
	maxFiles      = 300
	maxFileSize   = 256 << 10
	maxChangeSize = 4 << 20
)

// item is a revision of a project, or one file of that revision.
type item struct {
	project  string
	revision digest.Digest
	file     release.File
}

func (i item) digest() digest.Digest { return cmp.Or(i.file.Digest, i.revision) }

// store is where content comes from: a server, or the folder that is being checked. Neither is trusted.
type store interface {
	// omits says why an item is not to be had, if it is not. It is asked before the item is read.
	omits(item) (Reason, error)
	// read returns what belongs at a path of the folder.
	read(name string) ([]byte, error)
	// wrong is the error for bytes that are not what their digest says.
	wrong(name string) error
}

func contentName(d digest.Digest) string { return contentDir + "/" + d.Hex() }

// targetsName goes by the revision, which has the targets' Merkle root and no hash of their bytes.
func targetsName(of digest.Digest) string { return contentName(of) + ".targets" }

// content checks all that it takes from a store, and notes what it took and what it had to do without.
type content struct {
	from      store
	files     map[string][]byte
	leftOut   map[digest.Digest]Reason
	omissions []Omission
}

func newContent(from store) *content {
	return &content{from: from, files: map[string][]byte{}, leftOut: map[digest.Digest]Reason{}, omissions: []Omission{}}
}

// comparison is the diff of one change.
type comparison struct {
	// LeftOut is set if one of the two revisions is not in the folder. There is then nothing else.
	LeftOut   Reason
	Settings  diff
	Files     []fileChange
	MoreFiles int
}

type fileChange struct {
	release.Change
	// Skipped is a reason for having no diff that the listings prove, and LeftOut is one that nothing proves.
	Skipped string
	LeftOut Reason
	Diff    diff
}

// side is the earlier or the later revision of a comparison. It is zero if there is no earlier one.
type side struct {
	revision.Content
	project string
}

func (ct *content) compare(c *change) (out comparison, err error) {
	now, earlier := item{project: c.original(), revision: digest.Digest(c.Digest)}, item{project: c.original()}
	if c.Earlier != nil {
		earlier.revision = digest.Digest(c.Earlier.Digest)
	}
	if out.LeftOut, err = ct.omits(c, "the whole diff", now, earlier); err != nil || out.LeftOut != "" {
		return out, err
	}
	before, err := ct.revision(earlier)
	if err != nil {
		return out, err
	}
	after, err := ct.revision(now)
	if err != nil {
		return out, err
	}
	out.Settings = diffLines(outline(before.Content), outline(after.Content), 0)
	if kind := after.Revision.Kind; kind == revision.Stop || kind.IsOperation() {
		return out, nil // these run what is installed, and bring no files
	}
	out.Files, out.MoreFiles, err = ct.compareFiles(c, before, after)
	return out, err
}

func (ct *content) compareFiles(c *change, before, after side) (files []fileChange, more int, err error) {
	changes := release.Diff(before.Release, after.Release)
	// Files come and go in bulk, and must not push an edit off the page.
	slices.SortStableFunc(changes, func(a, b release.Change) int { return bulk(a) - bulk(b) })
	encrypted, room := slices.Concat(before.Revision.AgeFiles(), after.Revision.AgeFiles()), int64(maxChangeSize)
	for _, changed := range changes[:min(len(changes), maxFiles)] {
		f, size := fileChange{Change: changed}, changed.Before.Size+changed.After.Size
		switch {
		case changed.Before.Digest == changed.After.Digest:
		case path.Ext(f.Path) == ".age" || slices.Contains(encrypted, f.Path):
			f.Skipped = "it is an encrypted secret"
		case max(changed.Before.Size, changed.After.Size) > maxFileSize || size > room:
			f.Skipped = "it is too large for this page"
		default:
			room -= size
			f.Diff, f.LeftOut, err = ct.compareFile(c, f.Path, before.item(changed.Before), after.item(changed.After))
			if err != nil {
				return nil, 0, err
			}
		}
		files = append(files, f)
	}
	return files, len(changes) - len(files), nil
}

func bulk(c release.Change) int {
	if c.Before.Path == "" || c.After.Path == "" {
		return 1
	}
	return 0
}

// item is zero for a file that is absent, and for a link, whose target is in the listing.
func (s side) item(f release.File) item {
	if f.Path == "" || f.Mode == release.Symlink {
		return item{}
	}
	return item{s.project, s.Digest, f}
}

func (ct *content) compareFile(c *change, name string, before, after item) (diff, Reason, error) {
	if reason, err := ct.omits(c, name, before, after); err != nil || reason != "" {
		return diff{}, reason, err
	}
	was, err := ct.take(before.digest())
	if err != nil {
		return diff{}, "", err
	}
	is, err := ct.take(after.digest())
	return diffLines(linesOf(was), linesOf(is), contextLines), "", err
}

// omits asks about both sides of a diff before either is taken, since one is of no use without the other.
func (ct *content) omits(c *change, what string, sides ...item) (Reason, error) {
	for _, i := range sides {
		if i.digest() == "" {
			continue
		}
		reason, err := ct.from.omits(i)
		if err != nil {
			return "", err
		}
		if reason != "" {
			ct.leftOut[i.digest()], ct.omissions = reason, append(ct.omissions, Omission{c.Proposal, what, reason})
			return reason, nil
		}
	}
	return "", nil
}

// take returns the bytes that have a digest, and none for the empty one.
func (ct *content) take(d digest.Digest) ([]byte, error) {
	if d == "" {
		return nil, nil
	}
	name := contentName(d)
	data, err := ct.from.read(name)
	if err != nil {
		return nil, err
	}
	if digest.Of(data) != d {
		return nil, ct.from.wrong(name)
	}
	ct.files[name] = data
	return data, nil
}

func (ct *content) revision(i item) (s side, err error) {
	if i.revision == "" {
		return s, nil
	}
	s.project, s.Digest = i.project, i.revision
	if s.Body, err = ct.take(s.Digest); err != nil {
		return s, err
	}
	if s.Revision, err = revision.Decode(s.Body, s.Digest); err != nil {
		return s, err
	}
	if s.Listing, err = ct.take(s.Revision.Release); err != nil {
		return s, err
	}
	if s.Release, err = release.Decode(s.Listing, s.Revision.Release); err != nil {
		return s, err
	}
	s.Targets, err = ct.targets(s.Content)
	return s, err
}

func (ct *content) targets(of revision.Content) (revision.Targets, error) {
	name := targetsName(of.Digest)
	stored, err := ct.from.read(name)
	if err != nil {
		return revision.Targets{}, err
	}
	targets, err := of.Revision.DecodeTargets(stored)
	if err != nil {
		return targets, ct.from.wrong(name)
	}
	// The root covers the values. Only their one encoding is kept, so a check notices any other.
	encoded, err := targets.Encode()
	ct.files[name] = encoded
	return targets, err
}
