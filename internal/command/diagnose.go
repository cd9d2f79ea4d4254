package command

import (
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/diagnostics"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

func newDiagnoseCommand(a *app) *cobra.Command {
	req := diagnostics.Request{MaxBytes: math.MaxInt}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diagnose",
		Short: "Find why the database is slow or at risk; exit with 1 on a critical finding",
		Example: `  dbcli-mcp diagnose --demo
  dbcli-mcp diagnose --connection prod --checks blocking,top_queries`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var report *diagnostics.Report
			var reportedConnection string
			stop := showProgress(cmd, "diagnosing")
			err := a.scope.Use(cmd.Context(), "diagnose", "", func(db *query.Database) (err error) {
				reportedConnection = a.getReportedConnection(db)
				report, err = diagnostics.Run(cmd.Context(), db, req)
				return err
			})
			stop()
			if err != nil {
				return err
			}
			printNotes(cmd, format.BuildConnectionNotes(reportedConnection))
			if err := printReport(cmd, asJSON, report, report.FormatText()); err != nil || !report.HasCritical {
				return err
			}
			return errReported
		},
	}
	cmd.Flags().StringSliceVar(&req.Checks, "checks", nil, "run only these `checks`, in more detail: "+strings.Join(diagnostics.ListCheckNames(), ", "))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}
