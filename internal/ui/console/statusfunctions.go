package console

import (
	"html/template"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
)

// statusFunctions word what runs where.
func statusFunctions(zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"projectState": present.Project, "flags": present.Flags, "formerNames": present.FormerNames, "unknownApp": present.UnknownApp,
		"states": present.States, "installed": present.Installed, "lastRun": present.LastRun,
		"syncState": present.SyncState, "syncReason": present.SyncReason, "nodeNotes": asOfNow(zone, present.NodeNotes),
		"history": present.History, "authority": present.Authority, "lastDue": present.LastDue,
		"place": present.Place, "runsOn": present.RunsOn, "desired": present.Desired, "nodeStanding": present.NodeStanding,
		"startedBy": present.StartedBy, "historyReason": present.HistoryReason, "noteLink": noteLink, "hasLogs": hasLogs,
		"importSummary": asOfNow(zone, present.ImportSummary), "lasted": asOfNow(zone, present.Lasted),
	}
}

// noteLink is empty for a note that is about no proposal or train.
func noteLink(n present.Note) string {
	switch {
	case n.Train != "":
		return "/trains/" + n.Train
	case n.Proposal.GetRollout() != nil:
		return "/proposals/" + n.Proposal.GetId() + "/rollout"
	case n.Proposal != nil:
		return "/proposals/" + n.Proposal.GetId()
	}
	return ""
}
