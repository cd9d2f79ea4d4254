//go:build unix

package mysql

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestFrozenServer(t *testing.T) {
	server := testdb.MariaDB(t)
	e := Engine{MariaDB: true}
	s := enginetest.Open(t, e, server.Connection, server.Clients())
	pid, err := os.ReadFile(server.Exec(t, "SELECT @@pid_file"))
	if err != nil {
		t.Fatal(err)
	}
	id, err := strconv.Atoi(strings.TrimSpace(string(pid)))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(id, syscall.SIGSTOP); err != nil { // the test's end kills it
		t.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := engine.Collect(ctx, s, enginetest.Request("SELECT 1")); !errors.Is(err, context.DeadlineExceeded) || s.Usable() {
		t.Errorf("got %v, expected the context's error and an unusable session", err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := e.Connect(ctx, server.Connection, engine.NewDirectEnv(server.Clients(), server.Connection.Password)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, expected the context's error", err)
	}
}
