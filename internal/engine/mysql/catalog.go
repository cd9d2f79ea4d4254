package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// In these queries, {id} is a table's id, {target} that of a key's target, and {listed}
// selects the databases. None has a join, which MariaDB would run without an index.
// Each row starts with its position, by which the client sorts; on a large schema,
// sorting would take the server half as long again.
func listCatalogQueries() []catalogQuery {
	return []catalogQuery{
		{"tables", "FROM information_schema.tables WHERE {listed} AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')", []string{
			"0", "{id}", "table_schema", "table_name", "table_schema = DATABASE()", "IF(table_type = 'VIEW', 'view', NULL)", "table_rows", "NULL",
			"IF(table_type = 'VIEW', '', table_comment)",
		}},
		{"columns", "FROM information_schema.columns WHERE {listed}", []string{
			"ordinal_position", "{id}", "column_name", "column_type", "is_nullable = 'YES'",
			"IF(extra LIKE '%auto_increment%', 'auto_increment', NULLIF(column_default, 'NULL'))", "column_comment", "NULL",
		}},
		{"indexes", "FROM information_schema.statistics WHERE {listed}", []string{
			"seq_in_index", "{id}", "index_name", "COALESCE(column_name, '(expression)')", "index_name = 'PRIMARY'", "non_unique = 0", "NULL",
			"`collation` = 'D'", "LOWER(NULLIF(index_type, 'BTREE'))",
		}},
		{"keys", "FROM information_schema.key_column_usage WHERE {listed} AND referenced_table_name IS NOT NULL", []string{
			"ordinal_position", "{id}", "constraint_name", "column_name", "{target}", "referenced_column_name", "constraint_name",
		}},
		{"product", "FROM DUAL", []string{"0", "VERSION()"}},
		{"routines", "FROM information_schema.routines WHERE {routines listed}", []string{
			"0", "routine_schema", "routine_name", "routine_schema = DATABASE()", "LOWER(routine_type)",
			"IF(routine_type = 'FUNCTION', CONCAT(' returns ', dtd_identifier), '')", "routine_comment",
		}},
	}
}

// A catalogQuery is one of [engine.CatalogQueries], after a position.
type catalogQuery struct {
	name, from string
	values     []string
}

const (
	// The server counts each statement as it starts, so the version also covers those
	// that have not ended.
	statusFilter = ` WHERE Variable_name IN ('Com_create_table', 'Com_alter_table', 'Com_rename_table', 'Com_drop_table',
  'Com_create_view', 'Com_drop_view', 'Com_create_index', 'Com_drop_index', 'Com_drop_db', 'Com_analyze', 'Com_grant', 'Com_revoke',
  'Com_create_function', 'Com_alter_function', 'Com_drop_function', 'Com_create_procedure', 'Com_alter_procedure', 'Com_drop_procedure')`
	runningName = "running"
	runningSQL  = `SELECT '` + runningName + `', SUM(id) FROM information_schema.processlist
WHERE LOWER(LEFT(info, 1000)) REGEXP '(^|[*]/|\n)[[:space:]]*(create|alter|rename|drop)[[:space:]]'`
	// startedSQL includes runningSQL on MariaDB. On MySQL only SHOW has these counters.
	startedSQL = "/*M! SELECT Variable_name, Variable_value FROM information_schema.global_status" + statusFilter + " UNION ALL " + runningSQL +
		" */ /*!50700 SHOW GLOBAL STATUS" + statusFilter + " */"
)

// LoadSchema implements [engine.Catalog]. It reads the connection's database in one
// query, or all databases in a second one if the connection names none.
func (e Engine) LoadSchema(ctx context.Context, db engine.CatalogQuerier) (*engine.Schema, error) {
	exclusion, err := e.buildUnsafeViewExclusion(ctx, db)
	if err != nil {
		return nil, err
	}
	tables, err := queryCatalogRows(ctx, db, strings.NewReplacer("{id}", "table_name",
		"{target}", "IF(referenced_table_schema = table_schema, referenced_table_name, '')",
		"{listed}", "table_schema = DATABASE()"+exclusion, "{routines listed}", "routine_schema = DATABASE()"))
	if err == nil && tables[noDatabase] != nil {
		tables, err = queryCatalogRows(ctx, db, newQualifiedScope(isUserDatabase, exclusion))
	}
	if err != nil {
		return nil, err
	}
	return buildSchema(ctx, tables)
}

// isUserDatabase follows a column that holds a database's name.
const isUserDatabase = " NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"

// LoadDatabase implements [engine.MultiDatabaseCatalog].
func (e Engine) LoadDatabase(ctx context.Context, db engine.CatalogQuerier, name string) (*engine.Schema, error) {
	if strings.Contains(isUserDatabase, "'"+strings.ToLower(name)+"'") {
		return &engine.Schema{}, nil
	}
	exclusion, err := e.buildUnsafeViewExclusion(ctx, db)
	if err != nil {
		return nil, err
	}
	tables, err := queryCatalogRows(ctx, db, newQualifiedScope(" = "+e.QuoteText(name), exclusion))
	if err != nil {
		return nil, err
	}
	return buildSchema(ctx, tables)
}

// newQualifiedScope selects the databases whose names satisfy condition, and appends exclusion to the filter of tables.
func newQualifiedScope(condition, exclusion string) *strings.Replacer {
	return strings.NewReplacer("{id}", "CONCAT(QUOTE(table_schema), table_name)",
		"{target}", "CONCAT(QUOTE(referenced_table_schema), referenced_table_name)",
		"{listed}", "table_schema"+condition+exclusion, "{routines listed}", "routine_schema"+condition)
}

func buildSchema(ctx context.Context, tables map[string][][]result.Cell) (*engine.Schema, error) {
	names := engine.CatalogQueries{Product: "product", Tables: "tables", Columns: "columns", Indexes: "indexes", ForeignKeys: "keys", Routines: "routines"}
	schema, err := names.Load(ctx, func(_ context.Context, name string) (*result.Table, error) {
		return &result.Table{Rows: tables[name]}, nil
	})
	if err != nil {
		return nil, err
	}
	for _, table := range schema.Tables {
		for i := range table.Columns {
			column := &table.Columns[i]
			column.Type, column.Enum = splitEnum(column.Type)
		}
	}
	schema.Product = formatProduct(schema.Product)
	return schema, nil
}

// formatProduct names the server behind a VERSION(), which need not match the dbType.
func formatProduct(version string) string {
	number, suffix, _ := strings.Cut(version, "-")
	if strings.Contains(suffix, "MariaDB") {
		return "MariaDB " + number
	}
	if release, isTiDB := strings.CutPrefix(suffix, "TiDB-"); isTiDB {
		return "TiDB " + release + " (MySQL " + number + ")"
	}
	return "MySQL " + number
}

// noDatabase names the row that tells that the connection has no current database.
const noDatabase = "none"

// queryCatalogRows runs the catalog queries as one union, and returns the sorted rows of each by its name.
func queryCatalogRows(ctx context.Context, db engine.CatalogQuerier, scope *strings.Replacer) (map[string][][]result.Cell, error) {
	const valueCount = 9
	queries := append(listCatalogQueries(), catalogQuery{noDatabase, "FROM DUAL WHERE DATABASE() IS NULL", []string{"0", "0", "0"}})
	var selects []string
	for _, query := range queries {
		items := []string{"'" + query.name + "'"}
		for _, value := range query.values {
			// The catalog's columns differ in collation, and some are binary.
			items = append(items, "CONVERT("+value+" USING utf8mb4) v")
		}
		selects = append(selects, "SELECT "+strings.Join(items, ", ")+strings.Repeat(", NULL", valueCount-len(query.values))+" "+query.from)
	}
	table, err := db(ctx, scope.Replace(strings.Join(selects, "\nUNION ALL ")))
	if engine.IsServerError(err) { // routines are unreadable until an upgraded server's mysql.proc is repaired
		selects = slices.DeleteFunc(selects, func(sql string) bool { return strings.HasPrefix(sql, "SELECT 'routines'") })
		table, err = db(ctx, scope.Replace(strings.Join(selects, "\nUNION ALL ")))
	}
	if err != nil {
		return nil, err
	}
	if len(table.Columns) != 1+valueCount {
		return nil, newOutputError("a value for each catalog column")
	}
	rows := map[string][][]result.Cell{}
	for _, row := range table.Rows {
		rows[row[0].Text] = append(rows[row[0].Text], row[1:])
	}
	for _, query := range queries {
		// Within a position, the third value orders indexes and keys by name.
		slices.SortFunc(rows[query.name], func(a, b []result.Cell) int {
			return cmp.Or(len(a[0].Text)-len(b[0].Text), strings.Compare(a[0].Text, b[0].Text),
				strings.Compare(a[2].Text, b[2].Text), strings.Compare(a[1].Text, b[1].Text))
		})
		for i, row := range rows[query.name] {
			rows[query.name][i] = row[1:len(query.values)]
		}
	}
	return rows, nil
}

// splitEnum extracts the values from a type such as enum('a','b'), or set.
func splitEnum(columnType string) (name string, values []string) {
	name, list, ok := strings.Cut(columnType, "('")
	if !ok {
		return columnType, nil
	}
	var value []byte
	for i := 0; i+1 < len(list); i++ {
		switch c, next := list[i], list[i+1]; {
		case c == '\'' && next != '\'':
			values, value = append(values, string(value)), value[:0]
			if i += len(",'"); next != ',' {
				return name, values
			}
		case c == '\'' || c == '\\':
			if at := strings.IndexByte("0nr", next); at >= 0 {
				next = "\x00\n\r"[at]
			}
			value = append(value, next)
			i++
		default:
			value = append(value, c)
		}
	}
	return name, values
}

// GetSchemaVersion implements [engine.Catalog]. A change in any database on the
// server changes the version.
func (Engine) GetSchemaVersion(ctx context.Context, db engine.CatalogQuerier, _ engine.SchemaVersion) (engine.SchemaVersion, error) {
	hasRunningRow := false
	queryOnce := func(ctx context.Context, sql string) (*result.Table, error) {
		if hasRunningRow {
			return &result.Table{}, nil
		}
		table, err := db(ctx, sql)
		hasRunningRow = err == nil && slices.ContainsFunc(table.Rows, func(row []result.Cell) bool { return row[0].Text == runningName })
		return table, err
	}
	digest, err := engine.Digest(ctx, queryOnce, startedSQL, runningSQL)
	return engine.SchemaVersion{Schema: digest}, err
}

// wordsToQuote are those of either server.
const wordsToQuote = " accessible add all alter analyze and as asc asensitive before between bigint binary blob both by call cascade case" +
	" change char character check collate column condition constraint continue convert create cross cube cume_dist current_date" +
	" current_role current_time current_timestamp current_user cursor database databases day_hour day_microsecond day_minute" +
	" day_second dec decimal declare default delayed delete delete_domain_id dense_rank desc describe deterministic distinct" +
	" distinctrow div do_domain_ids double drop dual each else elseif empty enclosed escaped except exists exit explain external" +
	" false fetch first_value float float4 float8 for force foreign from fulltext function generated get grant group grouping" +
	" groups having high_priority hour_microsecond hour_minute hour_second if ignore ignore_domain_ids in index infile inner inout" +
	" insensitive insert int int1 int2 int3 int4 int8 integer intersect interval into io_after_gtids io_before_gtids is iterate" +
	" join json_table key keys kill lag last_value lateral lead leading leave left library like limit linear lines load localtime" +
	" localtimestamp lock long longblob longtext loop low_priority manual master_bind master_ssl_verify_server_cert match maxvalue" +
	" mediumblob mediumint mediumtext middleint minute_microsecond minute_second mod modifies natural no_write_to_binlog not" +
	" nth_value ntile null numeric of offset on optimize optimizer_costs option optionally or order out outer outfile over" +
	" page_checksum parallel parse_vcol_expr partition percent_rank portion precision primary procedure purge qualify range rank" +
	" read read_write reads real recursive ref_system_id references regexp release rename repeat replace require resignal restrict" +
	" return returning revoke right rlike row row_number rows schema schemas second_microsecond select sensitive separator set sets" +
	" show signal smallint spatial specific sql sql_big_result sql_calc_found_rows sql_small_result sqlexception sqlstate" +
	" sqlwarning ssl starting stats_auto_recalc stats_persistent stats_sample_pages stored straight_join system table tablesample" +
	" terminated then tinyblob tinyint tinytext to trailing trigger true undo union unique unlock unsigned update usage use using" +
	" utc_date utc_time utc_timestamp values varbinary varchar varcharacter varying vector virtual when where while window with" +
	" write xor year_month zerofill" +
	" master_demote_to_replica master_demote_to_slave sql_buffer_result sql_cache sql_no_cache "

// IsPlainName implements [engine.SQLBuilder]. An underscore may introduce a character set.
func (Engine) IsPlainName(name string) bool {
	return engine.IsWord(name, wordsToQuote) && name[0] != '_'
}

// BuildLimitedSelect implements [engine.SQLBuilder].
func (Engine) BuildLimitedSelect(n int, rest string) string {
	return fmt.Sprintf("SELECT %s LIMIT %d", rest, n)
}

// BuildSampleClause implements [engine.SQLBuilder].
func (Engine) BuildSampleClause(float64) string { return "" }

// BuildTextCast implements [engine.SQLBuilder].
func (Engine) BuildTextCast(value string) string { return "CAST(" + value + " AS CHAR)" }
