package console

import (
	"html/template"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// commonFunctions are those that any template may need.
func commonFunctions(zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"word": word, "state": present.State, "stage": present.Stage, "actor": present.Actor, "kind": present.Kind,
		"title": present.Title, "reach": present.Reach, "isOpen": present.IsOpen, "nodeGroup": present.NodeGroup,
		"rolloutState": present.RolloutState, "approvalCount": present.ApprovalCount,

		"count": text.Count[int], "short": text.ShortCommit, "versioned": text.Versioned, "pairs": text.Pairs,
		"list": text.List[string], "join": strings.Join, "has": slices.Contains[[]string],
		"firstLine": firstLine, "sentence": sentence, "isWebLink": isWebLink, "stateWith": text.StateWith,

		"distance": asOfNow(zone, present.Distance),
		"moment":   func(t *timestamppb.Timestamp) string { return t.AsTime().In(zone).Format(momentLayout) },
		"iso":      func(t *timestamppb.Timestamp) string { return t.AsTime().Format(time.RFC3339) },
		"took":     took,
		"local":    func(sentence string) string { return timesIn(zone, sentence) },

		"static": staticPath, "stylesheets": stylesheets,
	}
}

// asOfNow spares the templates from passing the time.
func asOfNow[In, Out any](zone *time.Location, f func(In, time.Time) Out) func(In) Out {
	return func(in In) Out { return f(in, time.Now().In(zone)) }
}

func word(e protoreflect.Enum) string { return strings.ReplaceAll(wire.Word(e), "_", " ") }

func firstLine(s string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return text.Storable(first, 120)
}

func sentence(s string) string {
	if first, _, _ := strings.Cut(s, " "); s == "" || strings.ContainsAny(first, "@:-") {
		return s // a name
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

func isWebLink(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

func took(from, to *timestamppb.Timestamp) string {
	if from == nil || to == nil {
		return ""
	}
	return text.Duration(to.AsTime().Sub(from.AsTime()).Round(100 * time.Millisecond))
}

func staticPath(name string) (string, error) {
	content, err := fs.ReadFile(files, "static/"+name)
	return "/static/" + name + "?v=" + versionOf(content), err
}

// stylesheets are in the order of their names, which puts base.css first.
func stylesheets() ([]string, error) {
	names, err := fs.Glob(files, "static/*.css")
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names, err
}
