// Package testdb starts throwaway database servers for tests, on free loopback
// ports, with a superuser login. scripts/install-test-tools installs them.
package testdb

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// Password is the superuser's. It holds characters that need quoting.
const Password = `s3cr@t #1: "q" \x'y`

// Database is the name of the empty database on each server.
const Database = "app"

// A Server is a running database that ends with its test.
type Server struct {
	Connection engine.Config
	// Bin is the directory of the client that came with the server.
	Bin string
	// CA is the file of the certificate that signed the server's, which is valid
	// for localhost but not for 127.0.0.1. It is empty without [WithTLS].
	CA string

	exec    func(ctx context.Context, sql string) (string, error)
	running string // counts the running statements, except itself
	daemon  *daemon
}

// An Option changes how a server is set up.
type Option func(*settings)

type settings struct {
	tls   bool
	flags []string
}

// WithFlags adds command-line flags to the server's, which they override.
func WithFlags(flags ...string) Option {
	return func(s *settings) { s.flags = append(s.flags, flags...) }
}

// WithTLS makes a server offer TLS, without requiring it.
func WithTLS(s *settings) { s.tls = true }

func apply(options []Option) (s settings) {
	for _, option := range options {
		option(&s)
	}
	return s
}

// A Starter starts one kind of server. It skips the test if the server is not
// installed, or fails it when CI is true.
type Starter func(t testing.TB, options ...Option) *Server

// Each runs test as a subtest on a new server of each engine that can be installed.
func Each(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	starters := []Starter{SQLite, Postgres, MariaDB, MySQL}
	for i, name := range []string{"sqlite", "postgres", "mariadb", "mysql"} {
		t.Run(name, func(t *testing.T) { test(t, starters[i](t)) })
	}
}

// Exec runs statements of any kind as the superuser, past all of dbcli-mcp's
// checks, and returns their rows as lines.
func (s *Server) Exec(t testing.TB, sql string) string {
	t.Helper()
	out, err := s.exec(context.WithoutCancel(t.Context()), sql)
	if err != nil {
		t.Fatalf("%.300s: %v", sql, err)
	}
	return strings.TrimSpace(out)
}

// AwaitRunning waits until exactly expected statements are running on the server.
func (s *Server) AwaitRunning(t testing.TB, expected int) {
	t.Helper()
	var got string
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if got = s.Exec(t, s.running); got == strconv.Itoa(expected) {
			return
		}
	}
	t.Fatalf("%s statements are running on the server, expected %d", got, expected)
}

// Stop ends the server, and so every connection to it.
func (s *Server) Stop() { s.daemon.stop() }

// Start starts a stopped server again, on the same port and data.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	s.daemon.start(t, func(ctx context.Context) error {
		_, err := s.exec(ctx, "SELECT 1")
		return err
	})
}

// Getenv is an environment that holds only a PATH to the server's own client.
func (s *Server) Getenv(name string) string {
	if name == "PATH" {
		return s.Bin + string(os.PathListSeparator) + os.Getenv("PATH")
	}
	return ""
}

// Clients finds the server's own client.
func (s *Server) Clients() cli.Launcher { return cli.NewHostLauncher(s.Getenv) }

// URL returns the connection as a URL, password included.
func (s *Server) URL() string {
	c := s.Connection
	if c.Type == "sqlite" {
		return "sqlite:///" + c.Database
	}
	address := url.URL{
		Scheme: c.Type,
		User:   url.UserPassword(c.Username, string(c.Password)),
		Host:   net.JoinHostPort(c.Host, strconv.Itoa(c.Port)),
		Path:   c.Database,
	}
	return address.String()
}

// output runs cmd on input. Its error holds what cmd wrote to standard error.
func output(cmd *exec.Cmd, input string) (string, error) {
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", &commandError{err, stderr.String() + string(out)}
	}
	return string(out), nil
}

type commandError struct {
	err     error
	printed string
}

func (e *commandError) Error() string { return e.err.Error() + ": " + e.printed }
