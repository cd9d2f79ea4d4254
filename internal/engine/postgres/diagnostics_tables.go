package postgres

import "github.com/dbcli-mcp/dbcli-mcp/internal/engine"

// These queries take sizes from relpages and compare indexes by their catalog rows,
// because pg_relation_size and pg_get_indexdef wait for a lock on the table.
const (
	userRelations = `pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname !~ '^(pg_|information_schema$)'`
	tableColumns  = "n.nspname AS schema_name, c.relname AS table_name"
	blockSize     = "current_setting('block_size')::bigint"
	// A table that has never been analyzed has no reltuples.
	rowEstimate = "greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid))"
	// A partitioned table's indexes cannot be created or dropped concurrently.
	concurrentlyColumn = "CASE c.relkind WHEN 'p' THEN '' ELSE 'CONCURRENTLY ' END AS concurrently"

	// indclass has an element for each key column, and indkey also has the INCLUDE columns.
	indexColumnsSQL = `SELECT ` + tableColumns + `, x.relname AS index_name, k.n AS key_position, a.attname AS column_name,
  k.class || ' ' || i.indoption[k.n - 1] || ' ' || i.indcollation[k.n - 1] AS column_options, nullif(x.relam, 403) AS index_method,
  nullif((i.indkey::int2[])[cardinality(i.indclass::oid[]):]::text, '{}') AS included_columns, i.indisunique::int AS is_unique,
  (x.relispartition OR i.indisreplident OR i.indisclustered OR i.indexrelid IN (SELECT conindid FROM pg_constraint))::int AS is_required,
  (i.indpred IS NOT NULL)::int AS is_partial, (NOT i.indisvalid)::int AS is_unusable, ` + concurrentlyColumn + `
FROM ` + userRelations + ` JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid
CROSS JOIN unnest(i.indclass::oid[]) WITH ORDINALITY k (class, n)
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[k.n - 1]`

	foreignKeyColumnsSQL = `SELECT ` + tableColumns + `, f.oid AS key_name, k.n AS key_position, a.attname AS column_name,
  ` + rowEstimate + ` AS row_count, ` + concurrentlyColumn + `
FROM ` + userRelations + ` JOIN pg_constraint f ON f.conrelid = c.oid AND f.contype = 'f'
CROSS JOIN unnest(f.conkey) WITH ORDINALITY k (attnum, n) JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.attnum`

	// Reading a sequence locks it until the transaction ends, so a page keeps the shared lock table from filling.
	// Each OFFSET 0 forces an index look-up, which stale statistics on the catalog would turn into a scan.
	sequencePageSize = 1000
	sequencesSQL     = `SELECT schema_name, table_name, column_name, sequence_schema, sequence_name, current_value, limit_value, (NOT is_readable)::int AS is_unreadable,
  100 * (current_value::numeric - first_value) / nullif(limit_value::numeric - first_value, 0) AS used_percent,
  CASE WHEN limit_value IN (9223372036854775807, -9223372036854775808) THEN 'none' WHEN type_limit < 9223372036854775807 THEN 'column' ELSE 'sequence' END AS remedy
FROM (SELECT coalesce(u.nspname, s.nspname) AS schema_name, coalesce(u.relname, s.relname) AS table_name, u.attname AS column_name,
    s.nspname AS sequence_schema, s.relname AS sequence_name, s.is_readable, u.type_limit,
    CASE WHEN s.is_readable THEN pg_sequence_last_value(s.seqrelid) END AS current_value,
    CASE WHEN s.seqincrement > 0 THEN least(s.seqstart, greatest(s.seqmin, 0)) ELSE greatest(s.seqstart, least(s.seqmax, 0)) END AS first_value,
    CASE WHEN s.seqincrement > 0 THEN least(s.seqmax, u.type_limit) ELSE greatest(s.seqmin, -u.type_limit - 1) END AS limit_value
  FROM (SELECT q.*, n.nspname, c.relname, has_sequence_privilege(q.seqrelid, 'SELECT,USAGE') AND q.seqrelid NOT IN (
        SELECT relation FROM pg_locks WHERE relation IS NOT NULL AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')) AS is_readable
      FROM (SELECT * FROM pg_sequence WHERE NOT seqcycle ORDER BY seqrelid LIMIT 1000 OFFSET {offset}) q
      JOIN pg_class c ON c.oid = q.seqrelid JOIN pg_namespace n ON n.oid = c.relnamespace) s
  LEFT JOIN LATERAL (SELECT n.nspname, c.relname, a.attname,
      CASE a.atttypid WHEN 21 THEN 32767 WHEN 23 THEN 2147483647 ELSE 9223372036854775807 END AS type_limit
    FROM (SELECT refobjid, refobjsubid FROM (SELECT * FROM pg_depend WHERE classid = 1259 AND objid = s.seqrelid OFFSET 0) d WHERE refclassid = 1259
      UNION ALL SELECT f.adrelid, f.adnum FROM (SELECT * FROM pg_depend WHERE refclassid = 1259 AND refobjid = s.seqrelid OFFSET 0) d,
        LATERAL (SELECT adrelid, adnum FROM pg_attrdef WHERE oid = d.objid OFFSET 0) f WHERE d.classid = 2604) d,
      LATERAL (SELECT attname, atttypid FROM pg_attribute WHERE attrelid = d.refobjid AND attnum = d.refobjsubid OFFSET 0) a,
      LATERAL (SELECT relname, relnamespace, relispartition FROM pg_class WHERE oid = d.refobjid OFFSET 0) c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    ORDER BY type_limit, c.relispartition LIMIT 1) u ON true
  OFFSET 0) sequences`

	// A row takes its columns' average widths, a header of 24 bytes and a pointer of 4.
	freeSpaceSQL = `SELECT schema_name, table_name, total_bytes, is_unreadable,
  CASE WHEN total_bytes > 2 * used_bytes THEN total_bytes - used_bytes END AS free_bytes
FROM (SELECT ` + tableColumns + `, c.relpages * ` + blockSize + ` AS total_bytes, (NOT has_table_privilege(c.oid, 'SELECT'))::int AS is_unreadable,
    c.reltuples * (SELECT 28 + sum((1 - null_frac) * avg_width) FROM pg_stats WHERE schemaname = n.nspname AND tablename = c.relname AND NOT inherited)
      * 100 / coalesce(substring(c.reloptions::text FROM 'fillfactor=([0-9]+)')::int, 100) AS used_bytes
  FROM ` + userRelations + ` WHERE c.relkind IN ('r', 'm') AND c.relpages >= 1000 AND c.reltuples >= 0) sizes`
)

func listTableProbes() []engine.Probe {
	counters := newDiagnosticQuery(engine.DiagnosticQuery{
		SQL: `SELECT schema_name, table_name, row_count, ` + counterSeconds + ` AS counter_seconds,
  CASE WHEN dead_count > greatest(row_count / 2, 50) THEN dead_count END AS dead_count,
  CASE WHEN changed_count > greatest(row_count / 4, 50) THEN changed_count END AS changed_count
FROM (SELECT ` + tableColumns + `, ` + rowEstimate + ` AS row_count,
    pg_stat_get_dead_tuples(c.oid) AS dead_count, pg_stat_get_mod_since_analyze(c.oid) AS changed_count
  FROM ` + userRelations + ` WHERE c.relkind IN ('r', 'm')) counters
WHERE greatest(dead_count, changed_count) > 50`,
		Requirement: "SELECT 1 WHERE current_setting('track_counts')::bool AND NOT pg_is_in_recovery()",
		Needs:       "track_counts, on the primary",
	})
	sequences := newDiagnosticQuery(engine.DiagnosticQuery{
		SQL: sequencesSQL, PageSize: sequencePageSize, Needs: "GRANT SELECT ON ALL SEQUENCES IN SCHEMA, and no sequence being altered",
	})
	const widenSequence = "ALTER SEQUENCE {sequence_schema:name}.{sequence_name:name} AS bigint NO MAXVALUE NO MINVALUE;"
	return []engine.Probe{
		{
			Check: engine.CheckSequenceExhaustion, Query: sequences, When: map[string]string{"remedy": "column"},
			Fix: "ALTER TABLE {table} ALTER {column_name:name} TYPE bigint; " + widenSequence + " -- rewrites the table; widen foreign keys too",
		},
		{
			Check: engine.CheckSequenceExhaustion, Query: sequences, When: map[string]string{"remedy": "sequence"},
			Object: "{sequence_schema:name}.{sequence_name:name}", Fix: widenSequence,
		},
		{
			Check: engine.CheckSequenceExhaustion, Query: sequences, When: map[string]string{"remedy": "none"},
			Object: "{sequence_schema:name}.{sequence_name:name}", Fix: "No wider sequence exists. Restart it in an unused range.",
		},
		{
			Check: engine.CheckWraparound,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT ` + tableColumns + `, age(c.relfrozenxid) AS id_age, age(c.relfrozenxid) / 21474836.48 AS used_percent
FROM ` + userRelations + ` WHERE c.relkind IN ('r', 'm') AND c.relfrozenxid::text <> '0' ORDER BY id_age DESC LIMIT 10`}),
			Object: "{table}", Evidence: "its oldest unfrozen transaction id is {id_age} old ({used_percent:number}% of the limit, at which writes stop)",
			Fix: "VACUUM (FREEZE) {table};",
		},
		{
			Check: engine.CheckInvalidIndex, Severity: engine.SeverityWarning,
			// CREATE INDEX CONCURRENTLY holds this lock while its index is not valid yet.
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT ` + tableColumns + `, x.relname AS index_name,
  (c.oid IN (SELECT relation FROM pg_locks WHERE mode = 'ShareUpdateExclusiveLock' AND relation IS NOT NULL))::int AS is_weak
FROM ` + userRelations + ` JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid WHERE NOT i.indisvalid`}),
			Evidence: "its build failed or has not finished, so no query uses it", Fix: "REINDEX INDEX CONCURRENTLY {index_name:qualified};",
		},
		{
			Check: engine.CheckStaleStatistics, Query: counters, Fix: "ANALYZE {table};",
			Evidence: "{changed_count} row changes since the last analysis, in a table of about {row_count} rows ({counter_seconds:duration} of counters)",
		},
		{
			Check: engine.CheckBloat, Query: counters, Measure: "dead_count", Thresholds: engine.Thresholds{Info: 1000, Warning: 10_000},
			Evidence: "{dead_count} dead rows, in a table of about {row_count} rows ({counter_seconds:duration} of counters)",
			Fix:      "VACUUM (ANALYZE) {table}; -- end long transactions first",
		},
		{
			Check: engine.CheckBloat,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: freeSpaceSQL, Needs: "SELECT on the large tables to estimate their free space"}),
			Fix:   "VACUUM FULL {table}; -- blocks reads and writes; pg_repack does not",
		},
		{
			Check: engine.CheckMissingPrimaryKey,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT ` + tableColumns + `, ` + rowEstimate + ` AS row_count FROM ` + userRelations + `
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
  AND c.oid NOT IN (SELECT indrelid FROM pg_index WHERE indisprimary OR indisreplident)
  AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 1259 AND deptype = 'e')`}),
		},
		{
			Check: engine.CheckUnusedIndex, Fix: dropIndexFix,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{
				SQL: `SELECT ` + tableColumns + `, x.relname AS index_name, x.relpages * ` + blockSize + ` AS index_bytes,
  ` + counterSeconds + ` AS counter_seconds, (` + counterSeconds + ` < 7 * 86400)::int AS is_weak
FROM ` + userRelations + ` JOIN pg_index i ON i.indrelid = c.oid JOIN pg_class x ON x.oid = i.indexrelid
WHERE x.relkind = 'i' AND i.indisvalid AND NOT i.indisunique AND pg_stat_get_numscans(x.oid) = 0`,
				Requirement: "SELECT 1 WHERE current_setting('track_counts')::bool", Needs: "track_counts",
			}),
		},
		{
			Check: engine.CheckUnsafeSetting, Severity: engine.SeverityInfo,
			Query: newDiagnosticQuery(engine.DiagnosticQuery{SQL: `SELECT ` + tableColumns + ` FROM ` + userRelations + `
WHERE c.reloptions::text ~* 'autovacuum_enabled=(f|of|n|0)'`}),
			Object: "{table}", Evidence: "autovacuum is off for this table", Fix: "ALTER TABLE {table} RESET (autovacuum_enabled);",
		},
	}
}
