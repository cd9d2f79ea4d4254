package postgres

import (
	"regexp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const (
	needsMonitorRole = "GRANT pg_monitor to see other users' sessions"
	// Without the role, the activity views hide other users' details and raise no error.
	hasMonitorRole = "pg_has_role('pg_read_all_stats', 'USAGE')"
	// Counters start at their last reset. If there was none, they are at least as old as the server process.
	counterSeconds = `(SELECT extract(epoch FROM now() - coalesce(stats_reset, pg_postmaster_start_time()))
  FROM pg_stat_database WHERE datname = current_database())`
	endSessionFix = "SELECT pg_terminate_backend({session_id}); -- rolls back its transaction"
	dropIndexFix  = "DROP INDEX CONCURRENTLY {index_name:qualified};"
)

// newDiagnosticQuery qualifies the catalog's relations and functions, so that none
// resolves to an object of a user's in the search path.
func newDiagnosticQuery(query engine.DiagnosticQuery) *engine.DiagnosticQuery {
	systemName := regexp.MustCompile(`([^.'\w])(pg_\w+|(?:age|mxid_age|current_setting|current_database|now|count|sum|unnest|cardinality|quote_ident|has_\w+)\()`)
	query.SQL = systemName.ReplaceAllString(query.SQL, "${1}pg_catalog.$2")
	query.Requirement = systemName.ReplaceAllString(query.Requirement, "${1}pg_catalog.$2")
	return &query
}

func newDiagnosticRules() engine.DiagnosticRules {
	const seesSessions = "SELECT 1 WHERE " + hasMonitorRole + " AND current_setting('track_activities')::bool"
	sessions := newDiagnosticQuery(engine.DiagnosticQuery{
		// The statements of other databases are not this connection's to show.
		SQL: `SELECT pid AS session_id, coalesce(usename, backend_type) AS user_name, state,
  CASE WHEN backend_type = 'client backend' THEN extract(epoch FROM now() - xact_start) END AS transaction_seconds,
  CASE WHEN datname = current_database() AND state IS NOT NULL THEN query END AS sql_text
FROM pg_stat_activity WHERE pid <> pg_backend_pid()`,
		Requirement: seesSessions, Needs: needsMonitorRole + ", and track_activities", RunsPartially: true,
	})
	lockWaits := newDiagnosticQuery(engine.DiagnosticQuery{
		SQL: `SELECT a.pid AS waiter_id, unnest(pg_blocking_pids(a.pid)) AS blocker_id, extract(epoch FROM now() - a.query_start) AS wait_seconds
FROM pg_stat_activity a WHERE a.pid IN (SELECT pid FROM pg_locks WHERE NOT granted) ORDER BY a.query_start`,
	})
	return engine.DiagnosticRules{
		Sessions: sessions, EndSession: endSessionFix, LockWaits: []*engine.DiagnosticQuery{lockWaits},
		Indexes:     newDiagnosticQuery(engine.DiagnosticQuery{SQL: indexColumnsSQL}),
		ForeignKeys: newDiagnosticQuery(engine.DiagnosticQuery{SQL: foreignKeyColumnsSQL}),
		DropIndex:   "DROP INDEX {concurrently}{index_name:qualified};",
		CreateIndex: "CREATE INDEX {concurrently}ON {table} ({columns});",
		Probes:      slices.Concat(listActivityProbes(sessions), listReplicationProbes(), listSettingProbes(), listTableProbes()),
	}
}

func listActivityProbes(sessions *engine.DiagnosticQuery) []engine.Probe {
	return []engine.Probe{
		{Check: engine.CheckLongTransaction, Query: sessions, Fix: endSessionFix},
		{
			Check: engine.CheckLongTransaction,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT transaction, owner, database, extract(epoch FROM now() - prepared) AS transaction_seconds
FROM pg_prepared_xacts`}),
			Object:   "prepared transaction {transaction}",
			Evidence: "prepared {transaction_seconds:duration} ago by {owner} in {database:name}; it keeps its locks and holds back vacuum",
			Fix:      "Find its gid in pg_prepared_xacts, then run COMMIT PREPARED or ROLLBACK PREPARED.",
		},
		{
			Check: engine.CheckConnectionUsage,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT *, 100.0 * used_count / max_count AS used_percent FROM (
  SELECT 'max_connections' AS limit_name, count(*) AS used_count,
    current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
      - coalesce(current_setting('reserved_connections', true)::int, 0) AS max_count
  FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND coalesce(backend_type, 'client backend') = 'client backend'
  UNION ALL
  SELECT 'CONNECTION LIMIT of ' || quote_ident(rolname), (SELECT count(*) FROM pg_stat_activity WHERE usesysid = r.oid), rolconnlimit
  FROM pg_roles r WHERE rolconnlimit > 0 AND rolname <> session_user
  UNION ALL
  SELECT 'CONNECTION LIMIT of database ' || quote_ident(datname), pg_stat_get_db_numbackends(oid), datconnlimit
  FROM pg_database WHERE datconnlimit > 0 AND datname = current_database()) limits
WHERE max_count > 1`}),
		},
		{
			Check: engine.CheckWraparound,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT datname, id_kind, id_age, id_age / 21474836.48 AS used_percent
FROM pg_database, LATERAL (VALUES ('transaction', age(datfrozenxid)), ('multixact', mxid_age(datminmxid))) ids (id_kind, id_age)`}),
			Object:   "database {datname:name}",
			Evidence: "its oldest unfrozen {id_kind} id is {id_age} old ({used_percent:number}% of the limit, at which writes stop)",
			Fix:      "End old transactions and drop unused replication slots, then run VACUUM (FREEZE) in that database.",
		},
		{Check: engine.CheckTopQueries, Query: newTopQueriesQuery()},
	}
}

func newTopQueriesQuery() *engine.DiagnosticQuery {
	build := func(timeColumn, counterAge string, fallback *engine.DiagnosticQuery) *engine.DiagnosticQuery {
		return newDiagnosticQuery(engine.DiagnosticQuery{
			// dbcli-mcp's own statements start with COPY or SET, so the pattern leaves them out.
			SQL: `SELECT queryid AS query_id, query AS sql_text, calls AS call_count, total_ms AS sort_key, total_ms / calls AS mean_ms,
  100 * total_ms / nullif(sum(total_ms) OVER (), 0) AS time_percent, (calls < 10)::int AS is_weak, ` + counterAge + ` AS counter_seconds
FROM (SELECT queryid, min(query) AS query, sum(calls) AS calls, sum(` + timeColumn + `) AS total_ms FROM {requirement}.pg_stat_statements
  WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND calls > 0
    AND query ~* '^(\s|\(|/\*([^*]|\*+[^*/])*\*+/|--[^\n]*\n)*(select|with|insert|update|delete|merge|call)\M' AND query !~ 'pg.catalog\.'
  GROUP BY queryid) s
ORDER BY total_ms DESC LIMIT 30`,
			Requirement: `SELECT quote_ident(n.nspname) FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace
WHERE e.extname = 'pg_stat_statements' AND current_setting('pg_stat_statements.track', true) <> 'none' AND ` + hasMonitorRole,
			Needs:    "pg_stat_statements (in shared_preload_libraries, then CREATE EXTENSION) and GRANT pg_monitor",
			Fallback: fallback,
		})
	}
	// Before PostgreSQL 14 the extension does not record its last reset.
	return build("total_exec_time", "(SELECT extract(epoch FROM now() - stats_reset) FROM {requirement}.pg_stat_statements_info)",
		build("total_exec_time", "NULL", build("total_time", "NULL", nil)))
}

func listReplicationProbes() []engine.Probe {
	const (
		megabyte   = 1 << 20
		currentLSN = "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END"
	)
	lagThresholds := engine.Thresholds{Info: 16 * megabyte, Warning: 100 * megabyte, Critical: 1024 * megabyte}
	standby := newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT pg_is_wal_replay_paused()::int AS is_paused,
  (SELECT count(*) FROM pg_stat_wal_receiver) AS receiver_count,
  CASE WHEN pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn() THEN extract(epoch FROM now() - pg_last_xact_replay_timestamp()) END AS lag_seconds,
  (pg_wal_lsn_diff(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) < 65536)::int AS is_small,
  greatest(pg_wal_lsn_diff(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()), 0) AS lag_bytes
WHERE pg_is_in_recovery()`})
	slots := newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT slot_name, active::int AS is_active,
  coalesce(pg_wal_lsn_diff(` + currentLSN + `, restart_lsn), 0) AS lag_bytes FROM pg_replication_slots`})
	return []engine.Probe{
		{
			Check: engine.CheckReplication, Measure: "lag_bytes", Thresholds: lagThresholds,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{
				SQL: `SELECT pid, application_name, state, pg_wal_lsn_diff(` + currentLSN + `, replay_lsn) AS lag_bytes,
  (state IS NULL)::int AS is_unreadable FROM pg_stat_replication`,
				Needs: needsMonitorRole,
			}),
			Object: "standby {application_name:name} (sender {pid})", Evidence: "{state}, with {lag_bytes:bytes} of WAL not replayed",
			Fix: "Run diagnose on the standby: replay may be paused, wait for a query, or lack disk throughput.",
		},
		{
			Check: engine.CheckReplication, Query: slots, When: map[string]string{"is_active": "0"},
			Measure: "lag_bytes", Thresholds: engine.Thresholds{Warning: lagThresholds.Info, Critical: lagThresholds.Critical},
			Object: "slot {slot_name}", Evidence: "inactive, and retains {lag_bytes:bytes} of WAL, which grows until the disk is full",
			Fix: "SELECT pg_drop_replication_slot({slot_name:literal}); -- only if its consumer is gone for good",
		},
		{
			Check: engine.CheckReplication, Query: standby, When: map[string]string{"is_paused": "1"}, Severity: engine.SeverityCritical,
			Object: "this standby", Evidence: "replay is paused, with {lag_bytes:bytes} of WAL waiting", Fix: "SELECT pg_wal_replay_resume();",
		},
		{
			Check: engine.CheckReplication, Query: standby, When: map[string]string{"receiver_count": "0"}, Severity: engine.SeverityWarning,
			Object: "this standby", Evidence: "it is not streaming from a primary", Fix: "Check primary_conninfo and the server log.",
		},
		{
			// After an idle period, a few bytes of new WAL would look like a long delay.
			Check: engine.CheckReplication, Query: standby, When: map[string]string{"is_paused": "0", "is_small": "0"},
			Object: "this standby", Evidence: "replay is {lag_seconds:duration} and {lag_bytes:bytes} behind",
			Fix: "Check for long queries on it, recovery_min_apply_delay, and disk throughput.",
		},
		{
			Check: engine.CheckReplication, Severity: engine.SeverityCritical,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT failed_count, extract(epoch FROM now() - stats_reset) AS counter_seconds
FROM pg_stat_archiver WHERE last_failed_time > coalesce(last_archived_time, '-infinity') AND current_setting('archive_mode') <> 'off'`}),
			Object: "WAL archiver", Evidence: "its last attempt failed ({failed_count} failures in {counter_seconds:duration} of counters), so WAL accumulates",
			Fix: "Repair archive_command; the server log has its error.",
		},
	}
}

func listSettingProbes() []engine.Probe {
	settings := newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT name, setting AS value, pending_restart::int AS is_pending FROM pg_settings
WHERE vartype IN ('bool', 'enum') OR pending_restart`})
	const reset = "ALTER SYSTEM SET {name} = on; SELECT pg_reload_conf();"
	return []engine.Probe{
		engine.NewSettingProbe(settings, "fsync|full_page_writes", "off", engine.SeverityWarning, "a power failure can corrupt the database", reset),
		engine.NewSettingProbe(settings, "autovacuum|track_counts", "off", engine.SeverityWarning, "tables bloat and statistics go stale", reset),
		engine.NewSettingProbe(settings, "synchronous_commit", "off", engine.SeverityInfo, "a crash loses the last commits", reset),
		engine.NewSettingProbe(settings, "enable_seqscan|enable_indexscan|enable_indexonlyscan|enable_bitmapscan|enable_hashjoin|enable_mergejoin|"+
			"enable_nestloop|enable_hashagg|enable_sort", "off", engine.SeverityWarning, "the planner avoids that method in every query", reset),
		engine.NewSettingProbe(settings, "zero_damaged_pages|ignore_checksum_failure", "on", engine.SeverityCritical, "corruption goes unreported",
			"ALTER SYSTEM RESET {name}; SELECT pg_reload_conf();"),
		{
			Check: engine.CheckUnsafeSetting, Query: settings, When: map[string]string{"is_pending": "1"}, Severity: engine.SeverityInfo,
			Object: "{name}", Evidence: "its new value takes effect at the next restart", Fix: "Restart the server at a planned time.",
		},
	}
}
