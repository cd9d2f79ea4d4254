package masking

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// maxDescribedTables bounds the tables whose statistics one statement can show.
const maxDescribedTables = 200

// maskStatisticsByRow narrows the masks of a relation such as pg_stats to the rows that
// describe protected columns. It returns x itself for any other relation, and for a
// statement that selects no masked column.
func (a *statementAnalysis) maskStatisticsByRow(ctx context.Context, x *tableAccess) (*tableAccess, error) {
	rules := a.rules.Statistics
	if !x.System || rules == nil || !rules.Relations.Contains(x.String()) {
		return x, nil
	}
	var maskedColumns, usedColumns []string
	for i, column := range x.Columns {
		if x.masks[i] == policy.MaskNone {
			continue
		}
		maskedColumns = append(maskedColumns, column.Name)
		if len(a.stmt.Stars) > 0 || slices.ContainsFunc(a.stmt.Columns, func(c ast.Column) bool { return c.Name.Last().Text == column.Name }) {
			usedColumns = append(usedColumns, x.Name+"."+column.Name)
		}
	}
	if len(usedColumns) == 0 {
		return x, nil
	}
	if a.unprotectedColumns == nil {
		if err := a.loadUnprotectedColumns(ctx); err != nil {
			return nil, err
		}
	}
	byRow := a.getResolver().newAccess(x.Relation)
	byRow.SQL, byRow.isReplaced = rules.BuildSource(x.Relation, maskedColumns, a.unprotectedColumns), true
	byRow.Columns = slices.DeleteFunc(slices.Clone(x.Columns), func(c engine.Attribute) bool { return c.Hidden })
	byRow.masks = byRow.masks[:len(byRow.Columns)]
	a.rowMaskedColumns = appendMissing(a.rowMaskedColumns, usedColumns...)
	return byRow, nil
}

// loadUnprotectedColumns lists the columns whose statistics may be shown.
func (a *statementAnalysis) loadUnprotectedColumns(ctx context.Context) error {
	list, err := a.DB(ctx, a.rules.Statistics.ListTablesQuery)
	if err != nil {
		return err
	}
	var mentioned, others []ast.Name
	for _, row := range list.Rows {
		if name := buildName(row[0].Text, row[1].Text); strings.Contains(a.stmt.SQL, "'"+row[1].Text+"'") {
			mentioned = append(mentioned, name)
		} else {
			others = append(others, name)
		}
	}
	names := slices.Concat(mentioned, others)
	if len(names) > maxDescribedTables {
		names = mentioned[:min(len(mentioned), maxDescribedTables)]
		a.warnings = append(a.warnings, fmt.Sprintf(
			"with more than %d tables, sampled values are masked for all but those that the statement names, as in tablename = 'orders'", maxDescribedTables))
	}
	if err := a.prefetchTables(ctx, tableEntry, names); err != nil {
		return err
	}
	a.unprotectedColumns = []engine.TableColumns{}
	for _, name := range names {
		x, err := a.lookUpTable(ctx, tableEntry, name)
		if err != nil {
			return err
		}
		if x == nil || x.refusal != nil || len(x.storedCallsQueries) > 0 {
			continue
		}
		table := engine.TableColumns{Table: x.RelationName}
		for i, column := range x.Columns {
			if x.masks[i] == policy.MaskNone && !column.Hidden {
				table.Columns = append(table.Columns, column.Name)
			}
		}
		a.unprotectedColumns = append(a.unprotectedColumns, table)
	}
	return nil
}
