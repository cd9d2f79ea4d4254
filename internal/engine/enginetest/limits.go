package enginetest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func testRowLimit(t *fixture) {
	union := func(values ...string) string {
		for i, value := range values {
			values[i] = t.buildSelect(value + " AS n")
		}
		return strings.Join(values, " UNION ALL ")
	}
	for sql, expected := range map[string]result.Truncation{
		t.Numbers:                 result.TruncatedByRows,
		union("1", "2", "3"):      result.NotTruncated,
		union("1", "2", "3", "4"): result.TruncatedByRows,
		"WITH c AS (" + union("4", "3", "2", "1") + ") SELECT n FROM c ORDER BY n": result.TruncatedByRows,
	} {
		if t.LacksCTEs && strings.HasPrefix(sql, "WITH") {
			continue
		}
		req := Request(sql)
		req.Limits.Rows = 3
		table := Query(t, t.getSession(), req)
		assert.Equal(t, table.Rows, [][]result.Cell{{{Text: "1"}}, {{Text: "2"}}, {{Text: "3"}}})
		assert.Equal(t, table.Truncation, expected)
		t.assertNothingRunning()
		t.assertSessionUsable()
	}
}

func testByteLimit(t *fixture) {
	req := Request(t.Numbers)
	req.Limits.Bytes = 100
	table := Query(t, t.getSession(), req)
	if table.Truncation != result.TruncatedByBytes || len(table.Rows) < 10 || len(table.Rows) > 100 {
		t.Errorf("got %d rows and truncation %v under a limit of 100 bytes", len(table.Rows), table.Truncation)
	}
	t.assertNothingRunning()
	t.assertSessionUsable()
}

func testCellLimit(t *fixture) {
	const length = 100_000
	assert.Equal(t, t.runQuery(t.LongText).Rows, [][]result.Cell{{{Text: strings.Repeat("X", length)}}})

	req := Request(t.LongText)
	req.Limits.Cell = 100
	assert.Equal(t, Query(t, t.getSession(), req).Rows, [][]result.Cell{{{Text: strings.Repeat("X", 100), FullLength: length}}})

	req.SQL = t.buildSelect(t.Text(strings.Repeat("日", 50)), t.Binary(strings.Repeat("ab", 100)))
	row := Query(t, t.getSession(), req).Rows[0]
	if row[0].Text != strings.Repeat("日", 33) || row[0].FullLength == 0 {
		t.Errorf("truncated text is %+v, expected 33 whole characters and a length", row[0])
	}
	if !strings.HasPrefix(row[1].Text, "0xabab") || len(row[1].Text) > 102 || row[1].FullLength != 100 {
		t.Errorf("truncated binary is %+v, expected a prefix and a length of 100", row[1])
	}
}

func testTimeout(t *fixture) {
	req := Request(t.Slow)
	req.Timeout = time.Second
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	response, err := engine.Collect(ctx, t.getSession(), req)
	if !fault.Is(err, fault.Timeout) || response.Table != nil {
		t.Fatalf("got %v and %v, expected only TIMEOUT", response.Table, err)
	}
	t.assertNothingRunning()
	t.assertSessionUsable()
}

func testCancel(t *fixture) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	session, done := t.getSession(), make(chan error)
	go func() {
		_, err := engine.Collect(ctx, session, Request(t.Slow))
		done <- err
	}()
	if t.AwaitRunning != nil {
		t.AwaitRunning(t, 1)
	}
	time.Sleep(200 * time.Millisecond) // past the statements that come before the query
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, expected the context's error", err)
	}
	t.assertNothingRunning()
	t.assertSessionUsable()
}

func (t *fixture) assertNothingRunning() {
	t.Helper()
	if t.AwaitRunning != nil {
		t.AwaitRunning(t, 0)
	}
}
