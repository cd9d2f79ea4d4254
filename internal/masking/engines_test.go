package masking_test

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestOnRealEngines(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		p := newProject(t, server)
		p.seedShopSchema()
		for _, part := range []struct {
			name, policy string
			test         func(*project)
		}{
			{"default", "", checkDefaultMasks},
			{"database views", "", checkDatabaseViews},
			{"changes", "", checkSchemaChanges},
			{"changes under a policy", shopPolicy, checkSchemaChanges},
			{"hashes", shopPolicy, checkHashes},
			{"table rules", shopPolicy, checkTableRules},
			{"logical views", viewsPolicy, checkLogicalViews},
		} {
			t.Run(part.name, func(t *testing.T) {
				p.in(t).setPolicy(part.policy)
				part.test(p.in(t))
			})
		}
	})
}

// onlyCredentials keeps to the columns that are secret with no policy file.
const onlyCredentials = "id, name, password_hash, token_count"

func checkDefaultMasks(p *project) {
	p.Exec(p.t, `CREATE TABLE accounts (id integer PRIMARY KEY, name varchar(9), api_key varchar(40), password_changed_at varchar(9), input_token integer);
INSERT INTO accounts VALUES (1, 'a', 'zqsecret-k', 'today', 7), (2, 'b', NULL, 'never', 8)`)
	p.expect("SELECT * FROM accounts ORDER BY id", `[["1","a","***","today","7"],["2","b",null,"never","8"]]`, `"masked":["accounts.api_key"]`)
	p.expect("SELECT id, name FROM accounts", accepted, "!masked")
	p.expect("SELECT "+onlyCredentials+", folded FROM users WHERE id = 1", `["1","Ann","***","10","***"]`)
	p.expect("SELECT count(*) FROM users WHERE password_hash LIKE 'z%'", refused, "mask: {users.password_hash: none}")
	p.expect("SELECT a.*, count(*) FROM accounts a JOIN orders o ON o.user_id = a.id GROUP BY a.id ORDER BY a.id", `["1","a","***","today","7","2"]`)
	p.expect("SELECT a.name, a.api_key, count(*) FROM accounts a JOIN orders o ON o.user_id = a.id GROUP BY a.id ORDER BY a.id", `["a","***","2"]`)
	p.expect("SELECT id, name, api_key FROM accounts GROUP BY 1 ORDER BY 1", `["1","a","***"]`)
	p.expect("SELECT * FROM accounts a, (SELECT 1 AS one) b ORDER BY id", `["1","a","***","today","7","1"]`)
	p.expect("WITH accounts AS (SELECT 'mine' AS api_key) SELECT api_key AS v FROM accounts", `[["mine"]]`)
	p.expect("SELECT (SELECT api_key FROM accounts WHERE id = 1)", `[["***"]]`, "!CASE")
	p.expect("SELECT api_key,\n  nope FROM accounts", "SQL_ERROR", "(line 2, column 3)")
	p.expect("SELECT api_key FROM accounts WHERE\n nope = 1", "SQL_ERROR", "(line 2, column 2)")
	p.expect("SELECT * FROM acounts", "SQL_ERROR", "(line 1, column 15)", "accounts")

	schema := map[string]string{"sqlite": "main", "postgres": "public", "mysql": "app", "mariadb": "app"}[p.Connection.Type]
	p.expect(strings.ReplaceAll("SELECT S.accounts.id, S.accounts.api_key FROM S.accounts ORDER BY S.accounts.id", "S.", schema+"."), `["1","***"]`)

	p.check("getSchema", p.call("describeTable", args{"table": "accounts"}), "redact")
	p.check("sampleRows", p.call("sampleRows", args{"table": "accounts"}), `"api_key":"***"`)
	p.check("columnStats", p.call("columnStats", args{"table": "accounts", "column": "api_key"}), `"distinct":1`, `"value":"***"`)
	p.check("explainQuery", p.call("explainQuery", args{"sql": "SELECT * FROM accounts a JOIN orders o ON o.user_id = a.id WHERE a.id = 1"}), accepted)
	p.check("explainQuery", p.call("explainQuery", args{"sql": "SELECT * FROM accounts a JOIN orders o ON o.contact = a.api_key"}), refused)

	p.Exec(p.t, "UPDATE accounts SET api_key = 'shown' WHERE id = 1")
	for _, lifted := range []string{"mask: {accounts.api_key: none}", "maskCredentials: false"} {
		p.setPolicy(lifted)
		p.expect("SELECT api_key FROM accounts WHERE id = 1", `[["shown"]]`)
	}
	p.Exec(p.t, "DROP TABLE accounts")
}

func checkDatabaseViews(p *project) {
	p.expect("SELECT "+onlyCredentials+", folded FROM active_users ORDER BY id", `[["1","Ann","***","10","***"],["2"`)
	p.expect("SELECT id, pw_copy FROM renamed ORDER BY id", `["1","***"]`, "renamed.pw_copy")
	p.expect("SELECT * FROM nested ORDER BY n", `["1","***"]`)
	p.expect("SELECT * FROM computed ORDER BY id", `["1","***"]`, `["3","***"]`)
	p.expect("SELECT * FROM names ORDER BY id", `["1","Ann","2"]`, "!masked")
	p.expect("SELECT * FROM with_login ORDER BY id", `[["1"],["2"]]`)
	p.expect("SELECT * FROM stacked ORDER BY id", `["1","***"]`)
	p.expect("SELECT * FROM wrapped ORDER BY id", `["1","***"]`)
	p.expect("SELECT * FROM staged ORDER BY id", `["1","Ann"]`)
	p.expect("SELECT * FROM filtered", refused)
	p.expect("SELECT id FROM sorted", refused)
}

func checkSchemaChanges(p *project) {
	const all = "SELECT * FROM moving ORDER BY 1"
	change := func(ddl string, want ...string) {
		p.t.Helper()
		p.Exec(p.t, ddl)
		p.expect(all, want...)
		p.expect(all, want...)
	}
	change("CREATE TABLE moving (id integer, v varchar(40)); INSERT INTO moving VALUES (1, 'plain')", `[["1","plain"]]`)
	change("ALTER TABLE moving ADD api_key varchar(40); UPDATE moving SET api_key = 'zqsecret-k'", `[["1","plain","***"]]`)
	change("ALTER TABLE moving ADD more integer", `[["1","plain","***",null]]`)
	change("ALTER TABLE moving DROP COLUMN api_key; ALTER TABLE moving DROP COLUMN more", `[["1","plain"]]`)
	change("ALTER TABLE moving RENAME COLUMN v TO password; UPDATE moving SET password = 'zqsecret-r'", `[["1","***"]]`)
	change("DROP TABLE moving; CREATE TABLE moving (id integer, v varchar(40))", `"rowCount":0`)
	change("DROP TABLE moving; CREATE VIEW moving AS SELECT id, password_hash AS v FROM users", `["1","***"]`)
	change("DROP VIEW moving; CREATE VIEW moving AS SELECT id, name AS v FROM users", `["1","Ann"]`)

	// An error may quote a value too.
	p.Exec(p.t, "DROP VIEW moving; CREATE VIEW moving AS SELECT id, password_hash AS v FROM users")
	p.expect(p.buildQuotingQuery("v")+" FROM moving", "success")
	change("DROP VIEW moving; CREATE VIEW moving AS SELECT id FROM users WHERE password_hash > 'a'", refused)
	change("DROP VIEW moving; CREATE VIEW moving AS SELECT id FROM users", `["3"]`)
	change("DROP VIEW moving", "SQL_ERROR")
}

// buildQuotingQuery starts a query whose error quotes a value.
func (p *project) buildQuotingQuery(value string) string {
	switch {
	case p.is("postgres"):
		return "SELECT CAST(" + value + " AS integer)"
	case p.is("sqlite"):
		return "SELECT json_extract('[]', " + value + ")"
	}
	return "SELECT extractvalue('<a/>', concat('~', " + value + "))"
}

func checkHashes(p *project) {
	var result struct{ Rows [][]*string }
	if err := json.Unmarshal([]byte(p.expect("SELECT email, phone FROM users ORDER BY id", accepted)), &result, json.MatchCaseInsensitiveNames(true)); err != nil || len(result.Rows) != 3 {
		p.t.Fatal(err, result)
	}
	first := *result.Rows[0][0]
	if len(first) != 16 || first == *result.Rows[1][0] || result.Rows[2][0] != nil || *result.Rows[0][1] != "***" {
		p.t.Errorf("hashes are %q, %q and %v", first, *result.Rows[1][0], result.Rows[2][0])
	}
	p.expect("SELECT u.name, count(*) FROM users u JOIN orders o ON o.contact = u.email GROUP BY u.name ORDER BY 1", `[["Ann","2"],["Bob","1"]]`)
	p.expect("SELECT name FROM users WHERE email = '"+first+"'", `[["Ann"]]`)
	p.expect("SELECT name FROM users WHERE email = 'zqsecret-a@x'", refused)
	p.expect("SELECT mail FROM renamed WHERE id = 1", first)
	p.expect("SELECT (SELECT email FROM users WHERE id = 1)", first)
	p.check("plan", p.call("explainQuery", args{"sql": "SELECT * FROM users WHERE id = 1"}), accepted)
	p.expect("EXPLAIN SELECT email FROM users WHERE email > 'x'", refused)

	other := newProject(p.t, p.Server)
	other.setPolicy(shopPolicy)
	other.expect("SELECT email FROM users", accepted, "!"+first)
}

func checkTableRules(p *project) {
	for _, sql := range []string{
		"SELECT * FROM payroll", "SELECT 1 FROM users WHERE EXISTS (SELECT 1 FROM payroll)", "SELECT * FROM pay",
		"WITH payroll AS (SELECT 1 AS id), b AS (SELECT * FROM pay) SELECT * FROM b", "EXPLAIN SELECT * FROM payroll",
	} {
		p.expect(sql, refused)
		p.check("validateQuery", p.call("validateQuery", args{"sql": sql}), `"valid":false`, refused)
	}
	p.expect("SELECT * FROM pay", "!payroll")
	p.expect("WITH payroll AS (SELECT 1 AS id) SELECT * FROM payroll", `[["1"]]`)
	p.expect("SELECT * FROM payrol", "SQL_ERROR", "!payroll")
	p.check("getSchema", p.call("getSchema", args{}), "badges", "One row per purchase", "!payroll(", "!payroll.", "!pay(", "!note")
	p.check("describeTable", p.call("describeTable", args{"table": "payroll"}), `"success":false`, "!note")
	p.check("sampleRows", p.call("sampleRows", args{"table": "pay"}), `"success":false`)
	p.check("getRelationships", p.call("getRelationships", args{}), "!payroll.", "!payroll(")

	p.setPolicy("tables: {allow: [ord*, NAMES]}")
	p.expect("SELECT total FROM orders WHERE id = 1", `[["5"]]`)
	p.expect("SELECT name FROM names WHERE id = 1", `[["Ann"]]`)
	p.check("a plan", p.call("explainQuery", args{"sql": "SELECT name FROM names"}), refused)
	p.expect("SELECT name FROM users", refused)
	p.setPolicy("tables: {allow: [name*]}")
	p.expect("SELECT name FROM names", refused)
}

const viewsPolicy = `
viewsOnly: true
mask: {users.email: hash}
views:
  buyers:
    table: users
    columns: {key_no: id, label: name, mail: email, pw: password_hash}
    joins: {sales: {key_no: buyer}}
  sales:
    table: orders
    columns: {buyer: user_id, amount: total}
`

func checkLogicalViews(p *project) {
	noPhysical := []string{"!users", "!orders", "!user_id", "!total", "!password_hash", "!email"}
	expect := func(sql string, want ...string) { p.t.Helper(); p.expect(sql, append(want, noPhysical...)...) }
	expect("SELECT * FROM sales ORDER BY amount", `"columns":["buyer","amount"]`, `["1","5"]`)
	expect("SELECT label, pw, sum(amount) FROM Buyers b JOIN sales s ON s.buyer = b.key_no GROUP BY label, pw ORDER BY 1", `["Ann","***","12"]`, ".pw")
	expect("SELECT (SELECT max(amount) FROM sales)", `[["9"]]`)
	expect("SELECT label FROM buyers b WHERE EXISTS (SELECT 1 FROM sales s WHERE s.buyer = b.key_no AND amount > 8)", `[["Bob"]]`)
	expect("SELECT amont FROM sales", "SQL_ERROR", "amount")
	expect("SELECT exp(amount * 1000 + length(mail)) FROM sales JOIN buyers ON buyer = key_no")
	p.expect("SELECT total FROM sales", "SQL_ERROR")
	for _, sql := range []string{
		"SELECT * FROM users", "SELECT * FROM nothing_at_all", "EXPLAIN SELECT * FROM sales", "SELECT * FROM information_schema.tables",
		"SELECT * FROM buyers, sales", "SELECT * FROM buyers b JOIN sales s ON s.amount = b.key_no",
		"SELECT * FROM buyers b JOIN sales s ON s.buyer = b.key_no OR 1 = 1", "SELECT * FROM buyers NATURAL JOIN sales",
		"SELECT * FROM (SELECT * FROM buyers) b JOIN sales s ON s.amount = b.key_no",
		"SELECT * FROM buyers b WHERE EXISTS (SELECT 1 FROM sales s WHERE s.amount = b.key_no)",
	} {
		expect(sql, refused)
	}
	p.check("getSchema", p.call("getSchema", args{}), append(noPhysical, "buyers", "amount")...)
	p.check("getRelationships", p.call("getRelationships", args{"tables": []string{"buyers", "sales"}}), append(noPhysical, "key_no")...)
	p.check("sampleRows", p.call("sampleRows", args{"table": "buyers"}), append(noPhysical, `"pw":"***"`)...)
	p.check("columnStats", p.call("columnStats", args{"table": "sales", "column": "amount"}), append(noPhysical, `"max":"9"`)...)
}
