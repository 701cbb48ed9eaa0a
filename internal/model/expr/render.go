package expr

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const maxRendered = 16 << 20

// renderer writes one template out.
type renderer struct {
	parts []part
	place func(value string) string
	out   strings.Builder
	// hides has what is hidden outside of blocks, as often as it stands there. Steps' hashes cover that.
	hides []string
	// blocksHide has what is hidden within blocks, once each, and order has where it stands.
	blocksHide map[string]bool
	order      digest.Writer
	// work is what its loops have cost.
	work loopWork
}

// frame is where in its blocks a part stands.
type frame struct {
	Scope
	inBlock bool
	// doubtful is set where it is not known whether the part will be written. Its values then need not be valid.
	doubtful bool
	// chooser is the tag of the outermost block that may leave the part out, and doubts is a hash of what the
	// doubtful ones read.
	chooser string
	doubts  digest.Digest
}

// render writes the parts from one index to another, and of that last one only the literal.
func (r *renderer) render(from, to int, at frame) (err error) {
	for i := from; i < to && err == nil; i++ {
		p := r.parts[i]
		r.out.WriteString(p.literal)
		switch p.keyword {
		case forTag:
			i, err = p.next, r.loop(i, at)
		case ifTag:
			i, err = r.branches(i, at)
		default:
			err = r.expression(p, at)
		}
	}
	r.out.WriteString(r.parts[to].literal)
	return err
}

func (r *renderer) expression(p part, at frame) error {
	value, err := at.eval(p.source)
	if err != nil && at.excuses(p.source) {
		value, err = hide(p.source, doubtName), nil
	}
	if err != nil {
		return &LineError{err, p.line}
	}
	return r.write(p, value, at)
}

// doubtName is hidden by what has no value, in a part that may not be written.
const doubtName = "doubt"

// excuses reports whether an expression may fail here. A mistake in its syntax and a limit are never excused.
func (f frame) excuses(source string) bool {
	if !f.doubtful {
		return false
	}
	_, err := compile(source, f.locals...)
	return err == nil && f.budget.Err() == nil && f.work.spend(0) == nil
}

func (r *renderer) write(p part, value Value, at frame) error {
	spelt, err := Spell(value)
	if err != nil {
		return &LineError{err, p.line}
	}
	r.out.WriteString(r.place(spelt))
	r.noteHidden(Hides(value), at)
	return r.withinSize(p)
}

func (r *renderer) withinSize(p part) error {
	if r.out.Len() > maxRendered {
		return &LineError{fmt.Errorf("the text grows past %d MiB", maxRendered>>20), p.line}
	}
	return nil
}

func (r *renderer) noteHidden(names []string, at frame) {
	if !at.inBlock || len(names) == 0 {
		r.hides = append(r.hides, names...)
		return
	}
	if r.blocksHide == nil {
		r.blocksHide, r.order = map[string]bool{}, digest.NewWriter()
	}
	fmt.Fprintf(r.order, "%d %q;", r.out.Len(), names)
	for _, name := range names {
		r.blocksHide[name] = true
	}
	if at.tracesChoices && at.chooser != "" {
		for _, secret := range SecretsAmong(names) {
			r.blocksHide[secretPrefix+at.chooser+choiceMark+string(at.doubts)+secret] = true
		}
	}
}

// allHides has a hash of the order too, since the rounds of a loop can look alike and differ in what they hide.
func (r *renderer) allHides() []string {
	if r.blocksHide == nil {
		return r.hides
	}
	return append(append(r.hides, text.Keys(r.blocksHide)...), string(r.order.Digest()))
}
