package command

import (
	"github.com/spf13/cobra"
)

func newCallCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "call TOOL [JSON]",
		Short: "Call one MCP tool and print what a model would get",
		Long:  "Call one MCP tool and print what a model would get. JSON is the arguments, or - to read them from standard input.",
		Example: `  dbcli-mcp call listConnections
  dbcli-mcp call --demo runSelectQuery '{"sql": "SELECT count(*) FROM orders"}'`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			tool, err := a.tools.Find(args[0])
			if err != nil {
				return err
			}
			arguments := append(args, "")[1]
			if arguments == "-" {
				if arguments, err = readInput(cmd); err != nil {
					return err
				}
			}
			stop := showProgress(cmd, "running")
			text, failure := tool.Call(cmd.Context(), a.scope, []byte(arguments))
			stop()
			if err := printData(cmd, text); err != nil || failure == nil {
				return err
			}
			return errReported
		},
	}
}
