package oracle

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
)

// TestDiagnosticsParse needs no server, so it shows only that the syntax is right.
func TestDiagnosticsParse(t *testing.T) {
	statements := enginetest.CheckDiagnosticSQL(t, Engine{})
	t.Run("no licensed views", func(t *testing.T) {
		assert.NotContains(t, strings.ToUpper(strings.Join(statements, "\n")),
			"_HIST", "AWR", "WRH$", "WRM$", "$ASH", "SQL_MONITOR", "PLAN_MONITOR", "ADVISOR", "ADDM", "METRIC", "DBMS_")
	})
	t.Run("SQLcl", func(t *testing.T) { checkGrammar(t, statements...) })
}
