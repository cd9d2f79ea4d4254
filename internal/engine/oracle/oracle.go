// Package oracle reaches Oracle through sqlplus.
//
// sqlplus interprets its input and reformats values on output, so it is given
// neither. A query travels as hex inside one PL/SQL block (query.sql), which
// runs it and prints the result as hex too.
package oracle

import (
	"iter"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// Engine implements [engine.Engine].
type Engine struct{}

// Describe implements [engine.Engine].
func (Engine) Describe() *engine.Descriptor { return descriptor() }

var descriptor = sync.OnceValue(func() *engine.Descriptor {
	const zips = "unpack Instant Client's Basic and SQL*Plus zips from https://www.oracle.com/database/technologies/instant-client/downloads.html into "
	return &engine.Descriptor{
		Type:        "oracle",
		Aliases:     []string{"oracledb", "oci"},
		Title:       "Oracle",
		DefaultPort: 1521,
		Client: cli.Program{
			Names:       []string{"sqlplus"},
			VersionFlag: "-V",
			Environment: buildEnvironment,
			Directories: []string{
				"$ORACLE_HOME/bin", "/opt/oracle/instantclient*", "/usr/lib/oracle/*/client64/bin",
				"$SystemDrive/oracle/instantclient*",
			},
			ContainerDirectories: []string{"$ORACLE_HOME/bin"},
		},
		Install: engine.InstallInstructions{
			Windows: zips + `C:\oracle`,
			Linux:   zips + "/opt/oracle, and install libaio (Debian 12: sudo apt install libaio1)",
			MacOS:   "brew install InstantClientTap/instantclient/instantclient-sqlplus",
		},
		Detection:   newDetectionHints(),
		Options:     newOptionSpecs(),
		ConnKeys:    newKeyRules(),
		SQLRules:    newSQLRules(),
		Masking:     newMaskingRules(),
		Plans:       newPlanRules(),
		SelfCheck:   newSelfCheck(),
		Diagnostics: newDiagnosticRules,
		Literals:    engine.LiteralRules{True: "1", False: "0", OneRowTable: "sys.dual"}, // SQL has no booleans before 23ai
	}
})

// Catalog implements [engine.Engine].
func (e Engine) Catalog() engine.Catalog { return e }

// SQLBuilder implements [engine.Engine].
func (e Engine) SQLBuilder() engine.SQLBuilder { return e }

// QuoteName implements [engine.SQLBuilder].
func (Engine) QuoteName(name string) string {
	// No Oracle name holds these, and a doubled quote could be read as a name and
	// its alias. The empty name is an error wherever it stands.
	if strings.ContainsAny(name, "\"\x00") {
		return `""`
	}
	return `"` + name + `"`
}

// QuoteText implements [engine.SQLBuilder]. Oracle reads empty text as NULL.
func (Engine) QuoteText(text string) string {
	const maxLiteralBytes = 4000
	if len(text) <= maxLiteralBytes {
		return engine.Enclose("'", text, "'")
	}
	var literals []string
	for piece := range splitText(text, maxLiteralBytes/2) {
		literals = append(literals, "TO_CLOB("+engine.Enclose("'", piece, "'")+")")
	}
	return "(" + strings.Join(literals, " || ") + ")"
}

// splitText splits text between characters, into parts of at most size bytes.
func splitText(text string, size int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			end := min(size, len(text))
			for end < len(text) && end > size-utf8.UTFMax && !utf8.RuneStart(text[end]) {
				end--
			}
			if !yield(text[:end]) {
				return
			}
			text = text[end:]
		}
	}
}
