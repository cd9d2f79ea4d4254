package mysql

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// One set of rules serves MySQL and MariaDB, since either may answer a connection
// of either type. Where they differ, a query has the other's form as its fallback.

const (
	needsProcess = "GRANT PROCESS ON *.*"
	// Without PROCESS the process list silently shows only the login's own sessions, but this query fails.
	hasProcessSQL = "SELECT COUNT(*) FROM information_schema.innodb_trx"
	// trx_started is in the server's system time zone.
	transactionSeconds = "TIMESTAMPDIFF(SECOND, CONVERT_TZ(x.trx_started, 'SYSTEM', @@time_zone), NOW())"
	endSessionFix      = "KILL {session_id}; -- rolls back its transaction"
)

func newDiagnosticRules() engine.DiagnosticRules {
	sessions := newSessionsQuery()
	indexes := newIndexesQuery()
	return engine.DiagnosticRules{
		Sessions: sessions, EndSession: endSessionFix,
		LockWaits:          []*engine.DiagnosticQuery{newRowLockQuery(), newMetadataLockQuery()},
		Indexes:            indexes,
		ForeignKeys:        &engine.DiagnosticQuery{SQL: foreignKeyColumnsSQL},
		IndexesForeignKeys: true,
		DropIndex:          dropIndexFix,
		Probes:             slices.Concat(listActivityProbes(sessions), listReplicationProbes(), listSettingProbes(), listTableProbes(indexes)),
	}
}

func newSessionsQuery() *engine.DiagnosticQuery {
	build := func(lastStatement string, fallback *engine.DiagnosticQuery) *engine.DiagnosticQuery {
		return &engine.DiagnosticQuery{
			SQL: `SELECT p.id AS session_id, p.user AS user_name,
  IF(p.command = 'Sleep', IF(x.trx_id IS NULL, 'idle', 'idle in transaction'), 'active') AS state,
  COALESCE(` + transactionSeconds + `, IF(p.command IN ('Query', 'Execute') AND p.user <> 'system user', p.time, NULL)) AS transaction_seconds,
  COALESCE(CONVERT(LEFT(p.info, 4000) USING utf8mb4), ` + lastStatement + `) AS sql_text
FROM information_schema.processlist p LEFT JOIN information_schema.innodb_trx x ON x.trx_mysql_thread_id = p.id
WHERE p.id <> CONNECTION_ID()`,
			Requirement: hasProcessSQL, Needs: needsProcess, Fallback: fallback,
		}
	}
	return build(`IF(x.trx_id IS NULL, NULL, (SELECT CONVERT(MAX(s.digest_text) USING utf8mb4) FROM performance_schema.threads t
    JOIN performance_schema.events_statements_current s ON s.thread_id = t.thread_id WHERE t.processlist_id = p.id))`, build("NULL", nil))
}

func newRowLockQuery() *engine.DiagnosticQuery {
	build := func(waits, waiterID, blockerID string) string {
		return `SELECT x.trx_mysql_thread_id AS waiter_id, b.trx_mysql_thread_id AS blocker_id,
  TIMESTAMPDIFF(SECOND, CONVERT_TZ(x.trx_wait_started, 'SYSTEM', @@time_zone), NOW()) AS wait_seconds
FROM ` + waits + ` w JOIN information_schema.innodb_trx x ON x.trx_id = w.` + waiterID + `
JOIN information_schema.innodb_trx b ON b.trx_id = w.` + blockerID + ` ORDER BY x.trx_wait_started`
	}
	const needs = needsProcess + " (MySQL 8 and later: also SELECT ON performance_schema.*)"
	return &engine.DiagnosticQuery{
		SQL:         build("performance_schema.data_lock_waits", "requesting_engine_transaction_id", "blocking_engine_transaction_id"),
		Requirement: "SELECT 1 FROM (" + hasProcessSQL + ") p WHERE @@performance_schema",
		Fallback: &engine.DiagnosticQuery{
			SQL: build("information_schema.innodb_lock_waits", "requesting_trx_id", "blocking_trx_id"), Requirement: hasProcessSQL, Needs: needs,
		},
	}
}

func newMetadataLockQuery() *engine.DiagnosticQuery {
	const (
		dataLocks     = "('SHARED_READ', 'SHARED_WRITE', 'SHARED_WRITE_LOW_PRIO', 'INTENTION_EXCLUSIVE', 'SHARED', 'SHARED_HIGH_PRIO')"
		waitsForTable = "COALESCE(state, '') REGEXP '^Waiting for .*(lock|flush)$'"
	)
	return &engine.DiagnosticQuery{
		// Locks for reading and writing rows are compatible with each other, and queue behind a pending stronger one.
		SQL: `SELECT DISTINCT wt.processlist_id AS waiter_id, bt.processlist_id AS blocker_id, wt.processlist_time AS wait_seconds
FROM performance_schema.metadata_locks w JOIN performance_schema.metadata_locks b
  ON b.object_type = w.object_type AND b.object_schema <=> w.object_schema AND b.object_name <=> w.object_name AND b.owner_thread_id <> w.owner_thread_id
JOIN performance_schema.threads wt ON wt.thread_id = w.owner_thread_id JOIN performance_schema.threads bt ON bt.thread_id = b.owner_thread_id
WHERE w.lock_status = 'PENDING' AND wt.processlist_id IS NOT NULL AND IF(w.lock_type IN ` + dataLocks + ` AND w.object_type = 'TABLE',
  b.lock_type NOT IN ` + dataLocks + ` AND b.lock_type <> 'SHARED_UPGRADABLE', b.lock_status = 'GRANTED')`,
		Requirement: "SELECT 1 FROM performance_schema.setup_instruments WHERE name = 'wait/lock/metadata/sql/mdl' AND enabled = 'YES' AND @@performance_schema",
		Fallback: &engine.DiagnosticQuery{
			// The server does not name the holder. It is most often the oldest transaction that is not waiting itself.
			SQL: `SELECT id AS waiter_id, time AS wait_seconds, 1 AS is_guess,
  (SELECT x.trx_mysql_thread_id FROM information_schema.innodb_trx x JOIN information_schema.processlist p ON p.id = x.trx_mysql_thread_id
    WHERE p.id <> CONNECTION_ID() AND x.trx_state <> 'LOCK WAIT' AND NOT ` + waitsForTable + ` ORDER BY x.trx_started LIMIT 1) AS blocker_id
FROM information_schema.processlist WHERE ` + waitsForTable + ` ORDER BY time DESC`,
			Requirement: hasProcessSQL, Needs: needsProcess,
		},
	}
}

// newStatusQuery builds a query on global_status, which is in another schema on MariaDB.
func newStatusQuery(query engine.DiagnosticQuery, build func(getStatus func(name string) string) string) *engine.DiagnosticQuery {
	buildIn := func(schema string) string {
		return build(func(name string) string {
			return "(SELECT variable_value + 0 FROM " + schema + ".global_status WHERE variable_name = '" + name + "')"
		})
	}
	fallback := query
	fallback.SQL = buildIn("performance_schema")
	query.SQL, query.Fallback = buildIn("information_schema"), &fallback
	return &query
}

func listActivityProbes(sessions *engine.DiagnosticQuery) []engine.Probe {
	connections := newStatusQuery(engine.DiagnosticQuery{}, func(getStatus func(string) string) string {
		return `SELECT 'max_connections' AS limit_name, used_count, @@max_connections AS max_count, 100 * used_count / @@max_connections AS used_percent,
  used_count IS NULL AS is_unreadable FROM (SELECT ` + getStatus("Threads_connected") + ` AS used_count) s`
	})
	connections.Fallback.Needs = "performance_schema"
	topQueries := newStatusQuery(engine.DiagnosticQuery{
		Requirement: "SELECT 1 FROM performance_schema.setup_consumers WHERE name = 'statements_digest' AND enabled = 'YES' AND @@performance_schema",
		Needs:       "performance_schema = ON, and GRANT SELECT ON performance_schema.*",
	}, func(getStatus func(string) string) string {
		// Timers count picoseconds.
		const statements = `FROM performance_schema.events_statements_summary_by_digest
WHERE (schema_name = DATABASE() OR DATABASE() IS NULL) AND count_star > 0 AND digest_text REGEXP '^[( ]*(SELECT|WITH|INSERT|UPDATE|DELETE|REPLACE|CALL) '
  AND digest_text NOT REGEXP 'information_schema|performance_schema|dbcli' AND digest_text REGEXP ' FROM |^[^S]'`
		return `SELECT LEFT(digest, 16) AS query_id, digest_text AS sql_text, count_star AS call_count, sum_timer_wait AS sort_key,
  avg_timer_wait / 1e9 AS mean_ms, 100e0 * sum_timer_wait / (SELECT SUM(sum_timer_wait) ` + statements + `) AS time_percent,
  count_star < 10 AS is_weak, ` + getStatus("Uptime") + ` AS counter_seconds
` + statements + ` ORDER BY sum_timer_wait DESC LIMIT 30`
	})
	return []engine.Probe{
		{Check: engine.CheckLongTransaction, Query: sessions, Fix: endSessionFix},
		{Check: engine.CheckConnectionUsage, Query: connections},
		{Check: engine.CheckTopQueries, Query: topQueries},
	}
}

func listReplicationProbes() []engine.Probe {
	var status *engine.DiagnosticQuery
	for _, sql := range []string{"SHOW SLAVE STATUS", "SHOW REPLICA STATUS", "SHOW ALL SLAVES STATUS"} { // the last is tried first
		status = &engine.DiagnosticQuery{
			SQL: sql, Fallback: status, Needs: "GRANT REPLICATION CLIENT ON *.* (MariaDB: SLAVE MONITOR)",
			Aliases: map[string]string{
				"slave_io_running": "replica_io_running", "slave_sql_running": "replica_sql_running", "connection_name": "channel_name",
				"seconds_behind_master": "lag_seconds", "seconds_behind_source": "lag_seconds",
			},
		}
	}
	// The text of a replication error quotes rows, so only its number is shown.
	const object, restart = "replica channel {channel_name:literal}", "Read the error in SHOW REPLICA STATUS, remove its cause, then run START REPLICA."
	return []engine.Probe{
		{
			Check: engine.CheckReplication, Query: status, When: map[string]string{"replica_sql_running": "no"}, Severity: engine.SeverityCritical,
			Object: object, Evidence: "the applier thread is stopped (last error {last_sql_errno})", Fix: restart,
		},
		{
			Check: engine.CheckReplication, Query: status, When: map[string]string{"replica_io_running": "no|connecting"}, Severity: engine.SeverityCritical,
			Object: object, Evidence: "the receiver thread is not connected to the source (last error {last_io_errno})", Fix: restart,
		},
		{
			Check: engine.CheckReplication, Query: status, Object: object,
			Evidence: "{lag_seconds:duration} behind the source, with a configured delay of {sql_delay:duration}",
			Fix:      "Look for large transactions and tables without a primary key, or add parallel applier threads.",
		},
	}
}

func listSettingProbes() []engine.Probe {
	settings := &engine.DiagnosticQuery{SQL: `SELECT 'innodb_flush_log_at_trx_commit' AS name, CONVERT(@@global.innodb_flush_log_at_trx_commit, CHAR) AS value
UNION ALL SELECT 'sync_binlog', CONVERT(@@global.sync_binlog, CHAR) FROM DUAL WHERE @@global.log_bin
UNION ALL SELECT 'innodb_doublewrite', CONVERT(@@global.innodb_doublewrite, CHAR)
UNION ALL SELECT 'innodb_force_recovery', CONVERT(@@global.innodb_force_recovery, CHAR) FROM DUAL WHERE @@global.innodb_force_recovery > 0
UNION ALL SELECT 'general_log', CONVERT(@@global.general_log, CHAR)
UNION ALL SELECT 'foreign_key_checks', CONVERT(@@global.foreign_key_checks, CHAR)
UNION ALL SELECT 'sql_mode', 'not strict' FROM DUAL WHERE @@global.sql_mode NOT LIKE '%STRICT_%'`}
	const enable = "SET GLOBAL {name} = 1; -- and in the option file"
	return []engine.Probe{
		engine.NewSettingProbe(settings, "innodb_flush_log_at_trx_commit", "0|2", engine.SeverityWarning, "a power failure loses the last commits", enable),
		engine.NewSettingProbe(settings, "sync_binlog", "0", engine.SeverityInfo, "after a power failure, replicas can miss commits", enable),
		engine.NewSettingProbe(settings, "innodb_doublewrite", "0|off", engine.SeverityWarning, "a power failure can corrupt pages",
			"Set innodb_doublewrite = ON in the option file, and restart."),
		engine.NewSettingProbe(settings, "innodb_force_recovery", "*", engine.SeverityCritical, "InnoDB ignores corruption or refuses writes",
			"Dump the data, remove the option, and restore."),
		engine.NewSettingProbe(settings, "general_log", "1|on", engine.SeverityWarning, "every statement is written to a log", "SET GLOBAL general_log = 0;"),
		engine.NewSettingProbe(settings, "foreign_key_checks", "0|off", engine.SeverityWarning, "foreign keys are not enforced", enable),
		engine.NewSettingProbe(settings, "sql_mode", "*", engine.SeverityWarning, "invalid values are truncated without an error",
			"Add STRICT_TRANS_TABLES to sql_mode, after testing the application with it."),
	}
}
