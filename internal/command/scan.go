package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/doctor"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
)

func newScanCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "scan [FOLDER]",
		Short: "List the databases that the project's files describe, without connecting",
		Args:  cobra.MaximumNArgs(1),
		// A folder that the user names is the project, wherever it is.
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if err := cmd.Flags().Set("project", args[0]); err != nil {
					return err
				}
			}
			return a.open(cmd)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			stop := showProgress(cmd, "scanning")
			list, err := a.scope.Connections.Scan(cmd.Context(), "")
			stop()
			if err != nil {
				return err
			}
			err = printReport(cmd, asJSON, list.Summarize(), doctor.FormatConnections(list.Entries, false))
			var notes strings.Builder
			for _, problem := range list.Problems {
				fmt.Fprintf(&notes, "%s: %s\n", problem.File, problem.Cause)
			}
			for _, found := range list.Summarize() {
				if found.Error != "" {
					fmt.Fprintf(&notes, "%s\nhint: %s\n", found.Error, found.Hint)
				}
			}
			if len(list.Entries) == 0 {
				notes.WriteString("No database was found. Name one with --url, or in .mcp/dbcli.config.json.\n")
			}
			fmt.Fprint(cmd.ErrOrStderr(), format.EscapeControlChars(notes.String()))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the connections as JSON")
	return cmd
}
