package sqlite

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// runRequest runs the fingerprint query and the statement in one read transaction.
func (c *connection) runRequest(req engine.Request, sink result.RowSink) (outcome engine.Outcome, err error) {
	if err := c.Exec("BEGIN"); err != nil {
		return outcome, err
	}
	if req.FingerprintQuery != "" {
		const maxFingerprintBytes = 64 << 20
		var table result.Table
		limits := result.Limits{Rows: 1, Bytes: maxFingerprintBytes, Cell: maxFingerprintBytes}
		_, err = c.writeRows(engine.Request{SQL: req.FingerprintQuery, Limits: limits}, &table)
		if err == nil && len(table.Rows) == 1 {
			outcome.Fingerprint, outcome.HasFingerprint = table.Rows[0][0].Text, true
		}
	}
	if err == nil && req.Plan {
		outcome.Truncation, err = c.writePlan(req, sink)
	} else if err == nil {
		outcome.Truncation, err = c.writeRows(req, sink)
	}
	c.SetInterrupt(context.Background())
	if !c.GetAutocommit() && c.Exec("ROLLBACK") != nil {
		c.isBroken = true
	}
	return outcome, err
}

// prepareQuery refuses any text but one statement that only returns rows.
func prepareQuery(conn *sqlite3.Conn, sql string) (*sqlite3.Stmt, error) {
	stmt, rest, err := conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	if stmt == nil || strings.TrimSpace(rest) != "" || !stmt.ReadOnly() || stmt.ColumnCount() == 0 {
		_ = stmt.Close() // it has not run
		return nil, &engine.SQLError{Message: "SQLite does not read this as one statement that only returns rows"}
	}
	return stmt, nil
}

func (c *connection) writeRows(req engine.Request, sink result.RowSink) (result.Truncation, error) {
	stmt, err := prepareQuery(c.Conn, req.SQL)
	if err != nil {
		return result.NotTruncated, err
	}
	defer stmt.Close()
	if stmt.BindCount() > 0 { // SQLite would bind NULL to each
		return result.NotTruncated, &engine.SQLError{Message: "the statement has parameters, and no values for them"}
	}
	// The first step detects a schema that another process changed, so the columns are read after it.
	hasRow := stmt.Step()
	columns := make([]result.Column, stmt.ColumnCount())
	for i := range columns {
		columns[i].Name = stmt.ColumnName(i)
		if req.IncludeTypes {
			columns[i].Type = cmp.Or(stmt.ColumnDeclType(i), "ANY") // an expression has no declared type
		}
	}
	writer := result.NewWriter(sink, columns, req.Limits)
	for ; hasRow && writer.NextRow(); hasRow = stmt.Step() {
		for i := range columns {
			writeValue(writer, stmt, i)
		}
	}
	if err := stmt.Err(); err != nil {
		return result.NotTruncated, err
	}
	return writer.Finish()
}

func writeValue(writer *result.Writer, stmt *sqlite3.Stmt, index int) {
	switch stmt.ColumnType(index) {
	case sqlite3.NULL:
		writer.Null()
	case sqlite3.BLOB:
		blob := stmt.ColumnRawBlob(index)
		writer.Binary(blob, len(blob))
	case sqlite3.INTEGER: // faster than SQLite's conversion, with the same digits
		text := strconv.AppendInt(make([]byte, 0, 20), stmt.ColumnInt64(index), 10)
		writer.Text(text, len(text))
	default:
		text := stmt.ColumnRawText(index)
		writer.Text(text, len(text))
	}
}
