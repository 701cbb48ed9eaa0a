package console

import (
	"bytes"
	"html/template"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

func versionOf(content []byte) string { return digest.Of(content).Hex()[:12] }

// zonesKept bounds how many time zones have their templates parsed at once.
const zonesKept = 16

var pagesByZone = memo.New[string, map[string]*template.Template](zonesKept)

// pagesIn returns each template of templates/pages, with the layout and the shared parts, for readers in a time zone.
func pagesIn(zone *time.Location) (map[string]*template.Template, error) {
	return pagesByZone.Get(zone.String(), func() (map[string]*template.Template, error) {
		shared := template.New("layout.html").Funcs(commonFunctions(zone)).Funcs(statusFunctions(zone)).
			Funcs(reviewFunctions(zone)).Funcs(rolloutFunctions(zone))
		template.Must(shared.ParseFS(files, "templates/*.html"))
		names, err := fs.Glob(files, "templates/pages/*.html")
		all := map[string]*template.Template{}
		for _, name := range names {
			all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
		}
		return all, err
	})
}

// render shows what would hide from a reader, such as a change of writing direction, as an escape. It does so to the whole page, so that no template can forget to.
func (v *visit) render(page, title string, data any) error {
	v.Title = title
	if p := v.Problem; p != nil {
		v.Problem = &fault.Error{Cause: p.Cause, Message: timesIn(v.Zone(), p.Message), Hint: p.Hint}
	}
	pages, err := pagesIn(v.Zone())
	if err != nil {
		return err
	}
	var out bytes.Buffer
	err = pages[page].Execute(&out, struct {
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
