package masking_test

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// expectUnmaskedAnswer checks that each query gives the columns and rows that it gives
// with no masks, but for the secrets, which must all be zqsecret-1 or zqsecret-2.
func (p *project) expectUnmaskedAnswer(queries ...string) {
	p.t.Helper()
	unmasked := newProject(p.t, p.Server)
	unmasked.setPolicy("maskCredentials: false")
	replacer := strings.NewReplacer("zqsecret-1", "***", "zqsecret-2", "***")
	for _, sql := range queries {
		expected, _, _ := strings.Cut(replacer.Replace(unmasked.runUnmasked(sql).text), `,"rowCount"`)
		actual, _, _ := strings.Cut(p.expect(sql, accepted), `,"rowCount"`)
		assert.Equal(p.t, actual, expected)
	}
}

// checkResultShape covers the rewrites that could change a result's columns, their names or the order of its rows.
func checkResultShape(p *project) {
	p.Exec(p.t, `CREATE TABLE visits (id integer, token varchar(20), n integer);
INSERT INTO visits VALUES (1, 'zqsecret-2', 5), (2, 'zqsecret-1', 7), (3, 'zqsecret-2', 5), (4, 'zqsecret-2', 6)`)
	p.expectUnmaskedAnswer(
		"SELECT DISTINCT token, n FROM visits ORDER BY n DESC",
		"SELECT DISTINCT TOKEN, N, n + 1, 'a', NULL, CAST(1 AS decimal), CASE WHEN n > 5 THEN 0 ELSE n END AS c FROM visits ORDER BY 2",
		"SELECT DISTINCT v.* FROM visits v JOIN visits w ON w.token = v.token ORDER BY id",
		"SELECT token, n FROM visits UNION SELECT token, id FROM visits ORDER BY n, 2",
		"SELECT token, count(*) FROM visits GROUP BY token UNION SELECT token, 9 FROM visits WHERE id = 1 ORDER BY 2",
		"SELECT TOKEN, count(*) FROM visits GROUP BY Token ORDER BY 2",
		"SELECT TOKEN FROM visits",
	)
	const repeatedNames = "SELECT DISTINCT * FROM visits v JOIN visits w ON w.token = v.token AND w.id = v.id ORDER BY 1"
	if p.is("mysql") && strings.HasPrefix(p.Exec(p.t, "SELECT version()"), "5.") {
		p.expect(repeatedNames, refused, "visits.token", "its own alias")
	} else {
		p.expectUnmaskedAnswer(repeatedNames)
	}
	switch {
	case p.is("postgres"):
		p.expectUnmaskedAnswer("SELECT ctid, *, coalesce(token, '') FROM visits ORDER BY id", "SELECT v.*, ctid, coalesce(token, '') FROM visits v ORDER BY id",
			"SELECT DISTINCT token, CASE WHEN n > 5 THEN 0 ELSE n END, ARRAY[n] FROM visits ORDER BY 3",
			"SELECT DISTINCT token, trim(' a'), interval '1 day', current_user, date '2020-01-01' AT TIME ZONE 'UTC' FROM visits")
		p.Exec(p.t, "CREATE TABLE keyed (id integer PRIMARY KEY, token text); INSERT INTO keyed VALUES (1, 'zqsecret-1')")
		p.expect("SELECT DISTINCT * FROM keyed", `"rowCount":1`)
		p.Exec(p.t, "ALTER TABLE keyed DROP CONSTRAINT keyed_pkey; INSERT INTO keyed VALUES (1, 'zqsecret-2')")
		p.expect("SELECT DISTINCT * FROM keyed", `"rowCount":2`)
		p.expect("SELECT ctid, to_jsonb(v) FROM visits v", refused, "ctid")
		p.expect("(SELECT DISTINCT token, n FROM visits ORDER BY n)", refused)
	case p.is("sqlite"):
		p.expectUnmaskedAnswer("SELECT rowid, *, coalesce(token, '') FROM visits ORDER BY id", "SELECT DISTINCT rowid, token FROM visits ORDER BY 1")
	default:
		p.expectUnmaskedAnswer("SELECT SQL_NO_CACHE DISTINCT token, n FROM visits ORDER BY n")
	}
}

// checkImpliedNames sorts and groups by the name that the server gives a masked expression.
func checkImpliedNames(p *project) {
	p.Exec(p.t, "CREATE TABLE gadgets (id integer, name varchar(20), token varchar(20)); INSERT INTO gadgets VALUES (1, 'a', 'zqsecret-1')")
	p.expect("SELECT coalesce(token, name) FROM gadgets ORDER BY name", `[["***"]]`)
	switch {
	case p.is("postgres"):
		p.expectEach(refused,
			"SELECT (SELECT token FROM gadgets) FROM (SELECT 1) x ORDER BY token",
			"SELECT (SELECT token FROM gadgets), count(*) FROM (SELECT 1) x GROUP BY token",
			"SELECT coalesce(token, '') FROM gadgets ORDER BY coalesce",
			"SELECT CASE WHEN id = 1 THEN token ELSE name END FROM gadgets ORDER BY name",
			"SELECT coalesce(token, '') FROM gadgets UNION ALL SELECT 'a' ORDER BY coalesce")
	case p.is("mysql", "mariadb"):
		p.expect("SELECT coalesce(token,'') FROM gadgets ORDER BY `coalesce(token,'')`", refused)
	}
}

// checkLastPassExemptions checks that a rule exempts its own column from the last pass, under any alias, and no other column.
func checkLastPassExemptions(p *project) {
	p.Exec(p.t, `CREATE TABLE lexicon (token varchar(20), email varchar(20), api_key varchar(20)); INSERT INTO lexicon VALUES ('the', 'zqsecret-1', 'zqsecret-2');
CREATE TABLE tags (label varchar(20)); INSERT INTO tags VALUES ('a');
CREATE TABLE jobs (payload varchar(60)); INSERT INTO jobs VALUES ('{"password": "zqsecret-1"}');
CREATE VIEW lexicon_keys AS SELECT api_key FROM lexicon`)
	p.setPolicy(`mask: {"tags.*": none}`)
	p.expectEach(`\"***\"`, "SELECT payload FROM jobs", "SELECT * FROM jobs, tags")
	p.setPolicy("mask: {lexicon.token: none, jobs.payload: none}")
	p.expect("SELECT token AS api_key FROM lexicon", `[["the"]]`)
	assert.Equal(p.t, strings.Contains(p.runUnmasked("SELECT payload FROM jobs").text, "zqsecret-1"), true)
	if p.is("postgres") && strings.HasPrefix(p.Exec(p.t, "SHOW server_version"), "10.") { // it has no SHA-256
		return
	}
	p.setPolicy("mask: {lexicon.email: hash, lexicon.api_key: hash, tags.*: hash}")
	p.expectEach("!***", "SELECT email AS password, api_key AS secret FROM lexicon", "SELECT * FROM (SELECT email AS secret FROM lexicon) x",
		"SELECT DISTINCT email AS secret FROM lexicon", "SELECT * FROM lexicon_keys")
	p.expectEach(`\"***\"`, "SELECT payload AS email FROM jobs", "SELECT * FROM jobs, tags")
	if p.is("postgres") {
		p.Exec(p.t, "ALTER TABLE tags ADD COLUMN secret text DEFAULT 'zqsecret-1'; ALTER TABLE tags ALTER secret DROP DEFAULT")
		p.expect("SELECT attname, attmissingval FROM pg_attribute WHERE atthasmissing", `[["secret","***"]]`)
	}
}
