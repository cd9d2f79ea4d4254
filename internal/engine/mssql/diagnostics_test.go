package mssql

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
)

// TestDiagnosticsParse needs no server, so it shows only that the syntax is right.
func TestDiagnosticsParse(t *testing.T) {
	for _, sql := range enginetest.CheckDiagnosticSQL(t, Engine{}) {
		mustParse(t, sql)
	}
}
