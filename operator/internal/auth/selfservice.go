package auth

import (
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
)

// selfServicePerMinute bounds the receipts, which are kept for good, of the calls that take no role.
const selfServicePerMinute = 60

// selfService is a kind of call that takes no role. Each has its own allowance, so that whoever
// makes tokens with a stolen one cannot keep its owner from signing in or revoking it.
type selfService string

const (
	makingTokens       selfService = "make"
	revokingTokens     selfService = "revoke"
	signingIn          selfService = "sign in"
	makingCodes        selfService = "code"
	makingSigningLinks selfService = "sign"
	linking            selfService = "link"
)

func (s *Service) allowUser(user id.User, kind selfService) error {
	return s.selfService.Allow(string(kind) + " " + string(user))
}

// allowCaller does not count an admin of the installation, who may be setting up many users.
func (s *Service) allowCaller(c call.Caller, kind selfService) error {
	if c.Grants.Allow(policy.Admin, policy.Installation) {
		return nil
	}
	return s.allowUser(c.User, kind)
}
