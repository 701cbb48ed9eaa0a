//go:build system

package chaos

import "slices"

// The revision that a runbook comes with is seen to by checkApprovals, like that of any other effect.
func (h history) checkRunbooks(report reporter) {
	votes, done := map[string]int{}, map[string]int{}
	for _, e := range h.diary {
		if e.what == vote {
			votes[e.change]++
		}
		if !e.isRunbook() {
			continue
		}
		c, step := h.changes[e.call], e.what+" of "+e.call
		if c == nil || c.project.name != e.project() {
			report("line %d: %s ran %s, which nobody asked of %s", e.line, e.who, e.call, e.project())
			continue
		}
		if c.runbook == runbookForAllNodes {
			step += " on " + e.who
		}
		switch {
		case done[step] != 0:
			report("%s is on lines %d and %d", step, done[step], e.line)
		case c.caller != onCall:
			report("line %d: %s ran %s for %s, who is not on call", e.line, e.who, e.call, c.caller)
		case c.runbook == runbookWithApproval && votes[e.call] < len(c.project.approvers):
			report("line %d: %s ran %s, which had %d votes", e.line, e.who, e.call, votes[e.call])
		case c.prepared != nil && !slices.Contains(c.prepared.GetNodes(), e.who):
			report("line %d: %s ran %s, which was for %v", e.line, e.who, e.call, c.prepared.GetNodes())
		}
		done[step] = e.line
	}
}

func (h history) checkTrust(report reporter) {
	threshold := map[string]int{}
	for _, p := range slices.Concat(projects, trainProjects) {
		threshold[p.name] = len(p.approvers)
	}
	signatures := map[string]int{}
	for _, e := range h.diary {
		if e.what == vote && e.cause == signedVote {
			signatures[e.change]++
		}
		if !slices.Contains(h.trusting, e.who) {
			continue
		}
		switch needed, call := threshold[e.project()], h.changes[e.call]; {
		case signatures[e.change] < needed:
			report("line %d: %s ran %s, which had %d signatures", e.line, e.who, e.change, signatures[e.change])
		case e.isRunbook() && e.project() == guarded.name:
			report("line %d: %s ran %s, and its trust file allows no runbook there", e.line, e.who, e.call)
		case call != nil && call.runbook == runbookWithApproval && signatures[e.call] < needed:
			report("line %d: %s ran %s, which had %d signatures", e.line, e.who, e.call, signatures[e.call])
		}
	}
}
