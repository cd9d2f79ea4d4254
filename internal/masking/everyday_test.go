package masking_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// expectedRefusals are parts of the only everyday queries that the default masks refuse:
// a comparison with a literal, and a stored function of a row that has a masked column.
var expectedRefusals = []string{"password_hash <> ''", "greeting(u)"}

// The credentials here really are ***, so a query must give just what it gives when it is sent unchanged.
func TestDefaultMasksKeepEverydayResults(t *testing.T) {
	t.Parallel()
	lines, err := os.ReadFile("testdata/everyday.sql")
	if err != nil {
		t.Fatal(err)
	}
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		p := newProject(t, server)
		p.seedApplicationSchema()
		logins := [][2]*project{{p, newProject(t, server)}}
		if !p.is("sqlite") {
			logins = append(logins, [2]*project{p.asClerk(), p.asClerk()})
		}
		for _, login := range logins {
			masked, plain := login[0], login[1]
			plain.setPolicy("maskCredentials: false")
			compared := 0
			for _, sql := range strings.Split(strings.TrimSpace(string(lines)), "\n")[1:] {
				if types, rest, found := strings.Cut(sql, ": "); found && !strings.Contains(types, "SELECT") {
					if sql = rest; !p.is(types) {
						continue
					}
				}
				want, got := plain.runInOrder(sql), masked.runInOrder(sql)
				if !want.Success {
					continue // not in this server's dialect
				}
				if got.Code == "POLICY" && slices.ContainsFunc(expectedRefusals, func(text string) bool { return strings.Contains(sql, text) }) {
					continue
				}
				if compared++; !slices.Equal(got.Columns, want.Columns) || !got.sameRows(want) {
					t.Errorf("%s\ngot  %.330s\nwant %.330s", sql, got.text, want.text)
				}
			}
			if t.Logf("compared %d queries", compared); compared < 50 {
				t.Error("too few to show anything")
			}
		}
	})
}

func (p *project) seedApplicationSchema() {
	p.t.Helper()
	var before, columns, after string
	switch {
	case p.is("postgres"):
		before = "CREATE EXTENSION citext; CREATE TYPE role AS ENUM ('user', 'admin');"
		columns = `email citext UNIQUE, role role, prefs json, settings jsonb DEFAULT '{"k": 1}', tags text[] DEFAULT '{a,b}'`
		after = `
CREATE TABLE hooks (id int, secret text) PARTITION BY RANGE (id); CREATE TABLE hooks_low PARTITION OF hooks FOR VALUES FROM (0) TO (9);
INSERT INTO hooks VALUES (1, '***');
CREATE MATERIALIZED VIEW frozen_users AS SELECT * FROM users;
CREATE FUNCTION greeting(users) RETURNS text STABLE LANGUAGE sql AS 'SELECT ''Hi '' || $1.name';
CREATE SEQUENCE numbers;
ALTER TABLE sessions ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON sessions USING (user_id = 1);
CREATE ROLE clerk LOGIN PASSWORD 'clerk'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO clerk; ANALYZE users, orders;`
	case p.is("sqlite"):
		columns = "email text COLLATE NOCASE UNIQUE, role text, prefs text"
	default:
		columns = "email varchar(40) UNIQUE, role enum('user', 'admin'), prefs json, FULLTEXT (name)"
		after = "CREATE USER clerk IDENTIFIED BY 'clerk'; GRANT SELECT, SHOW VIEW ON app.* TO clerk;"
	}
	p.Exec(p.t, before+`
CREATE TABLE users (id integer PRIMARY KEY, name varchar(40) DEFAULT 'new', password_hash varchar(80), manager_id integer, created_at date,
  shout varchar(40) GENERATED ALWAYS AS (upper(name)) STORED, `+columns+`);
CREATE TABLE sessions (id integer PRIMARY KEY, user_id integer, token varchar(80));
CREATE TABLE orders (id integer PRIMARY KEY, user_id integer, total decimal(9, 2));
INSERT INTO users (id, name, password_hash, manager_id, created_at, email, role, prefs) VALUES
  (1, 'Annette', '***', NULL, '2020-01-01', 'ann@x', 'admin', '{"a": 1}'), (2, 'Bob', '***', 1, '2021-01-01', 'bob@x', 'user', '{"a": 2}'),
  (3, 'Cy', NULL, 2, '2022-01-01', 'cy@x', 'user', NULL);
INSERT INTO sessions VALUES (1, 1, '***'), (2, 1, '***'), (3, 2, NULL);
INSERT INTO orders VALUES (1, 1, 5.5), (2, 1, 7), (3, 2, 9);
CREATE VIEW active_users AS SELECT * FROM users WHERE id < 3;
CREATE VIEW user_totals AS SELECT u.id, sum(o.total) AS spent FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id;
CREATE VIEW user_sessions AS SELECT u.name, s.id AS sid, s.token FROM users u JOIN sessions s ON s.user_id = u.id;
CREATE VIEW reports AS WITH RECURSIVE t AS (SELECT id, name FROM users WHERE id = 1 UNION ALL SELECT u.id, u.name FROM users u JOIN t ON u.manager_id = t.id) SELECT * FROM t;
CREATE VIEW everyone AS SELECT id, name FROM users UNION SELECT id, name FROM active_users;
CREATE VIEW last_sessions AS SELECT user_id, id FROM (SELECT s.*, row_number() OVER (PARTITION BY user_id ORDER BY id DESC) AS n FROM sessions s) x WHERE n = 1;
CREATE VIEW owned AS SELECT id FROM orders o WHERE EXISTS (SELECT * FROM users u WHERE u.id = o.user_id);
CREATE VIEW login_counts AS SELECT u.id, count(s.token) AS n FROM users u LEFT JOIN sessions s ON s.user_id = u.id GROUP BY u.id;`+after)
}
