package call

import (
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

const (
	maxMessage = 4000
	// MaxLifetime bounds every duration in a request.
	MaxLifetime = 10 * 365 * 24 * time.Hour
)

// CheckMessage bounds free text that is stored. It counts characters, so the limit is the same in every language.
func CheckMessage(message string) error {
	if n := utf8.RuneCountInString(message); n > maxMessage {
		return fault.New(fault.InvalidArgument, "the message has %d characters, and may have at most %d", n, maxMessage)
	}
	return nil
}

// ReadLifetime returns a duration from a request, or the default if there is none.
func ReadLifetime(d *durationpb.Duration, fallback time.Duration) (time.Duration, error) {
	if d == nil {
		return fallback, nil
	}
	if lifetime := d.AsDuration(); lifetime >= time.Second && lifetime <= MaxLifetime {
		return lifetime, nil
	}
	return 0, fault.New(fault.InvalidArgument, "a lifetime must be from one second to ten years")
}

// WithMessage ends a sentence with the caller's message, if they gave one.
func WithMessage(sentence, message string) string {
	if message == "" {
		return sentence
	}
	return sentence + ": " + message
}
