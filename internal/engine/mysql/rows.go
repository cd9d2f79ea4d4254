package mysql

import (
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// maxOmittedBytes ends a result of shortened values, each of which the server sends whole.
const maxOmittedBytes = 8 << 20

// readResult consumes the statement's output through the last marker, and writes its rows to the sink.
func (e *execution) readResult(ctx context.Context, out *outputReader) error {
	columnCount, err := e.readNames(out)
	if err != nil {
		return err
	}
	if columnCount == 0 { // the statement has no result set, and the last marker was read
		e.decoder = &rowDecoder{}
		e.resultErr = e.sink.SetColumns(nil)
		return nil
	}
	e.phase = phaseRows
	if e.isSizeProbe {
		return e.measureRows(out)
	}
	columns, err := e.getColumns(ctx, columnCount)
	if err != nil {
		e.resultErr = err
		return e.discardRows(out)
	}

	e.ownVariables = newVariableDetector(e)
	writer := result.NewWriter(e.ownVariables.wrapSink(e.sink), columns, e.req.Limits)
	e.decoder = &rowDecoder{
		out: out, writer: writer, columnCount: columnCount, maxCell: e.req.Limits.Cell, isUTF8: !e.isUTF32(),
		printsNullAsHex: e.session.launcher.printsNullAsHex, hasNullFlag: e.hasNullFlag, isBinary: make([]bool, columnCount),
	}
	for {
		markerRow, isEnd, err := out.readMarker()
		if err != nil {
			return err
		}
		if isEnd {
			e.addServerWarnings(markerRow)
			e.outcome.Truncation, e.resultErr = writer.Finish()
			return nil
		}
		if e.decoder.omittedBytes > maxOmittedBytes {
			_, e.resultErr = writer.Finish()
			e.outcome.Truncation = result.TruncatedByBytes
			return e.discardRows(out)
		}
		if !writer.NextRow() {
			e.outcome.Truncation, e.resultErr = writer.Finish()
			return e.discardRows(out)
		}
		if err := e.decoder.readRow(); err != nil {
			return err
		}
		if e.needsNullFlags() {
			return e.discardRows(out)
		}
	}
}

func (e *execution) discardRows(out *outputReader) error {
	e.hasDiscardedRows = true
	e.canceler.start()
	markerRow, err := out.skipSection()
	if err == nil {
		e.addServerWarnings(markerRow)
	}
	return err
}

func (e *execution) addServerWarnings(markerRow []string) {
	if !e.isPlan { // a plan's conditions repeat the statement
		e.outcome.Warnings = append(e.outcome.Warnings, parseWarnings(markerRow)...)
	}
}

// readNames consumes the output up to the first row, and sets e.names. They are more
// than columnCount if a name holds a tab, since the client does not escape names.
func (e *execution) readNames(out *outputReader) (columnCount int, err error) {
	var header []string
	if !e.isPlan {
		output, err := out.readSection()
		if err != nil {
			return 0, err
		}
		header = output.lines
		if e.stmt == nil { // SHOW may ignore sql_select_limit, and print rows
			header = header[:min(1, len(header))]
		}
		e.phase = phaseExecute
	}
	if _, isEnd, err := out.readMarker(); isEnd || err != nil {
		return 0, err
	}
	line, err := out.readLine()
	if err != nil {
		return 0, err
	}
	if e.isPlan {
		header = []string{line}
	}
	e.names = strings.Split(strings.Join(header, "\n"), "\t")
	if !e.isUTF32() {
		for range len(header) - 1 { // the names are printed again
			if _, err := out.readLine(); err != nil {
				return 0, err
			}
		}
		return len(e.names), nil
	}
	columnCount = strings.Count(line, "\t") + 1
	for _, hasNullFlag := range e.hasNullFlag {
		if hasNullFlag {
			columnCount--
		}
	}
	if len(e.names) < columnCount || e.hasNullFlag != nil && len(e.hasNullFlag) != columnCount {
		return 0, newOutputError("a name for each column")
	}
	return columnCount, nil
}

// getColumns returns the result's columns. It uses a second connection only for
// types, and for names that hold a tab.
func (e *execution) getColumns(ctx context.Context, columnCount int) ([]result.Column, error) {
	hasNames := len(e.names) == columnCount
	if hasNames && (!e.req.IncludeTypes || e.isPlan) {
		return result.NewColumns(e.names), nil
	}
	sql := e.req.SQL
	if e.stmt != nil {
		sql = buildEmptyQuery(e.stmt).text
	}
	// A cancel does not stop this statement on the server, so its timeout is short.
	script := e.session.server.newTransaction(min(e.req.Timeout, engine.LockTimeout))
	e.addHeaderQuery(script, sql)
	script.end()
	columns, err := e.session.describer.describe(ctx, script)
	if err == nil && len(columns) != columnCount {
		err = newOutputError("a description of each column")
	}
	switch {
	case err != nil && hasNames:
		e.addWarning("the column types are missing: they are read on a second connection, which failed%s", describeAuxiliaryFailure(err))
		return result.NewColumns(e.names), nil
	case err != nil:
		return nil, fault.New(fault.BadArgument, "a column's name holds a tab; such names are read on a second connection, which failed%s", describeAuxiliaryFailure(err)).
			WithHint("Give the column an alias without a tab.")
	}
	e.names = nil
	for i, column := range columns {
		e.names = append(e.names, column.Name)
		if !e.req.IncludeTypes {
			columns[i].Type = ""
		}
	}
	return columns, nil
}
