package testdb

import (
	"bufio"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// OpenSession logs in as the superuser, sends sql without waiting for it, and returns the
// session's id. The session stays open until the test ends. It is not for SQLite.
func (s *Server) OpenSession(t testing.TB, sql string) (sessionID string) {
	t.Helper()
	client, idQuery := s.Connection.Type, "SELECT CONNECTION_ID();\n"
	args := []string{"--no-defaults", "--batch", "--unbuffered", "--skip-column-names", "--socket=" + s.daemon.path("socket"), "--user=admin", Database}
	if client == "postgres" {
		client, idQuery = "psql", "SELECT pg_backend_pid();\n"
		args = []string{"-XqAtw", "-h", "127.0.0.1", "-p", strconv.Itoa(s.daemon.port), "-U", "postgres", "-d", Database}
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(s.Bin, client), args...)
	cmd.Env = []string{"PGPASSWORD=" + Password, "PGGSSENCMODE=disable", "MYSQL_PWD=" + Password, "MYSQL_TEST_LOGIN_FILE=/dev/null"}
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context kills it
	_, err = io.WriteString(stdin, idQuery+sql+"\n")
	must(t, err)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line)
}
