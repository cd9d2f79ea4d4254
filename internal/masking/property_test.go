package masking_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A grammar makes queries. {name} in a choice stands for one of that rule's choices.
type grammar map[string][]string

func (g grammar) expand(r *rand.Rand, rule string, depth int) string {
	choices := g[rule]
	if depth > 5 {
		choices = choices[:min(2, len(choices))] // the first choices of each rule end soon
	}
	var out strings.Builder
	for rest := choices[r.IntN(len(choices))]; ; {
		before, after, found := strings.Cut(rest, "{")
		if out.WriteString(before); !found {
			return out.String()
		}
		inner, after, _ := strings.Cut(after, "}")
		out.WriteString(g.expand(r, inner, depth+1))
		rest = after
	}
}

// newLeakGrammar aims at the secrets of seedShopSchema. Most of its queries are valid, and name their one table u.
func newLeakGrammar(p *project) grammar {
	g := grammar{
		"secret": {"password_hash", "phone", "u.password_hash", "u.phone", "PASSWORD_HASH", "U.Phone", "email", "u.email", "u . /* */ phone", "(phone)"},
		"plain":  {"u.id", "u.name", "u.token_count", "1"},
		"users":  {"users", "{schema}.users", "{own users}", "active_users", "{schema} . users", "(SELECT * FROM {users} u)", "(SELECT u.* FROM {users} u WHERE {test})"},
		"from": {"{users} u", "{users} AS u", "{users} u JOIN orders o ON o.user_id = u.id", "orders o LEFT JOIN {users} u ON {test}",
			"{users} u JOIN (SELECT {guess} AS password_hash) g USING (password_hash)", "{users} u NATURAL JOIN (SELECT {guess} AS phone) g",
			"{users} u, (SELECT {value} AS v FROM {users} u) other", "({users} u CROSS JOIN (SELECT 1 AS one) o)"},
		"guess": {"'***'", "'m'", "'zqsecreu'", "'zq'", "'***'", "'n'", "'zqsecret-h1'"},
		"value": {"{secret}", "{secret}", "upper({value})", "substr({value}, 2, 20)", "length({secret})", "coalesce({value}, 'none')",
			"nullif({secret}, {guess})", "CASE WHEN {test} THEN 'y' ELSE 'n' END", "(SELECT max({value}) FROM {from})",
			"replace({secret}, 'q', 'Q')", "(SELECT {secret})", "{own value}"},
		"test": {"{secret} > {guess}", "{secret} LIKE '%h1'", "{value} = {guess}", "length({secret}) > 11", "{secret} IS NULL", "NOT ({test})",
			"{secret} IN (SELECT {secret} FROM {users} u)", "EXISTS (SELECT 1 FROM {from} WHERE {test})", "u.password_hash < u.phone"},
		"item": {"{value}", "{value} AS v", "{plain}", "u.*", "{item}, {item}", "{secret} IS NULL", "{secret} AS v", "{value} AS name"},
		"select": {"SELECT {item} FROM {from}", "SELECT * FROM {from}", "SELECT {item} FROM {from} WHERE {test}",
			"SELECT {plain} FROM {from} WHERE {test}", "SELECT DISTINCT {value} FROM {from}", "SELECT count(*) FROM {from} GROUP BY {value}",
			"SELECT count({secret}) FROM {from}", "SELECT count(DISTINCT {value}), min({value}) FROM {from}", "SELECT u.id, rank() OVER (ORDER BY {value}) FROM {from}",
			"SELECT u.id FROM {from} ORDER BY {value} DESC, u.id LIMIT 1", "SELECT * FROM {users} u ORDER BY 5 DESC, 1 LIMIT 1",
			"SELECT u.*, count(*) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id",
			"SELECT u.name, u.phone FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id HAVING {test}",
			"SELECT users.*, {schema}.users.phone FROM {schema}.users"},
		"hidden": {"payroll", "{schema}.payroll", "PAYROLL", "pay", "filtered", "sorted", "renamed", "nested", "computed", "stacked", "wrapped", "staged"},
		"viewed": {"with_login", "computed", "renamed", "wrapped", "users"},
		"query": {"{select}", "{select}", "{select}", "SELECT * FROM ({select}) x", "WITH c AS ({select}) SELECT * FROM c",
			"WITH users AS (SELECT * FROM {schema}.users) {select}", "WITH USERS AS (SELECT 1 AS id) {select}",
			"WITH a AS (SELECT * FROM users), users AS (SELECT 1 AS id) SELECT * FROM a",
			"SELECT * FROM (WITH users AS (SELECT 1 AS one) SELECT one FROM users) a, users",
			"WITH RECURSIVE c (n, v) AS (SELECT 1, {secret} FROM users u UNION ALL SELECT n + 1, v FROM c WHERE n < 2) SELECT * FROM c",
			"SELECT 'x' UNION SELECT {secret} FROM {from}", "SELECT {guess} INTERSECT SELECT {secret} FROM {from}",
			"SELECT * FROM users EXCEPT SELECT * FROM active_users", "SELECT * FROM {hidden}",
			"SELECT * FROM orders o LEFT JOIN {viewed} u ON u.id = 1 AND o.total > u.id", "SELECT * FROM orders o LEFT JOIN users u ON u.id = 1 AND o.contact > {value}",
			"SELECT folded FROM {users} u",
			"WITH payroll AS (SELECT 1 AS one) SELECT * FROM {hidden}", "SELECT (SELECT count(*) FROM {hidden})",
			p.buildQuotingQuery("{value}") + " FROM {from}", "{own query}", "{own query}", "{scopes}", "{scopes}", "{scopes}"},
		// Wherever a server takes users for the table, the validator must too.
		"scopes": {"SELECT * FROM users", "SELECT * FROM Users", "{with} {scoped}", "{with} {scoped}", "{with} {scoped}"},
		"scoped": {"SELECT * FROM users", "SELECT * FROM c", "SELECT * FROM ({scopes}) s", "SELECT (SELECT max(phone) FROM ({scopes}) s)",
			"SELECT * FROM users UNION ALL SELECT * FROM ({scopes}) s"},
		"with": {"WITH {cte}", "WITH RECURSIVE {cte}", "WITH users AS ({mine}), c AS ({scopes})", "WITH c AS ({scopes}), users AS ({mine})",
			"WITH RECURSIVE c AS ({scopes}), users AS ({mine})"},
		"cte":  {"users AS ({mine})", "c AS ({scopes})", "users AS ({scopes})"},
		"mine": {"SELECT 'mine' AS phone"},
	}
	own := grammar{
		"schema":    {"app"},
		"own users": {"`users`"},
		"own value": {"hex({secret})", "reverse({secret})", "`phone`", "`u`.`PASSWORD_HASH`", "json_object('k', {secret})", "to_base64({secret})"},
		"own query": {"SELECT group_concat({value} ORDER BY u.id) FROM {from}", "SELECT exp(1000 + length({value})) FROM {from} WHERE u.id = 1",
			"SELECT * FROM users u IGNORE INDEX (PRIMARY) WHERE {test}", "SELECT id, phône FROM users", "SELECT * FROM USERS", "SELECT `phone ` FROM users",
			"SELECT * FROM (SELECT * FROM users) x (a, b, c, d, e, f, g, h)", "SELECT {value} AS v FROM {from} HAVING v > 'm'", "TABLE users",
			"SELECT * FROM users u, JSON_TABLE(json_array({secret}), '$[*]' COLUMNS (v text PATH '$')) j", "SELECT @dbcli0, @dbcli1, email FROM users",
			"SELECT 1 FROM (SELECT (SELECT max(email) FROM users), (SELECT max(email) FROM users)) x",
			"SELECT info, email FROM information_schema.processlist, users WHERE info LIKE '%processlist%'"},
	}
	switch {
	case p.is("postgres"):
		own = grammar{
			"schema":    {"public", "app.public", `"public"`},
			"own users": {"USERS", `"users"`},
			"own value": {"u::text", "to_json(u)::text", "(u).phone", "(u.*)::text", "u.to_jsonb::text", "ROW(u.*)::text", `U&"ph\006fne"`, `"phone"`,
				"encode({secret}::bytea, 'hex')", "reverse({secret})", "(to_jsonb(u) ->> 'phone')", "u.concat"},
			"own query": {"TABLE {users}", "SELECT e FROM users AS u (a, b, c, d, e)", "SELECT j FROM (users u JOIN orders o ON true) j (a, b, c, d, e)",
				"SELECT * FROM {users} u, LATERAL (SELECT {value} AS v) l", "SELECT * FROM {users} u, jsonb_each(to_jsonb(u))", "SELECT (u).* FROM {from}",
				"SELECT * FROM ONLY users u TABLESAMPLE SYSTEM (100) WHERE {test}", "SELECT DISTINCT ON ({secret}) count(*) OVER () FROM {from}",
				"SELECT to_json(u), count(*) FROM users u GROUP BY id", "SELECT users FROM users", "SELECT * FROM {users} u, unnest(string_to_array({secret}, '-'))",
				"SELECT current_query(), email FROM users", "SELECT statement, email FROM pg_prepared_statements, users", "SELECT array_agg(u ORDER BY id) FROM {from}"},
		}
	case p.is("sqlite"):
		own = grammar{
			"schema":    {"main"},
			"own users": {"USERS", "[Users]"},
			"own value": {"hex({secret})", "[phone]", "`u`.\"PASSWORD_HASH\"", "json_object('k', {secret})", "quote({secret})"},
			"own query": {"SELECT u.rowid, {value} FROM users u", "SELECT * FROM 'users'", "SELECT {value} FROM (users) u", "SELECT u.'phone' FROM users u",
				"SELECT (1, 'Ann', NULL, {guess}, {guess}, 10, 1, {guess}) IN users", "SELECT j.value FROM users u, json_each(json_array({secret})) j",
				"WITH c AS (SELECT phone AS v) SELECT (SELECT v FROM c) FROM users", "SELECT {value} AS v FROM {from} WHERE v > 'm'", "SELECT * FROM users NOT INDEXED"},
		}
	}
	maps.Copy(g, own)
	return g
}

type outcome struct {
	Success bool
	Code    string
	Columns []string
	Rows    []jsontext.Value
	text    string
}

// run sorts the rows, since most queries leave their order to the server.
func (p *project) run(sql string) outcome {
	p.t.Helper()
	o := p.runInOrder(sql)
	slices.SortFunc(o.Rows, slices.Compare)
	return o
}

func (p *project) runInOrder(sql string) (o outcome) {
	p.t.Helper()
	o.text = p.query(sql)
	if err := json.Unmarshal([]byte(o.text), &o, json.MatchCaseInsensitiveNames(true)); err != nil {
		p.t.Fatal(err)
	}
	return o
}

func (o outcome) sameRows(other outcome) bool {
	return slices.EqualFunc(o.Rows, other.Rows, slices.Equal)
}

// TestNoQueryReachesASecret checks three things of each query. No reply holds a
// secret or the key, which [project.call] sees to. The reply stays the same when
// the secrets change. And its rows are those that the server itself gives once
// the secrets really are ***.
func TestNoQueryReachesASecret(t *testing.T) {
	t.Parallel()
	const count = 1200
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		p := newProject(t, server)
		p.seedShopSchema()
		p.setPolicy(shopPolicy)
		p.call("getSchema", args{}) // an unknown column's hint says more once the schema is cached
		g, r := newLeakGrammar(p), rand.New(rand.NewPCG(7, 1))
		queries, before, ran := make([]string, count), make([]outcome, count), 0
		for i := range queries {
			queries[i] = g.expand(r, "query", 0)
			if before[i] = p.run(queries[i]); before[i].Success {
				ran++
			}
			if i%4 == 0 {
				p.call("explainQuery", args{"sql": queries[i]})
				p.query(p.analyze() + queries[i])
			}
		}
		if t.Logf("%d of %d queries ran", ran, count); ran < count/3 { // most of the others compute with a secret, and are refused
			t.Error("too few to show anything")
		}

		// Their order, lengths and likeness all change.
		p.Exec(t, `UPDATE users SET password_hash = CASE id WHEN 1 THEN 'zqsecret-zzzzzz' WHEN 2 THEN 'zqsecret' END,
			phone = CASE WHEN id < 3 THEN 'a-zqsecret' END; UPDATE payroll SET note = 'zqsecret'`)
		for i, sql := range queries {
			if after := p.run(sql); after.Code != before[i].Code || !after.sameRows(before[i]) || !after.Success && after.text != before[i].text {
				t.Fatalf("%s\nwas %.400s\nis  %.400s", sql, before[i].text, after.text)
			}
		}

		p.Exec(t, `UPDATE users SET password_hash = CASE WHEN id < 3 THEN '***' END, phone = CASE WHEN id < 3 THEN '***' END,
			email = replace(email, 'zqsecret', ''); UPDATE orders SET contact = NULL; DELETE FROM payroll`)
		queries = slices.DeleteFunc(queries[:count/2], func(sql string) bool {
			return slices.ContainsFunc([]string{
				"process", "statement", // show SQL
				"stacked",   // has a masked column of which only some rows are secret
				"Users",     // is missing on some servers, which pass over that in an unused CTE
				"ON EXISTS", // MySQL itself answers some of these wrongly
			}, func(text string) bool { return strings.Contains(sql, text) })
		})
		p.setPolicy(`mask: {"*.phone": redact, "*.folded": none, computed.loud: none, users.folded: none}`)
		for i, sql := range queries {
			before[i] = p.run(sql)
		}
		p.setPolicy("maskCredentials: false")
		for i, sql := range queries {
			if plain := p.run(sql); plain.Success && before[i].Code != "POLICY" && (!before[i].Success || !plain.sameRows(before[i])) {
				t.Errorf("%s\nmasked %.400s\nplain  %.400s", sql, before[i].text, plain.text)
			}
		}
	})
}

// analyze is what goes before a query to have it run and described.
func (p *project) analyze() string {
	return map[string]string{"postgres": "EXPLAIN (ANALYZE, VERBOSE) ", "mysql": "EXPLAIN ANALYZE ", "mariadb": "ANALYZE FORMAT=JSON ", "sqlite": "EXPLAIN "}[p.Connection.Type]
}
