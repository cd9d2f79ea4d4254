package install

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

func TestAddMovesDeprecatedProjectEntry(t *testing.T) {
	r, _ := newRequest(t, "vscode")
	deprecated := writeFile(t, filepath.Join(r.Project, ".vscode/mcp.json"), `{"servers": {"other": {"command": "other"},
		"dbcli": {"type": "stdio", "command": "/old/dbcli-mcp", "args": ["--stdio", "--project", "${workspaceFolder}", "--tools", "minimal"]}}}`, 0o644)
	_, err := r.Add()
	assert.NoError(t, err)
	moved := readText(t, filepath.Join(r.Project, ".mcp.json"))
	assert.Contains(t, moved, `"mcpServers"`, `["--stdio", "--tools", "minimal"]`)
	assert.NotContains(t, moved, "/old/")
	assert.Contains(t, readText(t, deprecated), `"other"`)
	assert.NotContains(t, readText(t, deprecated), "dbcli")
}

func TestAddMovesDeprecatedUserEntryPrivately(t *testing.T) {
	r, _ := newRequest(t, "vscode")
	r.User = true
	writeFile(t, r.Machine.expand("$SETTINGS/Code/User/mcp.json"),
		`{"servers": {"dbcli": {"command": "dbcli-mcp", "args": ["--stdio"], "env": {"DBCLI_URL": "postgres://a:hunter2@localhost/db"}}}}`, 0o600)
	current := writeFile(t, r.Machine.expand("$COPILOT_HOME/mcp-config.json"), "{}", 0o644)
	_, err := r.Add()
	assert.NoError(t, err)
	assert.Contains(t, readText(t, current), "hunter2")
	info, err := os.Stat(current)
	assert.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Equal(t, info.Mode().Perm(), 0o600)
	}
}

func TestEntryThatCannotMoveStaysInDeprecatedFile(t *testing.T) {
	for _, member := range []string{`"env": {"DBCLI_URL": "postgres://a:hunter2@localhost/db"}`, `"args": ["--connection", "${input:id}"]`} {
		r, _ := newRequest(t, "vscode")
		deprecated := writeFile(t, filepath.Join(r.Project, ".vscode/mcp.json"), `{"servers": {"dbcli": {"command": "/old/dbcli-mcp", `+member+`}}}`, 0o644)
		results, err := r.Add()
		assert.NoError(t, err)
		assert.Equal(t, results, []Result{{Path: deprecated, Changed: true}})
		assert.Equal(t, exists(filepath.Join(r.Project, ".mcp.json")), false)

		_, err = r.Remove()
		assert.NoError(t, err)
		assert.NotContains(t, readText(t, deprecated), "dbcli")
	}
}
