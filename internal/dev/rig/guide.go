package rig

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// CodeBlocks returns a page's examples in a language.
func CodeBlocks(page, language string) (blocks []string) {
	for i, block := range strings.Split(testkit.Read(page), "```") {
		if code, matches := strings.CutPrefix(block, language+"\n"); i%2 == 1 && matches {
			blocks = append(blocks, code)
		}
	}
	return blocks
}

// Reader is someone who follows a page of the manual in a shell.
type Reader struct {
	User string
	// Home is the folder that they start in.
	Home string
	// Input is what they type when asked.
	Input string
}

// Follow runs one of a page's sh blocks. The replacements are pairs of words in it that stand for the reader's own.
func (r *Rig) Follow(reader Reader, page string, block int, replacements ...string) Result {
	r.T.Helper()
	script := strings.NewReplacer(replacements...).Replace(CodeBlocks(page, "sh")[block])
	path := filepath.Dir(Bin(r.T, "deployctl")) + ":" + os.Getenv("PATH")
	env := []string{"DEPLOY_CONFIG=" + r.ConfigFile(), "DEPLOY_CONTEXT=" + reader.User, "HOME=" + reader.Home, "PATH=" + path}
	return Run(r.T, env, reader.Input, "bash", "-e", "-o", "pipefail", "-c", "cd; "+script)
}
