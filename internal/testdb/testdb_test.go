package testdb_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestSuperuserWritesAndSelectOnlyLoginReads(t *testing.T) {
	testdb.Each(t, func(t *testing.T, s *testdb.Server) {
		s.Exec(t, "CREATE TABLE earlier (a int); INSERT INTO earlier VALUES (7);")
		assert.Equal(t, s.Exec(t, "SELECT a FROM earlier"), "7")

		restricted := s.AsSelectOnly(t).AsSelectOnly(t)
		s.Exec(t, "CREATE TABLE later (b int); INSERT INTO later VALUES (8);")
		e, err := all.Engines().Lookup(s.Connection.Type)
		assert.NoError(t, err)
		session := enginetest.Open(t, e, restricted.Connection, restricted.Clients())
		assert.Equal(t, enginetest.Query(t, session, enginetest.Request("SELECT a + b FROM earlier, later")).Rows[0][0].Text, "15")
		canWrite := enginetest.Query(t, session, enginetest.Request(e.Describe().SelfCheck.Login)).Rows[0][1].Text
		assert.Equal(t, canWrite, "0")
	})
}
