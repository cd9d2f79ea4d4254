package doctor_test

import (
	"encoding/json/v2"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/doctor"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

const cellValue = "private-cell-value"

// keys are members of a profile's connection.
type keys map[string]any

// runConnect runs doctor --connect on server, in a project with a policy.
func runConnect(t *testing.T, server *testdb.Server, path, policy string, overrides keys) *doctor.Report {
	t.Helper()
	c, projectDir, stateDir := server.Connection, t.TempDir(), t.TempDir()
	members := keys{"database": c.Database}
	if c.Host != "" {
		maps.Copy(members, keys{"host": c.Host, "port": c.Port, "username": c.Username, "password": string(c.Password)})
	}
	maps.Copy(members, overrides)
	config, err := json.Marshal(keys{"activeProfile": "dev", "profiles": keys{"dev": keys{"dbType": c.Type, "connection": members}}})
	assert.NoError(t, err)
	configPath := filepath.Join(t.TempDir(), "config.json")
	assert.NoError(t, os.WriteFile(configPath, config, 0o600))
	assert.NoError(t, os.Mkdir(filepath.Join(projectDir, ".mcp"), 0o700))
	if policy != "" {
		assert.NoError(t, os.WriteFile(filepath.Join(projectDir, ".mcp", "dbcli.policy.yaml"), []byte(policy), 0o600))
	}

	getenv := func(name string) string { return map[string]string{"PATH": path, "DBCLI_STATE_DIR": stateDir}[name] }
	clients := cli.NewHostLauncher(getenv)
	e, err := all.Engines().Lookup(c.Type)
	assert.NoError(t, err)
	scope := &access.Scope{
		Engines: engine.Set{e}, Clients: clients, Queries: query.NewService(query.Settings{Clients: clients, Audit: slog.DiscardHandler}),
		Connections: connection.NewLocalRegistry(connection.Settings{Engines: all.Engines(), Getenv: getenv, WorkDir: projectDir, Config: configPath}),
	}
	defer scope.Queries.Close()
	report := scope.RunDoctor(t.Context())
	scope.RunConnectChecks(t.Context(), report, "")
	report.Redact("")
	t.Log(report.FormatText())
	assert.NotContains(t, report.FormatText(), cellValue, "s3cr", testdb.SelectOnlyPassword)
	return report
}

func assertStatus(t *testing.T, report *doctor.Report, expected doctor.Status, names ...string) {
	t.Helper()
	statuses := map[string]doctor.Status{}
	for _, check := range report.Checks {
		statuses[check.Name] = check.Status
	}
	for _, name := range names {
		if statuses[name] != expected {
			t.Errorf("the check %q is %q, expected %q", name, statuses[name], expected)
		}
	}
}

func TestConnect(t *testing.T) {
	features := []string{"values", "catalog", "table", "fingerprint", "redact mask", "hash mask", "plan", "row limit", "cancel", "diagnose"}
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		path, isServer := server.Getenv("PATH"), server.Connection.Host != ""
		server.Exec(t, "CREATE TABLE notes (title varchar(30) PRIMARY KEY, n int); INSERT INTO notes VALUES ('"+cellValue+"', 1);"+
			"CREATE VIEW titles AS SELECT title FROM notes")

		t.Run("Superuser", func(t *testing.T) {
			report := runConnect(t, server, path, "", nil)
			assertStatus(t, report, doctor.Passed, append(features, "definition")...)
			assert.Equal(t, report.IsHealthy(), true)
			assert.Equal(t, len(report.MissingGrants), 0)
			if isServer {
				assertStatus(t, report, doctor.Passed, "program", "server", "login", "grants", "stored code")
				assertStatus(t, report, doctor.Skipped, "tunnel", "TLS")
				server.AwaitRunning(t, 0)
			}
		})
		t.Run("BlockedTablesAreNotRead", func(t *testing.T) {
			report := runConnect(t, server, path, "tables: {block: [notes, titles]}", nil)
			assertStatus(t, report, doctor.Skipped, "table", "redact mask")
			assertStatus(t, report, doctor.Passed, "values", "cancel")
			assert.Equal(t, report.IsHealthy(), true)
		})
		t.Run("ViewsOnly", func(t *testing.T) {
			report := runConnect(t, server, path, "{viewsOnly: true, views: {memos: {table: notes, columns: {id: n}}}}", nil)
			assertStatus(t, report, doctor.Passed, "values", "cancel")
			assert.Equal(t, report.IsHealthy(), true)
			assert.NotContains(t, report.FormatText(), "notes")
		})
		if !isServer {
			return
		}
		t.Run("SelectOnly", func(t *testing.T) {
			reader := server.AsSelectOnly(t)
			report := runConnect(t, reader, path, "", nil)
			assertStatus(t, report, doctor.Passed, append(features, "stored code")...)
			assert.Equal(t, report.IsHealthy(), true)
			assert.Equal(t, report.Connection.CanWrite, false)
			assert.Contains(t, report.FormatText(), "Missing grants")
			for _, grant := range report.MissingGrants {
				server.Exec(t, grant.Statement)
			}
			report = runConnect(t, reader, path, "", nil)
			assert.Equal(t, len(report.MissingGrants), 0)
			assertStatus(t, report, doctor.Passed, "definition")
		})
		t.Run("FailedHops", func(t *testing.T) { testFailedHops(t, server) })
	})
}

func testFailedHops(t *testing.T, server *testdb.Server) {
	if runtime.GOOS == "windows" {
		t.Skip("the failing tunnel is a shell script")
	}
	tunnel := filepath.Join(t.TempDir(), "tunnel")
	testdb.WriteScript(t, tunnel, "echo cannot reach jump.corp.example >&2; exit 1")
	for hop, overrides := range map[string]keys{
		"program": {"tunnelCommand": []string{tunnel + "-absent", "{localPort}"}},
		"tunnel":  {"tunnelCommand": []string{tunnel, "{localPort}"}},
		"server":  {"port": testdb.FreePort(t)},
		"TLS":     {"options": keys{"sslmode": "require"}},
		"login":   {"password": "wrong"},
	} {
		t.Run(hop, func(t *testing.T) {
			report := runConnect(t, server, server.Getenv("PATH"), "", overrides)
			assertStatus(t, report, doctor.Failed, hop)
			if hop != "login" {
				assertStatus(t, report, doctor.Skipped, "login")
			}
			assert.Equal(t, report.IsHealthy(), false)
			assert.Contains(t, report.FormatText(), "error: the "+hop+" check failed: ")
			assert.NotContains(t, report.FormatText(), "corp.example")
		})
	}
}

func TestValuesQueryPassesTheValidator(t *testing.T) {
	for _, e := range all.Engines() {
		_, err := validator.Parse(e.Describe().Dialect(), e.Describe().SelfCheck.Literals, nil)
		assert.NoError(t, err)
	}
}
