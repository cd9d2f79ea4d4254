package engine

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// CatalogQueries read a schema in a form that all engines share. A table's id is
// any text that only it has, a flag is 1 when set, and rows about a table that
// Tables does not list are ignored.
type CatalogQueries struct {
	// Product: one row with the server's name and version.
	Product string
	// Tables: id, schema, name, search path flag, kind or NULL for an ordinary
	// table, rows or NULL, partitions, comment.
	Tables string
	// Columns, in their table's order: table id, name, type, nullable flag,
	// default, comment, enum values as a JSON array.
	Columns string
	// Indexes has a row for each key column, in the index's order: table id, index name,
	// column or expression, primary flag, unique flag, predicate (NULL unless the
	// index is partial), descending flag, method.
	Indexes string
	// ForeignKeys has a row for each column, in the key's order: table id, key id,
	// column, target's id, target column or NULL for that of its primary key, key name.
	ForeignKeys string
	// Routines: schema, name, search path flag, kind, signature, comment. It is
	// empty if the engine has no routines.
	Routines string
}

// Load runs the queries and assembles their rows.
func (q CatalogQueries) Load(ctx context.Context, db CatalogQuerier) (*Schema, error) {
	l := schemaLoader{byID: map[string]*Table{}, indexPositions: map[tableMember]int{}, keyPositions: map[tableMember]int{}}
	for _, step := range []struct {
		sql         string
		columnCount int
		addRow      func([]result.Cell)
	}{
		{q.Product, 1, l.setProduct},
		{q.Tables, 8, l.addTable},
		{q.Columns, 7, l.addColumn},
		{q.Indexes, 8, l.addIndexColumn},
		{q.ForeignKeys, 6, l.addKeyColumn},
		{q.Routines, 6, l.addRoutine},
	} {
		if step.sql == "" {
			continue
		}
		if err := forEachRow(ctx, db, step.sql, step.columnCount, step.addRow); err != nil {
			return nil, err
		}
	}
	for _, table := range l.schema.Tables {
		table.ForeignKeys = filterValidKeys(table.ForeignKeys)
	}
	return new(l.schema), nil
}

func forEachRow(ctx context.Context, db CatalogQuerier, sql string, columnCount int, addRow func([]result.Cell)) error {
	rows, err := db.QueryPacked(ctx, sql)
	if err != nil {
		return err
	}
	for row := range rows {
		if len(row) != columnCount {
			return NewProtocolError("the client", fmt.Sprintf("a catalog row of %d values, expected %d", len(row), columnCount))
		}
		addRow(row)
	}
	return nil
}

type schemaLoader struct {
	schema                       Schema
	byID                         map[string]*Table
	indexPositions, keyPositions map[tableMember]int // in Table.Indexes and Table.ForeignKeys
}

type tableMember struct {
	table *Table
	id    string
}

func isSet(flag result.Cell) bool { return flag.Text == "1" }

func (l *schemaLoader) setProduct(row []result.Cell) { l.schema.Product = row[0].Text }

func (l *schemaLoader) addRoutine(row []result.Cell) {
	l.schema.Routines = append(l.schema.Routines, Routine{
		Schema: row[0].Text, Name: row[1].Text, InSearchPath: isSet(row[2]), Kind: row[3].Text, Signature: row[4].Text, Comment: row[5].Text,
	})
}

func (l *schemaLoader) addTable(row []result.Cell) {
	kind := row[4].Text
	table := &Table{Schema: row[1].Text, Name: row[2].Text, InSearchPath: isSet(row[3]), View: strings.HasSuffix(kind, "view"), Rows: -1, Comment: row[7].Text}
	if kind != "view" {
		table.Kind = kind
	}
	if rows, err := strconv.ParseInt(row[5].Text, 10, 64); err == nil {
		table.Rows = rows
	}
	table.Partitions, _ = strconv.Atoi(row[6].Text) // NULL is none
	l.schema.Tables = append(l.schema.Tables, table)
	l.byID[row[0].Text] = table
}

func (l *schemaLoader) addColumn(row []result.Cell) {
	table := l.byID[row[0].Text]
	if table == nil {
		return
	}
	column := Column{Name: row[1].Text, Type: row[2].Text, Nullable: isSet(row[3]), Default: row[4].Text, Comment: row[5].Text}
	if row[6].Text != "" {
		var values []string
		if json.Unmarshal([]byte(row[6].Text), &values, jsontext.AllowInvalidUTF8(true)) == nil {
			column.Enum = values
		}
	}
	table.Columns = append(table.Columns, column)
}

func (l *schemaLoader) addIndexColumn(row []result.Cell) {
	table := l.byID[row[0].Text]
	if table == nil {
		return
	}
	if isSet(row[3]) {
		table.PrimaryKey = append(table.PrimaryKey, row[2].Text)
		return
	}
	position, isKnown := l.indexPositions[tableMember{table, row[1].Text}]
	if !isKnown {
		position = len(table.Indexes)
		l.indexPositions[tableMember{table, row[1].Text}] = position
		table.Indexes = append(table.Indexes, Index{
			Name: row[1].Text, Unique: isSet(row[4]), Partial: !row[5].Null, Predicate: row[5].Text, Method: row[7].Text,
		})
	}
	index := &table.Indexes[position]
	if isSet(row[6]) && index.Descending == nil {
		index.Descending = make([]bool, len(index.Columns))
	}
	if index.Descending != nil {
		index.Descending = append(index.Descending, isSet(row[6]))
	}
	index.Columns = append(index.Columns, row[2].Text)
}

func (l *schemaLoader) addKeyColumn(row []result.Cell) {
	table, target := l.byID[row[0].Text], l.byID[row[3].Text]
	if table == nil || target == nil {
		return
	}
	position, isKnown := l.keyPositions[tableMember{table, row[1].Text}]
	if !isKnown {
		position = len(table.ForeignKeys)
		l.keyPositions[tableMember{table, row[1].Text}] = position
		table.ForeignKeys = append(table.ForeignKeys, ForeignKey{Name: row[5].Text, TargetSchema: target.Schema, TargetTable: target.Name})
	}
	key, targetColumn := &table.ForeignKeys[position], row[4].Text
	if row[4].Null && len(key.Columns) < len(target.PrimaryKey) {
		targetColumn = target.PrimaryKey[len(key.Columns)]
	}
	key.Columns = append(key.Columns, findColumnName(table, row[2].Text))
	key.TargetColumns = append(key.TargetColumns, findColumnName(target, targetColumn))
}

// findColumnName returns a column's own name, or "" if table lacks it. Some engines
// keep a key's columns in the letter case in which the key was declared.
func findColumnName(table *Table, name string) (found string) {
	for _, column := range table.Columns {
		if column.Name == name {
			return name
		}
		if strings.EqualFold(column.Name, name) {
			found = column.Name
		}
	}
	return found
}

// filterValidKeys drops duplicate keys, and those with a column that does not exist.
func filterValidKeys(keys []ForeignKey) (valid []ForeignKey) {
	for _, key := range keys {
		isDuplicate := func(other ForeignKey) bool {
			return other.TargetTable == key.TargetTable && other.TargetSchema == key.TargetSchema &&
				slices.Equal(other.Columns, key.Columns) && slices.Equal(other.TargetColumns, key.TargetColumns)
		}
		if !slices.Contains(key.Columns, "") && !slices.Contains(key.TargetColumns, "") && !slices.ContainsFunc(valid, isDuplicate) {
			valid = append(valid, key)
		}
	}
	return valid
}
