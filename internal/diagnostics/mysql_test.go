package diagnostics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestMySQL(t *testing.T) {
	testMySQLFamily(t, testdb.MySQL, "REPLICATION CLIENT", "--innodb-doublewrite=ON", "--log-bin=binlog")
}

func TestMariaDB(t *testing.T) {
	testMySQLFamily(t, testdb.MariaDB, "SLAVE MONITOR", "--performance-schema=ON", "--log-bin=binlog")
}

func testMySQLFamily(t *testing.T, start testdb.Starter, replicationGrant string, flags ...string) {
	server := start(t, testdb.WithFlags(flags...))
	createMonitor := `SET sql_log_bin = 0; CREATE USER monitor IDENTIFIED BY '` + monitorPassword + `'; GRANT PROCESS, ` + replicationGrant + ` ON *.* TO monitor;
GRANT SELECT ON performance_schema.* TO monitor; GRANT REFERENCES ON app.* TO monitor;`
	server.Exec(t, createMonitor+`CREATE TABLE accounts (id int AUTO_INCREMENT PRIMARY KEY, email varchar(50) UNIQUE, INDEX (email(5)), FULLTEXT (email));
CREATE TABLE salaries (id int PRIMARY KEY, account_id int, amount int, FOREIGN KEY (account_id) REFERENCES accounts (id));
CREATE VIEW account_ids AS SELECT id FROM accounts;
INSERT INTO accounts (email) VALUES ('a'), ('b'); INSERT INTO salaries VALUES (1, 1, 1);`)

	t.Run("healthy", func(t *testing.T) {
		forEachLogin(t, server, func(t *testing.T, f *fixture) {
			f.assertHealthy(t)
			f.assertObjects(t, "missing_primary_key")
			assert.NotContains(t, encodeReport(t, f.diagnose(t, "top_queries")), "_schema", "@") // diagnose's own queries
		})
	})
	t.Run("missing grants", func(t *testing.T) {
		newFixture(t, server.AsSelectOnly(t)).assertSkipped(t, map[engine.CheckName]string{
			engine.CheckBlocking: "PROCESS", engine.CheckLongTransaction: "PROCESS", engine.CheckReplication: replicationGrant,
			engine.CheckTopQueries: "performance_schema", engine.CheckUnusedIndex: "performance_schema",
		})
		server.Exec(t, "REVOKE SELECT ON app.* FROM select_only; GRANT SELECT ON app.accounts TO select_only")
		oneTable := *server
		oneTable.Connection.Username, oneTable.Connection.Password = testdb.SelectOnlyUser, testdb.SelectOnlyPassword
		newFixture(t, &oneTable).assertSkipped(t, map[engine.CheckName]string{engine.CheckDuplicateIndex: "REFERENCES", engine.CheckMissingPrimaryKey: "REFERENCES"})
	})
	t.Run("tables", func(t *testing.T) { testMySQLTables(t, server) })
	t.Run("replication", func(t *testing.T) {
		replica := start(t, testdb.WithFlags("--server-id=2"))
		replica.Exec(t, createMonitor)
		testMySQLReplication(t, server, replica)
	})
	t.Run("blocking", func(t *testing.T) { testMySQLBlocking(t, server) })
	t.Run("server", func(t *testing.T) {
		server.Exec(t, "SET GLOBAL innodb_flush_log_at_trx_commit = 0, max_connections = 20;"+strings.Repeat("SELECT SLEEP(0.03), 'hunter2' FROM salaries;", 3))
		for range 16 {
			server.OpenSession(t, "")
		}
		forEachLogin(t, server, func(t *testing.T, f *fixture) {
			f.assertFinding(t, "unsafe_setting", warning, "innodb_flush_log_at_trx_commit is 0")
			f.assertFinding(t, "top_queries", info, "3 calls", "of counters", "SLEEP", "FROM `salaries`")
			f.waitForFinding(t, "connection_usage", warning, "of 20 connections")
		})
	})
}

func testMySQLTables(t *testing.T, server *testdb.Server) {
	server.Exec(t, "SET sql_log_bin = 0; CREATE TABLE `Order; Items` (id int AUTO_INCREMENT PRIMARY KEY, a int, b int,"+
		"INDEX first_ab (a, b), INDEX `second``ab` (a, b), INDEX only_a (a)); INSERT INTO `Order; Items` (id) VALUES (2100000000);"+`
CREATE TABLE digits (n int PRIMARY KEY); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE events (n int, INDEX never_read (n)) STATS_AUTO_RECALC = 0;
INSERT INTO events SELECT a.n FROM digits a, digits b, digits c, digits d, digits e WHERE e.n < 2;
CREATE TABLE sparse (n int PRIMARY KEY, padding mediumblob, b int, INDEX switched_off (b)) ENGINE = MyISAM;
INSERT INTO sparse SELECT n, REPEAT('x', 2000000), n FROM digits; DELETE FROM sparse WHERE n > 0; ALTER TABLE sparse DISABLE KEYS;`)
	forEachLogin(t, server, func(t *testing.T, f *fixture) {
		f.assertFinding(t, "sequence_exhaustion", critical, "app.`Order; Items`.id", "2100000000 of 2147483647")
		f.assertFinding(t, "invalid_index", warning, "switched_off")
		f.assertObjects(t, "duplicate_index", "`second``ab` on app.`Order; Items`", "only_a on app.`Order; Items`")
		f.assertFinding(t, "stale_statistics", warning, "app.events")
		f.assertFinding(t, "bloat", info, "app.sparse", "hold no rows")
		f.assertFinding(t, "missing_primary_key", warning, "app.events")
		f.assertFinding(t, "unused_index", info, "never_read", "of counters")
		assert.NotContains(t, encodeReport(t, f.diagnose(t, "unused_index")), "account_id", "PRIMARY")
	})
	text := encodeReport(t, newPolicyFixture(t, server, "tables: {block: [events, 'Order*']}").diagnose(t, ListCheckNames()...))
	assert.NotContains(t, text, "events", "never_read", "Order", "first_ab")
	assert.Contains(t, text, "app.sparse")
	newFixture(t, server).assertFixesWork(t, server, "invalid_index", "duplicate_index", "stale_statistics")
}

func testMySQLReplication(t *testing.T, source, replica *testdb.Server) {
	source.Exec(t, "CREATE USER replicator IDENTIFIED BY 'r'; GRANT REPLICATION SLAVE ON *.* TO replicator")
	statusQuery, change := "SHOW MASTER STATUS", "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %d, MASTER_USER = 'replicator', "+
		"MASTER_PASSWORD = 'r', MASTER_LOG_FILE = '%s', MASTER_LOG_POS = %s, MASTER_SSL_VERIFY_SERVER_CERT = 0"
	if source.Connection.Type == "mysql" {
		statusQuery = "SHOW BINARY LOG STATUS"
		change = strings.NewReplacer("CHANGE MASTER", "CHANGE REPLICATION SOURCE", "MASTER", "SOURCE").Replace(change) + ", GET_SOURCE_PUBLIC_KEY = 1, SOURCE_SSL = 0"
	}
	position := strings.Fields(source.Exec(t, statusQuery))
	replica.Exec(t, fmt.Sprintf(change, source.Connection.Port, position[0], position[1])+"; START REPLICA")
	source.Exec(t, "CREATE TABLE copied (id varchar(20) PRIMARY KEY)")
	assert.WaitUntil(t, "the table is replicated", func() bool { return replica.Exec(t, "SHOW TABLES") == "copied" })
	assert.Equal(t, newFixture(t, replica).diagnose(t).HasCritical, false)

	t.Run("lag", func(t *testing.T) {
		replica.OpenSession(t, "LOCK TABLES copied READ;")
		assert.WaitUntil(t, "the table is locked", func() bool { return replica.Exec(t, "SHOW OPEN TABLES FROM app WHERE In_use > 0") != "" })
		source.Exec(t, "SET binlog_format = ROW, timestamp = UNIX_TIMESTAMP() - 120; INSERT INTO copied VALUES ('late')")
		forEachLogin(t, replica, func(t *testing.T, f *fixture) { f.waitForFinding(t, "replication", warning, "2 min behind") })
	})
	replica.Exec(t, "INSERT INTO copied VALUES ('hunter2')")
	source.Exec(t, "INSERT INTO copied VALUES ('hunter2')")
	forEachLogin(t, replica, func(t *testing.T, f *fixture) {
		assert.NotContains(t, f.waitForFinding(t, "replication", critical, "applier thread is stopped", "1062").Evidence, "hunter2")
	})
	source.Exec(t, "KILL "+source.Exec(t, "SELECT id FROM information_schema.processlist WHERE user = 'replicator'"))
}

func testMySQLBlocking(t *testing.T, server *testdb.Server) {
	waitForSession := func(id, condition string) {
		assert.WaitUntil(t, condition, func() bool {
			return server.Exec(t, "SELECT "+condition+" FROM information_schema.processlist WHERE id = "+id) == "1"
		})
	}
	root := server.OpenSession(t, "BEGIN; SELECT id FROM accounts; UPDATE salaries SET amount = 987654; USE mysql;")
	waitForSession(root, "db = 'mysql'")
	writer := server.OpenSession(t, `UPDATE salaries SET amount = LENGTH("hunter2");`)
	migration := server.OpenSession(t, "ALTER TABLE accounts ADD bonus varchar(9) DEFAULT 'hunter2';")
	waitForSession(migration, "state LIKE '%metadata lock'")
	reader := server.OpenSession(t, "SELECT email FROM accounts WHERE email = 'hunter2';")
	waitForSession(reader, "state LIKE '%metadata lock'")
	forEachLogin(t, server, func(t *testing.T, f *fixture) {
		f.waitForFinding(t, "blocking", critical, "3 blocked", "root "+root, "idle in transaction",
			writer+" waits", "UPDATE salaries SET amount = LENGTH(?)", migration+" waits", reader+" waits")
		f.assertObjects(t, "blocking", "session "+root)
		f.assertOldTransactionWarns(t, "session "+root)
		report := f.diagnose(t, ListCheckNames()...)
		assert.NotContains(t, fmt.Sprint(report.Skipped), "waited for a lock")
		assert.NotContains(t, encodeReport(t, report), "hunter2", "987654")
	})
	text := encodeReport(t, newPolicyFixture(t, server, "tables: {block: [salaries]}").diagnose(t, "blocking", "long_transaction", "top_queries"))
	assert.Contains(t, text, "root "+root, hiddenStatement)
	assert.NotContains(t, text, "salaries", "amount")
	server.Exec(t, "KILL "+root)
}

// TestMySQLFallbacks runs every query on a server with the older forms of the views.
func TestMySQLFallbacks(t *testing.T) {
	server := testdb.MySQL57(t, testdb.WithFlags("--innodb-doublewrite=ON"))
	server.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, a int, INDEX (a)) STATS_AUTO_RECALC = 0; INSERT INTO t VALUES (1, 1)")
	newFixture(t, server).assertHealthy(t)
}
