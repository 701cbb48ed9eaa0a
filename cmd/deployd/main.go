// Command deployd is the server: the API, the gate and the reconciler.
package main

import (
	"os"
	_ "time/tzdata" // for freezes, on a host that has no zone files

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/program"
)

func main() {
	root := &cobra.Command{
		Use:               "deployd",
		Short:             "The Countersign server",
		Long:              "The Countersign server.\n\nEvery flag can also be set in the environment: --database-url is DEPLOY_DATABASE_URL.",
		PersistentPreRunE: program.FlagsFromEnv("DEPLOY"),
	}
	root.AddCommand(initCommand(), serveCommand(), tokenCommand(), auditRoleCommand(), devCommand())
	os.Exit(program.Main(root, program.Stderr))
}
