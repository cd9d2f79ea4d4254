package query

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

// A statsSource builds the queries for the rows that [Database.ColumnStats] measures.
// table, column and condition are SQL.
type statsSource struct {
	builder       engine.SQLBuilder
	table, column string
	condition     string // empty for all rows
	// estimatedRows is zero if the table cannot be sampled.
	estimatedRows int64
}

// buildSampleClause returns the clause that selects about rowCount rows from across the
// table. It is empty if the table has no more than that, or cannot be sampled.
func (s statsSource) buildSampleClause(rowCount int) string {
	if s.estimatedRows <= int64(rowCount) {
		return ""
	}
	const minPercent = 0.000001 // Oracle's
	return s.builder.BuildSampleClause(max(minPercent, 99*float64(rowCount)/float64(s.estimatedRows)))
}

// buildSelect selects value, as dbcli_value, from at most rowLimit rows. Aliases have
// a prefix, since on Oracle a short name may be a function.
func (s statsSource) buildSelect(value, sampleClause string, rowLimit int) string {
	rest := value + " AS dbcli_value FROM " + s.table + sampleClause
	if s.condition != "" {
		rest += " WHERE " + s.condition
	}
	return s.builder.BuildLimitedSelect(rowLimit, rest)
}
