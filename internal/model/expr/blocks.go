package expr

import (
	"cmp"
	"errors"
	"fmt"

	"cel.dev/cel-go/common/types"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Approvers see a text with its secrets hidden, so its lines must be the same without them.
var (
	errSecretDecides = errors.New("a secret cannot decide an if or a loop, since approvers must see which lines are written")
	errDirDecides    = errors.New("an if or a loop must not depend on where app.dir is")
)

// round is one item of a loop, with its key or its index.
type round struct {
	key, item Value
	inMap     bool
}

// decision is what a tag comes to. An if has one round or none.
type decision struct {
	rounds []round
	// hides is set if that is not known.
	hides []string
}

// loop writes the for block whose tag is at an index.
func (r *renderer) loop(index int, at frame) error {
	p := r.parts[index]
	d, shown, err := at.decide(p)
	if err != nil {
		return &LineError{err, p.line}
	}
	if at.inBlock, at.work = true, &r.work; d.hides != nil {
		return r.loopInDoubt(index, d.hides, at)
	}
	for i, item := range d.rounds {
		inner := at
		if inner.Scope = at.inRound(p.names, item); at.shown != nil {
			inner.Scope = inner.Following(at.shown.inRound(p.names, shown.rounds[i]))
		}
		if err := r.work.spend(roundCost + p.next - index); err != nil {
			return &LineError{err, p.line}
		}
		if err := r.render(index+1, p.next, inner); err != nil {
			return err
		}
		if err := r.withinSize(p); err != nil {
			return err
		}
	}
	return nil
}

// loopInDoubt writes one round between the tags, which stands for all.
func (r *renderer) loopInDoubt(index int, hides []string, at frame) error {
	p := r.parts[index]
	at = at.inDoubt(p, hides)
	if err := r.writeTag(p, hides, at); err != nil {
		return err
	}
	inner := at
	inner.Scope = at.inRound(p.names, round{key: hide(p.names[0], hides...), item: hide(p.names[len(p.names)-1], hides...)})
	if err := r.render(index+1, p.next, inner); err != nil {
		return err
	}
	return r.writeTag(r.parts[p.next], hides, at)
}

// branches writes the if block whose first tag is at an index, and returns the index of its end.
func (r *renderer) branches(index int, at frame) (end int, err error) {
	at.inBlock, at.chooser = true, cmp.Or(at.chooser, r.parts[index].written)
	// doubt is set from the first condition that is not known. From there on, the tags are written too.
	var doubt []string
	taken := false
	for ; r.parts[index].keyword != endTag; index = r.parts[index].next {
		if taken {
			continue
		}
		p := r.parts[index]
		d, _, err := at.decide(p)
		if err != nil {
			return 0, &LineError{err, p.line}
		}
		if taken = len(d.rounds) > 0; d.hides != nil {
			at, doubt = at.inDoubt(p, d.hides), d.hides
		} else if !taken {
			continue
		}
		if err := r.writeTag(p, doubt, at); err != nil {
			return 0, err
		}
		if err := r.render(index+1, p.next, at); err != nil {
			return 0, err
		}
	}
	return index, r.writeTag(r.parts[index], doubt, at)
}

// writeTag shows a tag as it was written, if its block hides anything.
func (r *renderer) writeTag(p part, hides []string, at frame) error {
	if hides == nil {
		return nil
	}
	err := r.write(p, hidden{types.String("${{ " + p.written + " }}"), hides}, at)
	r.out.WriteString(p.newline)
	return err
}

func (f frame) inDoubt(p part, hides []string) frame {
	f.doubtful, f.chooser, f.shown = true, cmp.Or(f.chooser, p.written), nil
	if e, err := compile(p.source, f.locals...); err == nil && f.tracesChoices {
		f.doubts = digest.Of(fmt.Appendf(nil, "%s %q %q %s", f.doubts, p.source, hides, f.trace(e)))
	}
	return f
}

// decide evaluates a tag. If the scope follows another, it returns that one's decision too, and the two must agree.
func (f frame) decide(p part) (own, shown decision, err error) {
	if own, err = f.decideAlone(p); err != nil || f.shown == nil {
		return own, shown, err
	}
	f.Scope = *f.shown
	if shown, err = f.decideAlone(p); err == nil && len(shown.rounds) != len(own.rounds) {
		err = errDirDecides
	}
	return own, shown, err
}

func (f frame) decideAlone(p part) (decision, error) {
	if p.keyword == elseTag {
		return decision{rounds: make([]round, 1)}, nil
	}
	if err := f.budget.allowNext(); err != nil {
		return decision{}, err
	}
	value, err := f.valueOf(p.source)
	if h, isHidden := value.(hidden); isHidden {
		// The zero Scope names what it hides after the expression, and knows of no secret.
		if h.isSecret() && f.names != nil {
			return decision{}, errSecretDecides
		}
		return decision{hides: h.names}, nil
	}
	var rounds []round
	if err == nil {
		rounds, err = p.roundsOf(value)
	}
	if err != nil && f.excuses(p.source) {
		return decision{hides: []string{doubtName}}, nil
	}
	return decision{rounds: rounds}, err
}

func (p part) roundsOf(value Value) (rounds []round, err error) {
	if p.keyword != forTag {
		isTrue, isBool := value.(bool)
		if !isBool {
			return nil, fmt.Errorf("%q gives %s, not true or false", p.source, TypeOf(value).Noun())
		}
		if isTrue {
			rounds = make([]round, 1)
		}
		return rounds, nil
	}
	switch v := value.(type) {
	case []Value:
		for i, item := range v {
			rounds = append(rounds, round{key: int64(i), item: item})
		}
	case map[string]Value:
		for _, key := range text.Keys(v) {
			rounds = append(rounds, round{key: key, item: v[key], inMap: true})
		}
	default:
		return nil, fmt.Errorf("%q gives %s, not a list or a map", p.source, TypeOf(value).Noun())
	}
	return rounds, nil
}

// inRound binds a loop's names. One name takes a list's items or a map's keys, as in CEL's own loops.
func (s Scope) inRound(names []string, r round) Scope {
	s.locals = append(s.locals[:len(s.locals):len(s.locals)], names...)
	switch {
	case s.names == nil:
		return s
	case len(names) == 2:
		return s.with(map[string]Value{names[0]: r.key, names[1]: r.item})
	case r.inMap:
		return s.with(map[string]Value{names[0]: r.key})
	}
	return s.with(map[string]Value{names[0]: r.item})
}

// Following returns a scope whose blocks must come out as they do in shown, which is the same scope as approvers saw it.
func (s Scope) Following(shown Scope) Scope {
	s.shown = &shown
	return s
}
