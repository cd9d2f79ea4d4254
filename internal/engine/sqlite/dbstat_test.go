package sqlite_test

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestDBStatAccountsForEveryPage(t *testing.T) {
	for _, journalMode := range []string{"DELETE", "WAL"} {
		server := testdb.SQLite(t)
		server.Exec(t, "PRAGMA journal_mode = "+journalMode+`; CREATE TABLE t (a);
			INSERT INTO t SELECT randomblob(value * 30) FROM generate_series(1, 400); CREATE INDEX i ON t (a); CREATE TABLE u AS SELECT 'abc' AS a`)
		session := openSession(t, server)
		for sql, expected := range map[string]string{
			"SELECT sum(pgsize) = (SELECT page_size * (page_count - freelist_count) FROM pragma_page_size, pragma_page_count, pragma_freelist_count) FROM dbstat": "1",
			"SELECT sum(ncell) FROM dbstat WHERE name = 't' AND pagetype = 'leaf'":                                                                                "400",
			"SELECT ncell FROM dbstat('main', 1) WHERE name = 'i'":                                                                                                "400",
			"SELECT path || ' ' || payload || ' ' || (pgsize - unused) FROM dbstat WHERE name = 'u'":                                                              "/ 5 17",
		} {
			assert.Equal(t, queryValue(t, session, sql), expected)
		}
	}
}
