package diagnostics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// queryTimeout keeps one slow check from delaying the others' findings.
const queryTimeout = 10 * time.Second

// A row maps lower-case column names to values. A NULL has no entry. Rows are
// shared between checks, and must not be modified.
type row map[string]string

func (r row) has(column string) bool {
	_, isPresent := r[column]
	return isPresent
}

func (r row) isSet(flag string) bool { return r[flag] == "1" }

// getNumber returns zero for NULL.
func (r row) getNumber(column string) float64 {
	number, _ := strconv.ParseFloat(r[column], 64)
	return number
}

func (r row) getTable() engine.RelationName {
	return engine.RelationName{Schema: r["schema_name"], Name: r["table_name"]}
}

// A queryCache runs each SQL text once in a call.
type queryCache struct {
	mu    sync.Mutex
	bySQL map[string]func() (*result.Table, error)
}

func (d *diagnosis) runSQL(ctx context.Context, sql string) (*result.Table, error) {
	d.queries.mu.Lock()
	if d.queries.bySQL == nil {
		d.queries.bySQL = map[string]func() (*result.Table, error){}
	}
	load := d.queries.bySQL[sql]
	if load == nil {
		load = sync.OnceValues(func() (*result.Table, error) { return d.db.RunDiagnosticSQL(ctx, sql, queryTimeout) })
		d.queries.bySQL[sql] = load
	}
	d.queries.mu.Unlock()
	return load()
}

// loadRows returns the rows of q that the policy lets be seen, and records in r why
// any others are missing. Its error ends the whole call.
func (d *diagnosis) loadRows(ctx context.Context, q *engine.DiagnosticQuery, r *checkResult) ([]row, error) {
	rows, isComplete, err := d.runQuery(ctx, q)
	if q.Fallback != nil && (engine.IsServerError(err) || err == nil && !isComplete && !q.RunsPartially) {
		return d.loadRows(ctx, q.Fallback, r)
	}
	if err != nil {
		return nil, d.recordFailure(ctx, q, r, err)
	}
	var visibleRows []row
	for _, row := range rows {
		switch {
		case row.has("table_name") && !d.tables.IsVisible(row.getTable()):
		case row.isSet("is_unreadable"):
			isComplete = false
		default:
			visibleRows = append(visibleRows, row)
		}
	}
	if !isComplete {
		r.addReason("needs " + q.Needs)
	}
	return visibleRows, nil
}

// recordFailure turns the failure of one query into a reason in r. It returns
// err if no other query could succeed either.
func (d *diagnosis) recordFailure(ctx context.Context, q *engine.DiagnosticQuery, r *checkResult, err error) error {
	serverError, isServerError := errors.AsType[*engine.SQLError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case isServerError:
		reason := RejectedReason
		if q.Needs != "" {
			reason = "needs " + q.Needs
		}
		if (d.isDetailed || q.Needs == "") && !d.tables.HidesTables() { // the message may name a table
			reason += fmt.Sprintf(" (%.150s)", d.db.MaskText(serverError.Message))
		}
		r.addReason(reason)
	case fault.Is(err, fault.Timeout), fault.Is(err, fault.Busy), fault.Is(err, fault.TooLarge):
		r.addReason(fault.From(err).Redact().Message)
	default:
		return err
	}
	return nil
}

func (d *diagnosis) runQuery(ctx context.Context, q *engine.DiagnosticQuery) (rows []row, isComplete bool, err error) {
	sql, isComplete := q.SQL, true
	if q.Requirement != "" {
		requirement, err := d.runSQL(ctx, q.Requirement)
		if err != nil {
			return nil, false, err
		}
		if isComplete = len(requirement.Rows) > 0; isComplete {
			sql = strings.ReplaceAll(sql, "{requirement}", requirement.Rows[0][0].Text)
		} else if !q.RunsPartially {
			return nil, false, nil
		}
	}
	if q.OnlyIf != "" {
		if candidates, err := d.runSQL(ctx, q.OnlyIf); err != nil || len(candidates.Rows) == 0 {
			return nil, isComplete, err
		}
	}
	for {
		pageSQL := sql
		if q.PageSize > 0 {
			pageSQL = strings.ReplaceAll(sql, "{offset}", strconv.Itoa(len(rows)))
		}
		table, err := d.runSQL(ctx, pageSQL)
		if err != nil {
			return nil, false, err
		}
		rows = append(rows, convertRows(table, q.Aliases)...)
		if q.PageSize == 0 || len(table.Rows) < q.PageSize {
			return rows, isComplete, nil
		}
	}
}

func convertRows(table *result.Table, aliases map[string]string) []row {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		name := strings.ToLower(column)
		names[i] = cmp.Or(aliases[name], name)
	}
	rows := make([]row, len(table.Rows))
	for i, cells := range table.Rows {
		rows[i] = make(row, len(cells))
		for j, cell := range cells {
			if !cell.Null {
				rows[i][names[j]] = cell.Text
			}
		}
	}
	return rows
}
