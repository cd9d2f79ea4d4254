//go:build unix

package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// computeStoredHash is the hash mask of commit 122bef1 under the archive's hash
// key. The hash depends on the project's directory, so the test cannot use a constant.
func computeStoredHash(projectDir, value string) string {
	mac := hmac.New(sha256.New, []byte("CPLPBFLNMCZJA6PAT6B54H7UEM"))
	mac.Write([]byte(projectDir))
	sum := sha256.Sum256([]byte("dbclikey" + hex.EncodeToString(mac.Sum(nil)[:16]) + value))
	return hex.EncodeToString(sum[:8])
}

// TestStateOfFirstReleaseOpens connects only to its own PostgreSQL server and SQLite file.
func TestStateOfFirstReleaseOpens(t *testing.T) {
	postgres, sqlite := testdb.Postgres(t), testdb.SQLite(t)
	const schema = `CREATE TABLE employee (id int); CREATE TABLE customer (email text, phone text, token text, password text);
		INSERT INTO customer VALUES ('ann@example.com', '555-0100', 'plain', 'hunter2');`
	sqlite.Exec(t, schema)
	postgres.Exec(t, schema+`CREATE ROLE stored LOGIN PASSWORD 'stored "p@ss" ${word}'; GRANT SELECT ON customer TO stored`)

	root, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	assert.NoError(t, os.Link(sqlite.Connection.Database, filepath.Join(root, "outside.db")))
	archive, err := txtar.ParseFile("testdata/state-122bef1.txtar")
	assert.NoError(t, err)
	relocator := strings.NewReplacer("/tmp/fixture", root, "54329", strconv.Itoa(postgres.Connection.Port),
		`"username": "postgres"`, `"username": "stored"`, `"username":"postgres"`, `"username":"stored"`)
	files := map[string]string{}
	for _, file := range archive.Files {
		path := filepath.Join(root, file.Name)
		files[file.Name] = relocator.Replace(string(file.Data))
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, os.WriteFile(path, []byte(files[file.Name]), 0o600))
	}
	projectDir := filepath.Join(root, "project")
	newProjectCommand := func(args ...string) *exec.Cmd {
		cmd := newCommand(t, []string{"DBCLI_STATE_DIR=" + root + "/state", "REPORTS_PASSWORD=x", "PATH=" + postgres.Getenv("PATH")}, args...)
		cmd.Dir = projectDir
		return cmd
	}
	runCommand := func(args ...string) string {
		output, _ := newProjectCommand(args...).CombinedOutput() // a failure shows in the output
		return string(output)
	}

	t.Run("config", func(t *testing.T) {
		type listedConnection struct {
			ID, DBType, Host, Database, Username, Origin, Error string
			Port                                                int
			Default                                             bool
			Options                                             map[string]string
		}
		decode := func(text string) (list []listedConnection) {
			assert.NoError(t, json.Unmarshal([]byte(text), &list, json.MatchCaseInsensitiveNames(true)))
			for i := range list {
				list[i].Error = strconv.FormatBool(list[i].Error != "") // its wording may change
			}
			return list
		}
		expected := decode(files["output/connections.json"])
		// This Oracle profile has no password, which is now reported at login, since a command may supply it.
		expected[slices.IndexFunc(expected, func(c listedConnection) bool { return c.ID == "ledger" })].Error = "false"
		assert.Equal(t, decode(runCommand("call", "listConnections")), expected, cmpopts.EquateEmpty())
		assert.Contains(t, runCommand("call", "runSelectQuery", `{"sql": "VALUES (1), (2), (3)"}`), `"rowCount":2,"truncated":true`)
	})
	t.Run("approvals", func(t *testing.T) {
		assert.Equal(t, runCommand("trust", "--list", "--json"), files["output/approvals.json"])
		assert.Contains(t, runCommand("trust"), "Nothing in ")
		assert.Contains(t, runCommand("query", "--connection", "dev", "SELECT pg_sleep(0)"), `"success":true`)
	})
	t.Run("secrets, policy and hash key", func(t *testing.T) {
		assert.Equal(t, computeStoredHash("/tmp/fixture/project", "ann@example.com"), "8731a3e7bec78530") // as that commit printed it
		for _, id := range []string{"outside", "dev"} {
			assert.Contains(t, runCommand("query", "--connection", id, "SELECT * FROM customer"),
				`{"email":"`+computeStoredHash(projectDir, "ann@example.com")+`","phone":"***","token":"plain","password":"***"}`)
			assert.Contains(t, runCommand("query", "--connection", id, "SELECT * FROM employee"), "POLICY")
		}
		assert.Contains(t, runCommand("schema", "customer"), "One row per buyer")
		assert.Contains(t, runCommand("call", "createTemporaryConnection", `{"url": "sqlite:///a.db"}`), `"code":"POLICY"`)
	})
	t.Run("keys", func(t *testing.T) {
		assert.Equal(t, runCommand("keys", "list"), files["output/keys.txt"])
		server := startHTTPServer(t, newProjectCommand("serve", "--listen", "127.0.0.1:0"))
		assert.Contains(t, server.callTool(t, "dbcli_YXYXROCWW2WZQRHPCG42LEB7VT", "whoami", ""), `"name":"alice"`)
		assert.Contains(t, server.callTool(t, "dbcli_A6HAVU6UZGUE4D4HNRZQPD5OQQ", "whoami", ""), `"name":"bob"`)
	})
	for name, expected := range files { // reading rewrites nothing
		actual, err := os.ReadFile(filepath.Join(root, name))
		assert.NoError(t, err)
		assert.Equal(t, string(actual), expected)
	}
}
