package settings

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const defaultProposalTTL = 24 * time.Hour

func newProject(at policy.Scope) db.Project {
	return db.Project{
		Org: at.Org, Name: at.Project, Pool: id.Default, Path: ".", Stateful: db.StatefulAuto, Drift: db.DriftReport,
		Policy: policy.Policy{Approvals: 1}, ProposalTTLSeconds: int64(defaultProposalTTL.Seconds()),
		ForgeKind: db.ForgeKindNone,
	}
}

// editProject returns the project with what the request names changed.
func editProject(p db.Project, req *deployv1.SetProjectRequest) (_ db.Project, err error) {
	if err := editPlainFields(&p, req); err != nil {
		return p, err
	}
	if p.Path, err = source.CleanDir(p.Path); err != nil {
		return p, err
	}
	if p.Policy, err = editProjectPolicy(p.Policy, req); err != nil {
		return p, err
	}
	if p.Vars, err = edit.Vars(p.Vars, req); err != nil {
		return p, err
	}
	if p.Placement, err = editPlacement(p.Placement, req); err != nil {
		return p, err
	}
	ttl, err := call.ReadLifetime(req.GetProposalTtl(), time.Duration(p.ProposalTTLSeconds)*time.Second)
	if err != nil {
		return p, err
	}
	p.ProposalTTLSeconds = int64(ttl.Seconds())
	if err := editSource(&p, req); err != nil {
		return p, err
	}
	if err := editForge(&p, req); err != nil {
		return p, err
	}
	if err := editEnvironment(&p, req); err != nil {
		return p, err
	}
	return p, revision.CheckVars(p.Vars)
}

func editEnvironment(p *db.Project, req *deployv1.SetProjectRequest) error {
	edit.SetIfGiven(&p.App, req.App)
	edit.SetIfGiven(&p.Environment, req.Environment)
	if p.App != "" {
		if err := id.AppName.Check(p.App); err != nil {
			return err
		}
	}
	if p.Environment == "" {
		return nil
	}
	return id.Environment.Check(p.Environment)
}

func editPlainFields(p *db.Project, req *deployv1.SetProjectRequest) error {
	edit.SetIfGiven(&p.Repository, req.Repository)
	p.Repository = credential.WithoutUser(p.Repository)
	edit.SetIfGiven(&p.Path, req.Path)
	edit.SetIfGiven(&p.Ref, req.Ref)
	edit.SetIfGiven(&p.Pool, req.Pool)
	edit.SetIfGiven(&p.Pin, req.Pin)
	p.Drift = cmp.Or(db.Drift(wire.Word(req.GetDrift())), p.Drift)
	p.Stateful = cmp.Or(db.Stateful(wire.Word(req.GetStateful())), p.Stateful)
	if poll := req.GetPoll(); poll != nil {
		p.PollSeconds = int64(poll.AsDuration().Seconds())
	}
	pollRoundsToNone := p.PollSeconds == 0 && req.GetPoll().AsDuration() != 0
	switch {
	case p.Repository == "":
		return fault.New(fault.InvalidArgument, "there is no project %s yet, and a new one needs a repository", p.Name).
			WithHint("Add --repo URL.")
	case wire.EnumOf[deployv1.Drift](p.Drift) == 0:
		return fault.New(fault.InvalidArgument, "drift must be report or repair")
	case p.PollSeconds < 0 || p.PollSeconds > int64(call.MaxLifetime.Seconds()) || pollRoundsToNone:
		return fault.New(fault.InvalidArgument, "poll must be a second or more, or 0 for none")
	case wire.EnumOf[deployv1.Stateful](p.Stateful) == 0:
		return fault.New(fault.InvalidArgument, "stateful must be auto, yes or no")
	}
	return nil
}

func editProjectPolicy(current policy.Policy, req *deployv1.SetProjectRequest) (policy.Policy, error) {
	edited, err := wire.EditPolicy(current, req.GetPolicy())
	if err != nil {
		return current, err
	}
	if req.Approvals != nil {
		edited.Approvals = int(req.GetApprovals())
	}
	err = edited.Check()
	return edited, err
}

func editPlacement(current revision.Placement, req *deployv1.SetProjectRequest) (revision.Placement, error) {
	if req.GetPlacement() == nil && !req.GetUnsetPlacement() {
		return current, nil
	}
	given, err := wire.ReadPlacement(req.GetPlacement())
	if err != nil {
		return current, err
	}
	return given.Over(current)
}

// editSource changes which commits and images a project takes, and its Compose name.
func editSource(p *db.Project, req *deployv1.SetProjectRequest) (err error) {
	edit.SetIfGiven(&p.ComposeName, req.ComposeName)
	edit.SetIfGiven(&p.CommitSigners, req.CommitSigners)
	if given := req.GetLocalImages(); given != nil {
		p.LocalImages = given.GetValues()
	}
	if given := req.GetAllowedRefs(); given != nil {
		p.AllowedRefs = given.GetValues()
	}
	p.LocalImages = append([]string{}, p.LocalImages...)
	if p.AllowedRefs, err = source.CleanRefPatterns(p.AllowedRefs); err != nil {
		return err
	}
	if p.ComposeName != "" {
		if err := id.ComposeName.Check(p.ComposeName); err != nil {
			return err
		}
	}
	if _, err := source.SignerFingerprints(p.CommitSigners); err != nil {
		return err
	}
	return source.CheckRef(p.Ref)
}

// projectFields spells a project for receipts, but for its gateFields.
func projectFields(p db.Project) map[string]string {
	fields := map[string]string{
		"repository": p.Repository, "path": p.Path, "ref": p.Ref, "pool": p.Pool, "placement": p.Placement.String(),
		"pin": fmt.Sprint(p.Pin), "stateful": string(p.Stateful), "compose_name": p.ComposeName,
		"drift": string(p.Drift), "app": p.App, "environment": p.Environment,
	}
	if p.PollSeconds > 0 {
		fields["poll"] = text.Duration(time.Duration(p.PollSeconds) * time.Second)
	}
	maps.Copy(fields, forgeFields(p))
	maps.Copy(fields, edit.VarFields(p.Vars))
	return fields
}

// gateFields spells the settings that decide what may pass the gate.
func gateFields(p db.Project) map[string]string {
	fields := map[string]string{
		"proposal_ttl":   text.Duration(time.Duration(p.ProposalTTLSeconds) * time.Second),
		"allowed_refs":   strings.Join(p.AllowedRefs, ","),
		"commit_signers": strings.Join(describe.CommitSigners(p), ","),
		"local_images":   strings.Join(p.LocalImages, ","),
	}
	maps.Copy(fields, p.Policy.Fields())
	return fields
}
