package id

import (
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
)

// Default names the org that always exists, and the pool that every org has.
const Default = "default"

// InOrg spells the name of a project or a node for people: with its org, unless that is the default.
func InOrg(org, name string) string { return strings.TrimPrefix(org+"/"+name, Default+"/") }

// A Rule says which names one kind of thing may have.
type Rule struct {
	what, allowed string
	matches       func(string) bool
}

// A project's name must be one that Compose takes.
var plain = memo.Pattern(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

const plainText = "up to 63 lower-case letters, digits and inner hyphens"

// The rules. A user's name has no colon, so it cannot pass for a "system:", "node:" or "ci:" actor.
var (
	OrgName     = Rule{"org name", plainText, plain}
	ProjectName = Rule{"project name", plainText, plain}
	PoolName    = Rule{"pool name", plainText, plain}
	GroupName   = Rule{"group name", plainText, plain}
	AppName     = Rule{"app name", plainText, plain}
	Environment = Rule{"environment name", plainText, plain}
	WebhookName = Rule{"webhook name", plainText, plain}
	Account     = Rule{"account", "HOST:LOGIN or HOST:id=NUMBER, such as github.com:octocat", memo.Pattern(`^[a-z0-9.-]{1,128}:([a-z0-9._\[\]-]{1,128}|id=[0-9]{1,20})$`)}
	NodeName    = Rule{"node name", "up to 128 lower-case letters, digits and . _ -", memo.Pattern(`^[a-z0-9][a-z0-9._-]{0,127}$`)}
	UserName    = Rule{"user name", "up to 128 lower-case letters, digits and . _ - + @", memo.Pattern(`^[a-z0-9][a-z0-9._+@-]{0,127}$`)}
	VarName     = Rule{"var name", "up to 128 letters, digits and underscores, not starting with a digit", memo.Pattern(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)}
	LabelKey    = Rule{"label key", "up to 63 letters, digits and . _ - /", memo.Pattern(`^[A-Za-z0-9][A-Za-z0-9._/-]{0,62}$`)}
	LabelValue  = Rule{"label value", "1 to 128 letters, digits and . _ - / : @ +", memo.Pattern(`^[A-Za-z0-9._/:@+-]{1,128}$`)}
	Version     = Rule{"version", "up to 128 letters, digits and . _ - +, starting with a letter or digit", memo.Pattern(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,127}$`)}
	TaskName    = Rule{"task id or tag", "up to 63 letters, digits and . _ -", memo.Pattern(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)}
	// ServiceName is that of a Compose service, or of a systemd unit.
	ServiceName  = Rule{"service name", "up to 255 letters, digits and . _ - : @ \\", memo.Pattern(`^\w[\w.:@\\-]{0,254}$`)}
	RunbookName  = Rule{"runbook name", "up to 63 letters, digits and . _ -, starting with a letter or digit", TaskName.matches}
	ComposeName  = Rule{"Compose project name", "up to 63 lower-case letters, digits, - and _, starting with a letter or digit", memo.Pattern(`^[a-z0-9][a-z0-9_-]{0,62}$`)}
	ProcessWord  = Rule{"process word", "8 to 64 letters or digits", memo.Pattern(`^[A-Za-z0-9]{8,64}$`)}
	DatabaseRole = Rule{"role name", "up to 63 lower-case letters, digits and underscores, starting with a letter", memo.Pattern(`^[a-z][a-z0-9_]{0,62}$`)}
	RunID        = Rule{"run ID", "r- and 20 letters or digits", memo.Pattern(`^r-[a-z0-9]{20}$`)}
)

// Check refuses a name that breaks the rule.
func (r Rule) Check(name string) error {
	// Names end up in receipts, which cannot be erased.
	if strings.HasPrefix(name, "cstoken_") || strings.HasPrefix(name, "cspool.") {
		return fault.New(fault.InvalidArgument, "that is a token, and not a valid %s", r.what)
	}
	if r.matches(name) {
		return nil
	}
	return fault.New(fault.InvalidArgument, "%.140q is not a valid %s: use %s", name, r.what, r.allowed)
}

// CheckLabels refuses labels with a bad key or value.
func CheckLabels(labels map[string]string) error {
	for key, value := range labels {
		if err := LabelKey.Check(key); err != nil {
			return err
		}
		if err := LabelValue.Check(value); err != nil {
			return err
		}
	}
	return nil
}
