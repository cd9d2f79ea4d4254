package masking_test

import (
	"sync"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A fingerprint query that did not wait for the migration's lock, or that kept an older snapshot,
// would confirm the old columns.
func TestConcurrentMigrationIsDetected(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t))
	p.Exec(t, "ALTER DATABASE app SET default_transaction_isolation = 'repeatable read'")
	for _, policy := range []string{"", `mask: {"*.phone": redact}`} {
		p.setPolicy(policy)
		p.Exec(t, "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 1 AS id")
		p.expect("SELECT * FROM t", `[["1"]]`)
		var migration sync.WaitGroup
		migration.Go(func() {
			p.Exec(t, `BEGIN; ALTER TABLE t ADD password text DEFAULT 'zqsecret';
				DO $$BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.01); END LOOP; END$$; COMMIT`)
		})
		assert.WaitUntil(t, "the migration holds its lock", func() bool {
			return p.Exec(t, "SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass AND mode = 'AccessExclusiveLock'") != "0"
		})
		p.expect("SELECT * FROM t", `[["1","***"]]`)
		migration.Wait()
	}
}

// A query that fails or is stopped gives up its locks before the fingerprint query can run.
func TestRevertedMigrationIsDetected(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t))
	p.Exec(t, `CREATE TABLE t AS SELECT generate_series(1, 400) AS id;
		CREATE FUNCTION await_drop() RETURNS text LANGUAGE plpgsql AS $$BEGIN
			WHILE EXISTS (SELECT FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'password')
				AND NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP NULL; END LOOP;
			RETURN '';
		END$$`)
	for sql, expected := range map[string]string{
		"SELECT (t::text || await_drop())::int FROM t":            "invalid input syntax",
		"SELECT *, await_drop(), repeat('x', 300000) AS x FROM t": accepted,
	} {
		p.expect("SELECT count(*) FROM t", accepted)
		p.Exec(t, "ALTER TABLE t ADD password text DEFAULT 'zqsecret'")
		var migration sync.WaitGroup
		migration.Go(func() {
			p.Exec(t, `DO $$BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE relation = 't'::regclass) LOOP PERFORM pg_sleep(0.01); END LOOP; END$$;
				ALTER TABLE t DROP password`)
		})
		p.expect(sql, expected)
		migration.Wait()
	}
}

func TestQueryRunsOnceWithNotNullDomain(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t))
	p.Exec(t, "CREATE DOMAIN required AS int NOT NULL; CREATE TABLE t (id required); INSERT INTO t VALUES (1)")
	p.expect("SELECT * FROM t", `[["1"]]`)
	p.scope.Queries.Close() // a backend reports its counts as it ends
	const others = "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'dbcli%'"
	assert.WaitUntil(t, "the clients have disconnected", func() bool { return p.Exec(t, others) == "0" })
	if scans := p.Exec(t, "SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 't'"); scans != "1" {
		t.Errorf("the table was read %s times", scans)
	}
}
