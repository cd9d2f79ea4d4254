package postgres

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

func TestPasswordFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pgpass")
	assert.NoError(t, os.WriteFile(path, []byte("\ufeff#a:*:*:*:comment\r\n\r\na:5432:d:u\r\na:5432:d:u:first\r\n\\*:*:*:*:literal\n\\:\\:1:*:*:*:ipv6\n*:*:*:u:last"), 0o600))
	find := func(host string) string {
		password, _ := findUserPassword(engine.Config{Host: host, Database: "d", Username: "u"}, func(name string) string { return map[string]string{"PGPASSFILE": path}[name] })
		return string(password)
	}
	for host, expected := range map[string]string{"a": "first", "::1": "ipv6", "b": "last", "b,c": "last", "a,b": ""} {
		assert.Equal(t, find(host), expected)
	}
	if runtime.GOOS != "windows" {
		assert.NoError(t, os.Chmod(path, 0o640))
		assert.Equal(t, find("a"), "")
	}
}

func FuzzPasswordFile(f *testing.F) {
	f.Add("host", `p:a\ss`)
	f.Fuzz(func(t *testing.T, host, password string) {
		escape := strings.NewReplacer(`\`, `\\`, ":", `\:`, "#", `\#`).Replace
		actual := matchPasswordFile(escape(host)+":*:*:u:"+escape(password), [4]string{host, "1", "d", "u"})
		if !strings.ContainsAny(host+password, "\r\n") {
			assert.Equal(t, string(actual), password)
		}
	})
}
