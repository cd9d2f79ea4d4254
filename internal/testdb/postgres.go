package testdb

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// Postgres starts the system's PostgreSQL.
func Postgres(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startPostgres(t, systemTool(t, "initdb", "/usr/lib/postgresql/*/bin"), options)
}

// NewPostgres starts PostgreSQL 18 or later.
func NewPostgres(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startPostgres(t, Tool(t, "postgres-new", "initdb"), options)
}

// PgvectorPostgres starts a PostgreSQL on which the extension vector can be created.
func PgvectorPostgres(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startPostgres(t, Tool(t, "postgres-vector", "initdb"), options)
}

// PostGISPostgres starts the system's PostgreSQL, on which the extension postgis can be created.
func PostGISPostgres(t testing.TB, options ...Option) *Server {
	t.Helper()
	findTool(t, "PostGIS", "/usr/share/postgresql/*/extension/postgis.control")
	return Postgres(t, options...)
}

// RequireHypopg skips the test unless the extension hypopg can be created on [Postgres] and [PgBouncer].
func RequireHypopg(t testing.TB) {
	t.Helper()
	findTool(t, "hypopg", "/usr/share/postgresql/*/extension/hypopg.control")
}

// OldPostgres starts PostgreSQL 13, whose psql prints only the last result of a message.
func OldPostgres(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startPostgres(t, Tool(t, "postgres-old", "initdb"), options)
}

// Postgres11 starts PostgreSQL 11. Its own psql is too old, so the client is that of [NewPostgres].
func Postgres11(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startPostgresWithClient(t, Tool(t, "postgres-11", "initdb"), Tool(t, "postgres-new", "psql"), options)
}

// Postgres10 starts PostgreSQL 10, with the client of [OldPostgres].
func Postgres10(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startPostgresWithClient(t, Tool(t, "postgres-10", "initdb"), Tool(t, "postgres-old", "psql"), options)
}

func startPostgres(t testing.TB, initdb string, options []Option) *Server {
	t.Helper()
	return startPostgresWithClient(t, initdb, filepath.Join(filepath.Dir(initdb), "psql"), options)
}

func startPostgresWithClient(t testing.TB, initdb, client string, options []Option) *Server {
	t.Helper()
	bin, d := filepath.Dir(client), newDaemon(t)
	postgres := filepath.Join(filepath.Dir(initdb), "postgres")
	d.initialize(t, postgres, func() {
		d.run(t, "", initdb, "-D", "data", "-U", "postgres", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync",
			"--pwfile", d.write(t, "password", Password))
		d.run(t, "CREATE DATABASE "+Database, postgres, "--single", "-F", "-D", "data", "postgres")
	})
	d.quit = syscall.SIGQUIT
	d.command = []string{postgres, "-F", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(d.port), "-k", d.dir, "-c", "autovacuum=off"}
	s := &Server{
		Connection: engine.Config{Type: "postgres", Host: "127.0.0.1", Port: d.port, Database: Database, Username: "postgres", Password: Password},
		Bin:        bin,
		daemon:     d,
		running:    "SELECT count(*) FROM pg_stat_activity WHERE state <> 'idle' AND backend_type = 'client backend' AND pid <> pg_backend_pid()",
	}
	if apply(options).tls {
		files := NewCertificates(t, d.dir)
		s.CA, d.command = files.CA, append(d.command, "-l", "-c", "ssl_cert_file="+files.Cert, "-c", "ssl_key_file="+files.Key)
	}
	d.command = append(d.command, apply(options).flags...)
	s.exec = newPsqlExecutor(bin, d.port)
	s.Start(t)
	return s
}

func newPsqlExecutor(bin string, port int) func(context.Context, string) (string, error) {
	return func(ctx context.Context, sql string) (string, error) {
		cmd := exec.CommandContext(ctx, filepath.Join(bin, "psql"), "-XqAtw", "-v", "ON_ERROR_STOP=1",
			"-h", "127.0.0.1", "-p", strconv.Itoa(port), "-U", "postgres", "-d", Database)
		cmd.Env = []string{"PGPASSWORD=" + Password, "PGCLIENTENCODING=UTF8", "PGGSSENCMODE=disable"}
		return output(cmd, sql)
	}
}

// PgBouncer starts PostgreSQL behind PgBouncer in transaction mode. Exec goes
// straight to PostgreSQL.
func PgBouncer(t testing.TB, options ...Option) *Server {
	t.Helper()
	pgbouncer := systemTool(t, "pgbouncer", "/usr/sbin")
	s, d := Postgres(t, options...), newDaemon(t)
	users := d.write(t, "users", `"postgres" `+engine.Enclose(`"`, Password, `"`)+"\n")
	d.command = []string{pgbouncer, d.write(t, "pgbouncer.ini", fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
server_round_robin = 1
`, s.Connection.Port, d.port, users))}
	d.start(t, func(ctx context.Context) error {
		_, err := newPsqlExecutor(s.Bin, d.port)(ctx, "SELECT 1")
		return err
	})
	s.Connection.Port = d.port
	return s
}
