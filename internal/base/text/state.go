package text

import "strings"

// StateWith joins a state and its detail: "stale: the ref has moved", but "withdrawn by ann: too early".
func StateWith(state, detail string) string { return state + AfterState(state, detail) }

// AfterState is what StateWith puts after the state, for those who show the two in different styles.
func AfterState(state, detail string) string {
	switch {
	case detail == "":
		return ""
	case strings.HasPrefix(detail, state+" by "):
		return strings.TrimPrefix(detail, state)
	}
	return ": " + detail
}
