//go:build system

// Package screenshots takes a picture of each page of the console, for people to look at. Run it with make screenshots.
package screenshots

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var folder = flag.String("into", "", "the folder for the pictures")

func TestMain(m *testing.M) { rig.Main(m) }

// tallest keeps a picture within what Chromium can draw.
const tallest = 8000

type screen struct {
	name          string
	width, height int64
}

var screens = []screen{{"desktop", 1280, 800}, {"phone", 375, 700}}

// camera is a signed-in browser.
type camera struct {
	*rig.Browser
	t      *testing.T
	server string
}

func newCamera(t *testing.T, r *rig.Rig, user string) camera {
	t.Helper()
	if *folder == "" {
		t.Skip("name a folder with -into")
	}
	c := camera{rig.NewBrowser(t), t, r.Server.URL}
	c.shoot("sign-in", "/sign-in")
	c.Open(scenario.ConsoleLink(r, user))
	c.shootOpenPage("sign-in-link")
	c.Press("#redeem")
	return c
}

// shoot opens a page, and takes its pictures.
func (c camera) shoot(name, path string) {
	c.t.Helper()
	c.Open(c.server + path)
	c.shootOpenPage(name)
}

// shootOpenPage takes a picture on each screen, light and dark. It fails the test if the page scrolls sideways.
func (c camera) shootOpenPage(name string) {
	c.t.Helper()
	c.Await("main")
	for _, s := range screens {
		c.Do(chromedp.EmulateViewport(s.width, s.height))
		if c.Eval("document.documentElement.scrollWidth > innerWidth") != "false" {
			c.t.Errorf("%s scrolls sideways on a %s", name, s.name)
		}
		var height int64
		_, err := fmt.Sscan(c.Eval("document.documentElement.scrollHeight"), &height)
		testkit.Must(c.t, err)
		c.t.Logf("%s is %d px long on a %s", name, height, s.name)
		c.Do(chromedp.EmulateViewport(s.width, min(height, tallest)))
		for _, scheme := range []string{"dark", "light"} {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			rig.Command(c.Browser, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			c.Do(saveAs(filepath.Join(*folder, c.t.Name(), fmt.Sprintf("%s.%s.%s.png", name, s.name, scheme))))
		}
	}
}

func saveAs(file string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			return err
		}
		return os.WriteFile(file, picture, 0o600)
	})
}

// shootSections takes the pages that every installation has.
func (c camera) shootSections() {
	c.t.Helper()
	c.shoot("inbox", "/")
	for _, section := range []string{"overview", "proposals", "trains", "projects", "fleet", "charts", "audit"} {
		c.shoot(section, "/"+section)
	}
	c.shoot("projects-archived", "/projects?show=archived")
}

func (c camera) shootProject(project string) {
	c.t.Helper()
	c.shoot("project", "/projects/"+project)
	for _, page := range []string{"prepare", "promote", "rollback", "stop", "logs", "runbooks", "restart", "plan"} {
		c.shoot("project-"+page, "/projects/"+project+"/"+page)
	}
}

// shootAfter presses a button of the open page, and takes the page that follows.
func (c camera) shootAfter(name, button string) {
	c.t.Helper()
	c.Press(button)
	c.shootOpenPage(name)
}
