package command

import (
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/savedquery"
)

func newRunCommand(a *app) *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "run [NAME [KEY=VALUE...]]",
		Short: "Run a saved query from " + savedquery.Dir + ", or list them",
		Example: `  dbcli-mcp run
  dbcli-mcp run revenue since=2024-01-01 countries=USA,Canada --output revenue.xlsx`,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.connections.GetProject()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				queries, err := savedquery.List(project.Dir)
				if err != nil {
					return err
				}
				return printData(cmd, savedquery.FormatList(queries, math.MaxInt))
			}
			saved, err := savedquery.Find(project.Dir, args[0])
			if err != nil {
				return err
			}
			arguments, err := parseAssignments(args[1:])
			if err != nil {
				return err
			}
			return a.runStatement(cmd, output, func(db *query.Database) (string, error) { return saved.Bind(cmd.Context(), db, arguments) })
		},
	}
	output.declare(cmd)
	return cmd
}

func parseAssignments(args []string) (savedquery.Arguments, error) {
	arguments := savedquery.Arguments{}
	for _, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		if !hasValue {
			return nil, fault.New(fault.BadArgument, "the argument %.60q is not KEY=VALUE", arg).WithHint("Put a value that has spaces in quotes.")
		}
		if _, isDuplicate := arguments[name]; isDuplicate {
			return nil, fault.New(fault.BadArgument, "parameter %.60q is given twice", name).WithHint("Write a list as KEY=a,b.")
		}
		arguments[name] = savedquery.NewTextArgument(value)
	}
	return arguments, nil
}
