package oracle

import (
	"context"
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// listed is the current schema and, unless options.schema is set, every one that Oracle
// did not create. A table's id joins its owner and name with the one character that neither can hold.
const listed = `(SELECT username FROM SYS.ALL_USERS WHERE username = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')
  OR oracle_maintained = 'N' AND NVL(SYS_CONTEXT('USERENV', 'ACTION'), '-') NOT LIKE '%` + singleSchemaSuffix + `')`

const (
	tablesSQL = `SELECT t.owner || '"' || t.name AS id, t.owner, t.name,
  CASE WHEN t.owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') THEN 1 ELSE 0 END AS bare,
  CASE WHEN t.is_view = 1 THEN 'view' WHEN m.mview_name IS NOT NULL THEN 'materialized view' END AS kind, t.num_rows, NULL AS parts, c.comments
FROM (
  SELECT owner, table_name AS name, 0 AS is_view, num_rows FROM SYS.ALL_TABLES
  WHERE nested = 'NO' AND secondary = 'N' AND dropped = 'NO' AND (iot_type IS NULL OR iot_type = 'IOT')
  UNION ALL SELECT owner, view_name, 1, NULL FROM SYS.ALL_VIEWS) t
LEFT JOIN SYS.ALL_MVIEWS m ON m.owner = t.owner AND m.mview_name = t.name
LEFT JOIN SYS.ALL_TAB_COMMENTS c ON c.owner = t.owner AND c.table_name = t.name
WHERE t.owner IN ` + listed + ` AND NOT EXISTS (
  SELECT 1 FROM SYS.ALL_OBJECTS o WHERE o.owner = t.owner AND o.object_name = t.name AND o.oracle_maintained = 'Y')`

	columnsSQL = `SELECT c.owner || '"' || c.table_name AS id, c.column_name,
  c.data_type || CASE
    WHEN c.data_type IN ('VARCHAR2', 'NVARCHAR2', 'CHAR', 'NCHAR') THEN '(' || c.char_length || ')'
    WHEN c.data_type = 'RAW' THEN '(' || c.data_length || ')'
    WHEN c.data_type = 'NUMBER' AND c.data_scale <> 0 THEN '(' || NVL(c.data_precision, 38) || ',' || c.data_scale || ')'
    WHEN c.data_type = 'NUMBER' AND c.data_scale = 0 THEN '(' || NVL(c.data_precision, 38) || ')' END AS type_name,
  CASE c.nullable WHEN 'Y' THEN 1 ELSE 0 END AS is_nullable, c.data_default, d.comments, NULL AS enum_values
FROM SYS.ALL_TAB_COLUMNS c
LEFT JOIN SYS.ALL_COL_COMMENTS d ON d.owner = c.owner AND d.table_name = c.table_name AND d.column_name = c.column_name
WHERE c.owner IN ` + listed + `
ORDER BY c.column_id`

	// A primary key may use an index with more columns, so it is read from its constraint.
	indexesSQL = `SELECT id, name, column_name, is_primary, is_unique, NULL AS predicate, is_descending, index_method FROM (
  SELECT k.owner || '"' || k.table_name AS id, k.constraint_name AS name, c.column_name, 1 AS is_primary, 1 AS is_unique, c.position AS key_position,
    0 AS is_descending, NULL AS index_method
  FROM SYS.ALL_CONSTRAINTS k JOIN SYS.ALL_CONS_COLUMNS c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
  WHERE k.constraint_type = 'P' AND k.owner IN ` + listed + `
  UNION ALL
  SELECT i.table_owner || '"' || i.table_name, i.index_name,
    CASE WHEN c.column_name LIKE 'SYS_NC%$' THEN '(expression)' ELSE c.column_name END,
    0, CASE i.uniqueness WHEN 'UNIQUE' THEN 1 ELSE 0 END, c.column_position,
    CASE c.descend WHEN 'DESC' THEN 1 ELSE 0 END, CASE WHEN i.index_type NOT LIKE '%NORMAL%' THEN LOWER(i.index_type) END
  FROM SYS.ALL_INDEXES i JOIN SYS.ALL_IND_COLUMNS c ON c.index_owner = i.owner AND c.index_name = i.index_name
  WHERE i.table_owner IN ` + listed + ` AND NOT EXISTS (
    SELECT 1 FROM SYS.ALL_CONSTRAINTS k
    WHERE k.constraint_type = 'P' AND k.owner = i.table_owner AND k.table_name = i.table_name AND k.index_name = i.index_name))
ORDER BY name, key_position`

	foreignKeysSQL = `SELECT k.owner || '"' || k.table_name AS id, k.constraint_name, c.column_name,
  t.owner || '"' || t.table_name AS target_id, t.column_name AS target_column, k.constraint_name AS key_name
FROM SYS.ALL_CONSTRAINTS k
JOIN SYS.ALL_CONS_COLUMNS c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
JOIN SYS.ALL_CONS_COLUMNS t ON t.owner = k.r_owner AND t.constraint_name = k.r_constraint_name AND t.position = c.position
WHERE k.constraint_type = 'R' AND k.owner IN ` + listed + `
ORDER BY k.constraint_name, c.position`

	productSQL = `SELECT 'Oracle ' || MAX(version) AS product FROM SYS.PRODUCT_COMPONENT_VERSION WHERE product LIKE 'Oracle%'`

	routinesSQL = `SELECT owner, object_name, CASE WHEN owner = SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') THEN 1 ELSE 0 END AS bare,
  LOWER(object_type) AS kind, NULL AS signature, NULL AS comments
FROM SYS.ALL_OBJECTS WHERE object_type IN ('FUNCTION', 'PROCEDURE', 'PACKAGE') AND oracle_maintained = 'N' AND owner IN ` + listed

	// last_ddl_time is in whole seconds, so while a second change could hide behind
	// the first, the version matches no other.
	schemaVersionSQL = `SELECT COUNT(*) AS objects, SUM(ORA_HASH(object_id || TO_CHAR(last_ddl_time, ' YYYYMMDDHH24MISS'))) AS digest,
  CASE WHEN ABS(SYSDATE - MAX(last_ddl_time)) < 2 / 86400 THEN TO_CHAR(SYSTIMESTAMP, 'SSSSS FF6') END AS unsettled
FROM SYS.ALL_OBJECTS WHERE object_type IN ('TABLE', 'VIEW', 'INDEX', 'FUNCTION', 'PROCEDURE', 'PACKAGE') AND owner IN ` + listed
)

// LoadSchema implements [engine.Catalog]. It needs Oracle 12.1 or later.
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

const wordsToQuote = " access add all alter and any as asc audit between by char check cluster column column_value comment compress connect" +
	" create current date decimal default delete desc distinct drop else exclusive exists file float for from grant group having" +
	" identified immediate in increment index initial insert integer intersect into is level like lock long maxextents minus" +
	" mlslabel mode modify nested_table_id noaudit nocompress not nowait null number of offline on online option or order pctfree" +
	" prior public raw rename resource revoke row rowid rownum rows select session set share size smallint start successful" +
	" synonym sysdate table then to trigger uid union unique update user validate values varchar varchar2 view whenever where with "

// IsPlainName implements [engine.SQLBuilder].
func (Engine) IsPlainName(name string) bool {
	return name == strings.ToUpper(name) && engine.IsWord(name, wordsToQuote) && name[0] != '_'
}

// BuildLimitedSelect implements [engine.SQLBuilder].
func (Engine) BuildLimitedSelect(n int, rest string) string {
	return fmt.Sprintf("SELECT %s FETCH FIRST %d ROWS ONLY", rest, n)
}

// BuildSampleClause implements [engine.SQLBuilder].
func (Engine) BuildSampleClause(percent float64) string {
	return fmt.Sprintf(" SAMPLE BLOCK (%.6f) SEED (1)", percent)
}

// BuildTextCast implements [engine.SQLBuilder].
func (Engine) BuildTextCast(value string) string { return "TO_CHAR(" + value + ")" }
