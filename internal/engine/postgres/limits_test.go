package postgres_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func testWideRowsAreStopped(t *testing.T, server *testdb.Server) {
	req := newRequest("SELECT repeat('A', 500000)::bytea, pg_sleep(CASE WHEN n = 100 THEN 600 END) FROM generate_series(1, 100) n")
	req.Limits = result.Limits{Rows: 500, Bytes: 100, Cell: 50}
	table := enginetest.Query(t, openSession(t, server), req)
	assert.Equal(t, table.Truncation, result.TruncatedByBytes)
	assert.Equal(t, table.Rows[0][0], result.Cell{Text: "0x" + strings.Repeat("41", 25), FullLength: 500000})
	server.AwaitRunning(t, 0)
}

// testLateStop has the server send everything before psql is told to stop.
func testLateStop(t *testing.T, server *testdb.Server) {
	for rowCount := 209; rowCount < 230; rowCount += 3 {
		req := newRequest(fmt.Sprintf("SELECT repeat('A', 10000) FROM generate_series(1, %d)", rowCount))
		req.Limits = result.Limits{Rows: 500, Bytes: 100, Cell: 50}
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		response, err := engine.Collect(ctx, openSession(t, server), req)
		cancel()
		assert.NoError(t, err)
		assert.Equal(t, response.Table.Truncation, result.TruncatedByBytes)
	}
}

// testOversizedRow relies on a session being unusable once psql has held a value of 2 MB.
func testOversizedRow(t *testing.T, server *testdb.Server) {
	session := openSession(t, server)
	req := newRequest(`SELECT n, repeat('é', n) AS a, repeat('A', n)::bytea AS a, n > 1 AS b, ROW(NULL) AS r, NULL AS z
		FROM unnest(ARRAY[1, 3000000]) n ORDER BY n`)
	req.Limits.Cell, req.FingerprintQuery = 7, "SELECT 'f'"
	response, err := engine.Collect(t.Context(), session, req)
	assert.NoError(t, err)
	assert.Equal(t, response.Table, &result.Table{
		Columns: []string{"n", "a", "a", "b", "r", "z"},
		Rows: [][]result.Cell{
			{{Text: "1"}, {Text: "é"}, {Text: "0x41"}, {Text: "f"}, {Text: "()"}, {Null: true}},
			{{Text: "3000000"}, {Text: "ééé", FullLength: 6000000}, {Text: "0x414141", FullLength: 3000000}, {Text: "t"}, {Text: "()"}, {Null: true}},
		},
	})
	assert.Equal(t, response.Fingerprint, "f")
	assert.Equal(t, session.Usable(), true)
}

func TestClientThatHeldAHugeValueIsNotReused(t *testing.T) {
	server := testdb.Postgres(t)
	for sql, expected := range map[string]string{"SELECT repeat('x', 3000000)": "<nil>", "SELECT repeat('x', 9000000)::int": "too long to read"} {
		session := openSession(t, server)
		_, err := collect(t, session, sql)
		assert.Contains(t, fmt.Sprint(err), expected)
		assert.Equal(t, session.Usable(), false)
	}
}

func testServerTimeouts(t *testing.T, server *testdb.Server) {
	// A new database also has new server connections behind PgBouncer.
	server.Exec(t, `CREATE DATABASE low; ALTER DATABASE low SET statement_timeout = '1s'; ALTER DATABASE low SET lock_timeout = '200ms';
		ALTER DATABASE postgres SET statement_timeout = '1h'`)
	c := server.Connection
	c.Database = "low"
	session := enginetest.Open(t, postgres.Engine{}, c, server.Clients())
	_, err := collect(t, session, slowQuery)
	assert.ErrorCode(t, err, fault.Timeout, "after 1s by the server's own statement_timeout")
	assert.Equal(t, queryFirstValue(t, session, "SHOW lock_timeout"), "200ms")

	c.Database = "postgres"
	req := newRequest(slowQuery)
	req.Timeout = 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	_, err = engine.Collect(ctx, enginetest.Open(t, postgres.Engine{}, c, server.Clients()), req)
	assert.ErrorCode(t, err, fault.Timeout, "after 500ms", "limits.timeoutSeconds")
}
