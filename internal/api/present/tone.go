package present

import "strings"

// Tone is how much a piece of text should stand out, and which way.
type Tone string

// The tones. The zero one is plain.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Caution Tone = "caution"
	Busy    Tone = "busy"
	Faint   Tone = "faint"
)

// Said is words in a tone.
type Said struct {
	Tone Tone
	Text string
}

var stateTones = map[string]Tone{
	"succeeded": Good, "idle": Good, "approved": Good, "in sync": Good,

	"pending": Caution, "paused": Caution, "canceling": Caution, "rolling back": Caution, "changing": Caution,
	"skipped": Caution, "unknown": Caution, "drifted": Caution, "behind": Caution, "drained": Caution,
	"unchecked": Caution, "unrecorded": Caution, "not reporting": Caution,

	"running": Busy, "allocated": Busy, "busy": Busy,

	"failed": Bad, "failed and rolled back": Bad, "failed, and its rollback failed": Bad, "rolled back": Bad, "broken": Bad,
	"unreachable": Bad, "errored": Bad, "lost": Bad, "canceled": Bad, "rejected": Bad, "stale": Bad,
	"unhealthy": Bad, "damaged": Bad,
	"failed, and its rollback canceled": Bad, "failed, and its rollback canceling": Bad, "failed, and its rollback paused": Bad,
	"ended by its train, and its rollback failed": Bad, "ended by its train, and its rollback paused": Bad,
	"ended by its train, and its rollback canceled": Bad, "ended by its train, and its rollback canceling": Bad,
	"rolled back with its train": Bad, "ended by its train": Bad,

	"exited": Faint, "queued": Faint, "withdrawn": Faint, "expired": Faint,
}

// State gives the word for a state its tone.
func State(word string) Said { return Said{stateTones[word], word} }

// Join lists the words alone.
func Join(all []Said) string {
	words := make([]string, len(all))
	for i, s := range all {
		words[i] = s.Text
	}
	return strings.Join(words, ", ")
}
