package console

import (
	"bytes"
	"html/template"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

func versionOf(content []byte) string { return digest.Of(content).Hex()[:12] }

func word(e protoreflect.Enum) string { return strings.ReplaceAll(wire.Word(e), "_", " ") }

// asOfNow spares the templates from passing the time.
func asOfNow[In, Out any](f func(In, time.Time) Out) func(In) Out {
	return func(in In) Out { return f(in, time.Now()) }
}

var functions = template.FuncMap{
	"word": word, "state": present.State, "stage": present.Stage, "approvals": asOfNow(present.Approvals), "outcome": present.Outcome, "exception": present.Exception,
	"authority": present.Authority, "history": present.History, "cause": present.Cause, "actor": present.Actor, "refNote": present.RefNote, "isOpen": present.IsOpen,
	"importDetail": present.ImportDetail, "importSummary": asOfNow(present.ImportSummary),
	"peerGroup": present.PeerGroup, "peerLines": present.PeerLines,
	"warnings": present.WarningsOf, "rankLabel": present.RankLabel,
	"nextDue": present.NextDue, "lastDue": present.LastDue,
	"projectState": present.Project, "flags": present.Flags, "lastRun": present.LastRun, "nodeNotes": asOfNow(present.NodeNotes),
	"unknownApp": present.UnknownApp, "installed": present.Installed, "running": present.Running, "states": present.States, "syncState": present.SyncState, "syncReason": present.SyncReason,
	"plans": present.Plans, "planChange": present.PlanChange, "dryRunNote": func() string { return present.DryRunNote }, "planningNote": func() string { return present.PlanningNote },
	"nodeGroup": present.NodeGroup, "service": present.Service, "pin": present.Pin, "runbookTerms": present.RunbookTerms, "distance": asOfNow(present.Distance),
	"again": present.Again, "versioned": text.Versioned, "artifacts": wire.ReadArtifacts, "artifactDigest": present.ArtifactDigest,
	"count": text.Count[int], "short": text.ShortCommit, "join": strings.Join, "pairs": text.Pairs,
	"reach": present.Reach, "result": present.Result, "freshSigners": asOfNow(present.FreshSigners), "has": slices.Contains[[]string],
	"textSections": present.TextSections, "textNodes": present.TextNodes, "cut": present.Cut,
	"diff": parseDiff, "freshData": present.FreshData, "nodesStopped": present.NodesStopped,
	"kind": present.Kind, "title": present.Title, "inputs": present.Inputs,
	"restOfPlan": func() string { return present.RestOfPlan },
	"trainShape": present.TrainShape, "trainOrigin": present.TrainOrigin, "trainState": present.TrainState, "trainStanding": present.TrainStanding,
	"trainHeld": present.TrainHeld, "trainIsOpen": present.TrainIsOpen, "trainApprovals": asOfNow(present.TrainApprovals), "trainException": present.TrainException,
	"drainApps": present.DrainApps, "drainCordon": present.DrainCordon, "drainRemaining": present.DrainRemaining,
	"formerNames": present.FormerNames,
	"inTrain":     present.InTrain, "memberName": present.MemberName, "memberState": present.MemberState, "list": text.List[string],
	"firstLine": func(s string) string {
		first, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
		return text.Storable(first, 120)
	},
	"sentence": func(s string) string {
		if first, _, _ := strings.Cut(s, " "); s == "" || strings.ContainsAny(first, "@:-") {
			return s // a name
		}
		return strings.ToUpper(s[:1]) + s[1:]
	},
	"utc": func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.DateTime) },
	"iso": func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) },
	"took": func(from, to *timestamppb.Timestamp) string {
		if from == nil || to == nil {
			return ""
		}
		return text.Duration(to.AsTime().Sub(from.AsTime()).Round(100 * time.Millisecond))
	},
	"isWebLink": func(s string) bool {
		u, err := url.Parse(s)
		return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
	},
	"static": func(name string) (string, error) {
		content, err := fs.ReadFile(files, "static/"+name)
		return "/static/" + name + "?v=" + versionOf(content), err
	},
}

// pages has each template of templates/pages, with the layout and the shared parts.
var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/*.html"))
	names, _ := fs.Glob(files, "templates/pages/*.html")
	all := map[string]*template.Template{}
	for _, name := range names {
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
})

// render shows what would hide from a reader, such as a change of writing direction, as an escape. It does so to the whole page, so that no template can forget to.
func (v *visit) render(page, title string, data any) error {
	v.Title = title
	var out bytes.Buffer
	err := pages()[page].Execute(&out, struct {
		*visit
		Page any
	}{v, data})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(client.StatusOf(v.Problem))
	_, _ = io.WriteString(v.w, text.Lines(out.String()))
	return nil
}
