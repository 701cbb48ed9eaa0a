package present

import (
	"fmt"
	"strings"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// LogLabel says where a line of an app's log is from: "web-1 api", or "web-1 api#2" for a later replica.
func LogLabel(line *deployv1.AppLogLine) string {
	label := line.GetNode() + " " + line.GetService()
	if line.GetReplica() > 1 {
		return fmt.Sprintf("%s#%d", label, line.GetReplica())
	}
	return label
}

// LogText is a line's text, marked if it was cut.
func LogText(line *deployv1.AppLogLine) string {
	if line.GetCut() {
		return line.GetText() + "… (cut short)"
	}
	return line.GetText()
}

// LogNotice words what a reading of app logs lacks.
func LogNotice(n *deployv1.AppLogNotice) string {
	words := strings.TrimSpace(n.GetNode()+" "+n.GetService()) + ": " + n.GetMessage()
	if n.GetReason() != "" {
		words += " [" + n.GetReason() + "]"
	}
	return strings.TrimSpace(words + " " + n.GetHint())
}
