package plan

// UpgradesAgent reports whether the plan has an agent task anywhere.
func (p Plan) UpgradesAgent() (found bool) {
	p.visit(func(t *Task) { found = found || t.Kind == AgentKind })
	return found
}
