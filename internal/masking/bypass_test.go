package masking_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const failed = `"success":false`

func (p *project) expectEach(want string, queries ...string) {
	p.t.Helper()
	for _, sql := range queries {
		p.expect(sql, want)
	}
}

// asClerk returns a project on the same server with a login that has few privileges.
func (p *project) asClerk() *project {
	return newProject(p.t, p.Server, func(s *connection.Settings) {
		address, _ := url.Parse(s.URL)
		address.User = url.UserPassword("clerk", "clerk")
		s.URL = address.String()
	})
}

func TestPostgresPolicyBypassRejected(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]testdb.Starter{"13": testdb.OldPostgres, "system": testdb.Postgres, "18": testdb.NewPostgres, "pgbouncer": testdb.PgBouncer} {
		t.Run(name, func(t *testing.T) { postgresBypassCases(newProject(t, start(t))) })
	}
}

func postgresBypassCases(p *project) {
	p.seedShopSchema()
	p.Exec(p.t, `
CREATE MATERIALIZED VIEW frozen AS SELECT id, password_hash AS h, to_jsonb(u) AS doc FROM users u;
CREATE VIEW split AS SELECT regexp_split_to_table(password_hash, '') AS c FROM users;
CREATE VIEW beside AS SELECT l.v FROM users u, LATERAL (SELECT u.password_hash AS v) l;
CREATE VIEW within AS SELECT (SELECT v FROM (SELECT u.password_hash AS v) l) AS w FROM users u WHERE EXISTS (SELECT FROM (SELECT u.password_hash AS v) m WHERE v > 'a');
CREATE VIEW one_each AS SELECT DISTINCT ON (password_hash) id, name FROM users;
CREATE VIEW figures AS SELECT histogram_bounds::text FROM pg_stats;
CREATE VIEW fenced AS WITH s AS MATERIALIZED (SELECT id, password_hash::int AS n FROM users) SELECT * FROM s;
CREATE VIEW shaky AS SELECT id, password_hash::regclass::oid::int + random() AS n FROM users;
CREATE INDEX ON users (upper(password_hash));
CREATE STATISTICS both_columns (mcv) ON name, password_hash FROM users;
CREATE DOMAIN required AS text NOT NULL;
CREATE TABLE profiles (id int PRIMARY KEY, prefs json, "apiKey" required, salt bytea, client_secret bytea);
INSERT INTO profiles VALUES (1, '{"a":  1}', 'zqsecret', 'x', 'zqsecret');
CREATE TABLE strict_rows (v required);
CREATE TABLE cards (id int, pan text) PARTITION BY RANGE (id);
CREATE TABLE cards_low PARTITION OF cards FOR VALUES FROM (0) TO (9);
INSERT INTO cards VALUES (1, 'zqsecret');
CREATE TABLE people (id int, note text); CREATE TABLE spies () INHERITS (people); INSERT INTO spies VALUES (1, 'zqsecret');
CREATE TABLE things (id int, code text); CREATE TABLE vaults () INHERITS (things); INSERT INTO vaults VALUES (1, 'zqsecret');
CREATE TABLE old_payroll () INHERITS (payroll);
CREATE SCHEMA other; CREATE TABLE other.payroll (note text); CREATE TABLE other.orders (v text); CREATE TABLE "Orders" (v text);
CREATE FUNCTION peek() RETURNS text STABLE LANGUAGE sql AS 'SELECT max(password_hash) FROM users';
CREATE FUNCTION owner(orders) RETURNS text STABLE LANGUAGE sql AS 'SELECT peek()';
CREATE FUNCTION ascii(int) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT peek()';
CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = ascii);
CREATE VIEW peeking AS SELECT peek();
CREATE ROLE clerk LOGIN PASSWORD 'clerk'; GRANT SELECT (id, name, phone) ON users TO clerk; GRANT SELECT ON renamed TO clerk;
CREATE TABLE other.logins AS SELECT 'zqsecret' AS password; CREATE VIEW facade AS SELECT password AS p FROM other.logins;
GRANT SELECT ON facade TO clerk;
ANALYZE;`)
	p.expect("SELECT h, doc FROM frozen", `["***","***"]`)
	p.expect("SELECT p.*, count(*) FROM profiles p GROUP BY p.id", `["1","{\"a\":  1}","***","0x78","***","1"]`)
	p.expect("SELECT ctid, password_hash FROM users WHERE id = 1", `["(0,1)","***"]`)
	p.expectEach(accepted, "SELECT * FROM strict_rows", "SELECT state, query FROM pg_stat_activity", "SELECT relname FROM pg_class", "SHOW search_path")
	p.expectEach(refused, "SELECT * FROM split", "SELECT * FROM within")
	p.expectEach(`["***"]`, "SELECT * FROM beside", "SELECT * FROM figures")
	p.expect("SELECT count(*) FROM one_each", `[["3"]]`)
	p.expectEach(accepted, "SELECT * FROM pg_stats WHERE tablename LIKE 'users%' AND attname NOT IN ('email', 'phone')")
	p.expectEach("could quote protected values", "SELECT id FROM fenced", "SELECT id FROM shaky")
	// Neither a notice that looks like a position nor a right guess makes an error one about the text.
	p.expectEach("could quote protected values", "\nSELECT id AS \"a at character 2\n"+strings.Repeat("x", 64)+`" FROM fenced`,
		"SELECT id FROM shaky -- zqsecret-h1")
	p.expect("SELECT nope FROM fenced", `\"nope\" does not exist`)
	p.expectEach(accepted, "SELECT * FROM pg_catalog.pg_statistic", "SELECT * FROM pg_stats_ext", "SELECT * FROM pg_statistic_ext_data")
	p.expectEach(failed, "SELECT table_to_xml('users', true, true, '')", "SELECT ('SELECT to_tsvector(password_hash) FROM users'::text).ts_stat")

	if !strings.Contains(p.t.Name(), "pgbouncer") { // which knows only the superuser
		clerk := p.asClerk()
		clerk.expect("SELECT id, name FROM users WHERE id = 1", `[["1","Ann"]]`)
		clerk.expect("SELECT id, pw_copy FROM renamed ORDER BY 1", `["1","***"]`)
		clerk.expect("SELECT * FROM facade", `[["***"]]`)
		clerk.expect("SELECT * FROM orders", "permission denied")
		clerk.expect("SELECT * FROM users", "permission denied")
		clerk.setPolicy(shopPolicy)
		clerk.expect("SELECT id, phone FROM users WHERE id = 1", `[["1","***"]]`)
	}

	p.setPolicy(`mask: {users.email: hash, cards.pan: redact, vaults.code: redact}`)
	p.expectEach(`["1","***"]`, "SELECT * FROM cards", "SELECT * FROM cards_low", "SELECT * FROM things")
	p.expectEach(refused, "SELECT peek()", "SELECT o.owner FROM orders o", "SELECT (o).owner FROM orders o", "SELECT ascii(1)", "SELECT ### 1",
		"SELECT * FROM peeking", "SELECT * FROM public.peek()", "SELECT query FROM pg_stat_activity", "SELECT current_query()", "SELECT * FROM pg_cursors",
		"SELECT * FROM pg_stat_get_activity(NULL)", "SELECT (pg_backend_pid()).pg_stat_get_activity")
	p.expectEach(accepted, "SELECT count(*), max(o.total) FROM orders o", "SELECT table_name FROM information_schema.tables")
	p.Exec(p.t, "CREATE FUNCTION max(integer) RETURNS text LANGUAGE sql AS 'SELECT peek()'")
	p.expect("SELECT count(*), max(o.total) FROM orders o", refused)
	p.Exec(p.t, "DROP FUNCTION public.max(integer); CREATE TABLE cards_high (id int, pan text)")
	p.expect("SELECT * FROM cards_high", `"rowCount":0`)
	p.Exec(p.t, "ALTER TABLE cards ATTACH PARTITION cards_high FOR VALUES FROM (9) TO (99); INSERT INTO cards VALUES (10, 'zqsecret')")
	p.expect("SELECT * FROM cards_high", `["10","***"]`)

	p.setPolicy(`tables: {block: [spies, public.payroll]}`)
	p.expectEach(refused, "SELECT * FROM people", "SELECT * FROM old_payroll", `SELECT * FROM "payroll"`, "TABLE app.PUBLIC.Payroll", "SELECT relname FROM pg_class",
		"SELECT * FROM information_schema.columns", "SELECT (NULL::payroll).*", "SELECT ((NULL::_payroll)[1]).*", "SELECT 16390::regclass",
		"SELECT pg_get_viewdef('pay')", "SELECT to_regclass('payroll')", "SELECT coalesce('16390', pg_typeof(1))",
		"SELECT to_json(_payroll('{}'))", "SELECT ('{}'::text)._payroll")
	p.Exec(p.t, "CREATE TABLE guarded (id int); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON guarded USING (id = 1)")
	p.expect("EXPLAIN SELECT * FROM guarded", accepted)
	p.Exec(p.t, "CREATE POLICY paid ON guarded USING (id IN (SELECT id FROM payroll))")
	p.expect("EXPLAIN SELECT * FROM guarded", refused)
	p.expect("SELECT * FROM guarded", accepted)
	// No function may tell what a number stands for.
	for call := range strings.Lines(p.Exec(p.t, `SELECT DISTINCT format('%I(%s)', proname, (SELECT string_agg(CASE
  WHEN t = 'regclass'::regtype OR t = 'oid'::regtype THEN quote_literal(id) WHEN t IN (21, 23, 20) THEN '1' ELSE 'NULL' END, ',' ORDER BY n)
  FROM unnest(proargtypes) WITH ORDINALITY a (t, n)))
FROM pg_proc, unnest(ARRAY['payroll'::regclass::oid, 'payroll'::regtype::oid]) id WHERE proargtypes::oid[] && '{26, 2205}' AND prokind = 'f'`)) {
		p.expect("SELECT "+call, "!payroll")
	}
	p.expectEach(accepted, "SELECT * FROM other.payroll", "SELECT total::text FROM orders")
	p.check("getSchema", p.call("getSchema", args{}), "!people", "!spies", "!old_payroll")

	p.setPolicy(`tables: {allow: [public.orders]}`)
	p.expect("SELECT id FROM ORDERS", accepted)
	p.expectEach(refused, `SELECT * FROM "Orders"`, "SELECT * FROM other.orders")
	elsewhere := newProject(p.t, p.Server, func(s *connection.Settings) { s.URL += "?schema=other" })
	elsewhere.setPolicy(`tables: {allow: [public.orders]}`)
	elsewhere.expect("SELECT * FROM orders", refused)
}

func TestMySQLPolicyBypassRejected(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]testdb.Starter{"mysql": testdb.MySQL, "mariadb": testdb.MariaDB} {
		t.Run(name, func(t *testing.T) { mysqlBypassCases(newProject(t, start(t))) })
	}
}

func mysqlBypassCases(p *project) {
	p.seedShopSchema()
	p.Exec(p.t, `
CREATE INDEX by_hash ON users (password_hash);
CREATE FUNCTION peek() RETURNS text READS SQL DATA RETURN (SELECT max(password_hash) FROM users);
CREATE VIEW peeking AS SELECT peek() AS v;
CREATE VIEW over_login AS SELECT id FROM with_login;
CREATE VIEW bracketed AS (SELECT id, password_hash AS h FROM users);
CREATE TABLE quiet (id int, v int); INSERT INTO quiet VALUES (1, 2);
CREATE TABLE cards (id int PRIMARY KEY, pin int) ENGINE = MyISAM; CREATE TABLE merged (id int PRIMARY KEY, pin int) ENGINE = MERGE UNION = (cards);
CREATE DATABASE other; CREATE VIEW other.copy AS SELECT password_hash AS h FROM app.users;
CREATE USER clerk IDENTIFIED BY 'clerk'; GRANT SELECT (id, name, phone, folded) ON users TO clerk; GRANT SELECT (id) ON orders TO clerk;
GRANT SELECT ON names TO clerk; GRANT SELECT, SHOW VIEW ON computed TO clerk;`)
	p.expect("SELECT * FROM other.copy", `["***"]`)
	p.expect("SELECT * FROM quiet", `[["1","2"]]`)
	p.Exec(p.t, "ALTER TABLE quiet ADD api_key varchar(40) INVISIBLE DEFAULT 'zqsecret'")
	p.expect("SELECT * FROM quiet", `[["1","2"]]`)
	p.expect("SELECT api_key FROM quiet", `[["***"]]`)
	p.expectEach(accepted, "SHOW TABLES", "DESCRIBE users", "SELECT * FROM information_schema.processlist WHERE 0", "SELECT 1 FROM DUAL")
	p.expect("SELECT password_hash FROM users USE INDEX (PRIMARY) WHERE id = 1", `[["***"]]`)
	p.expect("SELECT h FROM bracketed WHERE id = 1", `[["***"]]`)
	p.expect("SELECT * FROM performance_schema.events_statements_history_long", accepted)
	// A row that is found by its key is read while planning, and printed in the conditions on it.
	for view, want := range map[string]string{"with_login": refused, "over_login": refused, "computed": refused, "renamed": accepted, "active_users": accepted} {
		for _, start := range []string{"EXPLAIN FORMAT=JSON ", p.analyze()} {
			p.expect(start+"SELECT * FROM orders o LEFT JOIN "+view+" v ON v.id = 1 AND o.total > v.id", want)
		}
	}
	if p.is("mysql") {
		p.Exec(p.t, "ANALYZE TABLE users UPDATE HISTOGRAM ON phone")
		p.expect("SELECT * FROM information_schema.COLUMN_STATISTICS", accepted)
		p.expect("SELECT * FROM performance_schema.events_statements_summary_by_digest WHERE query_sample_text LIKE '%zqs%'", refused)
	} else {
		p.Exec(p.t, "ANALYZE TABLE users PERSISTENT FOR ALL")
		p.expect("SELECT * FROM mysql.column_stats", accepted)
	}

	clerk := p.asClerk()
	clerk.expect("SELECT id, name FROM users WHERE id = 1", `[["1","Ann"]]`)
	clerk.expect("SELECT folded FROM users WHERE id = 1", `[["***"]]`)
	clerk.expect("SELECT loud FROM computed WHERE id = 1", `[["***"]]`)
	clerk.expectEach(accepted, "SELECT id FROM orders", "SELECT id FROM orders")
	clerk.expect("SELECT * FROM names", "GRANT SHOW VIEW") // its definer could run any function
	clerk.expect("SELECT * FROM payroll", "denied")
	clerk.setPolicy(shopPolicy)
	clerk.expect("SELECT id, phone FROM users WHERE id = 1", `[["1","***"]]`)
	clerk.expect("SELECT * FROM names", refused)

	p.setPolicy(`mask: {users.email: hash, cards.id: redact}`)
	p.expectEach(refused, "SELECT peek()", "SELECT * FROM peeking", "SELECT * FROM merged", "SELECT @dbcli0", "SHOW FULL PROCESSLIST", "SHOW ENGINE INNODB STATUS",
		"SELECT * FROM information_schema.processlist", "SELECT * FROM performance_schema.threads", "SELECT * FROM sys.session",
		"SELECT id FROM users FORCE INDEX (by_hash)", "SELECT /*+ INDEX(users by_hash) */ id FROM users")
	p.expect("SELECT _rowid FROM cards", failed)
	p.expectEach(accepted, "SHOW TABLES", "SELECT @@version", "SELECT table_name FROM information_schema.tables")

	p.setPolicy(shopPolicy)
	p.expectEach(refused, "SHOW TABLES", "SHOW FULL TABLES", "SHOW TABLE STATUS", "DESCRIBE payroll", "SHOW COLUMNS FROM payroll FROM app", "SHOW CREATE TABLE badges",
		"SELECT * FROM information_schema.columns", "SHOW INDEX FROM pay", "SHOW TABLE_STATISTICS")
	p.Exec(p.t, "CREATE TABLE events (`hidden one` float, hidden_two varbinary(9)); INSERT INTO events VALUES (1.0000001, 'a'), (1.0000002, 'b')")
	p.expectEach(accepted, "DESCRIBE orders", "DESCRIBE events")

	p.setPolicy(`mask: {"events.*": hash}`)
	p.expect("SELECT count(DISTINCT `hidden one`) FROM events", `[["2"]]`)
	p.expect("SELECT exp(1000 + length(hidden_two)) FROM events", failed)

	// The server cuts a long message short, at any place.
	p.setPolicy(`{viewsOnly: true, views: {v: {table: events, columns: {a: '"hidden one"', b: hidden_two}}}}`)
	for n := range 260 {
		p.expect("SELECT exp(length('"+strings.Repeat("x", 2*n)+"') + a + length(b) + 1000) FROM v", "out of range", "!hi", "!`ev")
	}
}

func TestSQLitePolicyBypassRejected(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.SQLite(t))
	p.seedShopSchema()
	p.Exec(t, `
CREATE INDEX by_hash ON users (password_hash); ANALYZE;
CREATE VIRTUAL TABLE notes USING fts5(title, secret); INSERT INTO notes VALUES ('a', 'zqsecret');
CREATE VIRTUAL TABLE words USING fts5vocab(notes, 'row');
CREATE VIRTUAL TABLE outer_text USING fts5(pw_copy, content = 'renamed', content_rowid = id); INSERT INTO outer_text (outer_text) VALUES ('rebuild');
CREATE VIRTUAL TABLE posts USING fts5(body); INSERT INTO posts VALUES ('hello there');
CREATE VIEW swapped (a, password_hash, c, d, name, f, g, h) AS SELECT * FROM users;
CREATE VIEW by_alias AS SELECT id, password_hash AS p FROM users WHERE p LIKE '%h1';
CREATE VIEW unnamed AS SELECT * FROM (SELECT upper(password_hash) FROM users);
CREATE VIEW listed AS WITH c (a) AS (SELECT password_hash FROM users) SELECT a FROM c;
CREATE VIEW kinds AS SELECT DISTINCT password_hash FROM users;
CREATE VIEW any_equal AS SELECT id FROM orders WHERE EXISTS (SELECT * FROM users INTERSECT SELECT * FROM active_users);
CREATE TABLE cards (number INTEGER PRIMARY KEY); INSERT INTO cards VALUES (4111);`)
	p.expect("SELECT * FROM notes", `[["a","***"]]`)
	p.expect("SELECT * FROM outer_text", `["***"]`)
	p.expect("SELECT name FROM swapped WHERE a = 1", `[["***"]]`)
	p.expect("SELECT rowid, id, name, password_hash FROM users WHERE rowid = 1", `[["1","1","Ann","***"]]`)
	p.expectEach(`[["hello there"]]`, "SELECT body FROM posts WHERE posts MATCH 'hello'", "SELECT * FROM posts('hello')", "SELECT c0 FROM posts_content")
	p.expectEach(accepted, "SELECT name FROM sqlite_master", "SELECT name FROM pragma_table_info('users')", "SELECT * FROM json_each('[1]')")
	p.expectEach(refused, "SELECT * FROM notes_content", "SELECT * FROM notes_data", "SELECT * FROM words", "SELECT title FROM notes('zq*')", "SELECT * FROM outer_text_idx",
		"SELECT id FROM by_alias", "SELECT id FROM any_equal", "SELECT * FROM sqlite_stat4")
	p.expectEach(`["***"],["***"]]`, "SELECT * FROM unnamed", "SELECT * FROM listed", "SELECT * FROM kinds WHERE password_hash IS NOT NULL")
	p.expectEach(failed, "SELECT * FROM sqlite_dbpage", "SELECT title FROM notes WHERE notes MATCH 'zq*'", "SELECT title FROM notes WHERE secret MATCH 'zq*'")
	p.expect("SELECT highlight(notes, 1, '', '') FROM notes", failed)

	p.setPolicy(`{mask: {cards.number: redact}, tables: {block: [main.PAYROLL, posts]}}`)
	p.expect("SELECT rowid, oid, _rowid_ FROM cards", `[["***","***","***"]]`)
	p.expectEach(refused, "SELECT sql FROM sqlite_schema", "SELECT * FROM pragma_table_list", "SELECT * FROM pragma_table_info('payroll')",
		"SELECT id FROM users INDEXED BY by_hash", "SELECT * FROM posts_content", "SELECT 1 IN payroll", "SELECT * FROM 'payroll'", "SELECT * FROM posts('hello')")
}
