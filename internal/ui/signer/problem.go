package signer

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const approveAgain = "Go back to the console, and press Approve again."

// explanation is an error in two plain sentences. It is zero if nothing went wrong.
type explanation struct{ What, Next string }

// problem ends a visit.
type problem struct {
	explanation
	WayBack string
}

func explain(err error) explanation {
	if errors.Is(err, ErrNoTouch) {
		return explanation{"Nothing was signed.", "The touch was cancelled or not recognised, or this device has no passkey for this page."}
	}
	cause := fault.From(err)
	switch cause.Cause {
	case fault.Lapsed:
		return explanation{sentence(cause.Message), "Sign in to the console again, and then press Approve."}
	case fault.Unauthenticated:
		return explanation{"This link has expired.", "A link lasts ten minutes. " + approveAgain}
	case fault.ForgedContent:
		return explanation{sentence(cause.Message), "The server may be compromised. Nothing was sent. Do not approve this in another way, and tell an admin."}
	case fault.ServerUnreachable:
		return explanation{sentence(cause.Message), "Check your connection. The server must also name this page as its signing origin."}
	}
	// Such a hint is for a terminal.
	if strings.Contains(cause.Hint, ": deployctl") || strings.Contains(cause.Hint, " --") {
		return explanation{What: sentence(cause.Message)}
	}
	return explanation{sentence(cause.Message), text.Line(cause.Hint)}
}

// sentence takes a message, which may be the server's.
func sentence(message string) string {
	message = strings.TrimSuffix(text.Line(message), ".") + "."
	first, size := utf8.DecodeRuneInString(message)
	// A name keeps its case.
	if word, _, _ := strings.Cut(message, " "); !commonFirstWords[word] {
		return message
	}
	return string(unicode.ToUpper(first)) + message[size:]
}

var commonFirstWords = map[string]bool{"the": true, "this": true, "there": true, "you": true, "your": true, "cannot": true, "it": true, "a": true, "no": true}
