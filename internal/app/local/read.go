package local

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/app/importer"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// read takes the folder as it would be after an import. Nothing leaves this host, so no var is too secret,
// and no file needs confirming. Nobody is asked about a variable that is not set, so that is refused.
func (l *App) read(ctx context.Context, in manifest.Input) (manifest.App, *release.Draft, error) {
	c, err := worktree.Open(ctx, l.Dir)
	if err != nil {
		return manifest.App{}, nil, err
	}
	found, err := importer.Read(ctx, c, importer.Options{AppDir: c.Dir, Input: in, Public: true})
	if err != nil {
		return manifest.App{}, nil, err
	}
	l.ignored = map[string][]byte{}
	for _, f := range found.Files {
		l.ignored[f.Path] = f.Content
		fmt.Fprintf(l.Output, "uses %s, which is not in git: a deploy needs deployctl project import\n", f.Source)
	}
	for _, name := range found.Data {
		found.App.Warnings = append(found.App.Warnings, warning.New(warning.Remark, "", "%s is not in git, and counts as data. It is not copied to app.dir.", name))
	}
	return found.App, found.Draft, nil
}
