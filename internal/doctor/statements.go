package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const (
	statementTimeout = 10 * time.Second
	// cancelDelay lets the slow query start. The cancel must then return within maxCancelDuration.
	cancelDelay       = 500 * time.Millisecond
	maxCancelDuration = 10 * time.Second
)

// newStatement returns a statement whose result does not depend on the connection's limits.
func newStatement(sql string) query.Statement {
	return query.Statement{SQL: sql, Timeout: statementTimeout, Limits: result.Limits{Rows: 1000, Bytes: 1 << 20, Cell: 256 << 10}}
}

// buildSelect returns a query for one expression, which reads no table.
func (s *suite) buildSelect(expression string) string {
	sql := "SELECT " + expression + " AS n"
	if table := s.db.Engine.Describe().SQLRules.OneRowTable; table != "" {
		sql += " FROM " + table
	}
	return sql
}

func (s *suite) checkValues(ctx context.Context) (string, error) {
	rows, err := s.db.Collect(ctx, newStatement(s.rules.Literals))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d edge cases", len(s.rules.Expected)), compareValues(slices.Concat(rows.Table.Rows...), s.rules.Expected)
}

// compareValues quotes both sides in its error, so they must come from literals.
func compareValues(actual, expected []result.Cell) error {
	formatCell := func(c result.Cell) string {
		if c.Null {
			return "NULL"
		}
		return strconv.QuoteToASCII(c.Text)
	}
	for i := range min(len(actual), len(expected)) {
		if actual[i] != expected[i] {
			return newMismatchError("value %d is %s, expected %s", i+1, formatCell(actual[i]), formatCell(expected[i]))
		}
	}
	if len(actual) != len(expected) {
		return newMismatchError("got %d values, expected %d", len(actual), len(expected))
	}
	return nil
}

func (s *suite) checkRowLimit(ctx context.Context) (string, error) {
	stmt := newStatement(strings.Join(slices.Repeat([]string{s.buildSelect("7")}, 4), " UNION ALL "))
	stmt.MaxRows = 2
	rows, err := s.db.Collect(ctx, stmt)
	if err != nil {
		return "", err
	}
	if rows.Truncation != result.TruncatedByRows {
		return "", newMismatchError("4 rows under a limit of 2 were not reported as truncated")
	}
	return "", compareValues(slices.Concat(rows.Table.Rows...), []result.Cell{{Text: "7"}, {Text: "7"}})
}

func (s *suite) checkCancel(ctx context.Context) (string, error) {
	slowCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(cancelDelay, cancel)
	defer timer.Stop()
	startTime := time.Now()
	_, err := s.db.RunSelfCheckSQL(slowCtx, s.rules.SlowQuery)
	cancelDuration := time.Since(startTime) - cancelDelay
	switch {
	case err == nil:
		return "", newMismatchError("the slow query returned a result, expected a cancellation")
	case !errors.Is(err, context.Canceled):
		return "", err
	case cancelDuration > maxCancelDuration:
		return "", newMismatchError("the cancel took %v, expected at most %v", cancelDuration.Round(time.Second), maxCancelDuration)
	}
	rows, err := s.db.Collect(ctx, newStatement(s.buildSelect("7")))
	if err != nil {
		return "", err
	}
	return "the next query works", compareValues(slices.Concat(rows.Table.Rows...), []result.Cell{{Text: "7"}})
}

func (s *suite) checkPlan(ctx context.Context) (string, error) {
	stmt := newStatement(s.buildSelect("7"))
	if s.sample != nil {
		stmt.SQL = s.sample.sql
	}
	stmt.Plan = true
	rows, err := s.db.Collect(ctx, stmt)
	if err != nil {
		return "", redactQuotedText(s.db, err)
	}
	if len(s.db.Engine.Describe().Plans.Parse(rows.Table).Lines) == 0 {
		return "", newMismatchError("the plan has no steps")
	}
	return "", nil
}
