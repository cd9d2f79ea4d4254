package oracle

import (
	"slices"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// TestCatalogParses needs no server, so it shows only that the syntax is right.
func TestCatalogParses(t *testing.T) {
	e := Engine{}
	sample := "SELECT MIN(v) AS lo FROM (" + e.BuildLimitedSelect(5, e.BuildTextCast(`"a b"`)+` AS v FROM "t"`) + ") s"
	queries := []string{tablesSQL, columnsSQL, indexesSQL, foreignKeysSQL, schemaVersionSQL, productSQL, routinesSQL, sample, "SELECT 1 AS n FROM t" + e.BuildSampleClause(0.5)}
	queries = slices.Concat(queries, e.buildDefinitionQueries(engine.RelationName{}), e.buildDefinitionQueries(engine.RelationName{Schema: "APP", Name: "T"}))
	for _, sql := range queries {
		if _, err := validator.Validate(e.Describe().Dialect(), sql, nil); err != nil {
			t.Errorf("%v in:\n%s", err, sql)
		}
	}
	t.Run("SQLcl", func(t *testing.T) { checkGrammar(t, queries...) })
}
