package masking_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// catalogServers adds the oldest supported servers to those of [testdb.Each].
func catalogServers() map[string]testdb.Starter {
	return map[string]testdb.Starter{
		"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "postgres10": testdb.Postgres10, "postgres11": testdb.Postgres11,
		"mysql": testdb.MySQL, "mysql57": testdb.MySQL57, "mariadb": testdb.MariaDB,
	}
}

func TestMasksFromCatalog(t *testing.T) {
	t.Parallel()
	for name, start := range catalogServers() {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			for name, test := range map[string]func(*project){
				"types": checkCredentialTypes, "foreign keys": checkForeignKeyMasks, "views": checkRenamingViews, "system tables": checkSystemTables,
				"result shape": checkResultShape, "implied names": checkImpliedNames, "last pass": checkLastPassExemptions,
			} {
				t.Run(name, func(t *testing.T) { test(newProject(t, server)) })
			}
		})
	}
}

func checkCredentialTypes(p *project) {
	jsonType, uuidType, arrayType := "json", "binary(16)", "json"
	const uuid = "5ec4e75e-0000-0000-0000-000000000000"
	uuidValue, arrayValue := "'zqsecret'", `'["zqsecret"]'`
	if p.is("postgres") {
		jsonType, uuidType, arrayType, uuidValue, arrayValue = "jsonb", "uuid", "text[]", "'"+uuid+"'", "'{zqsecret}'"
	}
	p.Exec(p.t, fmt.Sprintf(`CREATE TABLE typed (credentials %s, api_key %s, recovery_codes %s, passcode integer,
  smtp_pass varchar(20) DEFAULT 'zqsecret', secret boolean, input_token integer, failed_passwords integer, reset_password date);
INSERT INTO typed VALUES ('"zqsecret"', %s, %s, 987654, 'zqsecret', NULL, 7, 8, '2020-01-02')`, jsonType, uuidType, arrayType, uuidValue, arrayValue))
	// Aliases keep the last pass over replies from masking by name.
	p.expect("SELECT credentials AS a, api_key AS b, recovery_codes AS c, passcode AS d, smtp_pass AS e FROM typed", `[["***","***","***","***","***"]]`)
	p.expect("SELECT secret AS a, input_token AS b, failed_passwords AS c, reset_password AS d FROM typed", `[[null,"7","8","2020-01-02"]]`, "!masked")
	p.check("describeTable", p.call("describeTable", args{"table": "typed"}), "smtp_pass", "redact")
	p.check("getSchema", p.call("getSchema", args{}), "smtp_pass")
}

func checkForeignKeyMasks(p *project) {
	p.Exec(p.t, `
CREATE TABLE sessions (token varchar(20) PRIMARY KEY);
CREATE TABLE devices (sid varchar(20) PRIMARY KEY, FOREIGN KEY (sid) REFERENCES sessions (token));
CREATE TABLE hits (device varchar(20), FOREIGN KEY (device) REFERENCES devices (sid));
CREATE TABLE coins (symbol varchar(20) PRIMARY KEY);
CREATE TABLE trades (token varchar(20), FOREIGN KEY (token) REFERENCES coins (symbol));
CREATE TABLE people (ssn integer PRIMARY KEY, spouse integer, FOREIGN KEY (spouse) REFERENCES people (ssn));
CREATE TABLE late (sid varchar(20));
CREATE VIEW recent AS SELECT device AS d FROM hits;
INSERT INTO sessions VALUES ('zqsecret'); INSERT INTO devices VALUES ('zqsecret'); INSERT INTO hits VALUES ('zqsecret');
INSERT INTO coins VALUES ('BTC'); INSERT INTO people VALUES (4711, 4711)`)
	for _, login := range []*project{p, newProject(p.t, p.AsSelectOnly(p.t))} {
		login.expect("SELECT sid FROM devices", `[["***"]]`, "devices.sid")
		login.expect("SELECT device FROM hits", `[["***"]]`)
		login.expect("SELECT symbol FROM coins", `[["BTC"]]`)
		login.check("describeTable", login.call("describeTable", args{"table": "hits"}), "redact")
	}
	p.expect("SELECT d FROM recent", `[["***"]]`)

	if !p.is("sqlite") { // which cannot add a key
		p.expect("SELECT sid FROM late", accepted, "!masked")
		p.Exec(p.t, "ALTER TABLE late ADD FOREIGN KEY (sid) REFERENCES sessions (token)")
		assert.WaitUntil(p.t, "the new foreign key is followed", func() bool { return strings.Contains(p.query("SELECT sid FROM late"), "late.sid") })
	}
	p.setPolicy("mask: {people.ssn: redact, coins.symbol: none, trades.token: none}")
	p.expect("SELECT spouse FROM people", `[["***"]]`)
	p.setPolicy("mask: {people.ssn: redact, people.spouse: none}")
	p.expect("SELECT spouse FROM people", `[["4711"]]`)
}

func checkRenamingViews(p *project) {
	p.Exec(p.t, `CREATE TABLE logins (id integer, name varchar(20), password varchar(20)); INSERT INTO logins VALUES (1, 'Ann', 'zqsecret');
CREATE VIEW aliased AS SELECT id, name, password AS p FROM logins`)
	p.expect("SELECT * FROM logins", `[["1","Ann","***"]]`)
	p.expect("SELECT * FROM aliased", `[["1","Ann","***"]]`)
	if !p.is("mysql", "mariadb") {
		return
	}
	p.Exec(p.t, `CREATE SQL SECURITY INVOKER VIEW invoked AS SELECT id, password AS p FROM logins;
CREATE USER clerk IDENTIFIED BY 'clerk'; GRANT SELECT, SHOW VIEW ON aliased TO clerk`)
	reader := newProject(p.t, p.AsSelectOnly(p.t))
	reader.expect("SELECT * FROM invoked", "SHOW VIEW") // it could read an unreadable view of another definer
	reader.expect("SELECT * FROM aliased", "SHOW VIEW")
	p.asClerk().query("SELECT * FROM aliased") // it may read the definition, but not the table; query fails on a secret
	p.Exec(p.t, "GRANT SELECT ON invoked TO clerk; GRANT SELECT ON logins TO clerk")
	p.asClerk().expect("SELECT * FROM invoked", `[["1","***"]]`, "SHOW VIEW")
}

func checkSystemTables(p *project) {
	for _, policy := range []string{"", "maskCredentials: false", "mask: {users.email: redact}"} {
		p.setPolicy(policy)
		switch {
		case p.is("postgres"):
			p.expect("SELECT rolname, rolpassword AS p FROM pg_authid WHERE rolname = current_user", `[["postgres","***"]]`)
			p.expect("SELECT usename, passwd AS p FROM pg_shadow WHERE usename = current_user", `[["postgres","***"]]`)
			p.expect("SELECT a::text FROM pg_authid a", "!SCRAM", "!md5")
			p.expectEach(accepted, "SELECT subname FROM pg_subscription", "SELECT * FROM pg_user_mappings", "SELECT stanullfrac FROM pg_statistic")
		case p.is("mysql", "mariadb"):
			p.expect("SELECT user, host FROM mysql.user", `["root","localhost"]`)
			p.expect("SELECT authentication_string AS p FROM mysql.user", `["***"]`, "!$A$", `!"*0`)
			p.expectEach(accepted, "SELECT * FROM mysql.slow_log", "SELECT * FROM mysql.servers")
			if p.is("mariadb") {
				p.expect("SELECT * FROM mysql.global_priv", accepted, "!authentication_string")
				p.expect("SELECT * FROM information_schema.innodb_locks", accepted)
			}
		}
	}
}

func TestLockAndStatementHistoryMasks(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.MySQL(t))
	p.Exec(t, `UPDATE performance_schema.setup_consumers SET enabled = 'YES' WHERE name LIKE 'events_statements_history%';
SET GLOBAL log_output = 'TABLE', GLOBAL slow_query_log = 1; SET long_query_time = 0;
CREATE TABLE sessions (token varchar(20) PRIMARY KEY); INSERT INTO sessions VALUES ('zqsecret');
XA START 'held'; DELETE FROM sessions; SELECT * FROM sessions FOR UPDATE; XA END 'held'; XA PREPARE 'held'`)
	for _, policy := range []string{"", "mask: {users.email: hash}"} {
		p.setPolicy(policy)
		p.expect("SELECT * FROM performance_schema.data_locks", `"sessions"`, "data_locks.LOCK_DATA")
		p.expect("SELECT digest_text, sql_text FROM performance_schema.events_statements_history_long", "INSERT INTO `sessions`", `"***"`)
		p.expect("SELECT * FROM mysql.slow_log", `"***"`, "slow_log.sql_text")
	}
}

func TestStatisticsMaskedByRow(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.NewPostgres(t))
	p.Exec(t, `
CREATE TABLE members AS SELECT n, 'plan' || n % 2 AS plan, 'zone' || n % 2 AS zone, 'zqsecret' || n % 3 AS api_key, 'ann' || n % 3 AS email
FROM generate_series(1, 60) n;
CREATE INDEX ON members (upper(api_key));
CREATE MATERIALIZED VIEW copied AS SELECT api_key AS k FROM members;
CREATE STATISTICS plain (mcv) ON plan, zone FROM members; CREATE STATISTICS mixed (mcv) ON plan, api_key FROM members;
CREATE STATISTICS computed (mcv) ON plan, (lower(api_key)) FROM members;
CREATE ROLE a PASSWORD 'a'; CREATE ROLE b PASSWORD 'b'; ANALYZE`)
	const ofColumn = " FROM pg_stats WHERE tablename = 'members' AND attname = "
	p.expect("SELECT most_common_vals, most_common_freqs[1]"+ofColumn+"'plan'", `[["{plan0,plan1}","0.5"]]`)
	p.expect("SELECT most_common_vals, n_distinct"+ofColumn+"'api_key'", `[["{***}","3"]]`, "pg_stats.most_common_vals")
	p.expect("SELECT attname FROM pg_stats WHERE most_common_vals::text LIKE '%sec' || 'ret%'", `"rowCount":0`)
	p.expect("SELECT statistics_name, most_common_vals FROM pg_stats_ext ORDER BY 1", `["computed","{***}"],["mixed","{***}"],["plain","{{plan`)
	p.expectEach(accepted, "SELECT * FROM pg_stats WHERE schemaname = 'public'", "SELECT * FROM pg_stats_ext_exprs", "SELECT * FROM pg_statistic_ext_data")
	p.expect("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'") // expect fails on a secret

	p.Exec(t, "ALTER TABLE members RENAME zone TO password")
	p.expect("SELECT most_common_vals"+ofColumn+"'password'", `[["{***}"]]`)
	p.setPolicy("mask: {members.email: redact}")
	p.expect("SELECT most_common_vals, most_common_freqs, n_distinct, avg_width"+ofColumn+"'email'", `[["{***}",null,null,null]]`)
	p.expect("SELECT most_common_vals, n_distinct"+ofColumn+"'plan'", `[["{plan0,plan1}","2"]]`)
	p.setPolicy("maskCredentials: false")
	p.expect("SELECT histogram_bounds FROM pg_stats WHERE attname = 'rolpassword'", `[["{***}"]]`)
	p.expect("SELECT stavalues1 FROM pg_statistic WHERE starelid = 'pg_authid'::regclass", accepted, "!SCRAM")
}

func TestRowSecurityWarning(t *testing.T) {
	t.Parallel()
	const warning = "row-level security"
	admin := newProject(t, testdb.Postgres(t))
	admin.Exec(t, `CREATE TABLE notes AS SELECT 1 AS id; CREATE TABLE plain AS SELECT 1 AS id;
CREATE VIEW by_admin AS SELECT * FROM notes; CREATE VIEW by_invoker WITH (security_invoker) AS SELECT * FROM notes;
CREATE ROLE viewer; GRANT SELECT ON notes TO viewer; CREATE VIEW by_viewer AS SELECT * FROM notes; ALTER VIEW by_viewer OWNER TO viewer`)
	reader := newProject(t, admin.AsSelectOnly(t))
	reader.expect("SELECT count(*) FROM notes", `[["1"]]`, "!"+warning)
	admin.Exec(t, "ALTER TABLE notes ENABLE ROW LEVEL SECURITY")
	for _, policy := range []string{"", "maskCredentials: false"} {
		reader.setPolicy(policy)
		reader.expect("SELECT count(*) FROM notes", `[["0"]]`, warning, "notes")
		reader.expect("SELECT count(*) FROM by_invoker", `[["0"]]`, warning)
		reader.expect("SELECT count(*) FROM by_viewer", `[["0"]]`, warning)
		reader.expect("SELECT count(*) FROM by_admin", `[["1"]]`, "!"+warning)
		reader.expect("SELECT count(*) FROM plain", `[["1"]]`, "!"+warning)
	}
	admin.expect("SELECT count(*) FROM notes", `[["1"]]`, "!"+warning)
}

func TestPolicyThatHidesNothingIsNotStricter(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t))
	p.Exec(t, "CREATE TABLE t (id int); CREATE FUNCTION tax() RETURNS int LANGUAGE sql AS 'SELECT 19'")
	for _, policy := range []string{"version: 1", "allowFunctions: [other]", "tables: {describe: {t: Text}}", "mask: {t.token: none}", "connections: {temporary: false}"} {
		p.setPolicy(policy)
		p.expectEach(accepted, "SELECT query FROM pg_stat_activity", "SELECT current_query()", "SELECT tax()", "SELECT * FROM pg_stat_bgwriter")
	}
}
