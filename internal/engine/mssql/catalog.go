package mssql

import (
	"context"
	"fmt"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// The catalog views show a login only the objects on which it has some permission.
const (
	// A bare name is looked up in the default schema, then in dbo.
	tablesSQL = `SELECT o.object_id, s.name AS schema_name, o.name,
  CASE WHEN OBJECT_ID(QUOTENAME(o.name)) = o.object_id THEN 1 ELSE 0 END AS bare,
  CASE WHEN o.type = 'V' THEN N'view' END AS kind,
  p.row_total, NULLIF(p.parts, 1) AS parts, CONVERT(nvarchar(4000), d.value) AS comment
FROM sys.objects o
JOIN sys.schemas s ON s.schema_id = o.schema_id
LEFT JOIN (SELECT object_id, SUM([rows]) AS row_total, COUNT(*) AS parts FROM sys.partitions WHERE index_id IN (0, 1) GROUP BY object_id) p
  ON p.object_id = o.object_id
LEFT JOIN sys.extended_properties d ON d.class = 1 AND d.major_id = o.object_id AND d.minor_id = 0 AND d.name = 'MS_Description'
WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0`

	// max_length counts bytes, and is -1 for max.
	columnsSQL = `SELECT c.object_id, c.name,
  COALESCE(TYPE_NAME(c.user_type_id), TYPE_NAME(c.system_type_id), N'') + CASE
    WHEN c.user_type_id IN (165, 167, 231) AND c.max_length = -1 THEN N'(max)'
    WHEN c.user_type_id IN (165, 167, 173, 175) THEN N'(' + CONVERT(nvarchar(10), c.max_length) + N')'
    WHEN c.user_type_id IN (231, 239) THEN N'(' + CONVERT(nvarchar(10), c.max_length / 2) + N')'
    WHEN c.user_type_id IN (106, 108) THEN N'(' + CONVERT(nvarchar(10), c.[precision]) + N',' + CONVERT(nvarchar(10), c.scale) + N')'
    ELSE N'' END AS type_name,
  CONVERT(int, c.is_nullable) AS nullable,
  CASE WHEN c.is_identity = 1 THEN N'identity' WHEN c.is_computed = 1 THEN N'generated' ELSE CONVERT(nvarchar(1000), f.definition) END AS initial,
  CONVERT(nvarchar(4000), d.value) AS comment, N'' AS enum_values
FROM sys.columns c
JOIN sys.objects o ON o.object_id = c.object_id
LEFT JOIN sys.default_constraints f ON f.object_id = c.default_object_id
LEFT JOIN sys.extended_properties d ON d.class = 1 AND d.major_id = c.object_id AND d.minor_id = c.column_id AND d.name = 'MS_Description'
WHERE o.type IN ('U', 'V') AND o.is_ms_shipped = 0
ORDER BY c.object_id, c.column_id`

	indexesSQL = `SELECT i.object_id, i.name, c.name AS column_name,
  CONVERT(int, i.is_primary_key) AS is_primary, CONVERT(int, i.is_unique) AS is_unique,
  CASE WHEN i.has_filter = 1 THEN COALESCE(i.filter_definition, N'') END AS predicate, CONVERT(int, k.is_descending_key) AS is_descending,
  CASE WHEN i.type > 2 THEN LOWER(i.type_desc) END AS method
FROM sys.indexes i
JOIN sys.objects o ON o.object_id = i.object_id
JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE o.is_ms_shipped = 0 AND k.key_ordinal > 0 AND i.is_hypothetical = 0 AND i.is_disabled = 0
ORDER BY i.object_id, i.name, k.key_ordinal`

	foreignKeysSQL = `SELECT k.parent_object_id, k.constraint_object_id, c.name, k.referenced_object_id, t.name AS target_name,
  OBJECT_NAME(k.constraint_object_id) AS key_name
FROM sys.foreign_key_columns k
JOIN sys.columns c ON c.object_id = k.parent_object_id AND c.column_id = k.parent_column_id
JOIN sys.columns t ON t.object_id = k.referenced_object_id AND t.column_id = k.referenced_column_id
ORDER BY k.constraint_object_id, k.constraint_column_id`

	productSQL = `SELECT CASE WHEN CONVERT(int, SERVERPROPERTY('EngineEdition')) IN (5, 8) THEN N'Azure SQL ' ELSE N'SQL Server ' END
  + CONVERT(nvarchar(128), SERVERPROPERTY('ProductVersion')) AS product`

	routinesSQL = `SELECT SCHEMA_NAME(o.schema_id) AS schema_name, o.name,
  CASE WHEN o.type = 'P' AND OBJECT_ID(QUOTENAME(o.name)) = o.object_id THEN 1 ELSE 0 END AS bare,
  CASE WHEN o.type = 'P' THEN N'procedure' ELSE N'function' END AS kind, N'' AS signature, CONVERT(nvarchar(4000), d.value) AS comment
FROM sys.objects o
LEFT JOIN sys.extended_properties d ON d.class = 1 AND d.major_id = o.object_id AND d.minor_id = 0 AND d.name = 'MS_Description'
WHERE o.type IN ('P', 'FN', 'IF', 'TF') AND o.is_ms_shipped = 0`

	// ALTER, and making or altering an index, moves a table's modify_date. Constraints are objects too.
	schemaVersionSQL = `SELECT COUNT(*) AS objects, MAX(modify_date) AS latest, CHECKSUM_AGG(CHECKSUM(object_id, schema_id, modify_date)) AS digest,
  (SELECT COUNT(*) FROM sys.indexes) AS indexes,
  (SELECT CHECKSUM_AGG(BINARY_CHECKSUM(major_id, minor_id, CONVERT(nvarchar(4000), value))) FROM sys.extended_properties WHERE class = 1) AS comments
FROM sys.objects WHERE is_ms_shipped = 0`
)

// LoadSchema implements [engine.Catalog].
func (Engine) LoadSchema(ctx context.Context, db engine.CatalogQuerier) (*engine.Schema, error) {
	return engine.CatalogQueries{
		Product: productSQL, Tables: tablesSQL, Columns: columnsSQL, Indexes: indexesSQL, ForeignKeys: foreignKeysSQL, Routines: routinesSQL,
	}.Load(ctx, db)
}

// GetSchemaVersion implements [engine.Catalog].
func (Engine) GetSchemaVersion(ctx context.Context, db engine.CatalogQuerier, _ engine.SchemaVersion) (engine.SchemaVersion, error) {
	digest, err := engine.Digest(ctx, db, schemaVersionSQL)
	return engine.SchemaVersion{Schema: digest}, err
}

const wordsToQuote = " add all alter and any as asc authorization backup begin between break browse bulk by cascade case check checkpoint" +
	" close clustered coalesce collate column commit compute constraint contains containstable continue convert create cross" +
	" current current_date current_time current_timestamp current_user cursor database dbcc deallocate declare default delete deny" +
	" desc disk distinct distributed double drop dump else end errlvl escape except exec execute exists exit external fetch file" +
	" fillfactor for foreign freetext freetexttable from full function goto grant group having holdlock identity identity_insert" +
	" identitycol if in index inner insert intersect into is join key kill left like lineno load merge national nocheck" +
	" nonclustered not null nullif of off offsets on open opendatasource openquery openrowset openxml option or order outer over" +
	" percent pivot plan precision primary print proc procedure public raiserror read readtext reconfigure references replication" +
	" restore restrict return revert revoke right rollback rowcount rowguidcol rule save schema securityaudit select" +
	" semantickeyphrasetable semanticsimilaritydetailstable semanticsimilaritytable session_user set setuser shutdown some" +
	" statistics system_user table tablesample textsize then to top tran transaction trigger truncate try_convert tsequal union" +
	" unique unpivot update updatetext use user values varying view waitfor when where while with writetext "

// IsPlainName implements [engine.SQLBuilder].
func (Engine) IsPlainName(name string) bool { return engine.IsWord(name, wordsToQuote) }

// BuildLimitedSelect implements [engine.SQLBuilder].
func (Engine) BuildLimitedSelect(n int, rest string) string {
	return fmt.Sprintf("SELECT TOP (%d) %s", n, rest)
}

// BuildSampleClause implements [engine.SQLBuilder].
func (Engine) BuildSampleClause(percent float64) string {
	return fmt.Sprintf(" TABLESAMPLE SYSTEM (%.6f PERCENT) REPEATABLE (1)", percent)
}

// BuildTextCast implements [engine.SQLBuilder].
func (Engine) BuildTextCast(value string) string { return "CAST(" + value + " AS nvarchar(max))" }
