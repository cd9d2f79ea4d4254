package testdb

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// MySQL starts the latest release of Oracle's MySQL.
func MySQL(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startMySQL8(t, "mysql", options)
}

// MySQL84 starts MySQL 8.4.
func MySQL84(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startMySQL8(t, "mysql-8.4", options)
}

// MySQL80 starts MySQL 8.0.
func MySQL80(t testing.TB, options ...Option) *Server {
	t.Helper()
	return startMySQL8(t, "mysql-8.0", options)
}

// MySQL57 starts MySQL 5.7, which has no CTEs, window functions or roles.
func MySQL57(t testing.TB, options ...Option) *Server {
	t.Helper()
	// This build does not find its own error messages.
	messageDir := filepath.Join(filepath.Dir(Tool(t, "mysql-5.7", "mysqld")), "..", "share", "mysql")
	return startOracleMySQL(t, "mysql-5.7", []string{"--innodb-log-file-size=4M", "--lc-messages-dir=" + messageDir}, options)
}

func startMySQL8(t testing.TB, toolDir string, options []Option) *Server {
	t.Helper()
	return startOracleMySQL(t, toolDir, []string{"--innodb-redo-log-capacity=8M", "--skip-log-bin", "--mysqlx=OFF"}, options)
}

func startOracleMySQL(t testing.TB, toolDir string, flags []string, options []Option) *Server {
	t.Helper()
	mysqld, d := Tool(t, toolDir, "mysqld"), newDaemon(t)
	flags = append(flags, "--innodb-doublewrite=OFF")
	d.initialize(t, mysqld, func() {
		d.run(t, "", append([]string{mysqld, "--no-defaults", "--initialize-insecure", "--datadir=" + d.path("data")}, flags...)...)
	})
	must(t, os.Remove(d.path("data/auto.cnf")))        // a replica needs a server UUID of its own
	if !apply(options).tls && toolDir != "mysql-5.7" { // 5.7 generates no certificate
		flags = append(flags, "--tls-version=")
	}
	return startMySQL(t, d, "mysql", mysqld, Tool(t, toolDir, "mysql"), flags, options)
}

// MariaDB starts the system's MariaDB.
func MariaDB(t testing.TB, options ...Option) *Server {
	t.Helper()
	mariadbd, d := systemTool(t, "mariadbd", "/usr/sbin"), newDaemon(t)
	small := []string{"--innodb-log-file-size=8M"}
	d.initialize(t, mariadbd, func() {
		d.run(t, "", append([]string{systemTool(t, "mariadb-install-db"), "--no-defaults", "--skip-test-db", "--datadir=" + d.path("data")}, small...)...)
	})
	return startMySQL(t, d, "mariadb", mariadbd, systemTool(t, "mariadb"), small, options)
}

func startMySQL(t testing.TB, d *daemon, dbType, server, client string, flags []string, options []Option) *Server {
	t.Helper()
	setUp := fmt.Sprintf(`CREATE DATABASE IF NOT EXISTS %s CHARACTER SET utf8mb4;
CREATE USER IF NOT EXISTS admin@'%%' IDENTIFIED BY %s;
GRANT ALL ON *.* TO admin@'%%' WITH GRANT OPTION;
`, Database, engine.Enclose("'", strings.ReplaceAll(Password, `\`, `\\`), "'"))
	d.command = append([]string{
		server, "--no-defaults", "--datadir=" + d.path("data"), "--socket=" + d.path("socket"), "--pid-file=" + d.path("pid"),
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(d.port), "--init-file=" + d.write(t, "init.sql", setUp),
		"--skip-name-resolve", "--secure-file-priv=", "--max-allowed-packet=256M", "--max-connect-errors=100000",
	}, flags...)
	s := &Server{
		Connection: engine.Config{Type: dbType, Host: "127.0.0.1", Port: d.port, Database: Database, Username: "admin", Password: Password},
		Bin:        filepath.Dir(client),
		daemon:     d,
		running:    "SELECT count(*) FROM information_schema.processlist WHERE command IN ('Query', 'Execute') AND id <> connection_id()",
	}
	if apply(options).tls {
		files := NewCertificates(t, d.dir)
		s.CA, d.command = files.CA, append(d.command, "--ssl-ca="+files.CA, "--ssl-cert="+files.Cert, "--ssl-key="+files.Key)
	}
	d.command = append(d.command, apply(options).flags...)
	s.exec = func(ctx context.Context, sql string) (string, error) {
		cmd := exec.CommandContext(ctx, client, "--no-defaults", "--batch", "--raw", "--skip-column-names", "--default-character-set=utf8mb4",
			"--max-allowed-packet=256M", "--socket="+d.path("socket"), "--user=admin", "--database="+Database)
		cmd.Env = []string{"MYSQL_PWD=" + Password, "MYSQL_TEST_LOGIN_FILE=/dev/null"}
		return output(cmd, sql)
	}
	s.Start(t)
	return s
}
