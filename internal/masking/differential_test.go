package masking_test

import (
	"encoding/json/v2"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// sessionPolicy adds a hash and an explicit redact to the default masks of seedSessionSchema.
const sessionPolicy = `mask: {"*.email": hash, "*.phone": redact}`

// seedSessionSchema creates masked columns with repeated values, NULLs, and values that
// differ only in letter case, which is equal under the collations of all but PostgreSQL.
func (p *project) seedSessionSchema() {
	p.t.Helper()
	text := "varchar(40)"
	if p.is("sqlite") {
		text += " COLLATE NOCASE"
	}
	p.Exec(p.t, strings.ReplaceAll(`
CREATE TABLE accounts (id integer PRIMARY KEY, name varchar(40), password_hash TEXT, email TEXT, phone TEXT);
CREATE TABLE sessions (token TEXT PRIMARY KEY, id integer, email TEXT);
CREATE TABLE hits (id integer PRIMARY KEY, session_token TEXT, name varchar(40), FOREIGN KEY (session_token) REFERENCES sessions (token));
CREATE TABLE trades (id integer PRIMARY KEY, amount integer, token TEXT);
INSERT INTO accounts VALUES (1, 'ann', 'zqsecret-a', 'zqsecret-m', 'zqsecret-p'), (2, 'bob', 'zqsecret-b', 'zqsecret-M', 'zqsecret-p'),
  (3, 'cy', 'zqsecret-a', 'zqsecret-n', 'zqsecret-q'), (4, 'ann', NULL, NULL, NULL);
INSERT INTO sessions VALUES ('zqsecret-a', 1, 'zqsecret-m'), ('zqsecret-c', 2, 'zqsecret-n'), ('zqsecret-d', 3, NULL);
INSERT INTO hits VALUES (1, 'zqsecret-a', 'ann'), (2, 'zqsecret-a', 'bob'), (3, 'zqsecret-c', 'ann'), (4, NULL, 'dee');
INSERT INTO trades VALUES (1, 5, 'zqsecret-a'), (2, 7, 'zqsecret-A'), (3, 9, 'zqsecret-e'), (4, 5, 'zqsecret-e'), (5, 1, NULL);
CREATE VIEW logins AS SELECT id, name, password_hash AS pw_copy, email AS mail FROM accounts;
CREATE VIEW session_hits AS SELECT h.id, h.name, s.token AS t FROM sessions s JOIN hits h ON h.session_token = s.token;
CREATE VIEW totals AS SELECT token AS t, sum(amount) AS id FROM trades GROUP BY token;`, "TEXT", text))
}

// newSessionGrammar generates queries over seedSessionSchema. Each {relation} has the columns id and v.
func newSessionGrammar(p *project) grammar {
	g := grammar{
		"guess": {"'zqsecret-a'", "'***'", "'zqsecret-m'", "'zqsecret-c'"},
		"leaf": {"SELECT id, token AS v FROM trades", "SELECT id, token AS v FROM sessions", "SELECT id, session_token v FROM hits",
			"SELECT id, password_hash AS v FROM accounts", "SELECT id, email AS v FROM accounts", "SELECT s.id, s.email AS v FROM sessions s",
			"SELECT id, phone AS v FROM accounts", "SELECT id, name AS v FROM hits", "SELECT 1 AS id, {guess} AS v", "SELECT id, pw_copy AS v FROM logins",
			"SELECT id, mail AS v FROM logins", "SELECT id, t AS v FROM session_hits", "SELECT id, t AS v FROM totals"},
		"pairs": {"{leaf}", "{leaf}", "{leaf}", "{leaf}", "{leaf} {set} {leaf}", "SELECT * FROM {relation} x", "SELECT DISTINCT 1 AS id, v FROM {relation} x",
			"SELECT count(*) AS id, v FROM {relation} x GROUP BY {key}", "SELECT x.id, y.v FROM {relation} x {join} {relation} y ON {test}",
			"SELECT x.id, {value} AS v FROM {relation} x", "SELECT x.id, v FROM {relation} x {join} {relation} y USING (v)"},
		"relation": {"({pairs})"},
		"key":      {"v", "2", "x.v", "(v)", "V"},
		"set":      {"UNION ALL", "UNION", "UNION ALL", "INTERSECT", "EXCEPT"},
		"join":     {"JOIN", "LEFT JOIN", "RIGHT JOIN", "JOIN", "{own join}"},
		"value": {"x.v", "coalesce(x.v, 'none')", "CASE WHEN x.id > 1 THEN x.v END", "(x.v)", "upper(x.v)", "(SELECT s.token FROM sessions s WHERE s.id = x.id)",
			"(SELECT s.token FROM sessions s WHERE s.token = x.v)", "nullif(x.v, {guess})", "{own value}"},
		"test": {"x.v = y.v", "x.id = y.id", "x.v = y.v", "x.v <> y.v", "x.v = y.v AND x.id < y.id", "x.v < y.v", "x.v = {guess}", "x.v IS NULL",
			"NOT (x.v = y.v)", "(x.id, x.v) = (y.id, y.v)", "x.v IN (y.v, {guess})", "x.v LIKE y.v", "x.v = y.v OR y.v IS NOT NULL", "{own test}"},
		"filter": {"v IN (SELECT v FROM {relation} y)", "v IS NOT NULL", "x.v NOT IN (SELECT v FROM {relation} y WHERE v IS NOT NULL)",
			"EXISTS (SELECT * FROM {relation} y WHERE {test})", "EXISTS (SELECT 1 FROM sessions WHERE token = v)", "v > {guess}", "length(v) = 10",
			"EXISTS (SELECT 1 FROM (SELECT {guess} AS token) g, sessions s WHERE g.token = v)"},
		"output": {"*", "x.*", "x.id, y.v", "count(*)", "y.*, x.v AS id", "{value}, y.id", "count(DISTINCT x.v), count(y.v)", "x.v = y.v"},
		"table":  {"accounts", "sessions", "hits", "trades", "logins", "session_hits"},
		"query": {"{pairs}", "{pairs}", "SELECT {output} FROM {relation} x {join} {relation} y ON {test}", "SELECT * FROM {relation} x WHERE {filter}",
			"SELECT {output} FROM {relation} x {join} {relation} y ON {test}", "SELECT DISTINCT {output} FROM {relation} x, {relation} y WHERE {test}",
			"SELECT * FROM {relation} x NATURAL {join} {relation} y", "SELECT * FROM {relation} x {join} {relation} y USING (v)",
			"SELECT * FROM {table} x NATURAL {join} {table} y", "SELECT * FROM sessions {join} trades USING (token)",
			"SELECT * FROM trades {join} sessions USING (token, id) JOIN hits USING (id)",
			"SELECT DISTINCT * FROM {table}", "SELECT * FROM {table} {set} SELECT * FROM {table}",
			"SELECT sum(id), v FROM {relation} x GROUP BY {key}", "SELECT count(*), v AS w FROM {relation} x GROUP BY w HAVING count(*) > 1",
			"SELECT min(id), v FROM {relation} x GROUP BY {key} ORDER BY 1 DESC, count(*), max(id) LIMIT 20",
			"SELECT id, {value}, count(*) OVER (PARTITION BY v) FROM {relation} x", "SELECT id, rank() OVER (ORDER BY v) FROM {relation} x",
			"SELECT id, sum(id) OVER w FROM {relation} x WINDOW w AS (PARTITION BY v)", "SELECT max(v) FROM {relation} x",
			"SELECT * FROM {relation} x ORDER BY {key}, id LIMIT 1", "{leaf} {set} {leaf} ORDER BY v, id LIMIT 1", "{leaf} {set} {leaf} ORDER BY id",
			"WITH c AS ({pairs}) SELECT {output} FROM c x {join} c y ON {test}", "WITH c (n, w) AS ({pairs}) SELECT DISTINCT w FROM c",
			"WITH c (v, id) AS ({pairs}) SELECT id, count(*) FROM c GROUP BY id", "WITH trades AS ({leaf}) SELECT count(DISTINCT v) FROM trades",
			"WITH RECURSIVE c (n, w) AS ({leaf} UNION ALL SELECT n + 1, x.v FROM c JOIN {relation} x ON x.v = w WHERE n < 2) SELECT * FROM c",
			"WITH c (a, b, c, d, e) AS (SELECT * FROM sessions {join} trades USING (token)) SELECT a, d, e FROM c",
			"SELECT name AS token, count(DISTINCT token) FROM hits, trades GROUP BY name ORDER BY token",
			"SELECT token AS amount, sum(amount) FROM trades GROUP BY token", "{own query}", "{own query}"},
	}
	own := grammar{
		"own join":  {"JOIN"},
		"own value": {"CAST(x.v AS char)", "json_array(x.v)", "if(x.id > 1, x.v, 'n')"},
		"own test":  {"x.v <=> y.v", "x.v = 0", "BINARY x.v = y.v", "x.V = y.v"},
		"own query": {"SELECT v, count(*) FROM {relation} x GROUP BY v WITH ROLLUP", "SELECT v AS w FROM {relation} x GROUP BY v HAVING w > {guess}",
			"SELECT count(*) FROM {relation} x GROUP BY v, floor(rand(0) * 0)", "SELECT id FROM trades t WHERE tökén = {guess} GROUP BY id, token",
			"SELECT token, count(*) FROM trades GROUP BY token HAVING token IS NOT NULL", "SELECT DISTINCT count(*), v FROM {relation} x GROUP BY v",
			"SELECT (SELECT x.v FROM (SELECT 1 AS v) g HAVING v > {guess}) IS NULL FROM {relation} x GROUP BY x.v",
			"SELECT Name_exp_1 FROM (SELECT v AS " + strings.Repeat("a", 70) + " FROM {relation} x GROUP BY x.v) y"},
	}
	switch {
	case p.is("postgres"):
		own = grammar{
			"own join":  {"FULL JOIN"},
			"own value": {"x.v::text", "to_json(x)::text", "(x).v", "x.concat", "ARRAY[x.v]::text"},
			"own test":  {"x.v IS NOT DISTINCT FROM y.v", "x = y", "x.v = ANY (SELECT token FROM trades)"},
			"own query": {"SELECT v, count(*) FROM {relation} x GROUP BY ROLLUP (v)", "SELECT DISTINCT ON (v) v, count(*) OVER (PARTITION BY v) FROM {relation} x",
				"SELECT * FROM {relation} x, LATERAL (SELECT * FROM {relation} y WHERE {test}) l", "SELECT to_json(x) FROM {relation} x JOIN {relation} y ON {test}",
				"SELECT j.v FROM {relation} x JOIN {relation} y USING (v) AS j", "SELECT * FROM (sessions s JOIN trades t USING (token)) j (a)",
				"SELECT * FROM {relation} x (v, id) WHERE {filter}", "VALUES ((SELECT token FROM trades WHERE id = 1 GROUP BY token))"},
		}
	case p.is("sqlite"):
		own = grammar{
			"own join":  {"FULL JOIN"},
			"own value": {"CAST(x.v AS text)", "json_array(x.v)", "iif(x.id > 1, x.v, 'n')"},
			"own test":  {"x.v IS y.v", "x.v == y.v", "x.v = y.v COLLATE BINARY"},
			"own query": {"SELECT v AS w FROM {relation} x WHERE w > {guess} GROUP BY v", "WITH c AS (SELECT v > {guess} AS w) SELECT (SELECT w FROM c) FROM {relation} x GROUP BY v",
				`SELECT "v:1" FROM (SELECT 1 AS v, v FROM {relation} x GROUP BY x.v)`, "SELECT id, v FROM {relation} x ORDER BY +2, 1 LIMIT 1",
				"WITH c AS (SELECT DISTINCT v FROM {relation} x) SELECT {guess} IN c", "SELECT v, count(*) FROM {relation} GROUP BY 1",
				`SELECT "(subquery-1)".* FROM (SELECT DISTINCT token AS v FROM trades)`, `SELECT column1 FROM (SELECT DISTINCT token AS "true" FROM trades)`,
				`SELECT id FROM (SELECT 'zqsecret-a', token AS "'zqsecret-a'", token AS v, id FROM trades) WHERE "'zqsecret-a'" = v`},
		}
	}
	maps.Copy(g, own)
	return g
}

var (
	secretValue = regexp.MustCompile(`zqsecret-[a-zA-Z]`)
	hashValue   = regexp.MustCompile(`\b[0-9a-f]{16}\b`)
	// A query may select its own guess. A secret that equals one is caught once permuteSecrets has changed it.
	hashOrGuess = regexp.MustCompile(hashValue.String() + `|zqsecret-[amc]\b`)
)

// formatRows returns the sorted rows, with each match of pattern replaced by ***.
func (o outcome) formatRows(pattern *regexp.Regexp) []string {
	rows := make([]string, len(o.Rows))
	for i, row := range o.Rows {
		rows[i] = pattern.ReplaceAllString(string(row), "***")
	}
	slices.Sort(rows)
	return rows
}

// runUnmasked runs a query in a project that has no masks, and so may return secrets.
func (p *project) runUnmasked(sql string) (o outcome) {
	p.t.Helper()
	tool, err := tools.All().Find("runSelectQuery")
	assert.NoError(p.t, err)
	arguments, err := json.Marshal(map[string]string{"sql": sql, "format": "arrays"})
	assert.NoError(p.t, err)
	o.text, _ = tool.Call(p.t.Context(), p.scope, arguments)
	assert.NoError(p.t, json.Unmarshal([]byte(o.text), &o, json.MatchCaseInsensitiveNames(true)))
	return o
}

// TestMasksNeverChangeAnAnswer checks two properties of generated queries. The reply
// is POLICY, or the unmasked reply with its secrets replaced. And the reply stays
// the same when every secret changes in a way that preserves only equality.
func TestMasksNeverChangeAnAnswer(t *testing.T) {
	t.Parallel()
	const queryCount = 700
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		masked, unmasked := newProject(t, server), newProject(t, server)
		masked.seedSessionSchema()
		masked.setPolicy(sessionPolicy)
		unmasked.setPolicy("maskCredentials: false")
		g, random := newSessionGrammar(masked), rand.New(rand.NewPCG(21, 1))
		answers, refusedCount := map[string][]string{}, 0
		for i := range queryCount {
			g["next"] = g["query"]
			if i < len(g["own query"]) { // each of the engine's special cases runs at least once
				g["next"] = g["own query"][i : i+1]
			}
			sql := g.expand(random, "next", 0)
			actual := masked.run(sql)
			if actual.Code == "POLICY" {
				refusedCount++
				continue
			}
			expected := unmasked.runUnmasked(sql)
			if !expected.Success {
				continue // not in this server's dialect
			}
			answers[sql] = actual.formatRows(hashOrGuess)
			if !slices.Equal(actual.Columns, expected.Columns) || !slices.Equal(answers[sql], expected.formatRows(secretValue)) {
				t.Errorf("%s\nmasked   %.500s\nunmasked %.500s", sql, actual.text, expected.text)
			}
		}
		t.Logf("of %d queries, %d were compared and %d refused", queryCount, len(answers), refusedCount)
		if len(answers) < queryCount/3 {
			t.Errorf("only %d of %d queries were compared", len(answers), queryCount)
		}

		masked.permuteSecrets()
		for sql, before := range answers {
			if after := masked.run(sql); !slices.Equal(after.formatRows(hashOrGuess), before) {
				t.Errorf("%s\ndepends on a secret: was %.500s\nis %.500s", sql, before, after.text)
			}
		}
	})
}

// permuteSecrets changes the order and the lengths of the secrets of seedSessionSchema. Equal ones
// stay equal, except under the explicit redact, where nothing may depend on that either.
func (p *project) permuteSecrets() {
	p.t.Helper()
	permute := func(column string) string {
		return column + " = replace(replace(replace(replace(replace(" + column + ", '-a', '-zz'), '-A', '-ZZ'), '-c', '-y'), '-m', '-xxx'), '-M', '-XXX')"
	}
	p.Exec(p.t, `
INSERT INTO sessions VALUES ('zqsecret-zz', 1, 'zqsecret-xxx'), ('zqsecret-y', 2, 'zqsecret-n');
UPDATE hits SET `+permute("session_token")+`;
DELETE FROM sessions WHERE token IN ('zqsecret-a', 'zqsecret-c');
UPDATE trades SET `+permute("token")+`;
UPDATE accounts SET `+permute("password_hash")+", "+permute("email")+`, phone = CASE WHEN id = 1 THEN 'zqsecret-z' WHEN id < 4 THEN 'zqsecret-a' END`)
}

func TestComparisonsOfMaskedColumns(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		p := newProject(t, server)
		p.seedSessionSchema()
		p.expect("SELECT count(DISTINCT password_hash) FROM accounts", `[["2"]]`)
		p.expect("SELECT count(*) FROM accounts a JOIN accounts b ON a.password_hash = b.password_hash", `[["5"]]`)
		p.expect("SELECT s.token, count(h.id) FROM sessions s LEFT JOIN hits h ON h.session_token = s.token GROUP BY s.token ORDER BY 2 DESC",
			`[["***","2"],["***","1"],["***","0"]]`, "sessions.token")
		p.expect("SELECT token, sum(amount) FROM trades WHERE id > 1 GROUP BY 1 ORDER BY 2", `[[null,"1"],["***","7"],["***","14"]]`)
		p.expect("SELECT DISTINCT amount, token FROM trades WHERE id > 1 ORDER BY amount DESC LIMIT 2", `[["9","***"],["7","***"]]`)
		p.expect("SELECT count(*) FROM session_hits", `[["3"]]`)
		p.check("columnStats", p.call("columnStats", args{"table": "accounts", "column": "password_hash"}),
			`"rows":4`, `"nulls":1`, `"distinct":2`, `"min":null`, `[{"value":"***","count":2},{"value":"***","count":1}]`)
		for _, sql := range []string{
			"SELECT count(*) FROM trades WHERE token LIKE 'z%'", "SELECT id FROM trades ORDER BY token", "SELECT length(token) FROM trades",
			"SELECT token FROM trades UNION SELECT name FROM hits", "SELECT * FROM trades NATURAL JOIN (SELECT 'x' AS token) g",
		} {
			p.expect(sql, refused, `trades.token`, "mask: {trades.token: none}")
		}
		p.expect("SELECT t.tokn FROM trades t GROUP BY t.token", "SQL_ERROR", "tokn")
		p.expect("SELECT id FROM sessions s JOIN hits h ON h.session_token = s.token", "SQL_ERROR", "ambiguous")
		// MariaDB and MySQL quote the group's key when rand() makes it collide.
		p.query("SELECT count(*) FROM trades a, trades b GROUP BY a.token, floor(rand(0) * 2)")
		p.query("EXPLAIN SELECT * FROM hits h JOIN sessions s ON s.token = h.session_token WHERE h.id = 1")

		p.setPolicy(sessionPolicy)
		hash := hashValue.FindString(p.expect("SELECT email FROM accounts WHERE id = 3", accepted))
		p.expect("SELECT s.email, a.name FROM sessions s JOIN accounts a ON a.email = s.email WHERE s.email = '"+hash+"'", `[["`+hash+`","cy"]]`)
		p.expect("SELECT email FROM accounts WHERE id = 3 INTERSECT SELECT email FROM sessions", `[["`+hash+`"]]`)
		p.expect("SELECT count(DISTINCT phone) FROM accounts", refused, "accounts.phone", "hash")
		p.check("columnStats", p.call("columnStats", args{"table": "accounts", "column": "phone"}), `"nulls":1`, `"distinct":null`, `"top":[]`)
		p.setPolicy("mask: {trades.token: redact}")
		p.expect("SELECT count(*) FROM totals", refused)
		p.expect("SELECT count(*) FROM trades GROUP BY token", refused, "mask: {trades.token: none}")
	})
}
