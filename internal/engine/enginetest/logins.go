package enginetest

import (
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A FakeContainerLauncher starts clients on this host, but reports the
// capabilities of a container: no signals and no host files.
type FakeContainerLauncher struct{ cli.Launcher }

// Capabilities implements [cli.Launcher].
func (FakeContainerLauncher) Capabilities() cli.Capabilities { return cli.Capabilities{} }

// CheckSelectOnlyLogin checks that a login that has only SELECT can run the
// self-check, load the schema, and read table, whose one column n holds 7.
func CheckSelectOnlyLogin(t *testing.T, e engine.Engine, session engine.Session, table string) {
	t.Helper()
	check := e.Describe().SelfCheck
	assert.Equal(t, Query(t, session, Request(check.Literals)).Rows, [][]result.Cell{check.Expected})
	assert.Equal(t, Query(t, session, Request(check.Login)).Rows[0][1].Text, "0")
	if Load(t, e, session)[table] == nil {
		t.Errorf("the schema lacks the table %s", table)
	}
	assert.Equal(t, Query(t, session, Request("SELECT n FROM "+table)).Rows, [][]result.Cell{{{Text: "7"}}})
}
