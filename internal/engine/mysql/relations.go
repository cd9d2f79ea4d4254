package mysql

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	columnChecksum = "CRC32(CONCAT_WS(',',ordinal_position,column_name,data_type,extra,`privileges`,generation_expression))"
	keyChecksum    = "CRC32(CONCAT_WS(',',column_name,referenced_table_schema,referenced_table_name,referenced_column_name))"
	isForeignKey   = " AND referenced_table_name IS NOT NULL"
)

// The fields of a row of the relations query. The values depend on the row's source.
const (
	groupField = iota // the index of its nameGroup
	sourceField
	schemaField
	tableField
	positionField
	checksumField
	firstValueField
	fieldCount = firstValueField + 5
)

// A catalogRow is one row of the relations query.
type catalogRow []result.Cell

func (r catalogRow) getValue(index int) string { return r[firstValueField+index].Text }

func (r catalogRow) getNumber(field int) uint64 {
	number, _ := strconv.ParseUint(r[field].Text, 10, 64) // NULL is zero, and a wrong checksum fails the fingerprint
	return number
}

// A nameGroup is the tables of one schema that one filter selects.
type nameGroup struct {
	schema string // empty for the current database
	tables []string
	rows   map[string][]catalogRow // by the table's name in lower case
}

// FindRelations implements [engine.Catalog], with one query. A view's definition names every schema.
func (e Engine) FindRelations(ctx context.Context, db engine.CatalogQuerier, requests []engine.RelationRequest) ([]*engine.Relation, error) {
	relations := make([]*engine.Relation, len(requests))
	groupOf, tableOf := make([]*nameGroup, len(requests)), make([]string, len(requests))
	groupsByKey := map[engine.RelationName]*nameGroup{}
	var groups []*nameGroup
	for i, request := range requests {
		_, schema, table := engine.NameParts(request.Name)
		if strings.EqualFold(schema, "information_schema") { // which does not list itself under every spelling
			if !maskedTables.Contains(schema + "." + table) {
				relations[i] = &engine.Relation{Schema: schema, Name: table, SQL: engine.Qualify(e, schema, table), System: true}
				continue
			}
			schema, table = strings.ToLower(schema), strings.ToUpper(table)
		}
		key := engine.RelationName{Schema: schema}
		if strings.ContainsFunc(table, func(r rune) bool { return r > unicode.MaxASCII }) {
			key.Name = table // only the server knows which names it equals, so it gets a filter of its own
		}
		if groupsByKey[key] == nil {
			groupsByKey[key] = &nameGroup{schema: schema, rows: map[string][]catalogRow{}}
			groups = append(groups, groupsByKey[key])
		}
		groupOf[i], tableOf[i] = groupsByKey[key], table
		if !slices.Contains(groupOf[i].tables, table) {
			groupOf[i].tables = append(groupOf[i].tables, table)
		}
	}
	if len(groups) == 0 {
		return relations, nil
	}

	ignoresCase, err := e.loadGroups(ctx, db, groups)
	if err != nil {
		return nil, err
	}
	for i, group := range groupOf {
		if group == nil {
			continue
		}
		var rows []catalogRow
		for _, row := range group.rows[strings.ToLower(tableOf[i])] {
			if ignoresCase || len(group.tables) == 1 || row[tableField].Text == tableOf[i] { // IN may ignore letter case where table names do not
				rows = append(rows, row)
			}
		}
		relations[i] = e.newRelation(rows, e.buildNameFilter(group.schema, tableOf[i]))
	}
	return relations, nil
}

// loadGroups fills in the rows of groups, and reports whether table names ignore letter case.
func (e Engine) loadGroups(ctx context.Context, db engine.CatalogQuerier, groups []*nameGroup) (ignoresCase bool, err error) {
	var selects []string
	for i, group := range groups {
		selects = append(selects, buildCatalogSelects(i, e.buildNameFilter(group.schema, group.tables...))...)
	}
	table, err := db(ctx, strings.Join(selects, "\nUNION ALL "))
	if err != nil {
		return false, err
	}
	for _, cells := range table.Rows {
		row := catalogRow(cells)
		if len(row) != fieldCount || row.getNumber(groupField) >= uint64(len(groups)) {
			return false, engine.NewProtocolError("the client", "a row of the relations query has unexpected fields")
		}
		group, name := groups[row.getNumber(groupField)], row[tableField].Text
		if len(group.tables) == 1 {
			name = group.tables[0]
		}
		group.rows[strings.ToLower(name)] = append(group.rows[strings.ToLower(name)], row)
		ignoresCase = ignoresCase || row[sourceField].Text == "tables" && row.getValue(1) != "0"
	}
	return ignoresCase, nil
}

// buildNameFilter returns the WHERE clause for some tables. Given one, the server opens just that table.
func (e Engine) buildNameFilter(schema string, tables ...string) string {
	quotedSchema, quotedTables := "DATABASE()", make([]string, len(tables))
	if schema != "" {
		quotedSchema = e.QuoteText(schema)
	}
	for i, table := range tables {
		quotedTables[i] = e.QuoteText(table)
	}
	if len(tables) > 1 { // MariaDB would reduce IN('T','t') to ='T', and look for that file alone
		quotedTables = append(quotedTables, "''")
	}
	return " WHERE table_schema=" + quotedSchema + " AND table_name IN(" + strings.Join(quotedTables, ",") + ")"
}

// buildCatalogSelects returns the terms of the relations query for one group. None
// has a join, which MariaDB would run without an index.
func buildCatalogSelects(group int, filter string) []string {
	buildSelect := func(source, condition, position, checksum string, values ...string) string {
		fields := slices.Concat([]string{strconv.Itoa(group), "'" + source + "'", "table_schema", "table_name", position, checksum}, values)
		for len(fields) < fieldCount {
			fields = append(fields, "NULL")
		}
		for i, field := range fields { // the sources have different collations
			fields[i] = "CONVERT(" + field + " USING utf8mb4) f" + strconv.Itoa(i)
		}
		return "SELECT " + strings.Join(fields, ",") + " FROM information_schema." + source + filter + condition
	}
	return []string{
		buildSelect("columns", "", "ordinal_position", columnChecksum, "column_name", "data_type", "extra", "`privileges`", "generation_expression"),
		buildSelect("tables", "", "0", "0", "COALESCE(engine,'VIEW')", "@@lower_case_table_names", "@@version_comment"),
		buildSelect("views", "", "0", "CRC32(view_definition)", "view_definition"),
		buildSelect("statistics", " AND non_unique=0", "seq_in_index", "0", "index_name", "column_name"),
		buildSelect("key_column_usage", isForeignKey, "ordinal_position", keyChecksum,
			"constraint_name", "column_name", "referenced_table_schema", "referenced_table_name", "referenced_column_name"),
	}
}

// newRelation returns nil if rows hold no column. filter selects the table by its written name.
func (e Engine) newRelation(rows []catalogRow, filter string) *engine.Relation {
	getKeyName := func(row catalogRow) string {
		if row[sourceField].Text == "key_column_usage" {
			return row.getValue(0)
		}
		return ""
	}
	slices.SortFunc(rows, func(a, b catalogRow) int {
		return cmp.Or(cmp.Compare(getKeyName(a), getKeyName(b)), cmp.Compare(a.getNumber(positionField), b.getNumber(positionField)))
	})
	r := &engine.Relation{}
	var checksum uint64
	var storageEngine string
	var ignoresCase, isDolt bool
	for _, row := range rows {
		checksum += row.getNumber(checksumField)
		switch row[sourceField].Text {
		case "columns":
			r.Schema, r.Name = row[schemaField].Text, row[tableField].Text
			r.Columns = append(r.Columns, newAttribute(row))
		case "tables":
			storageEngine = strings.ToUpper(row.getValue(0))
			ignoresCase, isDolt = row.getValue(1) != "0", row.getValue(2) == "Dolt"
		case "views":
			r.Definition = row.getValue(0) // empty for a login without SHOW VIEW
		case "statistics":
			r.AddUniqueKeyColumn(row.getValue(0), row.getValue(1))
		default:
			target := engine.RelationName{Schema: row.getValue(2), Name: row.getValue(3)}
			r.AddReferenceColumn(row.getNumber(positionField) == 1, row.getValue(1), target, row.getValue(4))
		}
	}
	if len(r.Columns) == 0 {
		return nil
	}
	r.SQL = engine.Qualify(e, r.Schema, r.Name)
	r.System = slices.ContainsFunc([]string{"information_schema", "mysql", "performance_schema", "sys"}, func(schema string) bool {
		return schema == r.Schema || ignoresCase && strings.EqualFold(schema, r.Schema)
	})
	r.Derived = slices.Contains([]string{"VIEW", "MRG_MYISAM", "FEDERATED", "SPIDER", "CONNECT", "SPHINX", "OQGRAPH"}, storageEngine)
	r.IsDefinitionDenied = storageEngine == "VIEW" && r.Definition == ""

	const notAView = " USE INDEX()" // a view takes no index hint
	hint, otherChecksum := notAView, "SUM("+keyChecksum+") FROM information_schema.key_column_usage"+filter+isForeignKey
	if storageEngine == "VIEW" {
		hint, otherChecksum = "", "CRC32(view_definition) FROM information_schema.views"+filter
	} else if isDolt { // which rejects the hint
		hint = ""
	}
	// Opening the table locks it, so no migration can come between the fingerprint and the query.
	r.Fingerprint = engine.Fingerprint{
		SQL: "CONCAT_WS('',NULLIF(0,EXISTS(SELECT 1 FROM " + r.SQL + hint + " WHERE 0)),(SELECT SUM(" + columnChecksum +
			") FROM information_schema.columns" + filter + ")+COALESCE((SELECT " + otherChecksum + "),0))",
		Expected: strconv.FormatUint(checksum, 10),
	}
	if hint != "" {
		var visible []string
		for _, column := range r.Columns {
			if !column.Hidden {
				visible = append(visible, e.QuoteName(column.Name))
			}
		}
		// This fails unless the table has just these columns, and avoids information_schema.
		r.ColumnNameFingerprint = engine.Fingerprint{
			SQL: "((" + strings.TrimPrefix(strings.Repeat(",0", len(visible)), ",") + ")=(SELECT*FROM " + r.SQL + notAView +
				" WHERE 0 ORDER BY " + strings.Join(visible, ",") + ") AND 0)",
			Expected: "0",
		}
	}
	return r
}

func newAttribute(row catalogRow) engine.Attribute {
	dataType, expression := row.getValue(1), row.getValue(4)
	return engine.Attribute{
		Name:       row.getValue(0),
		Type:       dataType,
		Text:       strings.HasSuffix(dataType, "char") || strings.HasSuffix(dataType, "text"),
		Binary:     strings.HasSuffix(dataType, "binary") || strings.HasSuffix(dataType, "blob"),
		IsLongText: dataType == "longtext" || dataType == "json",
		Hidden:     strings.Contains(row.getValue(2), "INVISIBLE"),
		Denied:     !strings.Contains(row.getValue(3), "select"),
		// MySQL escapes the quotes in an expression once more.
		Computed: expression != "", Expression: strings.ReplaceAll(expression, `\'`, "'"),
	}
}
