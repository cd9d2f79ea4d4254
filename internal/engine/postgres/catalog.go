package postgres

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// Objects from oid 16384 up were made after initdb, which spares most of the joins
// that would leave the system's own out.
const (
	// schemaSQL has a %s for the queries below, which read partition_roots. A name
	// that the innermost query lacks is looked up in the outer one, so fallback
	// supplies the catalog columns that PostgreSQL 10 and 11 do not have.
	schemaSQL = `WITH RECURSIVE partition_roots (id, root) AS (
  SELECT oid, oid FROM pg_catalog.pg_class WHERE relkind = 'p' AND NOT relispartition
  UNION ALL SELECT inhrelid, root FROM partition_roots JOIN pg_catalog.pg_inherits ON inhparent = id)
SELECT sections.* FROM (SELECT ''::"char" AS attgenerated, 32767 AS indnkeyatts, 0::oid AS conparentid, 'f'::"char" AS prokind) fallback, LATERAL (%s) sections`

	isUserSchema = `n.nspname !~ '^(pg_|information_schema$|_timescaledb_)'`
	// isUserRoutine excludes aggregates, which have no body, and the members of extensions.
	isUserRoutine = `p.oid >= 16384 AND ` + isUserSchema + ` AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_aggregate WHERE aggfnoid = p.oid)
  AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_proc'::pg_catalog.regclass AND objid = p.oid AND deptype IN ('e', 'i'))`

	productSQL = `SELECT 'PostgreSQL ' || pg_catalog.split_part(pg_catalog.current_setting('server_version'), ' ', 1)`

	routinesSQL = `SELECT n.nspname, p.proname, pg_catalog.pg_function_is_visible(p.oid)::int, CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END,
  '(' || pg_catalog.pg_get_function_identity_arguments(p.oid) || ')' || COALESCE(' returns ' || pg_catalog.pg_get_function_result(p.oid), ''), d.description
FROM pg_catalog.pg_proc p
JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
LEFT JOIN pg_catalog.pg_description d ON d.objoid = p.oid AND d.classoid = 'pg_catalog.pg_proc'::pg_catalog.regclass
WHERE ` + isUserRoutine

	// Before PostgreSQL 14, reltuples is also 0 for a table that was never analyzed.
	isKnownEmpty = `c.reltuples = 0 AND c.relkind = 'r' AND NOT c.relhassubclass AND pg_catalog.pg_stat_get_live_tuples(c.oid) = 0
    AND pg_catalog.current_setting('server_version_num')::int >= 140000`

	tablesSQL = `SELECT c.oid, n.nspname, c.relname, pg_catalog.pg_table_is_visible(c.oid)::int,
  CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' END,
  COALESCE(p.tuples, CASE WHEN c.reltuples > 0 OR ` + isKnownEmpty + ` THEN c.reltuples END)::int8, p.leaves, d.description
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN (SELECT root, count(*) AS leaves, sum(reltuples::float8) FILTER (WHERE reltuples > 0) AS tuples
  FROM partition_roots JOIN pg_catalog.pg_class leaf ON leaf.oid = id WHERE relkind IN ('r', 'f') GROUP BY root) p ON p.root = c.oid
LEFT JOIN pg_catalog.pg_description d ON d.objoid = c.oid AND d.objsubid = 0 AND d.classoid = 'pg_catalog.pg_class'::pg_catalog.regclass
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND ` + isUserSchema + `
  AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')`

	columnsSQL = `SELECT a.attrelid, a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), (NOT a.attnotnull)::int,
  CASE WHEN a.attidentity <> '' THEN 'identity' WHEN attgenerated <> '' THEN 'generated' WHEN a.atthasdef THEN (
    SELECT pg_catalog.pg_get_expr(adbin, 0) FROM pg_catalog.pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum) END,
  d.description,
  CASE WHEN a.atttypid >= 16384 THEN (
    SELECT pg_catalog.json_agg(e.enumlabel ORDER BY e.enumsortorder)::text
    FROM pg_catalog.pg_type t JOIN pg_catalog.pg_enum e ON e.enumtypid = ANY (ARRAY[t.oid, t.typelem, t.typbasetype])
    WHERE t.oid = a.atttypid) END
FROM pg_catalog.pg_attribute a
LEFT JOIN pg_catalog.pg_description d ON d.objoid = a.attrelid AND d.objsubid = a.attnum AND d.classoid = 'pg_catalog.pg_class'::pg_catalog.regclass
WHERE a.attrelid >= 16384 AND a.attnum > 0 AND NOT a.attisdropped
  AND a.attrelid NOT IN (SELECT oid FROM pg_catalog.pg_class WHERE relispartition OR relkind NOT IN ('r', 'p', 'v', 'm', 'f'))
ORDER BY a.attrelid, a.attnum`

	// Given a table, pg_get_expr and pg_get_indexdef wait for any migration that
	// has locked it, so expressions are not spelled out, nor is a locked table's predicate.
	indexesSQL = `SELECT i.indrelid, c.relname, COALESCE(a.attname, '(expression)'), i.indisprimary::int, i.indisunique::int,
  CASE WHEN i.indpred IS NULL THEN NULL
    WHEN i.indrelid IN (SELECT relation FROM pg_catalog.pg_locks WHERE locktype = 'relation' AND mode = 'AccessExclusiveLock') THEN ''
    ELSE COALESCE(pg_catalog.pg_get_expr(i.indpred, i.indrelid, true), '') END,
  i.indoption[k.ordinal - 1] & 1, CASE WHEN c.relam <> 403 THEN (SELECT amname FROM pg_catalog.pg_am WHERE oid = c.relam) END
FROM pg_catalog.pg_index i
JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
CROSS JOIN pg_catalog.unnest(i.indkey) WITH ORDINALITY k (attnum, ordinal)
LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
WHERE i.indrelid >= 16384 AND i.indisvalid AND k.ordinal <= indnkeyatts
  AND NOT c.relispartition AND c.relnamespace <> 'pg_toast'::pg_catalog.regnamespace
ORDER BY c.relname, k.ordinal`

	// A key that is declared on a partition counts as its root's.
	foreignKeysSQL = `SELECT COALESCE(p.root, c.conrelid), c.oid, a.attname, c.confrelid, t.attname, c.conname
FROM pg_catalog.pg_constraint c
LEFT JOIN partition_roots p ON p.id = c.conrelid
CROSS JOIN pg_catalog.unnest(c.conkey) WITH ORDINALITY k (attnum, ordinal)
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = k.attnum
JOIN pg_catalog.pg_attribute t ON t.attrelid = c.confrelid AND t.attnum = c.confkey[k.ordinal]
WHERE c.contype = 'f' AND conparentid = 0
ORDER BY c.conname, k.ordinal`

	// versionSQL selects a number that changes with every commit, and on a standby
	// with every call. If that differs from %d, it also selects a text that changes
	// with the schema: a changed row has a new xmin. Temporary tables are left out.
	versionSQL = `SELECT activity, CASE WHEN activity <> %d THEN (
  WITH temporary AS (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence = 't')
  SELECT pg_catalog.concat(
    (SELECT ROW(sum(xmin::text::int8), count(*) FILTER (WHERE reltuples > 0)) FROM pg_catalog.pg_class WHERE relpersistence <> 't'),
    (SELECT ROW(sum(xmin::text::int8), count(*)) FROM pg_catalog.pg_attribute WHERE attnum > 0 AND attrelid NOT IN (TABLE temporary)),
    (SELECT ROW(sum(xmin::text::int8), count(*)) FROM pg_catalog.pg_constraint WHERE contype = 'f'),
    (SELECT ROW(sum(xmin::text::int8), count(*)) FROM pg_catalog.pg_description WHERE objoid >= 16384),
    (SELECT ROW(sum(xmin::text::int8), count(*)) FROM pg_catalog.pg_enum),
    (SELECT ROW(sum(xmin::text::int8), count(*)) FROM pg_catalog.pg_proc WHERE oid >= 16384),
    (SELECT count(*) FROM pg_catalog.pg_index WHERE NOT indisvalid),
    (SELECT ROW(sum(xmin::text::int8), count(*)) FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_'))) END
FROM (SELECT 4294967296 + pg_catalog.hashtext(pg_catalog.concat(pg_catalog.txid_current_snapshot(), pg_catalog.pg_postmaster_start_time(),
  CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.clock_timestamp() END)) AS activity OFFSET 0) a`
)

// A section is one query of the union that reads the schema.
type section struct {
	sql         string
	columnCount int
}

// LoadSchema implements [engine.Catalog].
func (e Engine) LoadSchema(ctx context.Context, db engine.CatalogQuerier) (*engine.Schema, error) {
	schema, _, err := e.LoadVersionedSchema(ctx, db)
	return schema, err
}

// LoadVersionedSchema implements [engine.VersionedCatalog]. It sends one query, so
// the schema and its version come from one snapshot.
func (Engine) LoadVersionedSchema(ctx context.Context, db engine.CatalogQuerier) (*engine.Schema, engine.SchemaVersion, error) {
	versionQuery := fmt.Sprintf(versionSQL, 0)
	querySection, err := querySections(ctx, db, []section{
		{productSQL, 1}, {tablesSQL, 8}, {columnsSQL, 7}, {indexesSQL, 8}, {foreignKeysSQL, 6}, {routinesSQL, 6}, {versionQuery, 2},
	})
	if err != nil {
		return nil, engine.SchemaVersion{}, err
	}
	schema, err := engine.CatalogQueries{
		Product: productSQL, Tables: tablesSQL, Columns: columnsSQL, Indexes: indexesSQL, ForeignKeys: foreignKeysSQL, Routines: routinesSQL,
	}.Load(ctx, querySection)
	if err != nil {
		return nil, engine.SchemaVersion{}, err
	}
	for _, table := range schema.Tables {
		for i := range table.Columns {
			table.Columns[i].Type = shortenTypeName(table.Columns[i].Type)
		}
	}
	version, err := Engine{}.GetSchemaVersion(ctx, querySection, engine.SchemaVersion{})
	return schema, version, err
}

// querySections runs sections as one query, and returns a querier that answers
// each section's SQL from that result.
func querySections(ctx context.Context, db engine.CatalogQuerier, sections []section) (engine.CatalogQuerier, error) {
	const maxColumnCount = 8
	selects := make([]string, len(sections))
	for i, section := range sections {
		names := strings.Split("a b c d e f g h", " ")[:section.columnCount]
		padding := strings.Repeat(", NULL", maxColumnCount-section.columnCount)
		selects[i] = fmt.Sprintf("SELECT %d, %s::text%s FROM (%s) s (%s)", i, strings.Join(names, "::text, "), padding, section.sql, strings.Join(names, ", "))
	}
	union, err := db.QueryPacked(ctx, fmt.Sprintf(schemaSQL, strings.Join(selects, "\nUNION ALL ")))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, sql string) (*result.Table, error) {
		requested := slices.IndexFunc(sections, func(s section) bool { return s.sql == sql })
		table := &result.Table{}
		sink := engine.SelectCatalogSink(ctx, table)
		for row := range union {
			index, err := strconv.Atoi(row[0].Text)
			if err != nil || index < 0 || index >= len(sections) || len(row) != 1+maxColumnCount {
				return nil, engine.NewProtocolError("psql", "a catalog row of no known section")
			}
			if index != requested {
				continue
			}
			if _, err := sink.AddRow(slices.Clone(row[1 : 1+sections[index].columnCount])); err != nil {
				return nil, err
			}
		}
		return table, nil
	}, nil
}

// shortenTypeName returns the server's own shorter name for a type, where it has one.
func shortenTypeName(name string) string {
	if size, ok := strings.CutPrefix(name, "character varying"); ok {
		return "varchar" + size
	}
	if start, end, ok := strings.Cut(name, " with time zone"); ok {
		base := strings.TrimRight(start, "(0123456789)")
		return base + "tz" + start[len(base):] + end
	}
	return strings.Replace(name, " without time zone", "", 1)
}

// GetSchemaVersion implements [engine.Catalog].
func (Engine) GetSchemaVersion(ctx context.Context, db engine.CatalogQuerier, last engine.SchemaVersion) (engine.SchemaVersion, error) {
	table, err := db(ctx, fmt.Sprintf(versionSQL, last.Activity))
	if err != nil {
		return last, err
	}
	if len(table.Rows) != 1 || len(table.Rows[0]) != 2 {
		return last, engine.NewProtocolError("psql", "a schema version that is not one row of two values")
	}
	activity, schema := table.Rows[0][0], table.Rows[0][1]
	if schema.Null {
		return last, nil
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(schema.Text)) // it never fails
	version := engine.SchemaVersion{Schema: hash.Sum64()}
	version.Activity, _ = strconv.ParseUint(activity.Text, 10, 64) // zero only costs the next call a full check
	return version, nil
}
