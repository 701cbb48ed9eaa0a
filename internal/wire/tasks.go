package wire

import (
	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Results converts a run's records.
func Results(records []task.Record) (results []*deployv1.TaskResult) {
	for _, r := range records {
		results = append(results, &deployv1.TaskResult{
			Key: r.Key, Kind: string(r.Kind), Hash: string(r.Hash), Summary: r.Summary, Status: enum.Of[deployv1.TaskStatus](r.Status), Detail: r.Detail,
		})
	}
	return results
}

// ReadResults takes what a node reports, in a form that can be stored.
func ReadResults(results []*deployv1.TaskResult) (records []task.Record) {
	clean := func(s string) string { return text.Storable(s, 4000) }
	for _, r := range results {
		records = append(records, task.Record{
			Key: clean(r.GetKey()), Kind: task.Kind(clean(r.GetKind())), Hash: digest.Digest(clean(r.GetHash())),
			Summary: clean(r.GetSummary()), Status: task.Status(enum.Word(r.GetStatus())), Detail: clean(r.GetDetail()),
		})
	}
	return records
}
