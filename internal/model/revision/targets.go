package revision

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/merkle"
)

// Action is what a target does with the app.
type Action string

// The actions.
const (
	ActionApply Action = "apply"
	ActionStop  Action = "stop"
	ActionCheck Action = "check"
	ActionJob   Action = "job"
	// ActionRunbook and ActionRestart carry out the revision's Operation.
	ActionRunbook Action = "runbook"
	ActionRestart Action = "restart"
	// ActionBefore is no target's own. One of those that apply gets it first.
	ActionBefore Action = "before"
	// ActionUndo is no target's own either. It takes back a failed apply on a node that has no earlier revision to run.
	ActionUndo Action = "undo"
)

// Action returns what a revision of the kind has its chosen nodes do.
func (k Kind) Action() Action { return Action(k) }

// Target is a node as the approvers saw it. Expressions read this, not live values.
type Target struct {
	Name   string            `json:"name"`
	ID     id.Node           `json:"id"`
	Action Action            `json:"action"`
	Labels map[string]string `json:"labels,omitempty"`
	// Vars apply to this node alone. They rank above the project's and below the intent's.
	Vars expr.Vars `json:"vars,omitempty"`
	// Installed is the revision that an operation expects on the node. A node that has another refuses it.
	Installed digest.Digest `json:"installed,omitempty"`
}

// Encode returns the target's leaf in the tree.
func (t Target) Encode() []byte {
	leaf, err := digest.CanonicalJSON(t)
	if err != nil {
		panic(err) // vars are valid JSON wherever they are made
	}
	return leaf
}

// Allows reports whether a call may ask this action of the target. Whoever approves an apply also approves its before tasks, and undoing it.
func (t Target) Allows(action Action) bool {
	return action == t.Action || (t.Action == ActionApply && (action == ActionBefore || action == ActionStop || action == ActionUndo))
}

// Follower reads a target that is not among the revision's. It must have come to match a placement that follows, and has no vars.
func (r Revision) Follower(leaf []byte) (t Target, err error) {
	if err := digest.ParseStrictJSON(leaf, &t); err != nil {
		return t, fmt.Errorf("this version cannot read the target: %w", err)
	}
	if r.Kind != Apply || !r.Placement.Follow || !r.Placement.Matches(t.Labels) || t.Action != ActionApply || t.Vars != nil {
		return t, errors.New("the target is not among those of the revision, and does not follow it")
	}
	return t, nil
}

// TargetRoot stands for the targets in a revision, so that its size does not grow with the fleet.
type TargetRoot struct {
	Root  digest.Digest `json:"root"`
	Count int64         `json:"count"`
}

// Targets is a revision's targets, in the order of their names.
type Targets struct {
	List []Target
	Root TargetRoot
	tree *merkle.Tree
	// indexes are by node.
	indexes map[id.Node]int
}

// NewTargets builds the tree.
func NewTargets(list []Target) (Targets, error) {
	ts := Targets{tree: new(merkle.Tree), indexes: make(map[id.Node]int, len(list))}
	ts.List = slices.SortedFunc(slices.Values(list), func(a, b Target) int { return strings.Compare(a.Name, b.Name) })
	for i, t := range ts.List {
		ts.indexes[t.ID] = i
		if err := ts.tree.Append(t.Encode()); err != nil {
			return ts, err
		}
	}
	root, err := ts.tree.Root()
	ts.Root = TargetRoot{Root: digest.FromSum(root[:]), Count: int64(len(list))}
	return ts, err
}

// Encode returns the list, for storing beside the revision.
func (ts Targets) Encode() ([]byte, error) { return digest.CanonicalJSON(ts.List) }

// DecodeTargets reads a stored list, and refuses one that is not the revision's.
func (r Revision) DecodeTargets(stored []byte) (Targets, error) {
	var list []Target
	if err := digest.ParseStrictJSON(stored, &list); err != nil {
		return Targets{}, fmt.Errorf("read the revision's targets: %w", err)
	}
	ts, err := NewTargets(list)
	if err == nil && ts.Root != r.Targets {
		err = errors.New("the stored targets are not those of the revision")
	}
	return ts, err
}

// Names returns the names of the targets that have the action.
func (ts Targets) Names(action Action) []string {
	names := []string{}
	for _, t := range ts.List {
		if t.Action == action {
			names = append(names, t.Name)
		}
	}
	return names
}

// Proof shows that one target is among a revision's.
type Proof struct {
	Leaf   []byte
	Index  int64
	Hashes [][]byte
}

// Prove returns the proof for the target at index in List.
func (ts Targets) Prove(index int) (Proof, error) {
	hashes, err := ts.tree.Prove(int64(index))
	proof := Proof{Leaf: ts.List[index].Encode(), Index: int64(index)}
	for _, h := range hashes {
		proof.Hashes = append(proof.Hashes, h[:])
	}
	return proof, err
}

// Verify returns the target that the proof shows to be in the revision.
func (r Revision) Verify(p Proof) (Target, error) {
	var target Target
	errUnproven := errors.New("the target is not among those of the revision")
	var hashes tlog.RecordProof
	for _, h := range p.Hashes {
		if len(h) != tlog.HashSize {
			return target, errUnproven
		}
		hashes = append(hashes, tlog.Hash(h))
	}
	root, err := r.Targets.Root.Sum()
	if err != nil || tlog.CheckRecord(hashes, r.Targets.Count, root, p.Index, tlog.RecordHash(p.Leaf)) != nil {
		return target, errUnproven
	}
	if err := digest.ParseStrictJSON(p.Leaf, &target); err != nil {
		return target, fmt.Errorf("this version cannot read the target: %w", err)
	}
	if !Kind(target.Action).known() {
		return target, fmt.Errorf("this version does not know the action %q", target.Action)
	}
	return target, nil
}

// ProveNode is Prove for a node's target.
func (ts Targets) ProveNode(node id.Node) (Proof, error) {
	index, ok := ts.indexes[node]
	if !ok {
		return Proof{}, errors.New("the node is not a target of the revision")
	}
	return ts.Prove(index)
}
