package mssql

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

const (
	endSessionFix  = "KILL {session_id}; -- rolls back its transaction"
	counterSeconds = "(SELECT DATEDIFF(second, sqlserver_start_time, GETDATE()) FROM sys.dm_os_sys_info)"
)

// newStateQuery is for the dynamic management views, of which some silently show only the login's own session.
func newStateQuery(sql string) *engine.DiagnosticQuery {
	return &engine.DiagnosticQuery{
		SQL: sql, Needs: "GRANT VIEW SERVER STATE (Azure SQL Database: VIEW DATABASE STATE)",
		Requirement: `SELECT 1 AS is_granted WHERE HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER STATE') = 1
  OR HAS_PERMS_BY_NAME(NULL, NULL, 'VIEW SERVER PERFORMANCE STATE') = 1
  OR CONVERT(int, SERVERPROPERTY('EngineEdition')) = 5 AND HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DATABASE STATE') = 1`,
	}
}

// buildStatementText selects, from the batch t, the statement at the byte offsets that source has.
func buildStatementText(source string) string {
	start, end := "COALESCE("+source+".statement_start_offset, 0)", source+".statement_end_offset"
	return "LEFT(SUBSTRING(t.text, " + start + " / 2 + 1, CASE WHEN " + end + " > 0 THEN (" + end + " - " + start + ") / 2 + 1 ELSE 4000 END), 4000)"
}

func newDiagnosticRules() engine.DiagnosticRules {
	sessions := newStateQuery(`SELECT s.session_id, s.login_name AS user_name,
  CASE WHEN r.session_id IS NOT NULL THEN 'active' WHEN x.start_time IS NOT NULL THEN 'idle in transaction' ELSE 'idle' END AS state,
  DATEDIFF(second, COALESCE(x.start_time, r.start_time), GETDATE()) AS transaction_seconds,
  CASE WHEN s.database_id = DB_ID() THEN ` + buildStatementText("r") + ` END AS sql_text
FROM sys.dm_exec_sessions s
OUTER APPLY (SELECT TOP (1) * FROM sys.dm_exec_requests q WHERE q.session_id = s.session_id ORDER BY q.start_time) r
OUTER APPLY (SELECT TOP (1) most_recent_sql_handle FROM sys.dm_exec_connections q WHERE q.session_id = s.session_id) c
OUTER APPLY (SELECT MIN(a.transaction_begin_time) AS start_time FROM sys.dm_tran_session_transactions q
  JOIN sys.dm_tran_active_transactions a ON a.transaction_id = q.transaction_id WHERE q.session_id = s.session_id) x
OUTER APPLY sys.dm_exec_sql_text(COALESCE(r.sql_handle, c.most_recent_sql_handle)) t
WHERE s.is_user_process = 1 AND s.session_id <> @@SPID`)
	lockWaits := newStateQuery(`SELECT session_id AS waiter_id, blocking_session_id AS blocker_id, wait_time / 1000.0 AS wait_seconds
FROM sys.dm_exec_requests WHERE blocking_session_id NOT IN (0, -4, -5) AND blocking_session_id <> session_id ORDER BY wait_time DESC`)
	return engine.DiagnosticRules{
		Sessions: sessions, EndSession: endSessionFix, LockWaits: []*engine.DiagnosticQuery{lockWaits},
		Indexes: newDefinitionQuery(indexColumnsSQL), ForeignKeys: newDefinitionQuery(foreignKeyColumnsSQL),
		DropIndex: dropIndexFix, CreateIndex: "CREATE INDEX {index_name:name} ON {table} ({columns});",
		Probes:          slices.Concat(listActivityProbes(sessions), listSettingProbes(), listTableProbes()),
		StatementSyntax: lexer.DoubleQuotedStrings, // under SET QUOTED_IDENTIFIER OFF
	}
}

func listActivityProbes(sessions *engine.DiagnosticQuery) []engine.Probe {
	replicas := newStateQuery(`SELECT replica_id, synchronization_state_desc, synchronization_health,
  1024 * (COALESCE(log_send_queue_size, 0) + COALESCE(redo_queue_size, 0)) AS lag_bytes
FROM sys.dm_hadr_database_replica_states WHERE database_id = DB_ID()`)
	const replica = "availability replica {replica_id}"
	return []engine.Probe{
		{Check: engine.CheckLongTransaction, Query: sessions, Fix: endSessionFix},
		{
			Check: engine.CheckConnectionUsage,
			Query: newStateQuery(`SELECT 'user connections' AS limit_name, COUNT(*) AS used_count, @@MAX_CONNECTIONS AS max_count,
  100.0 * COUNT(*) / @@MAX_CONNECTIONS AS used_percent FROM sys.dm_exec_sessions WHERE is_user_process = 1`),
		},
		{
			// The counters of a statement start when its plan is cached. Times are in microseconds.
			Check: engine.CheckTopQueries,
			Query: newStateQuery(`SELECT TOP (30) CONVERT(varchar(18), s.query_hash, 1) AS query_id, ` + buildStatementText("s") + ` AS sql_text,
  s.execution_count AS call_count, s.total_elapsed_time AS sort_key, s.total_elapsed_time / 1000.0 / s.execution_count AS mean_ms,
  100.0 * s.total_elapsed_time / NULLIF(SUM(s.total_elapsed_time) OVER (), 0) AS time_percent,
  CASE WHEN s.execution_count < 10 THEN 1 ELSE 0 END AS is_weak, DATEDIFF(second, s.creation_time, GETDATE()) AS counter_seconds
FROM sys.dm_exec_query_stats s CROSS APPLY sys.dm_exec_plan_attributes(s.plan_handle) a CROSS APPLY sys.dm_exec_sql_text(s.sql_handle) t
WHERE a.attribute = 'dbid' AND a.value = CONVERT(int, DB_ID()) AND s.execution_count > 0 AND t.text NOT LIKE '%sys.dm[_]%'
ORDER BY s.total_elapsed_time DESC`),
		},
		{
			Check: engine.CheckReplication, Query: replicas, When: map[string]string{"synchronization_health": "0"}, Severity: engine.SeverityCritical,
			Object: replica, Evidence: "its state is {synchronization_state_desc}",
			Fix: "Read its error log, remove the cause, then run ALTER DATABASE ... SET HADR RESUME there.",
		},
		{
			Check: engine.CheckReplication, Query: replicas, Measure: "lag_bytes",
			Thresholds: engine.Thresholds{Info: 16 << 20, Warning: 100 << 20, Critical: 1 << 30},
			Object:     replica, Evidence: "{lag_bytes:bytes} of log is not sent or not redone",
			Fix: "Check its network and disk throughput, and whether a query blocks redo.",
		},
	}
}

func listSettingProbes() []engine.Probe {
	settings := &engine.DiagnosticQuery{SQL: `SELECT v.name, v.value FROM sys.databases d CROSS APPLY (VALUES
  ('AUTO_SHRINK', IIF(d.is_auto_shrink_on = 1, 'ON', 'OFF')), ('AUTO_CLOSE', IIF(d.is_auto_close_on = 1, 'ON', 'OFF')),
  ('AUTO_CREATE_STATISTICS', IIF(d.is_auto_create_stats_on = 1, 'ON', 'OFF')), ('AUTO_UPDATE_STATISTICS', IIF(d.is_auto_update_stats_on = 1, 'ON', 'OFF')),
  ('PAGE_VERIFY', CASE d.page_verify_option WHEN 0 THEN 'NONE' WHEN 1 THEN 'TORN_PAGE_DETECTION' ELSE 'CHECKSUM' END)) v (name, value)
WHERE d.name = DB_NAME()`}
	const set = "ALTER DATABASE CURRENT SET {name} "
	return []engine.Probe{
		engine.NewSettingProbe(settings, "auto_shrink", "on", engine.SeverityWarning, "shrinking fragments indexes and stalls queries", set+"OFF;"),
		engine.NewSettingProbe(settings, "auto_close", "on", engine.SeverityWarning, "the caches are lost whenever the last user leaves", set+"OFF;"),
		engine.NewSettingProbe(settings, "auto_*_statistics", "off", engine.SeverityWarning, "plans use missing or stale statistics", set+"ON;"),
		engine.NewSettingProbe(settings, "page_verify", "none|torn_*", engine.SeverityWarning, "corruption can go unnoticed", set+"CHECKSUM;"),
	}
}
