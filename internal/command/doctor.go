package command

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
)

func newDoctorCommand(a *app) *cobra.Command {
	var connect, asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [CONNECTION]",
		Short: "Check the clients and the project's connections, and say how to fix what is wrong",
		Example: `  dbcli-mcp doctor
  dbcli-mcp doctor --connect
  dbcli-mcp doctor --connect staging`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			stop := showProgress(cmd, "checking")
			report := a.scope.RunDoctor(ctx)
			if connect || len(args) > 0 {
				a.scope.RunConnectChecks(ctx, report, append(args, "")[0])
				homeDir, _ := os.UserHomeDir() // without one, there is no path to redact
				report.Redact(homeDir)
			}
			stop()
			if err := printReport(cmd, asJSON, report, report.FormatText()); err != nil || report.IsHealthy() {
				return err
			}
			return errReported
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "also log in to the default or the named connection, and test each feature with read-only statements")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

// printReport prints value as JSON, or else text.
func printReport(cmd *cobra.Command, asJSON bool, value any, text string) (err error) {
	if asJSON {
		text, err = format.JSON(value)
	}
	if err != nil || text == "" {
		return err
	}
	return printData(cmd, text)
}
