package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

// CEL's own limits on cost and memory look at a call once it has returned, and one call can ask for gigabytes.
// So the calls that multiply are sized first, and all that an evaluation makes is added up.
const (
	maxAllocated = 64 << 20
	// valueSize is what any value counts as, beside its text. A double can be written with some 400 digits.
	valueSize, doubleSize = 32, 512
	// allowanceName cannot be spelt in an expression.
	allowanceName = "@allowance"
	// roundsBetweenChecks is how often a loop looks at its context.
	roundsBetweenChecks = 100
)

// Program is an expression that gives the same result on every host, within limits on its work and its memory.
type Program struct{ program cel.Program }

// NewProgram takes a compiled expression, and the most that it may cost in CEL's units.
func NewProgram(env *cel.Env, tree *cel.Ast, maxCost uint64) (Program, error) {
	program, err := env.Program(tree, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(roundsBetweenChecks),
		cel.CustomDecoratorV2(meter), cel.CustomDecoratorV2(makeDeterministic))
	return Program{program}, err
}

// Eval adds a name of its own to names. Maps among them must be sorted already.
func (p Program) Eval(names map[string]any) (ref.Val, error) {
	result, _, err := p.evalAtCost(names)
	return result, err
}

// evalAtCost also returns what the evaluation has cost, with the values that it has made.
func (p Program) evalAtCost(names map[string]any) (result ref.Val, cost int, err error) {
	return withinAllowance(names, p.program.Eval)
}

// EvalUntil is Eval that stops when the context ends. Its result then means nothing.
func (p Program) EvalUntil(ctx context.Context, names map[string]any) (ref.Val, error) {
	result, _, err := withinAllowance(names, func(input any) (ref.Val, *cel.EvalDetails, error) { return p.program.ContextEval(ctx, input) })
	return result, err
}

func withinAllowance(names map[string]any, eval func(any) (ref.Val, *cel.EvalDetails, error)) (result ref.Val, cost int, err error) {
	a := &allowance{left: maxAllocated}
	names[allowanceName] = a
	result, details, err := eval(names)
	if steps := details.ActualCost(); steps != nil {
		cost = int(min(*steps, maxLoopCost))
	}
	// A list that was joined from others has only counted its length so far.
	size := sizeOf(result, maxAllocated)
	if errors.Is(err, errTooLarge) || (err == nil && size > maxAllocated) {
		return nil, cost + maxAllocated/bytesPerStep, errTooLarge
	}
	return result, cost + (maxAllocated-a.left+size)/bytesPerStep, err
}

var errTooLarge = interpreter.EvalCancelledError{
	Cause: interpreter.MemoryLimitExceeded, Message: fmt.Sprintf("it makes more than %d MiB of values", maxAllocated>>20),
}

// allowance is how many more bytes one evaluation may make.
type allowance struct{ left int }

// refuseIfOver ends the evaluation as CEL's own limits do. An error value could be passed over by || or exists.
func refuseIfOver(size, limit int) {
	if size > limit {
		panic(errTooLarge)
	}
}

func meter(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	switch s := step.(type) {
	case interpreter.InterpretableConstructor:
		return meteredConstructor{s}, nil
	case interpreter.InterpretableCall:
		if estimates[s.Function()] == nil {
			return meteredCall{s}, nil
		}
		sized, err := sizedFirst(s)
		return meteredCall{sized}, err
	}
	return step, nil
}

// meteredConstructor counts all that a list or a map contains. It shares that for now, but [x, x] in a loop doubles what is written in the end.
type meteredConstructor struct {
	interpreter.InterpretableConstructor
}

func (m meteredConstructor) Eval(names interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(names, m.Exec)
}

func (m meteredConstructor) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := m.InterpretableConstructor.Exec(frame)
	charge(frame, sizeOf(result, maxAllocated))
	return result
}

type meteredCall struct{ interpreter.InterpretableCall }

func (m meteredCall) Eval(names interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(names, m.Exec)
}

func (m meteredCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := m.InterpretableCall.Exec(frame)
	switch r := result.(type) {
	case types.String:
		charge(frame, len(r))
	case types.Bytes:
		charge(frame, len(r))
	case traits.MutableLister:
		// It is the list that a loop builds, and each item was counted on its way in.
	case traits.Lister:
		if length, _ := r.Size().(types.Int); m.Function() == operators.Add || m.Function() == "split" {
			charge(frame, int(length)*valueSize)
		} else if m.Function() == "sort" || m.Function() == sortPairs {
			charge(frame, sizeOf(r, maxAllocated))
		}
	}
	return result
}

func charge(frame *interpreter.ExecutionFrame, size int) {
	found, _ := frame.ResolveName(allowanceName)
	if a, isMetered := found.(*allowance); isMetered {
		refuseIfOver(size, a.left)
		a.left -= size
	}
}

// sizeOf returns about how many bytes a value takes once nothing in it is shared. It stops counting once that is above limit.
func sizeOf(value ref.Val, limit int) int {
	size := valueSize
	switch v := value.(type) {
	case types.String:
		size += len(v)
	case types.Bytes:
		size += len(v)
	case types.Double:
		size = doubleSize
	case *types.Optional:
		if v.HasValue() {
			size += sizeOf(v.GetValue(), limit-size)
		}
	case traits.Iterable:
		object, isMap := value.(traits.Mapper)
		for it := v.Iterator(); size <= limit && it.HasNext() == types.True; {
			item := it.Next()
			if size += sizeOf(item, limit-size); isMap {
				size += sizeOf(object.Get(item), limit-size)
			}
		}
	}
	return size
}

// estimates give the most that a call can make, for the functions whose result can be far larger than their arguments.
// Arguments of the wrong type count as empty, and the call itself then refuses them.
var estimates = map[string]func(args []ref.Val) int{
	"replace": func(args []ref.Val) int {
		whole, old, by := textAt(args, 0), textAt(args, 1), textAt(args, 2)
		return len(whole) + atMost(strings.Count(whole, old), args, 3)*(len(by)-len(old))
	},
	"split": func(args []ref.Val) int {
		return atMost(strings.Count(textAt(args, 0), textAt(args, 1))+1, args, 2) * valueSize
	},
	"join": func(args []ref.Val) int {
		list, isList := args[0].(traits.Lister)
		if !isList {
			return 0
		}
		length, _ := list.Size().(types.Int)
		return sizeOf(list, maxAllocated) + int(length)*len(textAt(args, 1))
	},
	"format": func(args []ref.Val) int { return len(textAt(args, 0)) + sizeOf(args[1], maxAllocated) },
}

func textAt(args []ref.Val, i int) string {
	if i >= len(args) {
		return ""
	}
	text, _ := args[i].(types.String)
	return string(text)
}

// atMost applies a call's optional limit on a count. A negative one is none.
func atMost(count int, args []ref.Val, i int) int {
	if i >= len(args) {
		return count
	}
	if limit, isNumber := args[i].(types.Int); isNumber && limit >= 0 {
		return min(count, int(limit))
	}
	return count
}

var stringFunctions = sync.OnceValues(func() (*cel.Env, error) { return cel.NewEnv(ext.Strings()) })

// sizedFirst returns the same call, refused if its estimate is too large.
func sizedFirst(call interpreter.InterpretableCall) (interpreter.InterpretableCall, error) {
	env, err := stringFunctions()
	if err != nil {
		return nil, err
	}
	name := call.Function()
	bindings, err := env.Functions()[name].Bindings()
	if err != nil {
		return nil, err
	}
	// The binding with the function's own name chooses among its overloads.
	i := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == name })
	if i < 0 {
		return nil, fmt.Errorf("CEL has no function %s", name)
	}
	binding, estimate := bindings[i], estimates[name]
	return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		refuseIfOver(estimate(args), maxAllocated)
		if binding.Function != nil {
			return binding.Function(args...)
		}
		return binding.Binary(args[0], args[1])
	}), nil
}
