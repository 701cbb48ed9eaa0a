package wire

import (
	"google.golang.org/grpc/status"

	"github.com/countersign-deploy/countersign/internal/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Refusal returns the server's own words for a call that failed in grpc-go, or nil if the server did not answer.
func Refusal(s *status.Status) *fault.Error {
	for _, detail := range s.Details() {
		if info, ok := detail.(*deployv1.ErrorInfo); ok {
			return &fault.Error{Cause: fault.Reason(info.GetReason()), Message: s.Message(), Hint: info.GetHint()}
		}
	}
	return nil
}
