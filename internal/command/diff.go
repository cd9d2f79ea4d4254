package command

import (
	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

func newDiffCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "diff A B",
		Short:   "List the schema differences between two connections",
		Example: `  dbcli-mcp diff dev prod`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			stopProgress := showProgress(cmd, "reading the schemas")
			text, err := tools.CompareSchemas(cmd.Context(), a.scope, "diff", args[0], args[1])
			stopProgress()
			if err != nil {
				return err
			}
			return printData(cmd, text)
		},
	}
}
