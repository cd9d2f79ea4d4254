// Package mysql connects to MySQL and MariaDB through the mysql or mariadb client.
// Either client works with either server, so flags depend on the client and SQL on
// the server that answers.
package mysql

import (
	"cmp"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Engine implements [engine.Engine].
type Engine struct{ MariaDB bool }

// Describe implements [engine.Engine].
func (e Engine) Describe() *engine.Descriptor {
	if e.MariaDB {
		return mariaDBDescriptor()
	}
	return mysqlDescriptor()
}

var (
	mysqlDescriptor   = sync.OnceValue(Engine{}.newDescriptor)
	mariaDBDescriptor = sync.OnceValue(Engine{MariaDB: true}.newDescriptor)
)

func (e Engine) newDescriptor() *engine.Descriptor {
	d := &engine.Descriptor{
		Type:        "mysql",
		Title:       "MySQL",
		DefaultPort: 3306,
		Client: cli.Program{
			Names:       []string{"mysql", "mariadb"},
			VersionFlag: "--version",
			Directories: []string{
				"$BREW/opt/mysql-client*/bin", "$BREW/opt/mysql@*/bin", "$BREW/opt/mariadb*/bin",
				"/usr/local/mysql/bin", "/Applications/MAMP/Library/bin", "/opt/lampp/bin",
				"$ProgramFiles/MySQL/MySQL Server */bin", "$ProgramFiles/MariaDB */bin", "C:/xampp/mysql/bin",
			},
		},
		Install: engine.InstallInstructions{
			Windows: "winget install Oracle.MySQL",
			Linux:   "sudo apt install default-mysql-client (Debian, Ubuntu) or sudo dnf install mysql (Fedora, RHEL)",
			MacOS:   "brew install mysql-client",
		},
		Detection: e.newDetectionHints(),
		Options: []engine.OptionSpec{
			engine.SSLModeOption(), {Name: "sslrootcert"}, {Name: "sslcert"}, {Name: "sslkey"}, {Name: "schema"}, {Name: "socket"},
			{Name: charsetOption, AllowRemote: true}, {Name: collationOption, AllowRemote: true}, {Name: variablesOption, AllowRemote: true},
		},
		SQLRules:        newSQLRules(mysqlFunctions),
		Masking:         newMaskingRules(),
		Plans:           e.newPlanRules(),
		SelfCheck:       newSelfCheck(),
		Diagnostics:     newDiagnosticRules,
		ConnKeys:        newKeyRules(),
		DependsOnSyntax: dependsOnSyntax,
	}
	if e.MariaDB {
		d.Type, d.Aliases, d.Title = "mariadb", []string{"maria"}, "MariaDB"
		d.Client.Names = []string{"mariadb", "mysql"}
		d.SQLRules = newSQLRules(mariaFunctions)
		d.Install = engine.InstallInstructions{
			Windows: "winget install MariaDB.Server",
			Linux:   "sudo apt install mariadb-client (Debian, Ubuntu) or sudo dnf install mariadb (Fedora, RHEL)",
			MacOS:   "brew install mariadb",
		}
	}
	return d
}

// Catalog implements [engine.Engine].
func (e Engine) Catalog() engine.Catalog { return e }

// SQLBuilder implements [engine.Engine].
func (e Engine) SQLBuilder() engine.SQLBuilder { return e }

// QuoteName implements [engine.SQLBuilder].
func (Engine) QuoteName(name string) string { return engine.Enclose("`", name, "`") }

// QuoteText implements [engine.SQLBuilder]. The literal has the same value with and without NO_BACKSLASH_ESCAPES.
func (Engine) QuoteText(text string) string {
	if strings.ContainsAny(text, "\\\x00") {
		return encodeText(text)
	}
	return engine.Enclose("'", text, "'")
}

// ValidateConfig implements [engine.Engine].
func (e Engine) ValidateConfig(c engine.Config) error {
	if err := cmp.Or(c.ValidateCommon(e.Describe()), validateSessionOptions(c.Options)); err != nil {
		return err
	}
	if schema := c.Options.Schema; schema != "" && c.Database != "" && schema != c.Database {
		return fault.New(fault.BadArgument, "schema and database differ, but in %s they are the same thing", e.Describe().Title).
			WithHint("Remove schema.")
	}
	if c.Options.Socket != "" {
		return nil
	}
	return cmp.Or(engine.ValidateHost(c.Host), validateTLS(c.Options))
}
