package mysql

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

const (
	dropIndexFix = "ALTER TABLE {table} DROP INDEX {index_name:name};"
	tableColumns = "CONVERT(table_schema USING utf8mb4) AS schema_name, CONVERT(table_name USING utf8mb4) AS table_name"

	// information_schema silently omits the tables on which the login has no privilege.
	seesAllTablesSQL = `SELECT 1 FROM (SELECT grantee, privilege_type, '%' AS pattern FROM information_schema.user_privileges
  UNION ALL SELECT grantee, privilege_type, table_schema FROM information_schema.schema_privileges) p
WHERE privilege_type IN ('SELECT', 'REFERENCES') AND CAST(DATABASE() AS BINARY) LIKE CAST(pattern AS BINARY)
  AND CAST(REPLACE(grantee, '''', '') AS BINARY) = CAST(CURRENT_USER() AS BINARY)`
	needsAllTables = "a database in the connection, with SELECT or REFERENCES on all of it granted directly"

	foreignKeyColumnsSQL = `SELECT ` + tableColumns + `, constraint_name AS key_name, ordinal_position AS key_position, column_name
FROM information_schema.key_column_usage WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL`

	// MariaDB would run a join of these two views without an index, so the rows are grouped instead.
	// The free space of a shared tablespace is not one table's.
	tableFactsSQL = `SELECT MAX(schema_name) AS schema_name, MAX(table_name) AS table_name,
  IF(MAX(is_key) = 1, NULL, COALESCE(MAX(table_rows), 0)) AS row_count, MAX(data_bytes) + MAX(free_bytes) AS total_bytes,
  IF(2 * MAX(free_bytes) > MAX(data_bytes) AND @@innodb_file_per_table, MAX(free_bytes), NULL) AS free_bytes,
  MAX(column_name) AS column_name, MAX(next_value) - 1 AS current_value, MAX(limit_value) AS limit_value,
  100e0 * (MAX(next_value) - 1) / MAX(limit_value) AS used_percent
FROM (SELECT ` + tableColumns + `, 1 AS is_table, table_rows, data_length + index_length AS data_bytes, data_free AS free_bytes,
    NULLIF(auto_increment, 0) AS next_value, 0 AS is_key, NULL AS column_name, NULL AS limit_value
  FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
  UNION ALL
  SELECT ` + tableColumns + `, 0, NULL, NULL, NULL, NULL, column_key = 'PRI', IF(extra LIKE '%auto_increment%', CONVERT(column_name USING utf8mb4), NULL),
    IF(extra LIKE '%auto_increment%', 18446744073709551615 >> (IF(column_type LIKE '%unsigned%', 0, 1)
      + CASE data_type WHEN 'tinyint' THEN 56 WHEN 'smallint' THEN 48 WHEN 'mediumint' THEN 40 WHEN 'int' THEN 32 ELSE 0 END), NULL)
  FROM information_schema.columns WHERE table_schema = DATABASE() AND (column_key = 'PRI' OR extra LIKE '%auto_increment%')) facts
GROUP BY CAST(table_name AS BINARY) HAVING MAX(is_table) = 1`
)

func newTablesQuery(sql string, fallback *engine.DiagnosticQuery) *engine.DiagnosticQuery {
	return &engine.DiagnosticQuery{SQL: sql, Requirement: seesAllTablesSQL, Needs: needsAllTables, RunsPartially: true, Fallback: fallback}
}

func newIndexesQuery() (query *engine.DiagnosticQuery) {
	for _, isInvisible := range []string{"0", "ignored = 'YES'", "is_visible = 'NO'"} { // the last is tried first
		query = newTablesQuery(`SELECT `+tableColumns+`, index_name, seq_in_index AS key_position, column_name,
  CONCAT_WS(' ', collation, sub_part) AS column_options, NULLIF(index_type, 'BTREE') AS index_method, non_unique = 0 AS is_unique,
  index_name = 'PRIMARY' AS is_required, comment = 'disabled' OR `+isInvisible+` AS is_unusable, comment = 'disabled' AS is_disabled
FROM information_schema.statistics WHERE table_schema = DATABASE()`, query)
	}
	return query
}

// newModifiedRowsQuery reads InnoDB's counters only if automatic recalculation is off somewhere:
// that opens every table, and so queues behind a waiting ALTER TABLE. InnoDB encodes a special character of a name with @.
func newModifiedRowsQuery() (query *engine.DiagnosticQuery) {
	for _, view := range []string{"innodb_sys_tablestats", "innodb_tablestats"} {
		query = &engine.DiagnosticQuery{
			SQL: `SELECT DATABASE() AS schema_name, SUBSTRING_INDEX(SUBSTRING_INDEX(name, '/', -1), '#', 1) AS table_name,
  num_rows AS row_count, modified_counter AS changed_count, name LIKE '%@%' AS is_unreadable
FROM information_schema.` + view + ` WHERE modified_counter > GREATEST(num_rows / 4, 50)
  AND (CAST(SUBSTRING_INDEX(name, '/', 1) AS BINARY) = CAST(DATABASE() AS BINARY) OR name LIKE '%@%/%')`,
			OnlyIf: `SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE()
  AND (LOWER(create_options) LIKE '%stats_auto_recalc=0%' OR NOT @@innodb_stats_auto_recalc) LIMIT 1`,
			Requirement: "SELECT 1 FROM (" + hasProcessSQL + ") p WHERE DATABASE() IS NOT NULL AND NOT EXISTS (" +
				"SELECT 1 FROM information_schema.processlist WHERE state = 'Waiting for table metadata lock')",
			Needs: needsProcess + ", no wait for a metadata lock, and names of letters, digits and _", Fallback: query,
		}
	}
	return query
}

func listTableProbes(indexes *engine.DiagnosticQuery) []engine.Probe {
	tables := newTablesQuery(tableFactsSQL, nil)
	unusedIndexes := newStatusQuery(engine.DiagnosticQuery{
		Requirement: `SELECT 1 FROM performance_schema.setup_instruments
WHERE name = 'wait/io/table/sql/handler' AND enabled = 'YES' AND @@performance_schema AND DATABASE() IS NOT NULL`,
		Needs: "performance_schema = ON, and GRANT SELECT ON performance_schema.*",
	}, func(getStatus func(string) string) string {
		// The row with no index name counts inserts.
		const usage = "FROM performance_schema.table_io_waits_summary_by_index_usage WHERE object_schema = DATABASE()"
		return `SELECT i.*, w.write_count, ` + getStatus("Uptime") + ` AS counter_seconds, ` + getStatus("Uptime") + ` < 7 * 86400 AS is_weak
FROM (SELECT object_schema AS schema_name, object_name AS table_name, index_name ` + usage + ` AND index_name <> 'PRIMARY' AND count_star = 0) i
JOIN (SELECT object_name, SUM(count_write) AS write_count ` + usage + ` GROUP BY object_name) w ON w.object_name = i.table_name`
	})
	return []engine.Probe{
		{
			Check: engine.CheckSequenceExhaustion, Query: tables,
			Fix: "ALTER TABLE {table} MODIFY {column_name:name} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT; -- copies the table; widen foreign keys too",
		},
		{Check: engine.CheckMissingPrimaryKey, Query: tables},
		{
			// InnoDB keeps a few free extents in every large file.
			Check: engine.CheckBloat, Query: tables, Thresholds: engine.Thresholds{Info: 10 << 20, Warning: 100 << 20},
			Fix: "OPTIMIZE TABLE {table}; -- rebuilds the table",
		},
		{
			Check: engine.CheckInvalidIndex, Query: indexes, When: map[string]string{"is_disabled": "1", "key_position": "1"}, Severity: engine.SeverityWarning,
			Evidence: "it is disabled, so no query uses it", Fix: "ALTER TABLE {table} ENABLE KEYS;",
		},
		{Check: engine.CheckStaleStatistics, Query: newModifiedRowsQuery(), Fix: "ANALYZE TABLE {table};"},
		{
			Check: engine.CheckUnusedIndex, Query: unusedIndexes, Measure: "write_count", Thresholds: engine.Thresholds{Info: 1000, Warning: 100_000},
			Evidence: "no reads but {write_count} row writes in {counter_seconds:duration} of counters on this server; a replica may still use it",
			Fix:      dropIndexFix,
		},
	}
}
