package mssql

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// TestCatalogParses needs no server, so it shows only that the syntax is right.
func TestCatalogParses(t *testing.T) {
	e := Engine{}
	sample := "SELECT MIN(v) AS lo FROM (" + e.BuildLimitedSelect(5, e.BuildTextCast("[a b]")+" AS v FROM [t]") + ") s"
	queries := []string{tablesSQL, columnsSQL, indexesSQL, foreignKeysSQL, schemaVersionSQL, productSQL, routinesSQL, sample, "SELECT 1 AS n FROM t" + e.BuildSampleClause(0.5)}
	for _, sql := range append(queries, e.buildDefinitionQuery(engine.RelationName{}), e.buildDefinitionQuery(engine.RelationName{Schema: "dbo", Name: "t"})) {
		mustParse(t, sql)
		if _, err := validator.Validate(e.Describe().Dialect(), sql, nil); err != nil {
			t.Errorf("%v in:\n%s", err, sql)
		}
	}
}
