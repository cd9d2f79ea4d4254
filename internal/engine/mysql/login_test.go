package mysql

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// newFakeFeatureLauncher runs the real client, but turns each statement that matches
// pattern into a syntax error. It simulates a server that lacks those statements.
func (f fixture) newFakeFeatureLauncher(t *testing.T, pattern string) cli.Launcher {
	if runtime.GOOS != "linux" {
		t.Skip("needs GNU sed")
	}
	dir, name := t.TempDir(), f.Connection.CLI
	script := "#!/bin/sh\nsed -uE 's/" + pattern + "/unsupported (/g' | " + filepath.Join(f.clientServer.Bin, name) + ` "$@"` + "\n"
	assert.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	return cli.NewHostLauncher(func(name string) string { return map[string]string{"PATH": dir + ":" + os.Getenv("PATH")}[name] })
}

func testMissingFeatures(t *testing.T, f fixture) {
	connect := func(c engine.Config, pattern string) (engine.Session, error) {
		s, err := f.engine.Connect(t.Context(), c, engine.NewDirectEnv(f.newFakeFeatureLauncher(t, pattern), c.Password))
		if err == nil {
			t.Cleanup(s.Close)
		}
		return s, err
	}
	version := f.Exec(t, "SELECT VERSION()")

	s, err := connect(f.Connection, "AND NO CHAIN|GET DIAGNOSTICS|RELEASE_ALL_LOCKS|utf32|CRC32")
	assert.NoError(t, err)
	assertRow(t, s, "SELECT 'é\\t' a, n +\n1 FROM digits WHERE n = 1", "é\t", "2")
	assert.Equal(t, assertSQLError(t, s, "SELECT m FROM digits").Name, "m")
	assert.Contains(t, strings.Join(listWarnings(t, s, enginetest.Request("SELECT NULL")), "\n"), "print NULL like")

	_, err = connect(f.Connection, "READ ONLY")
	assert.ErrorCode(t, err, fault.ConnectFailed, version, "no read-only transactions")
	s, err = connect(f.AsSelectOnly(t).Connection, "READ ONLY")
	assert.NoError(t, err)
	assertRow(t, s, "SELECT COUNT(*) FROM digits", "10")

	_, err = connect(f.Connection, "PREPARE")
	assert.ErrorCode(t, err, fault.Internal, version, "prepared statements")
	s, err = connect(f.Connection, "SESSION lock_wait_timeout")
	assert.NoError(t, err)
	_, err = engine.Collect(t.Context(), s, enginetest.Request("SELECT 1"))
	assert.ErrorCode(t, err, fault.Internal, version, "settings")
}

func TestAreGrantsReadOnly(t *testing.T) {
	for grant, expected := range map[string]bool{
		"GRANT USAGE ON *.* TO 'u'@'%'":                  true,
		"GRANT Select,Show View ON `app`.* TO 'u'@'%'":   true,
		"GRANT SELECT (a, b) ON app.t TO 'u'@'%'":        true,
		"GRANT SELECT, INSERT ON app.* TO 'u'@'%'":       false,
		"GRANT ALL PRIVILEGES ON *.* TO 'u'@'%'":         false,
		"GRANT 'writer'@'%' TO 'u'@'%'":                  false,
		"GRANT SELECT ON *.* TO 'u' WITH GRANT OPTION":   false,
		"GRANT SELECT (a), UPDATE (b) ON app.t TO 'u'@h": false,
	} {
		if areGrantsReadOnly([][]string{{grant}}) != expected {
			t.Errorf("%s: expected %v", grant, expected)
		}
	}
}
