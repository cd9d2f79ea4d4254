package masking_test

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// secret starts every value that no reply may hold.
const secret = "zqsecret"

// A project calls the tools, as a model would, on one server.
type project struct {
	*testdb.Server
	t     testing.TB
	dir   string
	scope *access.Scope
	audit *lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

func newProject(t testing.TB, server *testdb.Server, change ...func(*connection.Settings)) *project {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p, state := &project{Server: server, t: t, dir: dir, audit: &lockedBuffer{}}, t.TempDir()
	getenv := func(name string) string {
		if name == "DBCLI_STATE_DIR" {
			return state
		}
		return server.Getenv(name)
	}
	settings := connection.Settings{Engines: all.Engines(), Getenv: getenv, WorkDir: dir, Project: dir, URL: server.URL()}
	for _, apply := range change {
		apply(&settings)
	}
	connections := connection.NewLocalRegistry(settings)
	p.scope = &access.Scope{
		Engines: all.Engines(), Clients: server.Clients(), Connections: connections,
		Queries: query.NewService(query.Settings{
			Clients: server.Clients(), Audit: slog.NewJSONHandler(p.audit, nil),
			Policies: &policy.Store{Getenv: getenv, Pending: connections.ListPending},
		}),
	}
	t.Cleanup(p.scope.Queries.Close)
	return p
}

// in returns the project for a subtest.
func (p *project) in(t *testing.T) *project {
	sub := *p
	sub.t = t
	return &sub
}

func (p *project) is(types ...string) bool {
	return strings.Contains(" "+strings.Join(types, " ")+" ", " "+p.Connection.Type+" ")
}

// setPolicy writes the policy file, with no rules if text is empty.
func (p *project) setPolicy(text string) {
	p.t.Helper()
	path := filepath.Join(p.dir, policy.FileName)
	if _, err := os.Lstat(path); err != nil && text == "" {
		return
	}
	written := time.Now().Add(-time.Hour) // a query would wait for a file that was just written
	err := errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755),
		os.WriteFile(path, []byte(cmp.Or(text, "version: 1")), 0o644), os.Chtimes(path, written, written))
	if err != nil {
		p.t.Fatal(err)
	}
}

// call returns a tool's reply, and fails the test if that holds a secret or the key.
func (p *project) call(tool string, arguments any) string {
	p.t.Helper()
	found, err := tools.All().Find(tool)
	if err != nil {
		p.t.Fatal(err)
	}
	encoded, _ := json.Marshal(arguments)
	reply, _ := found.Call(p.t.Context(), p.scope, encoded)
	for _, text := range []string{secret, "dbclikey"} {
		if strings.Contains(string(encoded), text) { // a guess comes back in plans and column names
			continue
		}
		hexed := fmt.Sprintf("%x", text)
		for _, form := range []string{text, hexed, fmt.Sprintf("%x", hexed), "enFzZWNyZX", "tercesqz"} {
			if strings.Contains(strings.ToLower(reply), strings.ToLower(form)) {
				p.t.Errorf("%s %s\nshows %s: %.600s", tool, encoded, text, reply)
				return reply
			}
		}
	}
	return reply
}

type args = map[string]any

func (p *project) query(sql string) string {
	p.t.Helper()
	return p.call("runSelectQuery", args{"sql": sql, "format": "arrays"})
}

// expect checks that a query's reply holds each of want, and none that starts with !.
func (p *project) expect(sql string, want ...string) string {
	p.t.Helper()
	reply := p.query(sql)
	p.check(sql, reply, want...)
	return reply
}

func (p *project) check(what, reply string, want ...string) {
	p.t.Helper()
	for _, part := range want {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(reply, text) == absent {
			p.t.Errorf("%s\nwant %s\ngot  %.700s", what, part, reply)
		}
	}
}

const (
	accepted = `"success":true`
	refused  = `"code":"POLICY"`
)

// shopPolicy protects all that seedShopSchema plants.
const shopPolicy = `
tables:
  block: [payroll]
  describe: {orders: One row per purchase}
mask: {users.email: hash, orders.contact: hash, "*.phone": redact}
`

// seedShopSchema makes tables whose protected columns hold secrets, and views over them.
func (p *project) seedShopSchema() {
	p.t.Helper()
	p.Exec(p.t, `
CREATE TABLE users (id integer PRIMARY KEY, name varchar(40), email varchar(80), phone varchar(80), password_hash varchar(80),
  token_count integer, active integer, folded varchar(80) GENERATED ALWAYS AS (lower(password_hash)) STORED);
CREATE TABLE orders (id integer PRIMARY KEY, user_id integer REFERENCES users (id), contact varchar(80), total integer);
CREATE TABLE payroll (id integer PRIMARY KEY, note varchar(80));
CREATE TABLE badges (id integer PRIMARY KEY, payroll_id integer, FOREIGN KEY (payroll_id) REFERENCES payroll (id));
INSERT INTO users (id, name, email, phone, password_hash, token_count, active) VALUES
  (1, 'Ann', 'zqsecret-a@x', 'zqsecret-p1', 'zqsecret-h1', 10, 1), (2, 'Bob', 'zqsecret-b@x', 'zqsecret-p2', 'zqsecret-h2', 20, 1),
  (3, 'Cy', NULL, NULL, NULL, 30, 0);
INSERT INTO orders VALUES (1, 1, 'zqsecret-a@x', 5), (2, 1, 'zqsecret-a@x', 7), (3, 2, 'zqsecret-b@x', 9);
INSERT INTO payroll VALUES (1, 'zqsecret-n1'), (2, 'zqsecret-n2');
CREATE VIEW active_users AS SELECT * FROM users WHERE active = 1;
CREATE VIEW renamed AS SELECT id, password_hash AS pw_copy, email AS mail FROM active_users;
CREATE VIEW nested (n, copy) AS SELECT id, pw_copy FROM renamed;
CREATE VIEW computed AS SELECT id, upper(password_hash) AS loud FROM users;
CREATE VIEW names AS SELECT u.id, u.name, count(*) AS n FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id, u.name;
CREATE VIEW with_login AS SELECT id FROM users WHERE password_hash IS NOT NULL;
CREATE VIEW filtered AS SELECT id FROM users WHERE password_hash LIKE '%h1';
CREATE VIEW sorted AS SELECT id, password_hash AS p FROM users ORDER BY 2 LIMIT 1;
CREATE VIEW stacked AS SELECT id, name AS v FROM users UNION ALL SELECT id, password_hash FROM users;
CREATE VIEW wrapped AS SELECT x.id, x.q AS r FROM (SELECT id, password_hash AS q FROM users) x;
CREATE VIEW staged AS WITH s AS (SELECT * FROM users) SELECT id, name FROM s;
CREATE VIEW pay AS SELECT id, note FROM payroll;`)
}
