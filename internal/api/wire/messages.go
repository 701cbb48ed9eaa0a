package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Time converts a time that may be unset.
func Time(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}

// TimeIfSet returns nil for the zero time.
func TimeIfSet(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// ReadPlacement checks a placement from a request.
func ReadPlacement(p *deployv1.Placement) (revision.Placement, error) {
	return revision.Placement{
		Nodes: p.GetNodes(), Leader: p.GetLeader(), Labels: p.GetLabels(), All: p.GetAll(), Replicas: int(p.GetReplicas()), Any: p.GetAny(), Follow: p.GetFollow(),
	}.Normal()
}

// Placement converts a rule, or returns nil if there is none.
func Placement(p revision.Placement) *deployv1.Placement {
	if p.IsZero() && !p.Follow {
		return nil
	}
	return &deployv1.Placement{Nodes: p.Nodes, Leader: p.Leader, Labels: p.Labels, All: p.All, Replicas: int32(p.Replicas), Any: p.Any, Follow: p.Follow}
}

// IsConnected reports whether a listed node has a link.
func IsConnected(n *deployv1.Node) bool {
	return n.GetState() == deployv1.NodeState_NODE_STATE_IDLE || n.GetState() == deployv1.NodeState_NODE_STATE_BUSY
}

// Statement converts a signed statement. The zero one is none.
func Statement(s signed.Statement) *deployv1.SignedStatement {
	if s == (signed.Statement{}) {
		return nil
	}
	return &deployv1.SignedStatement{Statement: s.Text, Signature: s.Signature}
}

// ReadStatement converts a message, and does not check it.
func ReadStatement(m *deployv1.SignedStatement) signed.Statement {
	return signed.Statement{Text: m.GetStatement(), Signature: m.GetSignature()}
}

// ReadStatements is ReadStatement for a list.
func ReadStatements(messages []*deployv1.SignedStatement) (statements []signed.Statement) {
	for _, m := range messages {
		statements = append(statements, ReadStatement(m))
	}
	return statements
}

// SignInURL returns the page of the console that takes a sign-in code.
func SignInURL(server, code string) string { return server + "/sign-in?code=" + code }
