// Package all lists the engines.
package all

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/mssql"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/mysql"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/oracle"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/sqlite"
)

// Engines returns every engine that dbcli-mcp supports. It panics if one of them
// has an incomplete descriptor, which is a programming error.
func Engines() engine.Set {
	engines, err := engine.NewSet(
		postgres.Engine{},
		mysql.Engine{},
		mysql.Engine{MariaDB: true},
		mssql.Engine{},
		oracle.Engine{},
		sqlite.Engine{},
	)
	if err != nil {
		panic(err)
	}
	return engines
}
