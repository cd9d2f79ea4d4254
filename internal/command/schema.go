package command

import (
	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

func newSchemaCommand(a *app) *cobra.Command {
	var search, schema string
	cmd := &cobra.Command{
		Use:   "schema [TABLE]",
		Short: "Show the tables, or all that is known of one",
		Example: `  dbcli-mcp schema --demo
  dbcli-mcp schema --demo orders
  dbcli-mcp schema --demo --search ticket`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && search+schema != "" {
				return fault.New(fault.BadArgument, "--search and --schema narrow the list of tables").WithHint("Leave them out, or the table.")
			}
			var text, reportedConnection string
			stop := showProgress(cmd, "reading the schema")
			err := a.scope.Use(cmd.Context(), "schema", "", func(db *query.Database) (err error) {
				if len(args) == 1 {
					text, err = db.Describe(cmd.Context(), args[0], db.Limits.MaxBytes)
				} else {
					var tables *catalog.Catalog
					if tables, err = db.Catalog(cmd.Context()); err != nil {
						return err
					}
					text, err = tables.Summary(catalog.SummaryRequest{Search: search, Schema: schema, Notes: db.ReadNotes(), MaxBytes: db.Limits.MaxBytes})
				}
				text, reportedConnection = db.MaskText(text), a.getReportedConnection(db)
				return err
			})
			stop()
			if err != nil {
				return err
			}
			printNotes(cmd, format.BuildConnectionNotes(reportedConnection))
			return printData(cmd, text)
		},
	}
	cmd.Flags().StringVar(&search, "search", "", "show the tables that best match these `words`")
	cmd.Flags().StringVar(&schema, "schema", "", "show only the tables in the schema of this `name`")
	return cmd
}
