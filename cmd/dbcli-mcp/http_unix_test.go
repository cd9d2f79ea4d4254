//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
)

// An httpServer is a running `dbcli-mcp serve`.
type httpServer struct {
	address string
	pid     mcptest.PID
}

func startHTTPServer(t *testing.T, cmd *exec.Cmd) httpServer {
	t.Helper()
	pipe, err := cmd.StderrPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	})
	assert.NoError(t, pipe.(*os.File).SetReadDeadline(time.Now().Add(2*time.Minute)))
	stderr := bufio.NewReader(pipe)
	banner, err := stderr.ReadString('\n')
	assert.NoError(t, err)
	assert.Contains(t, banner, "Listening on")
	go io.Copy(io.Discard, stderr) //nolint:errcheck // ends with the process
	return httpServer{regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(banner), mcptest.PID(cmd.Process.Pid)}
}

// callTool opens a new connection, and returns the response's body.
func (s httpServer) callTool(t *testing.T, key, tool, arguments string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.address+"/v1/tools/"+tool, strings.NewReader(arguments))
	assert.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	request.Close = true
	response, err := (&http.Client{Timeout: 25 * time.Second}).Do(request)
	assert.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	return string(body)
}

func (s httpServer) dial(t *testing.T) net.Conn {
	t.Helper()
	conn, err := (&net.Dialer{Timeout: 25 * time.Second}).DialContext(t.Context(), "tcp", s.address)
	assert.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// startDemoServer serves the demo under a descriptor limit, with a key for alice and one for bob.
func startDemoServer(t *testing.T, descriptorLimit int) (server httpServer, aliceKey, bobKey string) {
	t.Helper()
	env := []string{"DBCLI_STATE_DIR=" + t.TempDir()}
	createKey := func(name string) string {
		key, err := newCommand(t, env, "keys", "create", name).Output()
		assert.NoError(t, err)
		return strings.TrimSpace(string(key))
	}
	cmd := newCommand(t, env, "serve", "--demo", "--listen", "127.0.0.1:0")
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" "$@"`, descriptorLimit)}, cmd.Args...)
	return startHTTPServer(t, cmd), createKey("alice"), createKey("bob")
}

const countUsersArguments = `{"sql": "SELECT count(*) AS n FROM users"}`

func TestIdleConnectionsDoNotLockOutCallers(t *testing.T) {
	server, aliceKey, bobKey := startDemoServer(t, 1024)
	for _, request := range []string{
		"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
		"GET /healthz HTTP/1.1\r\nHo",
		"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n",
		"GET /metrics HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + aliceKey + "\r\n\r\n",
	} {
		t.Run("", func(t *testing.T) {
			for range 1100 {
				_, _ = io.WriteString(server.dial(t), request) // the server may have closed it already
			}
			assert.Contains(t, server.callTool(t, bobKey, "runSelectQuery", countUsersArguments), `[{"n":"20"}]`)
		})
	}
}

func TestStalledUploadsTakeBoundedMemory(t *testing.T) {
	server, aliceKey, bobKey := startDemoServer(t, 1024)
	const bodyBytes = 2 << 20
	header := fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", aliceKey, bodyBytes)
	request := []byte(header + strings.Repeat(" ", bodyBytes-1))
	for range 200 {
		conn := server.dial(t)
		assert.NoError(t, conn.SetWriteDeadline(time.Now().Add(10*time.Millisecond)))
		_, _ = conn.Write(request) // times out once the server stops reading
	}
	assert.Contains(t, server.callTool(t, aliceKey, "runSelectQuery", countUsersArguments), `[{"n":"20"}]`)
	assert.Contains(t, server.callTool(t, bobKey, "runSelectQuery", countUsersArguments+strings.Repeat(" ", bodyBytes/2)), `[{"n":"20"}]`)
	peakMB := server.pid.PeakMB()
	t.Logf("peak %.0f MB", peakMB)
	if runtime.GOOS == "linux" && peakMB > 300 { // the uploads total 400 MB; the race detector multiplies the base
		t.Errorf("peak memory is %.0f MB, expected at most 300", peakMB)
	}
}
