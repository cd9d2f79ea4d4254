package command

import (
	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

func newQueryCommand(a *app) *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run one read-only statement, from the argument or standard input",
		Example: `  dbcli-mcp query --demo "SELECT * FROM products LIMIT 3"
  dbcli-mcp query --format csv < report.sql > report.csv
  dbcli-mcp query --output report.xlsx < report.sql`,
		RunE: func(cmd *cobra.Command, args []string) error {
			sql, err := readSQL(cmd, args)
			if err != nil {
				return err
			}
			return a.runStatement(cmd, output, func(*query.Database) (string, error) { return sql, nil })
		},
	}
	output.declare(cmd)
	return cmd
}

func readSQL(cmd *cobra.Command, args []string) (string, error) {
	switch {
	case len(args) > 1:
		return "", fault.New(fault.BadArgument, "the statement came as %d arguments", len(args)).WithHint("Put it in quotes.")
	case len(args) == 1 && args[0] != "-":
		return args[0], nil
	case len(args) == 0 && isTerminal(cmd.InOrStdin()):
		return "", fault.New(fault.BadArgument, "no statement was given").WithHint("Give it as an argument, in quotes, or on standard input.")
	}
	return readInput(cmd)
}
