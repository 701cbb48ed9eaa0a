package rollout

// Move is what a person can ask of a proposal after its dispatch.
type Move string

// The moves.
const (
	MovePause  Move = "pause"
	MoveResume Move = "resume"
	MoveCancel Move = "cancel"
	// MoveKill is a cancel by force, and MoveClose a cancel when every rollout has ended.
	MoveKill           Move = "kill"
	MoveClose          Move = "close"
	MoveRetry          Move = "retry"
	MoveFinishRollback Move = "finish_rollback"
)

// Verb goes before the proposal in a refusal. Moves with the same verb need the same role.
func (m Move) Verb() string {
	switch m {
	case MoveKill, MoveClose:
		return string(MoveCancel)
	case MoveFinishRollback:
		return "roll back"
	default:
		return string(m)
	}
}

// Moves returns those that could change anything while this is the steered rollout. Each may yet be refused.
func (r Rollout) Moves() []Move {
	switch {
	case r.State == Running:
		return []Move{MovePause, MoveCancel, MoveKill}
	case r.IsPausedOverFailure():
		return []Move{MoveRetry, MoveResume, MoveCancel, MoveKill}
	case r.State == Paused:
		return []Move{MoveResume, MoveCancel, MoveKill}
	case r.State == Canceling && r.Kill:
		return []Move{MoveRetry}
	case r.State == Canceling:
		return []Move{MoveKill, MoveRetry}
	case r.State.IsFinal():
		return []Move{MoveFinishRollback, MoveRetry, MoveClose}
	}
	return nil
}
