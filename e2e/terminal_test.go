package e2e

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// onTerminal runs deployctl on a real terminal, types the answer, and returns the screen's bytes and the exit code.
func onTerminal(t *testing.T, r *rig.Rig, answer string, args ...string) (string, int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), rig.Bin(t, "deployctl"), args...)
	cmd.Env = append(rig.Env(), "DEPLOY_CONFIG="+r.ConfigFile(), "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 100})
	testkit.Must(t, err)
	defer terminal.Close()
	_, err = terminal.WriteString(answer)
	testkit.Must(t, err)
	screen, _ := io.ReadAll(terminal) // ends with an error when the program exits
	_ = cmd.Wait()
	return string(screen), cmd.ProcessState.ExitCode()
}

func TestOnATerminalApproveShowsTheChangeAndAsks(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	p := r.Prepare("shop")

	screen, code := onTerminal(t, r, "\n", "--context", "reviewer", "approve", p.ID)
	testkit.Contains(t, screen, "Add the shop", "+v1", p.Digest, "[y/N]", "[declined]")
	testkit.Equal(t, "exit code", code, 3)
	testkit.Equal(t, "the story", r.Story(p), "proposal.prepared")

	screen, code = onTerminal(t, r, "y\n", "--context", "admin", "approve", p.ID)
	testkit.Equal(t, "one who lacks the role is asked", strings.Contains(screen, "[y/N]") || code != 4, false)

	screen, code = onTerminal(t, r, "y\n", "--context", "reviewer", "approve", p.ID, "--wait")
	const eraseBelow = "\x1b[J"
	testkit.Contains(t, screen[strings.LastIndex(screen, eraseBelow):], "node-1", "node-2", "succeeded", "Done")
	testkit.Equal(t, "exit code", code, 0)
	r.Ctl("author", "proposals", "shop", "--state", "succeeded").OK(p.ID)
	r.Ctl("author", "proposals", "--project", "shop", "--state", "failed,pending").OK("No proposals")
}

func TestCtrlCAtASecretsPromptEndsTheCommandAndBringsEchoBack(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), rig.Bin(t, "deployctl"), "login", "--server", "http://"+rig.NewHost()+":1")
	cmd.Env = append(rig.Env(), "DEPLOY_CONFIG="+t.TempDir()+"/config")
	terminal, err := pty.Start(cmd)
	testkit.Must(t, err)
	defer terminal.Close()
	echoes := func() bool {
		settings, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
		testkit.Must(t, err)
		return settings.Lflag&unix.ECHO != 0
	}
	testkit.Eventually(t, "the prompt", func() bool { return !echoes() })
	_, err = terminal.WriteString("\x03")
	testkit.Must(t, err)
	screen, _ := io.ReadAll(terminal)
	_ = cmd.Wait()
	testkit.Contains(t, string(screen), "Token: ", "[interrupted]")
	testkit.Equal(t, "echo is on", echoes(), true)
}

func TestTextFromGitOrANodeCannotReachTheTerminal(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	const evil = "\x1b]0;evil\a\x1b[8mevil\u009b2J\u202e\revil"
	testkit.Files{
		"shop/deploy.yaml": "tasks: [{command: {run: 'cat payload; exit 1'}}]", "shop/payload": evil + "x\x1b[8m", "shop/name" + evil: "", "shop/link": "-> " + evil,
	}.WriteTo(t, r.Repo.Dir)
	r.Repo.Git("add", "--all")
	r.Repo.Git("commit", "--message", evil, "--author", evil+" <a@example.com>")
	p := r.Prepare("shop", "-m", evil, "--var", "word="+evil)
	outputs := []rig.Result{r.Approve("reviewer", p, "-m", evil, "--wait")}
	r.Repo.Commit("Break it", testkit.Files{"shop/deploy.yaml": `"\e[8mevil": 1`})

	for _, format := range []string{"text", "json"} {
		for _, command := range []string{"show " + p.ID, "wait " + p.ID, "logs " + p.ID, "proposals", "audit list", "prepare shop"} {
			outputs = append(outputs, r.Ctl("author", append(strings.Fields(command), "-o", format)...))
		}
	}
	for _, result := range outputs {
		printed := result.Stdout + result.Stderr
		testkit.Contains(t, printed, "[8m")
		if strings.ContainsFunc(printed, func(r rune) bool { return r != '\n' && text.Hidden(r) }) {
			t.Errorf("control characters got through: %q", printed)
		}
	}
	screen, _ := onTerminal(t, r, "", "wait", p.ID)
	testkit.Contains(t, screen, `\x1b[8m`)
	testkit.Equal(t, "live progress hides text", strings.Contains(screen, "\x1b[8m"), false)
}

func TestOnATerminalImportAsksAboutAFileOutsideEvenWithYes(t *testing.T) {
	r := shop(t, rig.Options{})
	r.Repo.Commit("Add a stack", testkit.Files{
		".gitignore": "*.env", "stack/compose.yaml": "services: {web: {image: app, env_file: ../shared.env, command: $UNSET}}",
	})
	testkit.Files{"shared.env": "TZ=UTC"}.WriteTo(t, r.Repo.Dir)
	r.Project("stack", "--path", "stack")
	importing := []string{"--context", "admin", "project", "import", "stack", r.Repo.Dir + "/stack"}

	screen, code := onTerminal(t, r, "\n", append(importing, "--yes")...)
	testkit.Contains(t, screen, "shared.env, which is outside", "[declined]")
	testkit.Equal(t, "its names are shown, or it is taken", strings.Contains(screen, "TZ") || code != 3, false)

	screen, code = onTerminal(t, r, "y\ny\ny\n", importing...)
	testkit.Contains(t, screen, "adds TZ", "Nothing sets UNSET", "Make these changes to stack?", "Stored")
	testkit.Equal(t, "exit code", code, 0)
}
