// Package manpages gives each program that imports it the command "man DIR". A program does so only under the build
// tag manpages, so that a release does not carry a Markdown renderer, and start it.
package manpages

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/version"
)

func init() { program.AddToEvery(manCommand) }

func manCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write the man pages to a folder", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			escapeHelp(root)
			header := &doc.GenManHeader{Section: "1", Source: "Countersign " + version.Version, Manual: "Countersign"}
			return doc.GenManTree(root, header, args[0])
		},
	}
}

var markdown = strings.NewReplacer("*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`)

// escapeHelp keeps help as plain text, since the generator reads it as Markdown.
func escapeHelp(cmd *cobra.Command) {
	cmd.Long, cmd.DisableAutoGenTag = markdown.Replace(cmd.Long), true
	for _, child := range cmd.Commands() {
		escapeHelp(child)
	}
}
