package masking_test

import (
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/demo"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestInvalidPolicyStopsQueries(t *testing.T) {
	p := newProject(t, testdb.SQLite(t))
	p.seedShopSchema()
	path := filepath.Join(p.dir, policy.FileName)
	p.setPolicy("version: 1\nmaks: {users.email: hash}")
	p.expect("SELECT 1", refused, `line 2: unknown key \"maks\"`)
	p.check("getSchema", p.call("getSchema", args{}), refused)
	p.check("doctor", p.call("doctor", args{}), `"level":"error"`, "maks")

	for name, invalidate := range map[string]func() error{
		"misnamed":                  func() error { return os.Rename(path, strings.Replace(path, ".yaml", ".yml", 1)) },
		"a dangling link":           func() error { return errors.Join(os.Remove(path), os.Symlink("gone", path)) },
		"a directory":               func() error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o755)) },
		"a link out of the project": func() error { return errors.Join(os.Remove(path), os.Symlink(p.Connection.Database, path)) },
	} {
		p.setPolicy(shopPolicy)
		p.expect("SELECT email FROM users", accepted)
		if err := invalidate(); err != nil {
			t.Skip(err) // Windows keeps links for administrators
		}
		p.check(name, p.query("SELECT email FROM users"), refused)
		_ = os.Remove(strings.Replace(path, ".yaml", ".yml", 1)) // it exists in one case only
	}
}

func TestPolicyWithBOMAndCRLF(t *testing.T) {
	p := newProject(t, testdb.SQLite(t))
	p.seedShopSchema()
	p.setPolicy("\uFEFF# ours\r\n" + strings.ReplaceAll(shopPolicy, "\n", "\r\n"))
	p.expect("SELECT phone FROM users", `["***"]`)
}

func TestDoctorFindsRulesThatMatchNothing(t *testing.T) {
	p := newProject(t, testdb.SQLite(t))
	p.seedShopSchema()
	p.setPolicy(shopPolicy)
	p.check("doctor", p.call("doctor", args{}), "!matches no", "!payroll")
	p.setPolicy("tables: {block: [payrol], allow: ['public.*', 'main.*']}\nmask: {users.emial: hash}\nconnections: {allow: [dev]}\n" +
		"views: {v: {table: users, columns: {a: nope}}}")
	p.check("doctor", p.call("doctor", args{}), `line 1: the block rule \"payrol\" matches nothing`, `\"public.*\"`, "!main.*",
		`line 2: the mask \"users.emial\"`, `\"dev\", which matches no connection`, "has a field, a, that this database lacks")
}

func TestDoctorLogsInOnlyForDevelopment(t *testing.T) {
	t.Parallel()
	server := testdb.Postgres(t)
	const rule = "mask: {users.emial: hash}"
	for file, expected := range map[string]string{".env": "emial", ".env.production": "!emial"} {
		p := newProject(t, server, func(s *connection.Settings) { s.URL = "" })
		if err := os.WriteFile(filepath.Join(p.dir, file), []byte("DATABASE_URL="+server.URL()), 0o600); err != nil {
			t.Fatal(err)
		}
		list, err := p.scope.Connections.List(t.Context())
		if err != nil || len(list.Entries) != 1 {
			t.Fatal(list, err)
		}
		p = newProject(t, server, func(s *connection.Settings) { s.URL, s.Project, s.Connection = "", p.dir, list.Entries[0].ID })
		p.dir = list.Entries[0].Root
		p.setPolicy(rule)
		p.check(file, p.call("doctor", args{}), expected, `"defaultConnection"`)
	}
	p := newProject(t, server)
	p.setPolicy(rule)
	if p.call("doctor", args{}); p.audit.Len() > 0 {
		t.Error("doctor used a server of unknown stage:", p.audit)
	}
}

func TestConnectionRules(t *testing.T) {
	server := testdb.SQLite(t)
	p := newProject(t, server, func(s *connection.Settings) { s.URL = "" })
	p.seedShopSchema()
	if err := os.Link(server.Connection.Database, filepath.Join(p.dir, "app.db")); err != nil {
		t.Fatal(err)
	}
	file := args{"dbType": "sqlite", "database": "app.db"}
	var temporary struct {
		ID string `json:"id"`
	}
	if err := json.Unmarshal([]byte(p.call("createTemporaryConnection", file)), &temporary); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"dev", "live"} {
		p.check(name, p.call("initConfig", args{"profileName": name, "dbType": "sqlite", "database": "app.db"}), `"id":"`+name)
	}
	on := func(id string) string {
		return p.call("runSelectQuery", args{"sql": "SELECT phone FROM users", "connectionId": id})
	}

	p.setPolicy(shopPolicy + "connections: {allow: [dev], temporary: true}")
	p.check("temporary", on(temporary.ID), `"phone":"***"`)

	p.setPolicy(shopPolicy + "connections: {allow: [dev]}")
	p.check("dev", on("DEV"), accepted)
	p.check("list", p.call("listConnections", args{}), `"dev"`, `!"live"`, "!"+temporary.ID)
	for what, reply := range map[string]string{
		"live": on("live"), "LIVE": on("LIVE"), "temporary": on(temporary.ID), "create": p.call("createTemporaryConnection", file),
		"change": p.call("initConfig", args{"profileName": "dev", "database": "other.db"}),
		"choose": p.call("setActiveProfile", args{"profileName": "live"}),
	} {
		p.check(what, reply, refused)
	}

	p.setPolicy("")
	p.call("initConfig", args{"profileName": "live", "url": "postgres://ann@127.0.0.1/app", "password": "${DB_UNSET_PASSWORD}"})
	p.check("doctor with no list", p.call("doctor", args{}), "live")
	p.setPolicy("connections: {allow: [dev]}")
	p.check("unknown", on("nope"), "NO_CONNECTION", "!live")
	p.check("choose an unknown one", p.call("setActiveProfile", args{"profileName": "nope"}), "NO_CONNECTION", "!live")
	p.check("doctor", p.call("doctor", args{}), "!live")
}

func TestFunctionsWaitForApproval(t *testing.T) {
	t.Parallel()
	p := newProject(t, testdb.Postgres(t))
	p.Exec(t, "CREATE SCHEMA billing; CREATE FUNCTION billing.tax_rate() RETURNS int LANGUAGE sql AS 'SELECT 19'")
	p.setPolicy("allowFunctions: [billing.tax_rate]\nmask: {users.email: hash}")
	p.expect("SELECT 1", accepted)
	p.expect("SELECT billing.tax_rate()", refused, "dbcli-mcp trust")
	p.check("doctor", p.call("doctor", args{}), "dbcli-mcp trust")

	awaited, err := p.scope.ListPolicyApprovals()
	if err = errors.Join(err, p.scope.Connections.(*connection.LocalRegistry).Approvals().Grant(t.Context(), p.dir, awaited...)); err != nil {
		t.Fatal(err)
	}
	p.expect("SELECT billing.tax_rate()", `[["19"]]`)
	p.setPolicy("allowFunctions: [billing.tax_rate, pg_read_file]")
	p.expect("SELECT pg_read_file('PG_VERSION')", refused, "dbcli-mcp trust")
}

func TestOfflineValidation(t *testing.T) {
	p := newProject(t, testdb.SQLite(t))
	p.setPolicy(shopPolicy)
	p.check("blocked", p.call("validateQuery", args{"dbType": "oracle", "sql": "SELECT * FROM hr.payroll"}), `"valid":false`, refused)
	p.check("masked", p.call("validateQuery", args{"dbType": "mssql", "sql": "SELECT TOP 1 email FROM users"}), `"valid":true`)
}

func TestAuditLog(t *testing.T) {
	p := newProject(t, testdb.SQLite(t))
	p.seedShopSchema()
	p.setPolicy(shopPolicy)
	p.query("SELECT name, email FROM users")
	p.query("SELECT * FROM payroll")
	lines := strings.Split(strings.TrimSpace(p.audit.String()), "\n")
	if len(lines) != 2 {
		t.Fatal(lines)
	}
	p.check("the first record", lines[0], `"requestId":"`, `"caller":"local","tool":"runSelectQuery","connection":"url"`,
		`"sql":"SELECT name, email FROM users","verdict":"OK","rows":3,"ms":`, "!Ann", "!dbclikey")
	p.check("the second record", lines[1], `"sql":"SELECT * FROM payroll","verdict":"POLICY","rows":0`)
}

func TestExamplePolicies(t *testing.T) {
	var shop demo.Shop
	t.Cleanup(func() { _ = shop.Remove() })
	onDemo := func(s *connection.Settings) { s.URL, s.Demo = "", shop.Path }
	plain, p := newProject(t, testdb.SQLite(t), onDemo), newProject(t, testdb.SQLite(t), onDemo)
	example, err := os.ReadFile(filepath.Join("..", "..", policy.FileName))
	if err != nil {
		t.Fatal(err)
	}
	p.setPolicy(string(example))
	p.check("doctor", p.call("doctor", args{}), "!"+policy.FileName)
	p.expect("SELECT * FROM users", accepted, `"masked":["users.email","users.password_hash"]`, "!@")
	for table := range strings.FieldsSeq("users products orders order_items support_tickets order_details") {
		p.check("getSchema", p.call("getSchema", args{}), table+"(")
		p.expect("SELECT count(*) FROM "+table, plain.query("SELECT count(*) FROM "+table))
	}

	page, err := os.ReadFile("../../docs/policy.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		text, _, _ := strings.Cut(block, "```")
		if _, err := policy.Parse([]byte(text)); err != nil {
			t.Error(err)
		}
	}
}
