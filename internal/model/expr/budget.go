package expr

import "fmt"

// MaxExpanded bounds the memory of a large template under a long for_each.
const MaxExpanded = 256 << 20

// ErrTooMuch is the error of a budget that is used up.
var ErrTooMuch = fmt.Errorf("with for_each and templates expanded, the tasks have more than %d MiB", MaxExpanded>>20)

// Budget bounds all the expressions of a scope together. Prepare cannot do that for a node, as it evaluates none
// that reads a secret. Nil is no bound.
type Budget struct {
	// Interrupted, if set, is asked before each expression.
	Interrupted func() error

	produced int
	err      error
}

// Err returns why evaluation was stopped. That applies to every later expression too.
func (b *Budget) Err() error {
	if b == nil {
		return nil
	}
	return b.err
}

func (b *Budget) allowNext() error {
	if b != nil && b.err == nil && b.Interrupted != nil {
		b.err = b.Interrupted()
	}
	return b.Err()
}

func (b *Budget) spend(value Value) error {
	if b == nil {
		return nil
	}
	if b.produced += spelledSize(value); b.produced > MaxExpanded {
		b.err = ErrTooMuch
	}
	return b.err
}

// spelledSize is about the length of a value once it is written out.
func spelledSize(value Value) int {
	const number = 20
	size := 0
	switch v := value.(type) {
	case string:
		return len(v)
	case []Value:
		for _, item := range v {
			size += 1 + spelledSize(item)
		}
	case map[string]Value:
		for key, item := range v {
			size += 1 + len(key) + spelledSize(item)
		}
	default:
		return number
	}
	return size
}

const (
	// maxLoopCost bounds all the loops of one template together, in CEL's units.
	maxLoopCost = 10 * maxCost
	// roundCost is what a round costs beside its parts, and bytesPerStep how many bytes of values cost one step.
	roundCost, bytesPerStep = 10, 100
	// tracedPerStep is that for the values that are hashed beside a hidden one, which is slower.
	tracedPerStep = 10
)

var errLoopCost = fmt.Errorf("the template's loops are past their cost limit, which is %d steps of CEL", maxLoopCost)

// loopWork is what a template's loops have cost. It is nil outside of loops.
type loopWork int

func (w *loopWork) spend(cost int) error {
	if w == nil {
		return nil
	}
	if *w += loopWork(cost); *w > maxLoopCost {
		return errLoopCost
	}
	return nil
}
