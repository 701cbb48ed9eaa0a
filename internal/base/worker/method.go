// Package worker does work whose cost an outsider decides in a child process, under a budget. Go can neither end a
// goroutine nor recover from a failed allocation, and a process can be killed.
//
// The child is the running program under another name. The parent calls it, and it may call back while it works.
package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
)

// Method is a call that one process makes to the other. In and Out travel as JSON.
type Method[In, Out any] struct{ Name string }

// Handler answers a method.
type Handler struct {
	name   string
	answer func(ctx context.Context, body []byte) ([]byte, error)
}

// Handle returns the handler that answers the method with do. Its result reaches the caller even beside an error.
func (m Method[In, Out]) Handle(do func(context.Context, In) (Out, error)) Handler {
	return Handler{m.Name, func(ctx context.Context, body []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, fmt.Errorf("read the call %s: %w", m.Name, err)
		}
		out, failure := do(ctx, in)
		encoded, err := encode(out)
		if err != nil {
			return nil, fmt.Errorf("write the answer to %s: %w", m.Name, err)
		}
		return encoded, failure
	}}
}

// call sends a call through exchange, and reads its answer.
func (m Method[In, Out]) call(in In, exchange func(message) ([]byte, error)) (out Out, err error) {
	body, err := encode(in)
	if err != nil {
		return out, fmt.Errorf("write the call %s: %w", m.Name, err)
	}
	answer, failure := exchange(message{Method: m.Name, Body: body})
	if answer == nil {
		return out, failure
	}
	if err := json.Unmarshal(answer, &out); err != nil {
		return out, fmt.Errorf("read the answer to %s: %w", m.Name, err)
	}
	return out, failure
}

// encode escapes no HTML, so that raw JSON arrives as the same bytes.
func encode[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// message is a call if it names a method, and otherwise the answer to the latest call.
type message struct {
	Method string
	Body   []byte
	Error  *fault.Error

	// Budget comes with the parent's calls, and the rest with the child's answers.
	Budget   Budget
	Exceeded *Exceeded
	Spent    time.Duration
	// Bloated says that the child uses too much memory to be kept.
	Bloated bool
}

func (m message) result() ([]byte, error) {
	if m.Error != nil {
		return m.Body, m.Error
	}
	return m.Body, nil
}

// serve returns the answer to a call, and the handler's error as it was before it became part of that.
func serve(ctx context.Context, call message, handlers []Handler) (message, error) {
	for _, h := range handlers {
		if h.name != call.Method {
			continue
		}
		body, err := h.answer(ctx, call.Body)
		if err != nil {
			return message{Body: body, Error: fault.From(err)}, err
		}
		return message{Body: body}, nil
	}
	err := fmt.Errorf("nothing answers the call %s", call.Method)
	return message{Error: fault.From(err)}, err
}
