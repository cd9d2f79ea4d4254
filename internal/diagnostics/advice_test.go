package diagnostics

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestTopQueriesGetIndexAdvice(t *testing.T) {
	for _, c := range []struct {
		name        string
		start       testdb.Starter
		flags       []string
		setup, rows string
	}{
		{"postgres", testdb.Postgres, []string{"-c", "shared_preload_libraries=pg_stat_statements"},
			"CREATE EXTENSION pg_stat_statements;", "generate_series(1, 20000) seq"},
		{"mariadb", testdb.MariaDB, []string{"--performance-schema=ON"}, "", "seq_1_to_20000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := c.start(t, testdb.WithFlags(c.flags...))
			server.Exec(t, c.setup+"CREATE TABLE visit (id int PRIMARY KEY, page_id int); INSERT INTO visit SELECT seq, seq % 2000 FROM "+c.rows)
			server.Exec(t, strings.Repeat("SELECT count(*), max(id) FROM visit WHERE page_id IN (71234, 71235);", 20))
			report := encodeReport(t, newFixture(t, server).diagnose(t, "top_queries"))
			assert.Contains(t, report, "ix_visit_page_id ON visit (page_id); -- Estimate from a sample")
			assert.NotContains(t, report, "71234")
		})
	}
}
