package mssql

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

// NOLOCK keeps a catalog view from waiting for a transaction that has changed a table's definition.
const (
	dropIndexFix = "DROP INDEX {index_name:name} ON {table};"
	tableColumns = "s.name AS schema_name, t.name AS table_name"
	userTables   = "sys.tables t WITH (NOLOCK) JOIN sys.schemas s WITH (NOLOCK) ON s.schema_id = t.schema_id AND t.is_ms_shipped = 0"
	userIndexes  = userTables + " JOIN sys.indexes i WITH (NOLOCK) ON i.object_id = t.object_id AND i.is_hypothetical = 0"
	rowCountSQL  = "(SELECT SUM(p.[rows]) FROM sys.partitions p WITH (NOLOCK) WHERE p.object_id = t.object_id AND p.index_id IN (0, 1))"

	indexColumnsSQL = `SELECT ` + tableColumns + `, i.name AS index_name, k.key_ordinal AS key_position, c.name AS column_name,
  CONVERT(int, k.is_descending_key) AS column_options, CASE WHEN i.type > 2 THEN i.type END AS index_method,
  CONVERT(nvarchar(4000), (SELECT ' ' + CONVERT(varchar(10), n.column_id) FROM sys.index_columns n WITH (NOLOCK)
    WHERE n.object_id = i.object_id AND n.index_id = i.index_id AND n.is_included_column = 1 ORDER BY n.column_id FOR XML PATH(''))) AS included_columns,
  CONVERT(int, i.is_unique) AS is_unique, CONVERT(int, i.has_filter) AS is_partial, CONVERT(int, i.is_disabled) AS is_unusable,
  CASE WHEN i.type = 1 OR i.is_primary_key = 1 OR i.is_unique_constraint = 1 OR EXISTS (
    SELECT 1 FROM sys.foreign_keys f WITH (NOLOCK) WHERE f.referenced_object_id = i.object_id AND f.key_index_id = i.index_id) THEN 1 ELSE 0 END AS is_required
FROM ` + userIndexes + `
JOIN sys.index_columns k WITH (NOLOCK) ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
JOIN sys.columns c WITH (NOLOCK) ON c.object_id = k.object_id AND c.column_id = k.column_id`

	foreignKeyColumnsSQL = `SELECT ` + tableColumns + `, k.constraint_object_id AS key_name, k.constraint_column_id AS key_position, c.name AS column_name,
  ` + rowCountSQL + ` AS row_count
FROM ` + userTables + ` JOIN sys.foreign_key_columns k WITH (NOLOCK) ON k.parent_object_id = t.object_id
JOIN sys.columns c WITH (NOLOCK) ON c.object_id = k.parent_object_id AND c.column_id = k.parent_column_id`

	identitiesSQL = `SELECT *, 100 * CONVERT(float, current_value) / NULLIF(limit_value, 0) AS used_percent FROM (
  SELECT ` + tableColumns + `, c.name AS column_name, CONVERT(decimal(38), c.last_value) AS current_value,
    CONVERT(int, SIGN(CONVERT(float, c.increment_value))) * CASE c.system_type_id WHEN 48 THEN 255 WHEN 52 THEN 32767 WHEN 56 THEN 2147483647
      WHEN 127 THEN 9223372036854775807 ELSE CONVERT(decimal(38), REPLICATE('9', c.[precision])) END AS limit_value
  FROM ` + userTables + ` JOIN sys.identity_columns c WITH (NOLOCK) ON c.object_id = t.object_id) identities`

	sequencesSQL = `SELECT *, 100 * (CONVERT(float, current_value) - first_value) / NULLIF(CONVERT(float, limit_value) - first_value, 0) AS used_percent FROM (
  SELECT SCHEMA_NAME(schema_id) AS schema_name, name AS table_name, CONVERT(float, start_value) AS first_value, CONVERT(decimal(38), current_value) AS current_value,
    CONVERT(decimal(38), CASE WHEN CONVERT(float, [increment]) > 0 THEN maximum_value ELSE minimum_value END) AS limit_value
  FROM sys.sequences WITH (NOLOCK) WHERE is_cycling = 0) sequences`

	statisticsSQL = `SELECT ` + tableColumns + `, MAX(p.[rows]) AS row_count, MAX(CASE WHEN p.modification_counter > p.[rows] / 4 THEN p.modification_counter END) AS changed_count
FROM ` + userTables + ` JOIN sys.stats x WITH (NOLOCK) ON x.object_id = t.object_id
CROSS APPLY sys.dm_db_stats_properties(x.object_id, x.stats_id) p GROUP BY s.name, t.name`
)

// newDefinitionQuery is for the catalog views, which silently omit the objects on which the login has no permission.
func newDefinitionQuery(sql string) *engine.DiagnosticQuery {
	return &engine.DiagnosticQuery{
		SQL: sql, Needs: "GRANT VIEW DEFINITION on the database", RunsPartially: true,
		Requirement: `SELECT 1 AS is_granted WHERE HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION') = 1
  OR HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'SELECT') = 1`,
	}
}

func listTableProbes() []engine.Probe {
	return []engine.Probe{
		{
			Check: engine.CheckSequenceExhaustion, Query: newDefinitionQuery(identitiesSQL),
			Fix: "ALTER TABLE {table} ALTER COLUMN {column_name:name} bigint NOT NULL; -- drop its keys first; widen foreign keys too",
		},
		{
			Check: engine.CheckSequenceExhaustion, Query: newDefinitionQuery(sequencesSQL),
			Object: "{table}", Fix: "Raise the sequence's MAXVALUE, or recreate it as bigint.",
		},
		{
			Check: engine.CheckInvalidIndex, Severity: engine.SeverityWarning,
			Query:    newDefinitionQuery("SELECT " + tableColumns + ", i.name AS index_name FROM " + userIndexes + " WHERE i.is_disabled = 1"),
			Evidence: "it is disabled, so no query uses it", Fix: "ALTER INDEX {index_name:name} ON {table} REBUILD;",
		},
		{
			Check: engine.CheckMissingPrimaryKey,
			Query: newDefinitionQuery("SELECT " + tableColumns + ", COALESCE(" + rowCountSQL + ", 0) AS row_count FROM " + userTables + `
WHERE t.temporal_type <> 1 AND NOT EXISTS (SELECT 1 FROM sys.indexes i WITH (NOLOCK) WHERE i.object_id = t.object_id AND i.is_primary_key = 1)`),
		},
		{
			Check: engine.CheckStaleStatistics, Fix: "UPDATE STATISTICS {table};",
			Query: &engine.DiagnosticQuery{
				SQL: statisticsSQL, Needs: "SELECT on the database, without which statistics are not listed", RunsPartially: true,
				Requirement: "SELECT 1 AS is_granted WHERE HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'SELECT') = 1",
			},
		},
		{
			// Measuring the fill of each page would read every table, so this covers only the pages that are reserved and unused.
			Check: engine.CheckBloat, Fix: "ALTER TABLE {table} REBUILD; -- blocks reads and writes unless ONLINE = ON",
			Query: newUsageQuery(`SELECT ` + tableColumns + `, 8192 * SUM(p.reserved_page_count) AS total_bytes,
  8192 * SUM(p.reserved_page_count - p.used_page_count) AS free_bytes
FROM ` + userTables + ` JOIN sys.dm_db_partition_stats p ON p.object_id = t.object_id
GROUP BY s.name, t.name HAVING SUM(p.reserved_page_count) > 2 * SUM(p.used_page_count)`),
		},
		{
			Check: engine.CheckUnusedIndex, Fix: dropIndexFix,
			Query: newUsageQuery(`SELECT ` + tableColumns + `, i.name AS index_name, ` + counterSeconds + ` AS counter_seconds,
  CASE WHEN ` + counterSeconds + ` < 7 * 86400 THEN 1 ELSE 0 END AS is_weak,
  (SELECT 8192 * SUM(p.used_page_count) FROM sys.dm_db_partition_stats p WHERE p.object_id = i.object_id AND p.index_id = i.index_id) AS index_bytes
FROM ` + userIndexes + `
LEFT JOIN sys.dm_db_index_usage_stats u ON u.database_id = DB_ID() AND u.object_id = i.object_id AND u.index_id = i.index_id
WHERE i.type = 2 AND i.is_disabled = 0 AND t.is_memory_optimized = 0 AND COALESCE(u.user_seeks + u.user_scans + u.user_lookups, 0) = 0`),
		},
	}
}

// newUsageQuery joins catalog views with management views. The latter fail without their permission.
func newUsageQuery(sql string) *engine.DiagnosticQuery {
	query := newDefinitionQuery(sql)
	query.Needs = "GRANT VIEW SERVER STATE, and VIEW DEFINITION on the database"
	return query
}
