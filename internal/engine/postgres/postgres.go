// Package postgres reaches PostgreSQL through psql.
package postgres

import (
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// Engine implements [engine.Engine].
type Engine struct{}

// Describe implements [engine.Engine].
func (Engine) Describe() *engine.Descriptor { return descriptor() }

const defaultPort = 5432

var descriptor = sync.OnceValue(func() *engine.Descriptor {
	return &engine.Descriptor{
		Type:        "postgres",
		Aliases:     []string{"postgresql", "pg", "pgsql", "psql"},
		Title:       "PostgreSQL",
		DefaultPort: defaultPort,
		Client: cli.Program{
			Names:       []string{"psql"},
			VersionFlag: "--version",
			// Debian's psql is a Perl script that takes longer to start than a login does.
			WrapperScript: "pg_wrapper",
			Directories: []string{
				"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin",
				"$BREW/opt/libpq/bin", "$BREW/opt/postgresql@*/bin",
				"/Applications/Postgres.app/Contents/Versions/latest/bin", "/Library/PostgreSQL/*/bin",
				"$ProgramFiles/PostgreSQL/*/bin",
			},
		},
		FindUserPassword: findUserPassword,
		Install: engine.InstallInstructions{
			Windows: "winget install -e --id PostgreSQL.PostgreSQL.18",
			Linux:   "sudo apt install postgresql-client (Fedora: dnf install postgresql; Alpine: apk add postgresql-client; Arch: pacman -S postgresql-libs)",
			MacOS:   "brew install libpq",
		},
		Detection:       newDetectionHints(),
		AcceptsHostList: true,
		Options:         newOptionSpecs(),
		ConnKeys:        newKeyRules(),
		SQLRules:        newSQLRules(),
		Masking:         newMaskingRules(),
		Plans:           newPlanRules(),
		SelfCheck:       newSelfCheck(),
		Diagnostics:     newDiagnosticRules,
	}
})

// Catalog implements [engine.Engine].
func (e Engine) Catalog() engine.Catalog { return e }

// SQLBuilder implements [engine.Engine].
func (e Engine) SQLBuilder() engine.SQLBuilder { return e }
