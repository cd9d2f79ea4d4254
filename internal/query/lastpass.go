package query

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A lastPass is the sink that masks the credentials which source masking cannot
// see, such as those inside JSON. It also counts rows for the audit record.
type lastPass struct {
	*redact.Sink
	redactor     *redact.Redactor
	rowCount     int
	isZero       bool // the last row is one value, a zero
	isZeroOrNull bool // every value of the last row is a zero or NULL
}

func (db *Database) newLastPass(stmt *ast.Statement, sink result.RowSink) *lastPass {
	source := redact.NewSource(stmt)
	return &lastPass{Sink: redact.NewSink(sink, db.redactor, source), redactor: db.redactor}
}

// SetColumns implements [result.RowSink].
func (p *lastPass) SetColumns(columns []result.Column) error {
	p.rowCount = 0
	return p.Sink.SetColumns(columns)
}

// AddRow implements [result.RowSink].
func (p *lastPass) AddRow(row []result.Cell) (more bool, err error) {
	p.rowCount++
	p.isZero = len(row) == 1 && row[0].Text == "0"
	p.isZeroOrNull = !slices.ContainsFunc(row, func(cell result.Cell) bool { return !cell.Null && cell.Text != "0" })
	return p.Sink.AddRow(row)
}

// isEmptyResult reports whether stmt returned no row, or the one row that aggregates return for no input.
func (p *lastPass) isEmptyResult(stmt *ast.Statement) bool {
	if p.rowCount != 1 {
		return p.rowCount == 0
	}
	isAggregate := func(e *ast.Expr) bool { return e.Call != nil && e.Call.IsAggregate }
	return p.isZero || p.isZeroOrNull && slices.ContainsFunc(stmt.Exprs, isAggregate)
}

// finish adds the masked output columns to outcome, and masks its warnings.
func (p *lastPass) finish(outcome Outcome) Outcome {
	outcome.Masked = slices.Concat(outcome.Masked, p.MaskedColumns())
	for i, warning := range outcome.Warnings {
		outcome.Warnings[i] = p.redactor.MaskText(warning)
	}
	return outcome
}

// MaskText masks the credentials in text that does not come from [Database.Run],
// such as a column's default or a view's definition.
func (db *Database) MaskText(text string) string { return db.redactor.MaskText(text) }
