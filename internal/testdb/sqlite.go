package testdb

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// SQLite makes an empty database file. There is no process to stop or start.
func SQLite(t testing.TB, _ ...Option) *Server {
	t.Helper()
	file := filepath.Join(t.TempDir(), Database+".db")
	s := &Server{Connection: engine.Config{Type: "sqlite", Database: file}}
	s.exec = func(_ context.Context, sql string) (string, error) {
		conn, err := sqlite3.Open(file)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		if err := errors.Join(fts5.Register(conn), rtree.Register(conn)); err != nil {
			return "", err
		}
		return execSQLite(conn, "PRAGMA synchronous = OFF;"+sql)
	}
	s.Exec(t, "PRAGMA user_version = 1") // writes the file's header
	return s
}

func execSQLite(conn *sqlite3.Conn, sql string) (string, error) {
	var lines []string
	for {
		stmt, rest, err := conn.Prepare(sql)
		if stmt == nil {
			return strings.Join(lines, "\n"), err
		}
		for stmt.Step() {
			values := make([]string, stmt.ColumnCount())
			for i := range values {
				values[i] = stmt.ColumnText(i)
			}
			lines = append(lines, strings.Join(values, "|"))
		}
		if err := stmt.Close(); err != nil {
			return "", err
		}
		sql = rest
	}
}
