package diagnostics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// BenchmarkLargeSchema times a call on 5,000 tables of which one is locked. A cold call includes its logins.
func BenchmarkLargeSchema(b *testing.B) {
	const tableCount = 5000
	const mysqlKey, mysqlLock = "int AUTO_INCREMENT", "LOCK TABLES t1 WRITE;"
	const mysqlIsLocked = "SHOW OPEN TABLES FROM app WHERE In_use > 0"
	for _, test := range []struct {
		name                          string
		start                         testdb.Starter
		keyType, lockSQL, isLockedSQL string
	}{
		{"sqlite", testdb.SQLite, "integer", "", ""},
		{"postgres", testdb.Postgres, "serial", "BEGIN; LOCK t1;", "SELECT 1 FROM pg_locks WHERE mode = 'AccessExclusiveLock'"},
		{"mariadb", testdb.MariaDB, mysqlKey, mysqlLock, mysqlIsLocked},
		{"mysql", testdb.MySQL, mysqlKey, mysqlLock, mysqlIsLocked},
	} {
		b.Run(test.name, func(b *testing.B) {
			var flags []string
			if test.keyType == mysqlKey { // creates the tables faster
				flags = []string{"--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync"}
			}
			server := test.start(b, testdb.WithFlags(flags...))
			var schema strings.Builder
			for i := range tableCount {
				fmt.Fprintf(&schema, "CREATE TABLE t%d (id %s PRIMARY KEY, code int UNIQUE, parent_id int, FOREIGN KEY (parent_id) REFERENCES t%d (id));\n",
					i, test.keyType, i-i%10)
			}
			if test.lockSQL == "" { // SQLite locks only whole files
				server.Exec(b, "BEGIN;"+schema.String()+"COMMIT")
			} else {
				server.Exec(b, schema.String())
				server.OpenSession(b, test.lockSQL)
				assert.WaitUntil(b, "t1 is locked", func() bool { return server.Exec(b, test.isLockedSQL) != "" })
			}
			runDiagnose := func(b *testing.B, f *fixture) {
				for _, skipped := range f.diagnose(b).Skipped {
					assert.Contains(b, skipped.Reason, "needs ")
				}
			}
			b.Run("cold", func(b *testing.B) {
				for b.Loop() {
					runDiagnose(b, newFixture(b, server))
				}
			})
			b.Run("warm", func(b *testing.B) {
				f := newFixture(b, server)
				runDiagnose(b, f)
				for b.Loop() {
					runDiagnose(b, f)
				}
			})
		})
	}
}
