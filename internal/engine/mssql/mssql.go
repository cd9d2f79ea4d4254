// Package mssql reaches SQL Server through sqlcmd.
//
// sqlcmd reads commands out of its input, and its output cannot tell NULL from
// 'NULL'. So both directions carry hex: a query travels inside a batch of ours
// (script.go), and the server prints each row as one line of ASCII (record.go).
package mssql

import (
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// Engine implements [engine.Engine].
type Engine struct{}

// Describe implements [engine.Engine].
func (Engine) Describe() *engine.Descriptor { return descriptor() }

var descriptor = sync.OnceValue(func() *engine.Descriptor {
	return &engine.Descriptor{
		Type:        "mssql",
		Aliases:     []string{"sqlserver", "sqlsrv", "sql server", "azuresql"},
		Title:       "SQL Server",
		DefaultPort: 1433,
		Client: cli.Program{
			Names:       []string{"sqlcmd"},
			VersionFlag: "-?", // the only one that both clients know
			Directories: []string{
				"$ProgramFiles/SqlCmd",
				"$ProgramFiles/Microsoft SQL Server/Client SDK/ODBC/*/Tools/Binn",
				"$ProgramFiles/Microsoft SQL Server/*/Tools/Binn",
				"/opt/mssql-tools*/bin",
			},
			ContainerDirectories: []string{"/opt/mssql-tools18/bin", "/opt/mssql-tools/bin"},
		},
		Install: engine.InstallInstructions{
			Windows: "winget install -e --id Microsoft.Sqlcmd",
			Linux:   "unpack sqlcmd from https://github.com/microsoft/go-sqlcmd/releases into /usr/local/bin",
			MacOS:   "brew install sqlcmd",
		},
		Detection:   newDetectionHints(),
		Options:     newOptionSpecs(),
		ConnKeys:    newKeyRules(),
		SQLRules:    newSQLRules(),
		Masking:     newMaskingRules(),
		Plans:       newPlanRules(),
		SelfCheck:   newSelfCheck(),
		Diagnostics: newDiagnosticRules,
		// date and datetime2 read this form alike under every language and DATEFORMAT.
		Literals: engine.LiteralRules{True: "CAST(1 AS bit)", False: "CAST(0 AS bit)", Date: "CAST('%s' AS date)", Timestamp: "CAST('%s' AS datetime2)"},
	}
})

// Catalog implements [engine.Engine].
func (e Engine) Catalog() engine.Catalog { return e }

// SQLBuilder implements [engine.Engine].
func (e Engine) SQLBuilder() engine.SQLBuilder { return e }

// QuoteName implements [engine.SQLBuilder].
func (Engine) QuoteName(name string) string { return engine.Enclose("[", name, "]") }

// QuoteText implements [engine.SQLBuilder].
func (Engine) QuoteText(text string) string {
	literal := engine.Enclose("N'", text, "'")
	if !strings.ContainsAny(text, "\\\x00") {
		return literal
	}
	// The server drops a backslash and the line break after it, even in a literal.
	parts := strings.NewReplacer("\\\n", "\\' + N'\n", "\\\r", "\\' + N'\r", "\x00", "' + NCHAR(0) + N'").Replace(literal)
	if parts == literal {
		return literal
	}
	// Without a first part of the large type, + would truncate at 4,000 characters.
	return "(CAST(N'' AS nvarchar(max)) + " + parts + ")"
}
