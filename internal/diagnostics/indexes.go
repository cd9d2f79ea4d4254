package diagnostics

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A key is an index or a foreign key: a row for each of its columns, in order.
type key []row

type keysByTable map[engine.RelationName][]key

// loadKeys groups the rows of q by table and by nameColumn. A table's keys are sorted by name.
func (d *diagnosis) loadKeys(ctx context.Context, q *engine.DiagnosticQuery, nameColumn string, r *checkResult) (keysByTable, error) {
	rows, err := d.loadRows(ctx, q, r)
	rowsByTable := map[engine.RelationName][]row{}
	for _, row := range rows {
		rowsByTable[row.getTable()] = append(rowsByTable[row.getTable()], row)
	}
	tables := keysByTable{}
	for table, rows := range rowsByTable {
		slices.SortFunc(rows, func(a, b row) int {
			return cmp.Or(cmp.Compare(a[nameColumn], b[nameColumn]), cmp.Compare(a.getNumber("key_position"), b.getNumber("key_position")))
		})
		var keys []key
		for i, row := range rows {
			if i == 0 || rows[i-1][nameColumn] != row[nameColumn] {
				keys = append(keys, nil)
			}
			keys[len(keys)-1] = append(keys[len(keys)-1], row)
		}
		tables[table] = keys
	}
	return tables, err
}

// loadIndexesAndForeignKeys returns no keys if the indexes could not be read, since a missing index would be a false finding.
func (d *diagnosis) loadIndexesAndForeignKeys(ctx context.Context, r *checkResult) (indexes, foreignKeys keysByTable, err error) {
	if foreignKeys, err = d.loadKeys(ctx, d.rules.ForeignKeys, "key_name", r); err != nil {
		return nil, nil, err
	}
	indexes, err = d.loadKeys(ctx, d.rules.Indexes, "index_name", r)
	if len(indexes) == 0 && len(r.reasons) > 0 {
		return nil, nil, err
	}
	return indexes, foreignKeys, err
}

func (k key) listColumns() []string {
	columns := make([]string, len(k))
	for i, column := range k {
		columns[i] = column["column_name"]
	}
	return columns
}

func (d *diagnosis) formatColumns(k key) string {
	columns := k.listColumns()
	for i, name := range columns {
		columns[i] = quoteName(d.db.Engine.SQLBuilder(), name)
	}
	return strings.Join(columns, ", ")
}

// isComparable reports whether the rows describe an index fully.
func (k key) isComparable() bool {
	return !k[0].isSet("is_partial") && !k[0].isSet("is_unusable") && !slices.Contains(k.listColumns(), "")
}

// covers reports whether k serves every read and enforces every rule that other does.
func (k key) covers(other key) bool {
	isSameLength := len(k) == len(other)
	switch {
	case len(k) < len(other), !k.isComparable(), !other.isComparable(),
		k[0]["index_method"] != other[0]["index_method"],
		other[0]["index_method"] != "" && !isSameLength, // only a B-tree serves a prefix of its columns
		other[0].isSet("is_unique") && (!isSameLength || !k[0].isSet("is_unique")),
		other[0]["included_columns"] != "" && other[0]["included_columns"] != k[0]["included_columns"]:
		return false
	}
	return slices.EqualFunc(k[:len(other)], other, func(a, b row) bool {
		return a["column_name"] == b["column_name"] && a["column_options"] == b["column_options"]
	})
}

// supports reports whether the index k starts with the columns of foreignKey, in any order.
// A partial index counts, since it usually leaves out only the NULLs.
func (k key) supports(foreignKey key) bool {
	if len(k) < len(foreignKey) || k[0].isSet("is_unusable") {
		return false
	}
	return slices.Equal(slices.Sorted(slices.Values(k[:len(foreignKey)].listColumns())), slices.Sorted(slices.Values(foreignKey.listColumns())))
}

func (d *diagnosis) findDuplicateIndexes(ctx context.Context, r *checkResult) error {
	tables, err := d.loadKeys(ctx, d.rules.Indexes, "index_name", r)
	for _, indexes := range tables {
		// An index that is reported covers no other, so applying every fix leaves one of each kind.
		isRedundant := make([]bool, len(indexes))
		for i, index := range slices.Backward(indexes) {
			for j, other := range indexes {
				if i != j && !isRedundant[i] && !isRedundant[j] && !index[0].isSet("is_required") && other.covers(index) {
					isRedundant[i] = true
					d.addDuplicateIndex(r, index, other)
				}
			}
		}
	}
	return err
}

func (d *diagnosis) addDuplicateIndex(r *checkResult, index, covering key) {
	values := maps.Clone(index[0])
	values["columns"], values["other_name"] = d.formatColumns(index), covering[0]["index_name"]
	severity, relation := engine.SeverityWarning, "duplicates"
	if len(covering) > len(index) {
		severity, relation = engine.SeverityInfo, "is a prefix of"
	}
	probe := engine.Probe{Evidence: "({columns}) " + relation + " {other_name:name}, and every write maintains both", Fix: d.rules.DropIndex}
	d.addFinding(r, probe, values, severity, 0)
}

func (d *diagnosis) findUnindexedForeignKeys(ctx context.Context, r *checkResult) error {
	indexes, foreignKeys, err := d.loadIndexesAndForeignKeys(ctx, r)
	for table, keys := range foreignKeys {
		available := indexes[table]
		for _, foreignKey := range keys {
			if slices.ContainsFunc(available, func(index key) bool { return index.supports(foreignKey) }) {
				continue
			}
			available = append(available, foreignKey) // a second key on the same columns needs no second index
			values := maps.Clone(foreignKey[0])
			values["columns"] = d.formatColumns(foreignKey)
			values["index_name"] = table.Name + "_" + strings.Join(foreignKey.listColumns(), "_") + "_idx"
			rowCount := max(values.getNumber("row_count"), 0)
			d.addFinding(r, engine.Probe{Fix: d.rules.CreateIndex}, values, d.classify(rowCount, r.check.thresholds), rowCount)
		}
	}
	return err
}

// selectDroppableIndexes returns the rows about indexes that enforce nothing and support no foreign key.
func (d *diagnosis) selectDroppableIndexes(ctx context.Context, rows []row, r *checkResult) ([]row, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	indexes, foreignKeys, err := d.loadIndexesAndForeignKeys(ctx, r)
	return slices.DeleteFunc(rows, func(usage row) bool {
		return !slices.ContainsFunc(indexes[usage.getTable()], func(index key) bool {
			return index[0]["index_name"] == usage["index_name"] && !index[0].isSet("is_unique") && !index[0].isSet("is_required") &&
				!slices.ContainsFunc(foreignKeys[usage.getTable()], index.supports)
		})
	}), err
}
