package command

import (
	"cmp"
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// The limits of a result that goes to a pipe or a file.
const (
	maxPipedRows      = 2_000_000_000 // servers take a row limit as a 32-bit integer
	maxPipedBytes     = math.MaxInt / 16
	maxPipedCellBytes = 64 << 20
)

// A resultOutput runs a statement for the query and ask commands, and prints its
// result. The connection's limits are meant for a model's context or a screen, so
// in a pipe or a file only those that the user passed as flags apply.
type resultOutput struct {
	app        *app
	cmd        *cobra.Command
	style      format.Style
	flagLimits profiles.Limits

	// Either spool or table receives the rows.
	spool   *format.Spool
	table   result.Table
	meter   result.Meter
	outcome query.Outcome
	options format.Options
}

// newResultOutput returns an output that must be closed.
func (a *app) newResultOutput(cmd *cobra.Command) (*resultOutput, error) {
	style, err := format.ParseStyle(a.flags.format)
	if err != nil {
		return nil, err
	}
	o := &resultOutput{app: a, cmd: cmd, style: style, flagLimits: a.flags.limits}
	switch isPiped := !isTerminal(cmd.OutOrStdout()); {
	case isPiped && o.flagLimits.MaxBytes == 0:
		o.spool = format.NewSpool(style, true)
	case !isPiped && a.flags.format == "":
		o.style = format.Aligned
	}
	return o, nil
}

// run prints nothing, since the call may still fail when it is audited.
func (o *resultOutput) run(ctx context.Context, db *query.Database, sql string) (err error) {
	stmt := query.Statement{SQL: sql, ExplainsEmptyResult: true}
	maxRows := cmp.Or(o.flagLimits.MaxRows, maxPipedRows)
	var sink result.RowSink = &o.table
	if o.spool != nil {
		sink = o.spool
		stmt.Limits = result.Limits{Rows: maxRows, Bytes: maxPipedBytes, Cell: maxPipedCellBytes}
	} else if !isTerminal(o.cmd.OutOrStdout()) {
		stmt.Limits = result.Limits{Rows: maxRows, Bytes: o.flagLimits.MaxBytes, Cell: o.flagLimits.MaxBytes / 2}
	}
	o.outcome, err = db.Run(ctx, stmt, o.meter.Wrap(sink))
	o.options = format.Options{
		Style: o.style, MaxBytes: db.Limits.MaxBytes, EscapeFormulas: true,
		Masked: o.outcome.Masked, Warnings: o.outcome.Warnings, Connection: o.app.getReportedConnection(db),
	}
	return err
}

// print fails after printing if the result is truncated by a limit that no flag set.
func (o *resultOutput) print() error {
	rendered, err := o.printRows()
	if err != nil {
		return err
	}
	printNotes(o.cmd, rendered.Notes)
	const hint = "Use a pipe or --output FILE for every row, or set %s."
	switch {
	case rendered.Truncation == result.TruncatedByRows && o.flagLimits.MaxRows == 0:
		return fault.New(fault.TooLarge, "the output is incomplete: it ends after %d rows", rendered.RowCount).WithHint(hint, "--max-rows")
	case rendered.Truncation == result.TruncatedByBytes && o.flagLimits.MaxBytes == 0:
		return fault.New(fault.TooLarge, "the output is incomplete: it ends after %d rows", rendered.RowCount).WithHint(hint, "--max-bytes")
	case rendered.HasTruncatedCells && o.flagLimits.MaxBytes == 0:
		return fault.New(fault.TooLarge, "the output is incomplete: values marked [cut] are truncated").
			WithHint("Set --max-bytes to more than twice the longest value.")
	}
	return nil
}

func (o *resultOutput) printRows() (format.Rendered, error) {
	if o.spool != nil {
		rendered, err := o.spool.Finish(o.cmd.OutOrStdout(), o.outcome.Truncation, o.options)
		return rendered, wrapOutputError(err)
	}
	o.table.Truncation = o.outcome.Truncation
	rendered, err := format.Render(&o.table, o.options)
	if err != nil {
		return rendered, err
	}
	return rendered, printData(o.cmd, rendered.Data)
}

func (o *resultOutput) close() {
	if o.spool != nil {
		o.spool.Close()
	}
}
