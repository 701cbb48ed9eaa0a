package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
)

// changeJSON is what a signer reads, with -o json. Only Unchecked is the server's word.
type changeJSON struct {
	Installation string         `json:"installation"`
	Project      string         `json:"project"`
	Digest       digest.Digest  `json:"digest"`
	Sequence     int64          `json:"base_sequence"`
	Purpose      signed.Purpose `json:"namespace"`
	Key          string         `json:"key"`
	Expires      time.Time      `json:"expires_at"`
	Against      string         `json:"compared_with"`
	Settings     []string       `json:"settings"`
	Files        []any          `json:"files"`
	Tasks        []any          `json:"task_texts"`
	MoreTasks    int32          `json:"more_task_texts"`
	LeftOut      []any          `json:"left_out"`
	Runbooks     []any          `json:"runbooks,omitempty"`
	Imports      []any          `json:"imports,omitempty"`
	Services     []any          `json:"services,omitempty"`
	Unchecked    string         `json:"unchecked"`
	// FreshData is apart from Settings, which leaves it out if the earlier revision had the same.
	FreshData []string `json:"fresh_data,omitempty"`
	// Version is apart for the same reason.
	Version string `json:"version,omitempty"`
}

func jsonOfChange(c signing.Change, key *sshKey) changeJSON {
	first := c.First
	out := changeJSON{
		Installation: c.Installation, Project: c.Project, Digest: c.Digest, Sequence: c.Revision.Base.Sequence,
		Purpose: c.Purpose, Key: string(signed.FingerprintOf(key.public)), Expires: c.Expires, Against: c.Against,
		Files: plainList(first.GetFiles()), Tasks: plainList(first.GetTaskTexts()), MoreTasks: first.GetMoreTaskTexts(),
		LeftOut: plainList(first.GetLeftOut()), Runbooks: plainList(first.GetRunbooks()),
		Imports: plainList(first.GetImports()), Services: plainList(first.GetServices()),
		FreshData: c.Revision.FreshData, Version: c.Revision.Version,
	}
	for _, setting := range c.Settings {
		out.Settings = append(out.Settings, setting.String())
	}
	p := c.Proposal
	why := strings.TrimSpace(p.GetMessage() + " " + p.GetTicket())
	out.Unchecked = strings.TrimSuffix(fmt.Sprintf("%s was requested by %s: %s", p.GetId(), p.GetRequester(), why), ": ")
	return out
}

// showCommand is what shows the other pages of a change.
func (k *sshKey) showCommand(c signing.Change) string {
	return "sign " + c.Proposal.GetId() + " --key " + k.file + " --show"
}

// change has the server's word first, so that all below one line is checked, and repeats the gravest facts last.
func (p *printer) change(c signing.Change, key *sshKey) {
	p.line(strong.f("To sign: %s %s", c.Revision.Kind, c.Project))
	p.field("Unchecked", faint.of("only the server's word:"))
	for _, claim := range c.Claims() {
		p.field("", faint.f("%s %q", strings.ToLower(claim.Label), claim.Text))
	}
	p.line(faint.of("All that follows was drawn here, from bytes that hash to the digest."))
	p.heading("%s", c.Title())
	p.facts(c.Facts())
	p.changeDetails(c)
	p.line()
	if encrypted := c.Encrypted(); encrypted != nil {
		p.field("Not shown", caution.of("the content of "+text.List(encrypted)))
	}
	p.cut(c.First, key.showCommand(c))
	p.facts(c.Terms())
	p.field("Key", normal.of(string(signed.FingerprintOf(key.public))))
	p.facts(c.Alarms())
}

func (p *printer) changeDetails(c signing.Change) {
	first, s := c.First, c.Sections()
	p.section("Vars", s.Vars)
	p.signedServices(first.GetServices())
	p.section("Images, and the settings of services", s.Services)
	if p.section("Tasks", s.Tasks); s.Tasks != nil && c.TaskOrder() != "" {
		p.line(faint.of("  " + c.TaskOrder()))
	}
	p.leftOut(first.GetLeftOut())
	p.runbookChanges(first.GetRunbooks())
	p.section("Settings of runbooks", s.Runbooks)
	p.section("Saved plan", s.SavedPlan)
	p.taskTexts(first.GetTaskTexts(), first.GetMoreTaskTexts(), present.TextNodes)
	if c.HasStops() {
		p.line(faint.of("  " + signing.StopsNote))
	}
	p.heading("Files")
	if p.fileChanges(first.GetFiles()); len(first.GetFiles()) == 0 {
		p.line(faint.of("  no change"))
	}
	p.importChanges(first.GetImports())
	p.section("Secrets", s.Secrets)
	p.section("Nodes", s.Nodes)
	p.section("Source", s.Source)
	p.section("Rollout", s.Rollout)
	p.section("Other settings", s.Other)
	if s.Internals != nil {
		names := slices.Compact(wordsOf(s.Internals, func(r signing.Row) string { return r.Name }))
		p.line()
		p.field("Internals", faint.of(strings.Join(names, ", ")+" (-o json has their values, under settings)"))
	}
}

func (p *printer) facts(facts []signing.Fact) {
	for _, f := range facts {
		p.field(f.Label, said(f.Said))
	}
}

func (p *printer) section(title string, rows []signing.Row) {
	if len(rows) > 0 {
		p.heading("%s", title)
	}
	for _, group := range signing.Groups(rows) {
		indent := normal.of("  ")
		if group.Subject != "" {
			p.line(indent, strong.of(group.Subject))
			indent = normal.of("    ")
		}
		for _, row := range group.Rows {
			mark := editMarks[row.Edit()]
			if row.Before == row.After { // a move can change what runs, so it must not fade
				mark = caution.of("~")
			}
			p.line(indent, mark.tone.f("%s %s: %s", mark.text, row.Name, rowValue(row)))
		}
	}
}

func rowValue(row signing.Row) string {
	switch {
	case row.Before == row.After:
		return row.After + " (moved in its list)"
	case row.Before == "" || row.After == "":
		return row.Before + row.After
	}
	return row.Before + " -> " + row.After
}
