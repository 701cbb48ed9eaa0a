// Package fault contains the errors that users meet. Each has a stable reason,
// which decides the API's status code and deployctl's exit code.
package fault

import (
	"errors"
	"fmt"
)

// Error says what happened and why, and what to do next.
type Error struct {
	Cause   Reason `json:"reason"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// New returns an error with a formatted message.
func New(reason Reason, format string, args ...any) *Error {
	return &Error{Cause: reason, Message: HideTokens(fmt.Sprintf(format, args...))}
}

// WithHint adds what to do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = HideTokens(fmt.Sprintf(format, args...))
	return e
}

func (e *Error) Error() string { return e.Message }

// Reason lets programs outside this module read the reason through an interface of their own.
func (e *Error) Reason() string { return string(e.Cause) }

// From finds the Error in err's chain. Anything else is an internal error.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Cause: Internal, Message: HideTokens(err.Error())}
}

// Is reports whether err has the reason.
func Is(err error, reason Reason) bool { return err != nil && From(err).Cause == reason }
