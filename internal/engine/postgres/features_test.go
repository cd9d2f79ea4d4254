package postgres_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestRevokedFeatures(t *testing.T) {
	server := testdb.Postgres(t).AsSelectOnly(t)
	earlierSession := openSession(t, server)
	queryFirstValue(t, earlierSession, "SELECT 1")
	assertWorks := func(t *testing.T, session engine.Session, usesCursor bool) {
		t.Helper()
		assert.Equal(t, queryFirstValue(t, session, `SELECT '\x01'::bytea /* a */`), "0x01")
		assert.Contains(t, queryFirstValue(t, session, "EXPLAIN SELECT 1"), "Result")
		_, err := collect(t, session, "SELECT nil")
		assert.Equal[error](t, err, &engine.SQLError{Message: `column "nil" does not exist`, Position: 8, Missing: engine.MissingColumn, Name: "nil"})
		assert.Equal(t, postgres.UsesCursor(session), usesCursor)
	}

	server.Exec(t, `REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC; REVOKE EXECUTE ON FUNCTION pg_advisory_unlock_all FROM PUBLIC`)
	assertWorks(t, openSession(t, server), false)
	assertWorks(t, earlierSession, false)
	server.Exec(t, "REVOKE SELECT ON pg_roles FROM PUBLIC")
	assertWorks(t, openSession(t, server), false)

	// COPY cannot be revoked, but the script that uses it also needs set_config.
	server.Exec(t, "GRANT SELECT ON pg_roles TO PUBLIC; REVOKE EXECUTE ON FUNCTION set_config FROM PUBLIC")
	assertWorks(t, openSession(t, server), true)
	t.Run("Precondition", func(t *testing.T) { testPrecondition(t, server) })
	t.Run("Suite", func(t *testing.T) {
		server.Exec(t, "GRANT CREATE ON SCHEMA public TO PUBLIC; GRANT EXECUTE ON FUNCTION pg_advisory_unlock_all TO PUBLIC")
		subject := newSubject(server)
		subject.ColumnTypes = []string{"integer", "character varying(20)"}
		enginetest.Run(t, subject)
	})

	server.Exec(t, "ALTER ROLE select_only SET statement_timeout = '1s'")
	_, err := collect(t, openSession(t, server), slowQuery)
	assert.ErrorCode(t, err, fault.Timeout, "the server's own statement_timeout")
}
