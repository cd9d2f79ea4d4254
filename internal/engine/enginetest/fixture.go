package enginetest

import (
	"errors"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A fixture is one test's warm session.
type fixture struct {
	*testing.T
	Subject
	session engine.Session
}

// getSession returns a usable session, as a pool would.
func (t *fixture) getSession() engine.Session {
	t.Helper()
	if t.session == nil || !t.session.Usable() {
		t.session = Open(t, t.Engine, t.Connection, t.Clients)
	}
	return t.session
}

func (t *fixture) runQuery(sql string) *result.Table {
	t.Helper()
	return Query(t, t.getSession(), Request(sql))
}

func (t *fixture) buildSelect(expressions ...string) string {
	return "SELECT " + strings.Join(expressions, ", ") + t.FromDual
}

// expectSQLError runs a request that the database must reject.
func (t *fixture) expectSQLError(req engine.Request) *engine.SQLError {
	t.Helper()
	_, err := engine.Collect(t.Context(), t.getSession(), req)
	sqlErr, ok := errors.AsType[*engine.SQLError](err)
	if !ok {
		t.Fatalf("%s: error is %v, expected a SQLError", req.SQL, err)
	}
	t.assertSessionUsable()
	return sqlErr
}

// assertSessionUsable asserts that the next query gets its own result.
func (t *fixture) assertSessionUsable() {
	t.Helper()
	assert.Equal(t, t.runQuery(t.buildSelect("42")).Rows, [][]result.Cell{{{Text: "42"}}})
}
