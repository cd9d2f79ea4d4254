package explain

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// substituteValues sets e.sql to the statement with a value for each placeholder. One
// that is compared with a column gets a value of that column, because a planner
// that finds no match for a constant reports no access path.
func (e *explanation) substituteValues(ctx context.Context, placeholders []ast.Span) error {
	const maxSampledColumns = 20
	if _, err := e.db.Validate(ctx, e.sql); err != nil {
		return err
	}
	if err := e.loadCatalog(ctx); err != nil {
		return err
	}
	resolver := newResolver(e.stmt, e.catalog)
	literalsByColumn := map[*engine.Column]string{}
	literalsByOffset := map[int]string{}
	for _, expr := range e.stmt.Exprs {
		parent := expr.Parent
		if expr.Kind != ast.Placeholder || parent == nil || !slices.Contains([]ast.ExprKind{ast.Comparison, ast.In, ast.Between}, parent.Kind) {
			continue
		}
		operand := parent.Operands[0]
		if operand == expr {
			operand = parent.Operands[1]
		}
		reference, found := resolver.resolveKey(operand)
		if !found {
			continue
		}
		if _, isSampled := literalsByColumn[reference.column]; !isSampled && len(literalsByColumn) < maxSampledColumns {
			literal, err := e.sampleLiteral(ctx, reference)
			if err != nil && !isStatementError(ctx, err) {
				return err
			}
			literalsByColumn[reference.column] = literal
		}
		literalsByOffset[expr.Start] = literalsByColumn[reference.column]
	}

	edits := make([]edit, len(placeholders))
	for i, span := range placeholders {
		edits[i] = edit{span, " " + cmp.Or(literalsByOffset[span.Start], "1") + " "}
	}
	e.sql = applyEdits(e.stmt.SQL, ast.Span{End: len(e.stmt.SQL)}, edits)
	e.addWarning("this planner needs values, so each placeholder became a value of the column that it is compared with, or else 1; other values may get another plan")
	return nil
}

var (
	numericTypePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^((tiny|small|medium|big)?int(eger)?|decimal|numeric|number|float|double|real|bit|(var)?binary)\b`)
	})
	numberPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(-?\d+(\.\d+)?|0x[0-9a-f]+)$`) })
	plainTextPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w .,:@/+-]*$`) })
)

// sampleLiteral returns one value of a column as SQL, or "" if it has none that may be shown.
func (e *explanation) sampleLiteral(ctx context.Context, reference columnReference) (string, error) {
	const maxValueBytes = 200
	builder := e.builder
	name := builder.QuoteName(reference.column.Name)
	sql := builder.BuildLimitedSelect(1, name+" FROM "+e.catalog.Quoted(reference.table)+" WHERE "+name+" IS NOT NULL")
	rows, err := e.db.CollectAuxiliary(ctx, query.Statement{SQL: sql, Timeout: e.getSampleTimeout()})
	if err != nil || len(rows.Table.Rows) == 0 || len(rows.Masked) > 0 {
		return "", err
	}
	switch value := rows.Table.Rows[0][0].Text; {
	case len(value) > maxValueBytes:
		return "", nil
	case numericTypePattern().MatchString(reference.column.Type) && numberPattern().MatchString(value):
		return value, nil
	case plainTextPattern().MatchString(value): // a national literal would force a conversion of the column
		return "'" + value + "'", nil
	default:
		return builder.QuoteText(value), nil
	}
}
