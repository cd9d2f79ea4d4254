package sqlite

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

// ordinaryTables leaves out virtual tables and their shadow tables.
const ordinaryTables = `WITH t AS MATERIALIZED (
  SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND substr(name, 1, 7) <> 'sqlite_')
`

const (
	// An INTEGER PRIMARY KEY is the rowid, and has no entry in the index list.
	indexColumnsSQL = ordinaryTables + `SELECT t.name AS table_name, i.name AS index_name, c.seqno AS key_position, c.name AS column_name,
  c."desc" || upper(c.coll) AS column_options, i."unique" AS is_unique, i.origin <> 'c' AS is_required, i.partial AS is_partial
FROM t CROSS JOIN pragma_index_list(t.name) i CROSS JOIN pragma_index_xinfo(i.name) c WHERE c.key
UNION ALL
SELECT t.name, 'INTEGER PRIMARY KEY', 0, max(c.name), '0BINARY', 1, 1, 0 FROM t CROSS JOIN pragma_table_info(t.name) c WHERE c.pk
GROUP BY t.name HAVING count(*) = 1 AND upper(max(c.type)) = 'INTEGER' AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')`

	foreignKeyColumnsSQL = ordinaryTables + `SELECT t.name AS table_name, k.id AS key_name, k.seq AS key_position, k."from" AS column_name
FROM t CROSS JOIN pragma_foreign_key_list(t.name) k`

	fileSizeSQL = `SELECT page_count * page_size AS total_bytes, iif(freelist_count * 3 > page_count, freelist_count * page_size, NULL) AS free_bytes
FROM pragma_page_count, pragma_page_size, pragma_freelist_count`
)

func newDiagnosticRules() engine.DiagnosticRules {
	const indexedTables = "SELECT DISTINCT tbl_name AS table_name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL"
	return engine.DiagnosticRules{
		FileLockSQL: "SELECT 1 FROM sqlite_schema LIMIT 1",
		Indexes:     &engine.DiagnosticQuery{SQL: indexColumnsSQL},
		ForeignKeys: &engine.DiagnosticQuery{SQL: foreignKeyColumnsSQL},
		DropIndex:   "DROP INDEX {index_name:name};",
		CreateIndex: "CREATE INDEX {index_name:name} ON {table} ({columns});",
		Probes: []engine.Probe{
			{
				Check: engine.CheckSequenceExhaustion,
				Query: &engine.DiagnosticQuery{
					SQL: `SELECT name AS table_name, CAST(seq AS integer) AS current_value, 9223372036854775807 AS limit_value,
  seq / 92233720368547758.07 AS used_percent FROM sqlite_sequence`,
					OnlyIf: "SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_sequence'",
				},
				Object: "{table}", Fix: "Renumber the rows, then lower the table's value in sqlite_sequence.",
			},
			{
				Check: engine.CheckStaleStatistics, Severity: engine.SeverityInfo,
				// sqlite_stat1 does not exist before the first ANALYZE, and has no row for an empty table.
				Query: &engine.DiagnosticQuery{
					SQL: indexedTables + ` AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_stat1')
  AND (SELECT page_count * page_size FROM pragma_page_count, pragma_page_size) >= 1048576`,
				},
				Evidence: "ANALYZE has never run, so the planner guesses which index is selective", Fix: "ANALYZE;",
			},
			{Check: engine.CheckBloat, Query: &engine.DiagnosticQuery{SQL: fileSizeSQL}, Object: "the database file", Fix: "VACUUM; -- blocks writers"},
			{
				Check: engine.CheckMissingPrimaryKey, Severity: engine.SeverityInfo,
				Query: &engine.DiagnosticQuery{
					SQL: ordinaryTables + "SELECT name AS table_name FROM t WHERE NOT EXISTS (SELECT 1 FROM pragma_table_info(t.name) WHERE pk)",
				},
				Evidence: "no primary key, so rows can be duplicated and VACUUM can change their rowids",
				Fix:      "Recreate the table with a PRIMARY KEY, and copy its rows.",
			},
			engine.NewSettingProbe(&engine.DiagnosticQuery{SQL: "SELECT 'journal_mode' AS name, journal_mode AS value FROM pragma_journal_mode"},
				"journal_mode", "delete", engine.SeverityInfo, "readers and a writer block each other", "PRAGMA journal_mode = WAL;"),
		},
	}
}
