package bot

import (
	"context"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// shownAsIs are the fields of a proposal that contain names, or what a person wrote for others to read.
// Any other text may quote a var: an image, a warning, or a task's output in the detail of a run.
var shownAsIs = []protoreflect.Name{
	"id", "org", "project", "digest", "commit", "ref", "name", "path", "node", "nodes", "phase", "reason", "rules",
	"requester", "approvers", "eligible_approvers", "actor", "message", "ticket", "author", "subject",
	"version", "since_version", "train_id", "runbook", "service", "proposal_id",
}

// hideVars rewrites a proposal for a chat.
func hideVars(p *deployv1.Proposal, mask *varmask.Mask) {
	if isStale(p) {
		p.Detail = varmask.Stale
	}
	p.Artifacts = nil                                                        // their names are made from vars
	_ = protorange.Range(p.ProtoReflect(), func(at protopath.Values) error { // it returns only the errors of this function
		m, isMessage := at.Index(-1).Value.Interface().(protoreflect.Message)
		if !isMessage {
			return nil
		}
		m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			switch {
			case field.Kind() != protoreflect.StringKind || slices.Contains(shownAsIs, field.Name()):
			case field.IsList():
				for i := range value.List().Len() {
					value.List().Set(i, protoreflect.ValueOfString(mask.Hide(value.List().Get(i).String())))
				}
			default:
				m.Set(field, protoreflect.ValueOfString(mask.Hide(value.String())))
			}
			return true
		})
		return nil
	})
}

// revisionVars is what the bot reads of a revision.
type revisionVars struct {
	Shared  revision.Vars `json:"vars"`
	targets []targetVars
}

type targetVars struct {
	Name string                     `json:"name"`
	Vars map[string]json.RawMessage `json:"vars"`
}

func (b *bot) varsOf(ctx context.Context, org, project, digest string) (revisionVars, error) {
	return b.vars.Get(digest, func() (vars revisionVars, err error) {
		res, err := b.api.content.GetRevision(ctx, &deployv1.GetRevisionRequest{Org: org, Project: project, Digest: digest})
		if err != nil {
			return vars, err
		}
		if err := json.Unmarshal(res.GetRevision(), &vars); err != nil {
			return vars, err
		}
		err = json.Unmarshal(res.GetTargets(), &vars.targets)
		return vars, err
	})
}

func (v revisionVars) addTo(mask *varmask.Mask) {
	for name, value := range v.Shared.Merged(nil) {
		mask.AddJSON(name, value)
	}
	v.addTargetsTo(mask)
}

func (v revisionVars) addTargetsTo(mask *varmask.Mask) {
	for _, target := range v.targets {
		for name, value := range target.Vars {
			mask.AddJSON(name, value)
		}
	}
}

// addVars hides the vars that a proposal has, and those that it replaces.
func (b *bot) addVars(ctx context.Context, mask *varmask.Mask, p *deployv1.Proposal) error {
	for _, v := range p.GetReview().GetVars() {
		mask.AddJSON(v.GetName(), []byte(v.GetBefore()))
		mask.AddJSON(v.GetName(), []byte(v.GetAfter()))
	}
	// An operation has no vars of its own. Its tasks have those of the revisions that it runs from.
	for _, source := range p.GetOperation().GetSources() {
		vars, err := b.varsOf(ctx, p.GetOrg(), p.GetProject(), source.GetDigest())
		if err != nil {
			return err
		}
		vars.addTo(mask)
	}
	// A review has a node's own vars only where they change.
	vars, err := b.varsOf(ctx, p.GetOrg(), p.GetProject(), p.GetDigest())
	vars.addTargetsTo(mask)
	return err
}

func spareNames(mask *varmask.Mask, proposals ...*deployv1.Proposal) {
	var names []string
	for _, p := range proposals {
		names = append(append(names, p.GetOrg(), p.GetProject(), p.GetVersion()), p.GetNodes()...)
	}
	mask.Spare(names...)
}

// addProposal is addVars for a proposal that has yet to be read. With no ID, it adds nothing.
func (b *bot) addProposal(ctx context.Context, mask *varmask.Mask, id string) (*deployv1.Proposal, error) {
	if id == "" {
		return nil, nil
	}
	res, err := b.api.proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: id})
	if err != nil {
		return nil, err
	}
	err = b.addVars(ctx, mask, res.GetProposal())
	spareNames(mask, res.GetProposal())
	return res.GetProposal(), err
}

// proposalForChat returns a proposal with its review, and without the values of its vars.
func (b *bot) proposalForChat(ctx context.Context, id string) (*deployv1.Proposal, error) {
	mask := new(varmask.Mask)
	p, err := b.addProposal(ctx, mask, id)
	if err != nil {
		return nil, err
	}
	hideVars(p, mask)
	return p, nil
}

// addProject hides the vars of a project's settings, and of its last deploy.
func (b *bot) addProject(ctx context.Context, mask *varmask.Mask, project *deployv1.Project) error {
	if _, err := b.addProposal(ctx, mask, project.GetLastDispatched().GetId()); err != nil {
		return err
	}
	for name, value := range project.GetVars() {
		mask.Add(name, value)
	}
	mask.Spare(project.GetOrg(), project.GetName())
	return nil
}

// receiptMask goes by the receipt's proposal. A receipt of health has none, and names a revision.
func (b *bot) receiptMask(ctx context.Context, r *deployv1.Receipt) (*varmask.Mask, error) {
	if !ledger.Kind(r.GetKind()).IsHealth() {
		mask := new(varmask.Mask)
		_, err := b.addProposal(ctx, mask, r.GetProposalId())
		// As below, a lost role must not stop the bot, which follows these receipts.
		if err != nil && ledger.Kind(r.GetKind()).IsSchedule() && isHidden(err) {
			return varmask.UnknownRevision(), nil
		}
		return mask, err
	}
	if r.GetDigest() == "" {
		return varmask.NoRevision(), nil
	}
	vars, err := b.varsOf(ctx, r.GetOrg(), r.GetProject(), r.GetDigest())
	if err != nil {
		// The bot may have lost its role on the project since it read the receipt, which is no reason for it to stop.
		if isHidden(err) {
			return varmask.UnknownRevision(), nil
		}
		return nil, err
	}
	mask := new(varmask.Mask)
	vars.addTo(mask)
	names := []string{r.GetOrg(), r.GetProject()}
	for _, target := range vars.targets {
		names = append(names, target.Name)
	}
	mask.Spare(names...)
	return mask, nil
}

func isHidden(err error) bool {
	cause := explain(err).Cause
	return cause == fault.NotFound || cause.Class() == fault.ClassForbidden
}

func (b *bot) summaryWithoutVars(ctx context.Context, r *deployv1.Receipt) (string, error) {
	if r.GetTrainId() != "" && r.GetProposalId() == "" {
		return b.trainSummary(ctx, r)
	}
	mask, err := b.receiptMask(ctx, r)
	if err != nil {
		return "", err
	}
	var fields []string
	for _, change := range r.GetChanges() {
		fields = append(fields, change.GetField())
	}
	return mask.Summary(ledger.Kind(r.GetKind()), r.GetSummary(), fields), nil
}
