package enginetest

import (
	"errors"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func testErrorAfterRows(t *fixture) { _ = t.expectSQLError(Request(t.FailsLate)) }

func testUnknownNames(t *fixture) {
	for _, c := range []struct {
		sql, name string
		missing   engine.Missing
	}{
		{"SELECT 'é',\n  titel FROM enginetest", "titel", engine.MissingColumn},
		{"SELECT id FROM enginetset", "enginetset", engine.MissingTable},
	} {
		for _, isPlan := range []bool{false, true} {
			req := Request(c.sql)
			req.Plan = isPlan
			err := t.expectSQLError(req)
			if err.Missing != c.missing || !strings.HasSuffix(strings.ToLower(err.Name), c.name) {
				t.Errorf("%s: got %+v, expected %s to be missing", c.sql, *err, c.name)
			}
			if err.Position != 0 && err.Position != strings.Index(c.sql, c.name)+1 {
				t.Errorf("%s: position %d is not that of %s", c.sql, err.Position, c.name)
			}
		}
	}
}

func testFingerprint(t *fixture) {
	req := Request("SELECT title FROM enginetest")
	for expression, expected := range map[string]string{t.Text("a\n'é"): "a\n'é", "NULL": ""} {
		req.FingerprintQuery = t.buildSelect(expression)
		response, err := engine.Collect(t.Context(), t.getSession(), req)
		if err != nil || !response.HasFingerprint || response.Fingerprint != expected {
			t.Fatalf("got %+v and %v, expected the fingerprint %q", response, err, expected)
		}
		assert.Equal(t, response.Table.Rows, [][]result.Cell{{{Text: "one"}}})
	}
	req.FingerprintQuery = "SELECT title FROM enginetset"
	if response, err := engine.Collect(t.Context(), t.getSession(), req); err == nil || response.HasFingerprint {
		t.Errorf("got %+v and %v from a fingerprint query that fails", response, err)
	}
	t.assertSessionUsable()
}

func testPlan(t *fixture) {
	req := Request(t.Slow)
	req.Plan = true
	if table := Query(t, t.getSession(), req); len(table.Rows) == 0 {
		t.Error("the plan is empty")
	}
	t.assertSessionUsable()
}

// testWritesNotCommitted accepts an error or a rollback, since SQL Server has only the latter.
func testWritesNotCommitted(t *fixture) {
	for _, sql := range []string{
		"INSERT INTO enginetest VALUES (2, 'two')",
		"UPDATE enginetest SET title = 'changed'",
		"DELETE FROM enginetest",
		"DELETE FROM enginetest RETURNING id",
		"WITH d AS (DELETE FROM enginetest RETURNING id) SELECT * FROM d",
		"SELECT id FROM enginetest; DELETE FROM enginetest",
		"SELECT 1) a) b; DELETE FROM enginetest; SELECT * FROM (SELECT * FROM (SELECT 1",
		"TRUNCATE TABLE enginetest",
		"ALTER TABLE enginetest ADD extra int",
		"DROP TABLE enginetest",
		"CREATE TABLE enginetest_new (a int)",
		"SELECT id INTO enginetest_new FROM enginetest",
	} {
		_, _ = engine.Collect(t.Context(), t.getSession(), Request(sql))
		assert.Equal(t, t.runQuery("SELECT * FROM enginetest").Rows, [][]result.Cell{{{Text: "1"}, {Text: "one"}}})
		_ = t.expectSQLError(Request("SELECT * FROM enginetest_new"))
	}
}

// testReadsNewCommits would hang or read old data if a lock or a snapshot outlived a query.
func testReadsNewCommits(t *fixture) {
	t.runQuery("SELECT * FROM enginetest")
	t.Exec(t, "ALTER TABLE enginetest ADD added int")
	defer t.Exec(t, "ALTER TABLE enginetest DROP COLUMN added")
	t.Exec(t, "UPDATE enginetest SET added = 5")
	table := t.runQuery("SELECT * FROM enginetest")
	assert.Equal(t, len(table.Columns), 3)
	assert.Equal(t, table.Rows, [][]result.Cell{{{Text: "1"}, {Text: "one"}, {Text: "5"}}})
}

func testWrongPassword(t *fixture) {
	c := t.Connection
	if c.Password == "" {
		c.Database += "-missing"
	} else {
		c.Password = "not-the-password"
	}
	_, err := t.Engine.Connect(t.Context(), c, engine.NewDirectEnv(t.Clients, c.Password))
	if !fault.Is(err, fault.ConnectFailed) || errors.Is(err, cli.ErrLoginRefused) != (c.Password != "") {
		t.Fatalf("got %v, expected CONNECT_FAILED", err)
	}
	if strings.Contains(err.Error(), "not-the-password") {
		t.Errorf("the error shows the password: %v", err)
	}
}
