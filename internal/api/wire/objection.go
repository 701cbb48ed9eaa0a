package wire

import (
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Objection returns an error as a field of a reply, or nil for none.
func Objection(f *fault.Error) *deployv1.Objection {
	if f == nil {
		return nil
	}
	return &deployv1.Objection{Reason: string(f.Cause), Message: f.Message, Hint: f.Hint}
}

// ReadObjection is the reverse of Objection.
func ReadObjection(o *deployv1.Objection) *fault.Error {
	if o == nil {
		return nil
	}
	return &fault.Error{Cause: fault.Reason(o.GetReason()), Message: o.GetMessage(), Hint: o.GetHint()}
}
