package ansible

import (
	"regexp"
	"slices"
	"strings"
)

var (
	notInGroupName = regexp.MustCompile(`\W`)
	namesAGroup    = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
)

// Groups returns the sorted groups that labels put a node in. role=web gives role_web and web, and backup=true gives
// backup_true and backup.
func Groups(node string, labels map[string]string) []string {
	var groups []string
	for key, value := range labels {
		groups = append(groups, notInGroupName.ReplaceAllString(key+"_"+value, "_"))
		name := value
		switch strings.ToLower(value) {
		case "true", "yes":
			name = key
		case "false", "no":
			continue
		}
		// Ansible keeps these names for itself, and confuses a group with a host of the same name.
		if namesAGroup.MatchString(name) && !slices.Contains([]string{"all", "ungrouped", "localhost", node}, name) {
			groups = append(groups, name)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
