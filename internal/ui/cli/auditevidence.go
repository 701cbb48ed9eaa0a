package cli

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/ui/evidence"
)

// provenFolder is what audit evidence wrote, or what audit verify found in such a folder.
type provenFolder struct {
	verified
	Evidence evidence.Summary `json:"evidence"`
}

func (a *app) auditEvidenceCommand() *cobra.Command {
	var params evidence.Params
	var during period
	var against verifying
	var dir string
	var clones []string
	var allOrgs bool
	cmd := &cobra.Command{
		Use:   "evidence --since TIME --dir DIR",
		Short: "Write a folder for an auditor: a period's changes, a sample in full, exceptions and access",
		Long: `Write a folder for an auditor: a period's changes, a sample in full, exceptions and access.

The auditor gives the seed, which chooses the sample, and checks the folder with audit verify --file DIR.
It is made from the whole log, so only an admin of the installation is sure to be able to make it.
It has all of this org's receipts, and only the hashes of other orgs'. To prove that those hide nothing, add --all-orgs.
The period ends with the log's last receipt, if --until is later or is not given.
The server prunes the files of old releases. To have their diffs, name a clone of each repository with --repo.`,
		Example: "  deployctl audit evidence --since 2026-01-01 --until 2026-03-31 --seed 83920417 --repo ~/shop --dir q1",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = a.online(func(ctx context.Context, _ []string) error {
		since, until, err := during.read(a.proc.Now())
		if err != nil {
			return err
		}
		if since == nil || dir == "" {
			return fault.New(fault.InvalidArgument, "--since and --dir cannot be empty")
		}
		if params.Org, params.Since = cmp.Or(a.org, id.Default), since.AsTime(); until != nil {
			params.Until = until.AsTime()
		}
		if !cmd.Flags().Changed("seed") {
			params.Seed = evidence.OwnSeed()
		}
		if err := params.Check(); err != nil {
			return err
		}
		if err := evidence.Clones(clones).Check(ctx); err != nil {
			return err
		}
		var made provenFolder
		err = fillFolder(dir, func(draft string) (err error) {
			made, err = a.writeEvidence(ctx, draft, params, against, clones, allOrgs)
			return err
		})
		if err != nil {
			return err
		}
		made.File = dir
		return a.resultValue(func() any { return made }, func() { a.out.madeEvidence(made, params.Until, allOrgs) })
	})
	during.flags(cmd, "")
	against.flags(cmd)
	cmd.Flags().StringVar(&params.Seed, "seed", "", "the `text` that the auditor gave, which chooses the sample (default: a random one, marked as no auditor's)")
	cmd.Flags().IntVar(&params.Sample, "sample", 25, "show this `many` changes in full")
	cmd.Flags().StringVar(&params.Project, "project", "", "only this project's")
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` to write, which must be new or empty")
	cmd.Flags().StringArrayVar(&clones, "repo", nil, "take the files that the server has pruned from the git clone in this `folder`; repeatable")
	cmd.Flags().BoolVar(&allOrgs, "all-orgs", false, "disclose the receipts of other orgs too, so that the export has no gaps")
	for _, name := range []string{"since", "dir"} {
		_ = cmd.MarkFlagRequired(name)
	}
	return cmd
}

func (a *app) writeEvidence(
	ctx context.Context, dir string, params evidence.Params, against verifying, clones evidence.Clones, allOrgs bool,
) (made provenFolder, err error) {
	log := evidence.NewLog(params)
	against.each = log.Add
	if !allOrgs {
		against.redact = log.WithholdOtherOrgs()
	}
	err = disk.Replace(filepath.Join(dir, evidence.ExportFile), 0o600, func(f *os.File) (err error) {
		w := bufio.NewWriter(f)
		if made.verified, err = a.verifyServer(ctx, against, w); err != nil {
			return err
		}
		return w.Flush()
	})
	if err != nil {
		return made, err
	}
	if made.Withheld > 0 {
		return made, fault.New(fault.PermissionDenied, "you may not read %s of the log, and a gap could hide a change",
			text.Count(made.Withheld, "receipt")).WithHint("Have an admin of the installation make the folder.")
	}
	folder, err := evidence.Make(ctx, log, a.api, clones)
	if err != nil {
		return made, err
	}
	made.Evidence = folder.Summary
	for name, data := range folder.Files {
		file := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return made, err
		}
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return made, err
		}
	}
	return made, nil
}

func (a *app) verifyEvidence(dir string, against verifying, partial, acceptGaps bool) error {
	folder, err := evidence.Open(os.DirFS(dir))
	if err != nil {
		return err
	}
	var found provenFolder
	against.each = folder.Log.Add
	if found.verified, err = against.export(filepath.Join(dir, evidence.ExportFile)); err != nil {
		flaw := fault.From(err)
		if flaw.Cause == fault.LogTampered {
			return fault.New(fault.LogTampered, "%s does not verify: %s", evidence.ExportFile, flaw.Message).
				WithHint("Do not rely on the folder. Check that the key is this installation's, and ask for a new folder.")
		}
		return err
	}
	if found.Evidence, err = folder.Check(); err != nil {
		return err
	}
	if gaps := found.Evidence.Withheld; gaps > 0 && !acceptGaps {
		return fault.New(fault.InvalidArgument, "the folder lacks the text of %s, and a gap could hide a change",
			text.Count(gaps, "receipt")).WithHint("Its maker says that they belong to other orgs. " +
			"Add --accept-gaps to take their word, or ask for a folder that is made with --all-orgs.")
	}
	// Anyone can take a diff out and draw the folder again, so that must not pass for a whole one.
	lacking := len(found.Evidence.LeftOut)
	if lacking > 0 && !partial {
		hint := "The rest follows from the export. Add --partial to accept that, and to list what is missing."
		if found.Evidence.LacksPruned() {
			hint += " For the pruned files, ask for a folder that is made with --repo."
		}
		return fault.New(fault.InvalidArgument, "the folder is partial: it lacks %s of the sample, and nothing proves why",
			text.Count(lacking, "diff")).WithHint("%s", hint)
	}
	return a.resultValue(func() any { return found }, func() {
		export := found.verified
		export.Withheld = 0 // the folder's summary tells of them
		a.out.verified(export)
		a.out.line()
		if lacking > 0 || found.Withheld > 0 {
			a.out.line(caution.of("The folder is partial. What it has follows from the export."))
		} else {
			a.out.line(good.of("Every page and CSV in the folder follows from the export."))
		}
		a.out.evidence(found.Evidence)
		a.out.line(strong.of("Compare the period, scope, seed and sample size with what you asked for."))
	})
}

// madeEvidence ends with what the maker must know before they hand the folder over.
func (p *printer) madeEvidence(made provenFolder, askedUntil time.Time, allOrgs bool) {
	s, verify := made.Evidence, "deployctl audit verify --file DIR --key KEY"
	p.line(good.f("Wrote the evidence to %s. Open index.html there.", made.File))
	p.field("Key", normal.of(made.Key))
	p.evidence(s)
	if s.LacksPruned() {
		p.line(strong.of("To have the pruned files, make it again with --repo and a full clone of each repository."))
	}
	if len(s.LeftOut) > 0 {
		verify += " --partial"
	}
	if s.Withheld > 0 {
		verify += " --accept-gaps"
		p.line(strong.of("To have no gaps, make it again with --all-orgs, which discloses the receipts of every org."))
	}
	if s.Until.Before(askedUntil) {
		p.line(caution.of("The period ends before --until, with the log's last receipt: nothing proves what came after it."))
	}
	disclosed := "every project of the org, and all time"
	if allOrgs && len(s.OtherOrgs) > 0 {
		disclosed += ", and other orgs too: " + text.List(s.OtherOrgs)
	}
	p.line(caution.f("Before you hand it over: %s has names, messages and vars. It covers %s.",
		evidence.ExportFile, disclosed))
	p.linef("The auditor gets the key from someone else, and runs: %s", verify)
}

func (p *printer) evidence(s evidence.Summary) {
	scope := "all projects"
	if s.Project != "" {
		scope = "project " + s.Project
	}
	p.field("Period", normal.f("from %s up to %s", s.Since.Format(time.RFC3339Nano), s.Until.Format(time.RFC3339Nano)))
	p.field("Scope", normal.f("%s of org %s", scope, s.Org))
	p.field("Seed", normal.of(s.Seed))
	p.field("Sample", normal.f("%d of %s; %d asked for", s.Sampled, text.Count(s.Population, "change"), s.Sample))
	p.field("Exceptions", normal.f("%d", s.Exceptions))
	p.field("Outcomes", normal.f("as of %s, where the export ends", s.LogEndsAt.Format(time.RFC3339)))
	if s.Withheld > 0 {
		p.field("Gaps", caution.f("%s only as hashes; nothing proves that they are other orgs'", text.Count(s.Withheld, "receipt")))
	}
	if len(s.LeftOut) == 0 {
		return
	}
	p.line(caution.f("The folder lacks %s. Nothing proves these reasons, so compare the commits in git:",
		text.Count(len(s.LeftOut), "diff")))
	var t table
	for _, o := range s.LeftOut {
		t.add(normal.of(o.Proposal), normal.of(o.What), normal.of(o.Reason.Words()))
	}
	p.table("  ", t)
}
