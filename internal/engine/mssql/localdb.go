package mssql

import (
	"cmp"
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// startLocalDB starts a LocalDB instance and returns its pipe, as a value for -S.
// go-sqlcmd knows no LocalDB names. ODBC does, but a server that it started
// would end with it.
func startLocalDB(ctx context.Context, instance string, launcher cli.Launcher) (string, error) {
	tool, err := launcher.Find(cli.Program{
		Names:       []string{"sqllocaldb"},
		Directories: []string{"$ProgramFiles/Microsoft SQL Server/*/Tools/Binn"},
	}, "")
	if err != nil {
		return "", fault.New(fault.ClientMissing, "LocalDB needs its own tool: %w", err).
			WithHint("LocalDB runs only on Windows. Install it with Visual Studio or SQL Server Express.")
	}
	instance = cmp.Or(instance, "MSSQLLocalDB")
	// The exit status is unreliable; a pipe is the proof of success.
	startOutput, _ := launcher.Output(ctx, tool, "start", instance)
	info, _ := launcher.Output(ctx, tool, "info", instance)
	for word := range strings.FieldsSeq(info) { // its labels are translated
		if strings.HasPrefix(word, `np:\\.\pipe\`) {
			return word, nil
		}
	}
	return "", cmp.Or(ctx.Err(), engine.NewLoginError("LocalDB did not start: "+startOutput, engine.LoginUnreachable))
}
