package plan

import "github.com/countersign-deploy/countersign/internal/base/digest"

// The kinds of task that bring artifacts to a node.
const (
	AgentKind    Kind = "agent"
	ComposeKind  Kind = "compose"
	DownloadKind Kind = "download"
)

// Downloads reports whether a task of the kind fetches a file by its checksum.
func (k Kind) Downloads() bool { return k == DownloadKind || k == AgentKind }

// Fingerprint is equal for two records of the same step with the same parameters.
func (r Record) Fingerprint() digest.Digest { return digest.Of([]byte(string(r.Hash) + " " + r.Key)) }

// Evidence is what runs that succeeded, and were no dry runs, have recorded of their steps.
type Evidence []Record

func (r Record) isDone() bool { return r.Status == Changed || r.Status == Unchanged }

// Downloaded returns the fingerprints of the downloads that some node has put in place, or found in place.
func (e Evidence) Downloaded() map[digest.Digest]bool {
	done := map[digest.Digest]bool{}
	for _, r := range e {
		if r.Kind.Downloads() && r.isDone() {
			done[r.Fingerprint()] = true
		}
	}
	return done
}

// MissedStack reports whether the compose task was skipped, or failed under ignore_errors, wherever it had a turn.
func (e Evidence) MissedStack() (missed bool) {
	for _, r := range e {
		if r.Kind != ComposeKind || r.Phase() != "" {
			continue
		}
		if r.isDone() {
			return false
		}
		missed = missed || r.Status == Skipped || r.Status == Ignored
	}
	return missed
}
