package enginetest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// CheckDiagnosticSQL returns each query of e's checks, after asserting that the project's parser
// accepts it and that it mentions every column that its probes use. It needs no server.
func CheckDiagnosticSQL(t *testing.T, e engine.Engine) (statements []string) {
	t.Helper()
	rules := e.Describe().Diagnostics()
	queries := append(slices.Clone(rules.LockWaits), rules.Sessions, rules.Indexes, rules.ForeignKeys)
	placeholder := regexp.MustCompile(`\{([a-z_]+)`)
	for _, probe := range rules.Probes {
		queries = append(queries, probe.Query)
		assert.Contains(t, probe.Query.SQL, probe.Measure)
		for column := range probe.When {
			assert.Contains(t, probe.Query.SQL, column)
		}
		for _, match := range placeholder.FindAllStringSubmatch(probe.Object+probe.Evidence+probe.Fix, -1) {
			assert.Contains(t, probe.Query.SQL, match[1])
		}
	}
	for _, query := range queries {
		for ; query != nil; query = query.Fallback {
			statements = append(statements, query.SQL, query.Requirement, query.OnlyIf)
		}
	}
	slices.Sort(statements)
	statements = slices.DeleteFunc(slices.Compact(statements), func(sql string) bool { return strings.TrimSpace(sql) == "" })
	for _, sql := range statements {
		if _, err := validator.ParseSyntax(e.Describe().Dialect(), sql); err != nil {
			t.Errorf("%v in:\n%s", err, sql)
		}
	}
	return statements
}
