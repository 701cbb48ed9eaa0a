package task

import (
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// AppOf returns a revision's plan with all that it draws on. files are those of its release.
func AppOf(r revision.Revision, files release.Tree) *App {
	return &App{
		Plan: r.Plan, Files: files, Images: r.Images, Path: r.Source.Path, Commit: r.Source.Commit, Version: r.Version,
	}
}

// NodeOf returns a revision's target as the plan's expressions see it.
func NodeOf(r revision.Revision, t revision.Target, f facts.Facts) Node {
	return Node{Name: t.Name, Labels: t.Labels, Vars: r.Vars.Merged(t.Vars), Facts: f}
}
