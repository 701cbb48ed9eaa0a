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
		"running": present.Running, "states": present.States, "installed": present.Installed, "lastRun": present.LastRun,
		"syncState": present.SyncState, "syncReason": present.SyncReason, "nodeNotes": asOfNow(zone, present.NodeNotes),
		"history": present.History, "authority": present.Authority, "nextDue": present.NextDue, "lastDue": present.LastDue,
		"importSummary": asOfNow(zone, present.ImportSummary),
	}
}
