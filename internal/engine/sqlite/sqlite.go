// Package sqlite reads SQLite files with an embedded library.
package sqlite

import (
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// Engine implements [engine.Engine].
type Engine struct{}

// caseSensitiveLikeOption applies PRAGMA case_sensitive_like, as the application's driver does.
const caseSensitiveLikeOption = "casesensitivelike"

// Describe implements [engine.Engine].
func (Engine) Describe() *engine.Descriptor { return descriptor() }

var descriptor = sync.OnceValue(func() *engine.Descriptor {
	const builtIn = "Nothing to install: SQLite is built in."
	return &engine.Descriptor{
		Type:        "sqlite",
		Aliases:     []string{"sqlite3"},
		Title:       "SQLite",
		Install:     engine.InstallInstructions{Windows: builtIn, Linux: builtIn, MacOS: builtIn},
		Detection:   newDetectionHints(),
		Options:     []engine.OptionSpec{{Name: caseSensitiveLikeOption, Choices: []string{"true", "false"}, AllowRemote: true}},
		ConnKeys:    newKeyRules(),
		SQLRules:    newSQLRules(),
		Masking:     newMaskingRules(),
		Plans:       newPlanRules(),
		SelfCheck:   newSelfCheck(),
		Diagnostics: newDiagnosticRules,
		Literals:    engine.LiteralRules{True: "1", False: "0", Date: "'%s'", Timestamp: "'%s'"}, // TRUE could name a column
	}
})

// Catalog implements [engine.Engine].
func (e Engine) Catalog() engine.Catalog { return e }

// SQLBuilder implements [engine.Engine].
func (e Engine) SQLBuilder() engine.SQLBuilder { return e }

// QuoteName implements [engine.SQLBuilder].
func (Engine) QuoteName(name string) string { return engine.Enclose(`"`, name, `"`) }

// QuoteText implements [engine.SQLBuilder].
func (Engine) QuoteText(text string) string {
	// A NUL would end the statement.
	return strings.ReplaceAll(engine.Enclose("'", text, "'"), "\x00", "'||char(0)||'")
}
