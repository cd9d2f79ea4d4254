package oracle

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// No query here may read AWR, ASH or SQL Monitor: one read of those needs a paid licence.

const (
	endSessionFix  = "ALTER SYSTEM KILL SESSION '{session_id},{serial_number}'; -- rolls back its transaction"
	dropIndexFix   = "DROP INDEX {index_owner:name}.{index_name:name};"
	counterSeconds = "(SELECT ROUND(86400 * (SYSDATE - startup_time)) FROM SYS.V_$INSTANCE)"

	// A descending or function-based column is a hidden one, named SYS_NC and a number.
	indexColumnsSQL = `SELECT i.table_owner AS schema_name, i.table_name, i.owner AS index_owner, i.index_name, c.column_position AS key_position,
  CASE WHEN c.column_name NOT LIKE 'SYS_NC%$' THEN c.column_name END AS column_name, NULLIF(REPLACE(i.index_type, 'IOT - TOP', 'NORMAL'), 'NORMAL') AS index_method,
  CASE i.uniqueness WHEN 'UNIQUE' THEN 1 ELSE 0 END AS is_unique,
  CASE WHEN EXISTS (SELECT 1 FROM SYS.DBA_CONSTRAINTS k WHERE k.owner = i.table_owner AND k.table_name = i.table_name AND k.index_name = i.index_name)
    THEN 1 ELSE 0 END AS is_required,
  CASE WHEN i.status = 'UNUSABLE' OR i.visibility = 'INVISIBLE' THEN 1 ELSE 0 END AS is_unusable
FROM SYS.DBA_INDEXES i JOIN SYS.DBA_IND_COLUMNS c ON c.index_owner = i.owner AND c.index_name = i.index_name
WHERE i.dropped = 'NO' AND i.table_owner IN ` + listed

	userTables = `(SELECT owner AS schema_name, table_name, num_rows, blocks, avg_row_len, tablespace_name FROM SYS.DBA_TABLES
  WHERE nested = 'NO' AND secondary = 'N' AND dropped = 'NO' AND temporary = 'N' AND (iot_type IS NULL OR iot_type = 'IOT') AND owner IN ` + listed + `) t`

	foreignKeyColumnsSQL = `SELECT t.schema_name, t.table_name, k.constraint_name AS key_name, c.position AS key_position, c.column_name, t.num_rows AS row_count
FROM ` + userTables + ` JOIN SYS.DBA_CONSTRAINTS k ON k.owner = t.schema_name AND k.table_name = t.table_name AND k.constraint_type = 'R'
JOIN SYS.DBA_CONS_COLUMNS c ON c.owner = k.owner AND c.constraint_name = k.constraint_name`

	// An identity column's precision can be a lower limit than its sequence's.
	sequencesSQL = `SELECT q.*, ROUND(100 * (current_value - first_value) / NULLIF(limit_value - first_value, 0), 1) AS used_percent FROM (
  SELECT s.sequence_owner AS schema_name, NVL(i.table_name, s.sequence_name) AS table_name, i.column_name, s.last_number AS current_value,
    CASE WHEN i.column_name IS NULL THEN 0 ELSE 1 END AS is_identity,
    CASE WHEN s.increment_by > 0 THEN GREATEST(s.min_value, 0) ELSE LEAST(s.max_value, 0) END AS first_value,
    CASE WHEN s.increment_by > 0 THEN LEAST(s.max_value, POWER(10, NVL(c.data_precision, 38)) - 1) ELSE s.min_value END AS limit_value
  FROM SYS.DBA_SEQUENCES s LEFT JOIN SYS.DBA_TAB_IDENTITY_COLS i ON i.owner = s.sequence_owner AND i.sequence_name = s.sequence_name
  LEFT JOIN SYS.DBA_TAB_COLUMNS c ON c.owner = i.owner AND c.table_name = i.table_name AND c.column_name = i.column_name
  WHERE s.cycle_flag = 'N' AND s.sequence_owner IN ` + listed + `) q`
)

// newCatalogQuery is for the DBA_ and V$ views, which fail without the role. The ALL_ views would omit rows silently.
func newCatalogQuery(sql string) *engine.DiagnosticQuery {
	return &engine.DiagnosticQuery{SQL: sql, Needs: "GRANT SELECT_CATALOG_ROLE"}
}

func newDiagnosticRules() engine.DiagnosticRules {
	sessions := newCatalogQuery(`SELECT s.sid AS session_id, s.serial# AS serial_number, s.username AS user_name,
  CASE WHEN s.status = 'ACTIVE' THEN 'active' WHEN t.addr IS NOT NULL THEN 'idle in transaction' ELSE 'idle' END AS state,
  COALESCE(ROUND(86400 * (SYSDATE - t.start_date)), CASE s.status WHEN 'ACTIVE' THEN s.last_call_et END) AS transaction_seconds,
  (SELECT MAX(q.sql_text) FROM SYS.V_$SQLSTATS q WHERE q.sql_id = NVL(s.sql_id, s.prev_sql_id)) AS sql_text
FROM SYS.V_$SESSION s LEFT JOIN SYS.V_$TRANSACTION t ON t.addr = s.taddr
WHERE s.type = 'USER' AND s.sid <> SYS_CONTEXT('USERENV', 'SID')`)
	// On RAC, the same sid on this instance would be another session.
	lockWaits := newCatalogQuery(`SELECT sid AS waiter_id, ROUND(wait_time_micro / 1000000) AS wait_seconds,
  blocking_session || CASE WHEN blocking_instance <> SYS_CONTEXT('USERENV', 'INSTANCE') THEN '@' || blocking_instance END AS blocker_id
FROM SYS.V_$SESSION WHERE blocking_session IS NOT NULL AND wait_class IN ('Application', 'Concurrency') ORDER BY wait_time_micro DESC`)
	return engine.DiagnosticRules{
		Sessions: sessions, EndSession: endSessionFix, LockWaits: []*engine.DiagnosticQuery{lockWaits},
		Indexes: newCatalogQuery(indexColumnsSQL), ForeignKeys: newCatalogQuery(foreignKeyColumnsSQL),
		DropIndex: dropIndexFix, CreateIndex: "CREATE INDEX {index_name:qualified} ON {table} ({columns});",
		Probes: slices.Concat(listActivityProbes(sessions), listTableProbes()),
	}
}

func listActivityProbes(sessions *engine.DiagnosticQuery) []engine.Probe {
	settings := newCatalogQuery(`SELECT name, value FROM SYS.V_$PARAMETER WHERE name IN ('db_block_checksum', 'commit_wait', 'statistics_level')
UNION ALL SELECT 'log_mode', log_mode FROM SYS.V_$DATABASE`)
	return []engine.Probe{
		{Check: engine.CheckLongTransaction, Query: sessions, Fix: endSessionFix},
		{
			Check: engine.CheckConnectionUsage,
			Query: newCatalogQuery(`SELECT l.*, ROUND(100 * used_count / NULLIF(max_count, 0), 1) AS used_percent FROM (
  SELECT name AS limit_name, TO_NUMBER(value) AS max_count,
    CASE name WHEN 'sessions' THEN (SELECT COUNT(*) FROM SYS.V_$SESSION) ELSE (SELECT COUNT(*) FROM SYS.V_$PROCESS) END AS used_count
  FROM SYS.V_$PARAMETER WHERE name IN ('sessions', 'processes')) l`),
		},
		{
			// The command types are INSERT, SELECT, UPDATE, DELETE and MERGE. Times are in microseconds.
			Check: engine.CheckTopQueries,
			Query: newCatalogQuery(`SELECT * FROM (
  SELECT sql_id AS query_id, sql_text, executions AS call_count, elapsed_time AS sort_key, ROUND(elapsed_time / executions / 1000, 1) AS mean_ms,
    ROUND(100 * elapsed_time / NULLIF(SUM(elapsed_time) OVER (), 0), 1) AS time_percent, CASE WHEN executions < 10 THEN 1 ELSE 0 END AS is_weak,
    ROUND(86400 * (SYSDATE - TO_DATE(first_load_time, 'YYYY-MM-DD/HH24:MI:SS'))) AS counter_seconds
  FROM SYS.V_$SQLAREA WHERE executions > 0 AND command_type IN (2, 3, 6, 7, 189) AND sql_text NOT LIKE '% SYS.%' AND parsing_schema_name IN ` + listed + `
  ORDER BY elapsed_time DESC) WHERE ROWNUM <= 30`),
		},
		{
			Check: engine.CheckReplication,
			Query: newCatalogQuery(`SELECT name, ROUND(86400 * (SYSDATE + TO_DSINTERVAL(value) - SYSDATE)) AS lag_seconds
FROM SYS.V_$DATAGUARD_STATS WHERE LOWER(name) IN ('apply lag', 'transport lag')`),
			Object: "this standby", Evidence: "its {name} is {lag_seconds:duration}", Fix: "Check that redo transport and managed recovery are running.",
		},
		{
			Check: engine.CheckReplication, Severity: engine.SeverityCritical,
			Query:  newCatalogQuery("SELECT dest_name, status FROM SYS.V_$ARCHIVE_DEST WHERE status IN ('ERROR', 'FULL', 'DISABLED', 'BAD PARAM')"),
			Object: "{dest_name}", Evidence: "the redo destination's status is {status}", Fix: "Read its error in V$ARCHIVE_DEST, remove the cause, and enable it again.",
		},
		engine.NewSettingProbe(settings, "db_block_checksum", "off|false", engine.SeverityWarning, "corruption can go unnoticed", "ALTER SYSTEM SET {name} = TYPICAL;"),
		engine.NewSettingProbe(settings, "commit_wait", "nowait", engine.SeverityWarning, "a crash loses the last commits", "ALTER SYSTEM SET {name} = WAIT;"),
		engine.NewSettingProbe(settings, "statistics_level", "basic", engine.SeverityWarning, "statistics are not maintained", "ALTER SYSTEM SET {name} = TYPICAL;"),
		engine.NewSettingProbe(settings, "log_mode", "noarchivelog", engine.SeverityInfo, "recovery to a point in time is not possible",
			"Restart in the MOUNT state, and run ALTER DATABASE ARCHIVELOG."),
	}
}

func listTableProbes() []engine.Probe {
	sequences := newCatalogQuery(sequencesSQL)
	return []engine.Probe{
		{
			Check: engine.CheckSequenceExhaustion, Query: sequences, When: map[string]string{"is_identity": "1"},
			Fix: "ALTER TABLE {table} MODIFY ({column_name:name} NUMBER(38)); -- and raise the identity's MAXVALUE, if it has one",
		},
		{
			Check: engine.CheckSequenceExhaustion, Query: sequences, When: map[string]string{"is_identity": "0"},
			Object: "{table}", Fix: "ALTER SEQUENCE {table} NOMAXVALUE;",
		},
		{
			Check: engine.CheckInvalidIndex, Severity: engine.SeverityWarning,
			Query: newCatalogQuery(`SELECT table_owner AS schema_name, table_name, owner AS index_owner, index_name FROM SYS.DBA_INDEXES i
WHERE table_owner IN ` + listed + ` AND (status = 'UNUSABLE' OR EXISTS (
  SELECT 1 FROM SYS.DBA_IND_PARTITIONS p WHERE p.index_owner = i.owner AND p.index_name = i.index_name AND p.status = 'UNUSABLE'))`),
			Evidence: "it is unusable, or one of its partitions is", Fix: "ALTER INDEX {index_owner:name}.{index_name:name} REBUILD; -- or REBUILD PARTITION",
		},
		{
			Check: engine.CheckMissingPrimaryKey,
			Query: newCatalogQuery(`SELECT t.schema_name, t.table_name, NVL(t.num_rows, 0) AS row_count FROM ` + userTables + ` WHERE NOT EXISTS (
  SELECT 1 FROM SYS.DBA_CONSTRAINTS k WHERE k.owner = t.schema_name AND k.table_name = t.table_name AND k.constraint_type = 'P')`),
		},
		{
			Check: engine.CheckStaleStatistics, Fix: "BEGIN DBMS_STATS.GATHER_TABLE_STATS({quoted_schema:literal}, {quoted_table:literal}); END;",
			Query: newCatalogQuery(`SELECT t.schema_name, t.table_name, '"' || t.schema_name || '"' AS quoted_schema, '"' || t.table_name || '"' AS quoted_table,
  NVL(t.num_rows, 0) AS row_count, m.inserts + m.updates + m.deletes AS changed_count
FROM ` + userTables + ` JOIN SYS.DBA_TAB_MODIFICATIONS m ON m.table_owner = t.schema_name AND m.table_name = t.table_name AND m.partition_name IS NULL
WHERE m.inserts + m.updates + m.deletes > NVL(t.num_rows, 0) / 4`),
		},
		{
			Check: engine.CheckBloat, Fix: "ALTER TABLE {table} MOVE UPDATE INDEXES; -- blocks writes",
			Query: newCatalogQuery(`SELECT t.schema_name, t.table_name, t.blocks * s.block_size AS total_bytes,
  t.blocks * s.block_size - t.num_rows * t.avg_row_len AS free_bytes
FROM ` + userTables + ` JOIN SYS.DBA_TABLESPACES s ON s.tablespace_name = t.tablespace_name
WHERE t.blocks >= 1000 AND t.blocks * s.block_size > 3 * t.num_rows * t.avg_row_len`),
		},
		{
			// Oracle samples index use, so a rare read can be missed.
			Check: engine.CheckUnusedIndex, Fix: "ALTER INDEX {index_owner:name}.{index_name:name} INVISIBLE; -- drop it if nothing slows down",
			Evidence: "{index_bytes:bytes}, with no sampled read in at least {counter_seconds:duration} of counters",
			Query: newCatalogQuery(`SELECT i.table_owner AS schema_name, i.table_name, i.owner AS index_owner, i.index_name, 1 AS is_weak,
  (SELECT SUM(s.bytes) FROM SYS.DBA_SEGMENTS s WHERE s.owner = i.owner AND s.segment_name = i.index_name AND s.segment_type LIKE 'INDEX%') AS index_bytes,
  ` + counterSeconds + ` AS counter_seconds
FROM SYS.DBA_INDEXES i WHERE i.table_owner IN ` + listed + ` AND i.uniqueness = 'NONUNIQUE' AND i.visibility = 'VISIBLE' AND NOT EXISTS (
  SELECT 1 FROM SYS.DBA_INDEX_USAGE u WHERE u.owner = i.owner AND u.name = i.index_name AND u.total_access_count > 0)`),
		},
	}
}
