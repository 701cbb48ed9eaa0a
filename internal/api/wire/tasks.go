package wire

import (
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Results converts a run's records.
func Results(records []plan.Record) (results []*deployv1.TaskResult) {
	for _, r := range records {
		results = append(results, &deployv1.TaskResult{
			Key: r.Key, Kind: string(r.Kind), Hash: string(r.Hash), Summary: r.Summary, Status: EnumOf[deployv1.TaskStatus](r.Status), Detail: r.Detail,
			Parts: parts(r.Parts), MoreParts: int32(r.MoreParts),
		})
	}
	return results
}

func parts(all []plan.Part) (parts []*deployv1.TaskPart) {
	for _, p := range all {
		parts = append(parts, &deployv1.TaskPart{Name: p.Name, Status: EnumOf[deployv1.TaskStatus](p.Status), Detail: p.Detail})
	}
	return parts
}

func readParts(all []*deployv1.TaskPart) (parts []plan.Part) {
	const longest = 400
	for _, p := range all {
		parts = append(parts, plan.Part{
			Name: text.Storable(p.GetName(), longest), Status: plan.Status(Word(p.GetStatus())), Detail: text.Storable(p.GetDetail(), longest),
		})
	}
	return parts
}

// ReadResults takes what a node reports, in a form that can be stored.
func ReadResults(results []*deployv1.TaskResult) (records []plan.Record) {
	clean := func(s string) string { return text.Storable(s, 4000) }
	room := plan.MaxParts
	for _, r := range results {
		record := plan.Record{
			Key: clean(r.GetKey()), Kind: plan.Kind(clean(r.GetKind())), Hash: digest.Digest(clean(r.GetHash())),
			Summary: clean(r.GetSummary()), Status: plan.Status(Word(r.GetStatus())), Detail: clean(r.GetDetail()),
		}
		record.KeepParts(readParts(r.GetParts()), room)
		record.MoreParts += int(max(0, r.GetMoreParts()))
		records, room = append(records, record), room-len(record.Parts)
	}
	return records
}

// SavedPlan converts a saved plan, or nil.
func SavedPlan(p *plan.SavedPlan) *deployv1.SavedPlan {
	if p == nil {
		return nil
	}
	return &deployv1.SavedPlan{Digest: string(p.Digest), Summary: p.Summary, Changes: p.Changes, Diff: p.Diff}
}

// ReadSavedPlan returns a saved plan in a form that can be stored. It is nil unless there is one, with a valid digest.
func ReadSavedPlan(p *deployv1.SavedPlan) *plan.SavedPlan {
	d, err := digest.Parse(p.GetDigest())
	if err != nil {
		return nil
	}
	return new(plan.SavedPlan{Digest: d, Summary: p.GetSummary(), Changes: p.GetChanges(), Diff: p.GetDiff()}.Bounded())
}
