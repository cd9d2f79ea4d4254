package main

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

func countLines(path string) int {
	data, _ := os.ReadFile(path) // a missing file has none
	return strings.Count(string(data), "\n")
}

// testTokenRotation replaces the token long before its lifetime ends, and ends the
// clients each time, so that every round starts with a refused login.
func testTokenRotation(t *testing.T, f routeFixture) {
	const roundCount, callsPerRound = 12, 100
	dir := t.TempDir()
	f.Exec(t, "CREATE ROLE rotating LOGIN; CREATE TABLE notes (body text); INSERT INTO notes VALUES (''); GRANT SELECT ON notes TO rotating")
	auditLog, runLog := filepath.Join(dir, "audit"), filepath.Join(dir, "runs")
	command := []string{"/bin/sh", "-c", `echo >>"$0/runs"; /bin/cat "$0/token"`, dir}
	c := f.start(t, "--audit-log", auditLog, "--config", f.writeConfig(t, keys{"username": "rotating", "password": nil, "passwordCommand": command}))
	var warmMB float64
	var warmDescriptors int
	for round := range roundCount {
		token := fmt.Sprintf("rotated-value-%04d", round)
		f.Exec(t, fmt.Sprintf("ALTER ROLE rotating PASSWORD '%s'; UPDATE notes SET body = 'it is %[1]s'", token))
		writeFile(t, filepath.Join(dir, "token"), token+"\r\n")
		clients := c.PID().Children()
		sendSignal(syscall.SIGKILL, clients...)
		assertProcessesEnd(t, clients)
		var calls []*mcptest.Call
		for range callsPerRound {
			calls = append(calls, sendQuery(c, "SELECT body FROM notes"))
		}
		for _, call := range calls {
			assertReply(t, call, `"it is ***"`)
		}
		assert.Equal(t, countLines(runLog), round+1)
		if round == roundCount/3 {
			warmMB, warmDescriptors = c.PID().PeakMB(), c.PID().Descriptors()
		}
	}
	t.Logf("peak memory went from %.1f MB to %.1f MB", warmMB, c.PID().PeakMB())
	const maxPoolDescriptors = 5 * 4
	assert.Equal(t, c.PID().PeakMB() < 1.5*warmMB, true)
	assert.Equal(t, c.PID().Descriptors() <= warmDescriptors+maxPoolDescriptors, true)
	logged, err := os.ReadFile(auditLog)
	assert.NoError(t, err)
	assert.NotContains(t, string(logged), "rotated-value")

	// A password that stays wrong does start the back-off.
	assertReply(t, c.Tool("closeConnection", keys{}), `"success":true`)
	writeFile(t, filepath.Join(dir, "token"), "wrong")
	assert.Contains(t, sendQuery(c, "SELECT 1").Wait().Text, "was run again")
	assert.Contains(t, sendQuery(c, "SELECT 1").Wait().Text, "not tried again")
	assert.Equal(t, countLines(runLog), roundCount+2)
}

func testUnapprovedProject(t *testing.T, f routeFixture) {
	binDir, project := t.TempDir(), t.TempDir()
	runLog := filepath.Join(binDir, "runs")
	for _, name := range []string{"ssh", "docker", "podman", "fake-program"} {
		testdb.WriteScript(t, filepath.Join(binDir, name), fmt.Sprintf("echo %s >>'%s'; exit 1", name, runLog))
	}
	ids := []string{"ssh", "tunnelCommand", "passwordCommand", "container"}
	profiles := keys{}
	for i, value := range []any{"bastion", []string{"fake-program", "{localPort}"}, []string{"fake-program", "two words"}, "db-1"} {
		profiles[ids[i]] = keys{"dbType": "postgres", "connection": keys{"host": f.Connection.Host, "port": f.Connection.Port, "database": "app", ids[i]: value}}
	}
	config, err := json.Marshal(keys{"activeProfile": "ssh", "profiles": profiles})
	assert.NoError(t, err)
	writeFile(t, filepath.Join(project, ".mcp/dbcli.config.json"), string(config))
	env := []string{"PATH=" + binDir, "DBCLI_PROJECT=" + project, "DBCLI_STATE_DIR=" + t.TempDir(), "DBCLI_TRUST_PROJECT=true"}

	c := startServer(t, env)
	var listed struct {
		Tools []struct {
			Name        string `json:"name"`
			InputSchema struct {
				Properties map[string]any `json:"properties"`
			} `json:"inputSchema"`
		} `json:"tools"`
	}
	assert.NoError(t, json.Unmarshal(c.Request("tools/list", keys{}).Wait().Result, &listed))
	assert.Equal(t, len(listed.Tools) > 10, true)
	for _, id := range ids {
		values := keys{
			"connectionId": id, "otherConnectionId": id, "from": id, "profileName": id, "database": "other",
			"sql": "SELECT 1", "table": "numbers", "column": "n", "name": "x", "check": true, "connect": true,
		}
		for _, tool := range listed.Tools {
			arguments := keys{}
			for name := range tool.InputSchema.Properties {
				if value, ok := values[name]; ok {
					arguments[name] = value
				}
			}
			c.Tool(tool.Name, arguments).Wait()
		}
		assert.Contains(t, c.Tool("runSelectQuery", keys{"sql": "SELECT 1", "connectionId": id}).Wait().Text, "POLICY", "dbcli-mcp trust")
		for _, args := range [][]string{{"query", "SELECT 1"}, {"schema"}, {"call", "getSchema"}, {"doctor", "--connect"}} {
			output, _ := newCommand(t, env, append(args, "--connection", id)...).CombinedOutput() // each fails
			assert.Contains(t, string(output), "approval")
		}
	}
	for _, args := range [][]string{{"scan"}, {"trust"}, {"doctor"}} {
		_ = newCommand(t, env, args...).Run() // only what it starts matters
	}
	assert.Equal(t, countLines(runLog), 0)

	output, err := newCommand(t, env, "trust", "--yes").CombinedOutput()
	assert.NoError(t, err)
	assert.Contains(t, string(output), "run `ssh -N -o BatchMode=yes", "-- bastion`", `fake-program "two words"`, "container db-1")
	for _, id := range ids {
		before := countLines(runLog)
		assertReply(t, c.Tool("runSelectQuery", keys{"sql": "SELECT 1", "connectionId": id}), `"code":"CONNECT_FAILED"`)
		assert.Equal(t, countLines(runLog) > before, true)
	}
}

func testPasswordFile(t *testing.T, f routeFixture) {
	escaped := strings.NewReplacer(`\`, `\\`, ":", `\:`).Replace(testdb.Password)
	file := writeFile(t, filepath.Join(t.TempDir(), ".pgpass"), fmt.Sprintf("# comment\r\nother:*:*:*:wrong\r\n*:%d:app:postgres:%s\r\n", f.Connection.Port, escaped))
	url := fmt.Sprintf("postgres://postgres@%s:%d/app", f.Connection.Host, f.Connection.Port)
	c := startServer(t, []string{"PATH=" + f.binDir, "PGPASSFILE=" + file}, "--url", url)
	assertServing(t, c)
	id := createTemporary(t, c, keys{"url": url})
	assert.Contains(t, c.Tool("runSelectQuery", keys{"sql": "SELECT 1", "connectionId": id}).Wait().Text, "no password supplied")
}

func createTemporary(t *testing.T, c *mcptest.Client, arguments keys) string {
	t.Helper()
	var created struct {
		ID string `json:"id"`
	}
	reply := c.Tool("createTemporaryConnection", arguments).Wait().Text
	assert.Contains(t, reply, `"temp-`)
	assert.NoError(t, json.Unmarshal([]byte(reply), &created))
	return created.ID
}

func TestDatabaseListsPassTheValidator(t *testing.T) {
	for _, e := range all.Engines() {
		if d := e.Describe(); d.SelfCheck.Databases != "" {
			_, err := validator.Parse(d.Dialect(), d.SelfCheck.Databases, nil)
			assert.NoError(t, err)
		}
	}
}

func testOtherDatabase(t *testing.T, f routeFixture) {
	f.Exec(t, "CREATE DATABASE reports")
	project := t.TempDir()
	c := f.start(t, "--project", project, "--config", f.writeConfig(t, nil))
	assert.Contains(t, c.Tool("listConnections", keys{"check": true}).Wait().Text, `"databases":["app",`, `"reports"`)
	sql := map[string]string{"postgres": "SELECT current_database() AS d", "mariadb": "SELECT database() AS d"}[f.Connection.Type]
	arguments := keys{"sql": sql, "connectionId": createTemporary(t, c, keys{"from": "dev", "database": "reports"})}
	assertReply(t, c.Tool("runSelectQuery", arguments), `{"d":"reports"}`)
	assertReply(t, sendQuery(c, sql), `{"d":"app"}`)

	for _, policy := range []string{"connections: {allow: [other], temporary: true}", "connections: {temporary: false}"} {
		writeFile(t, filepath.Join(project, ".mcp/dbcli.policy.yaml"), policy)
		assert.Contains(t, c.Tool("runSelectQuery", arguments).Wait().Text, "POLICY", "allow")
		assert.Contains(t, c.Tool("createTemporaryConnection", keys{"from": "dev", "database": "other"}).Wait().Text, "POLICY", "allow")
		assert.NotContains(t, c.Tool("listConnections", keys{"check": true}).Wait().Text, "databases")
	}
}
