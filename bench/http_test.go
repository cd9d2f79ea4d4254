package bench

import (
	"bufio"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const mostCallers = 200

// BenchmarkHTTP compares MCP over HTTP with DBHub's, on PostgreSQL. dbcli-mcp
// runs with its defaults: it checks a key and writes an audit record for each
// call. DBHub does neither.
func BenchmarkHTTP(b *testing.B) {
	server := testdb.Postgres(b)
	loadStore(b, server)
	analyzeTables(b, server)
	usePlainPassword(b, server)
	sites := []site{serveOurs(b, server), serveDBHub(b, server)}
	for _, sql := range []string{oneRow(7), manyRows(7)} {
		if !slices.EqualFunc(sites[0].rows(b, sql), sites[1].rows(b, sql), sameRow) {
			b.Fatalf("the servers disagree on %s", sql)
		}
	}
	printHeader("MCP over HTTP, calls a second", "dbcli-mcp", "DBHub", "ours ÷ DBHub")
	measure := func(label string, callers int, sql func(int) string) {
		perCall := interleave(len(sites), 3, func(_, i int) time.Duration { return sites[i].drive(b, callers, sql) })
		fmt.Printf("| %s | %.0f | %.0f | %.2f |\n", label, 1000/perCall[0], 1000/perCall[1], perCall[1]/perCall[0])
	}
	measure("one row, 1 caller", 1, oneRow)
	measure("one row, 16 callers", 16, oneRow)
	measure("one row, 200 callers", mostCallers, oneRow)
	measure("500 rows, 16 callers", 16, manyRows)
}

// A site is a contender that listens on loopback.
type site struct {
	contender
	address string
	keys    []string // one for each caller, or none
}

func serveOurs(b *testing.B, server *testdb.Server) site {
	s := site{contender: ours(b, server), address: freeAddress(b)}
	env := []string{"DBCLI_URL=" + server.URL(), "DBCLI_STATE_DIR=" + b.TempDir()}
	for i := range mostCallers {
		key, err := command(b, server, env, binary(b), "keys", "create", fmt.Sprint("user", i))().Output()
		if err != nil {
			b.Fatal(err)
		}
		s.keys = append(s.keys, strings.TrimSpace(string(key)))
	}
	s.start(b, command(b, server, env, binary(b), "serve", "--listen", s.address, "--max-bytes", "1000000")())
	return s
}

func serveDBHub(b *testing.B, server *testdb.Server) site {
	all := contenders(b, server)
	s := site{contender: all[slices.IndexFunc(all, func(c contender) bool { return c.name == "DBHub" })], address: freeAddress(b)}
	host, port, _ := net.SplitHostPort(s.address)
	cmd := s.command()
	cmd.Args = append(cmd.Args, "--transport", "http", "--host", host, "--port", port)
	s.start(b, cmd)
	return s
}

func freeAddress(b *testing.B) string {
	l, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer l.Close()
	return l.Addr().String()
}

func (s site) start(b *testing.B, cmd *exec.Cmd) {
	log, err := os.Create(filepath.Join(b.TempDir(), "log"))
	if err == nil {
		cmd.Stderr = log
		err = cmd.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _, _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait(), log.Close() }) // the figures are in
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", s.address); err == nil {
			conn.Close()
			return
		}
	}
	said, _ := os.ReadFile(log.Name())
	b.Fatalf("%s did not listen: %s", s.name, said)
}

// A line is one caller's connection. It is written by hand, since the callers
// share the processors with the servers and should take little of them.
type line struct {
	net.Conn
	in   *bufio.Reader
	head string
	tool string
}

func (s site) dial(b *testing.B, caller int) *line {
	conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", s.address)
	if err != nil {
		b.Fatal(err)
	}
	head := "POST /mcp HTTP/1.1\r\nHost: " + s.address + "\r\nContent-Type: application/json\r\n" +
		"Accept: application/json, text/event-stream\r\nMcp-Protocol-Version: 2025-06-18\r\n"
	if s.keys != nil {
		head += "Authorization: Bearer " + s.keys[caller] + "\r\n"
	}
	return &line{Conn: conn, in: bufio.NewReader(conn), head: head, tool: s.tool}
}

func (l *line) call(sql string) (string, error) {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"sql":%q}}}`, l.tool, sql)
	if _, err := fmt.Fprintf(l.Conn, "%sContent-Length: %d\r\n\r\n%s", l.head, len(body), body); err != nil {
		return "", err
	}
	response, err := http.ReadResponse(l.in, nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	text := string(reply)
	if response.StatusCode != http.StatusOK || !strings.Contains(text, "unit_price") || strings.Contains(text, `"isError":true`) {
		err = errors.Join(err, fmt.Errorf("%s: %.300s", response.Status, text))
	}
	return text, err
}

func (s site) rows(b *testing.B, sql string) []row {
	l := s.dial(b, 0)
	defer l.Close()
	text, err := l.call(sql)
	var response struct {
		Result struct{ Content []struct{ Text string } }
	}
	// The message may come as an event of a stream.
	if err = errors.Join(err, json.Unmarshal([]byte(text[max(0, strings.Index(text, "{")):]), &response, json.MatchCaseInsensitiveNames(true))); err != nil || len(response.Result.Content) == 0 {
		b.Fatalf("%s: %v", s.name, err)
	}
	return s.contender.rows(b, mcptest.Reply{Text: response.Result.Content[0].Text})
}

// drive has callers send one call after another for a second, and returns the
// time that passed for each call answered.
func (s site) drive(b *testing.B, callers int, sql func(int) string) time.Duration {
	lines := make([]*line, callers)
	for i := range lines {
		lines[i] = s.dial(b, i)
	}
	var calls atomic.Int64
	var running sync.WaitGroup
	began := time.Now()
	for _, l := range lines {
		running.Go(func() {
			defer l.Close()
			for time.Since(began) < time.Second {
				if _, err := l.call(sql(int(calls.Add(1)))); err != nil {
					b.Errorf("%s: %v", s.name, err)
					return
				}
			}
		})
	}
	running.Wait()
	return time.Since(began) / time.Duration(calls.Load())
}
