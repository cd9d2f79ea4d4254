package command_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// newCommandFactory returns a function that builds a command to run dbcli-mcp in one new project, with one new home.
func newCommandFactory(t *testing.T) func(args ...string) *exec.Cmd {
	project, home := t.TempDir(), t.TempDir()
	return func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "dbcli-mcp", args...)
		cmd.Dir, cmd.Env = project, []string{"HOME=" + home, "LOCALAPPDATA=" + home, "TMPDIR=" + home}
		return cmd
	}
}

func TestServeNeedsOnlyAKey(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a test cannot interrupt a process here")
	}
	run := newCommandFactory(t)
	key, err := run("keys", "create", "alice").Output()
	assert.NoError(t, err)
	server := run("serve", "--demo", "--listen", "localhost:0")
	pipe, _ := server.StderrPipe()
	assert.NoError(t, server.Start())
	assert.NoError(t, pipe.(*os.File).SetReadDeadline(time.Now().Add(2*time.Minute)))
	stderr := bufio.NewReader(pipe)
	banner, _ := stderr.ReadString('\n')
	assertResponse := func(status int, expected string) {
		t.Helper()
		url := regexp.MustCompile(`http://[\d.:]+`).FindString(banner) + "/v1/tools/runSelectQuery"
		request, _ := http.NewRequestWithContext(t.Context(), "POST", url, strings.NewReader(`{"sql": "SELECT count(*) AS n FROM orders"}`))
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(key)))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(banner, err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), expected) {
			t.Errorf("got %d %s", response.StatusCode, body)
		}
	}
	assertResponse(http.StatusOK, `"rows":[{"n":`)
	assert.NoError(t, run("keys", "revoke", "alice").Run())
	assertResponse(http.StatusUnauthorized, "revoked")

	assert.NoError(t, server.Process.Signal(os.Interrupt))
	log, _ := io.ReadAll(stderr)
	if err := server.Wait(); err != nil || !strings.Contains(string(log), `"caller":"alice"`) || strings.Contains(string(log), "dbcli_") {
		t.Errorf("ended with %v after %s", err, log)
	}
	if left, _ := os.ReadDir(server.Dir); len(left) > 0 {
		t.Errorf("the project holds %v", left)
	}
}

func TestAskWithFakeModel(t *testing.T) {
	fakeProvider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("Authorization") != "" || !strings.Contains(string(body), "orders(") {
			t.Errorf("got %v with %s", r.Header, body)
		}
		fmt.Fprint(w, `{"choices":[{"message":{"content":"SELECT length('\u001b[2J') AS n"}}]}`)
	}))
	defer fakeProvider.Close()
	run := newCommandFactory(t)
	settings := "DBCLI_API_KEY=k\nOPENAI_API_KEY=k\nOPENAI_BASE_URL=" + fakeProvider.URL + "\nDBCLI_BASE_URL=" + fakeProvider.URL
	assert.NoError(t, os.WriteFile(filepath.Join(run().Dir, ".env"), []byte(settings), 0o600))
	if out, err := run("ask", "--demo", "how many?").CombinedOutput(); err == nil || !strings.Contains(string(out), "no model provider") {
		t.Errorf("the project chose the provider: %s", out)
	}

	var stderr strings.Builder
	cmd := run("ask", "--demo", "--format", "csv", "how many?")
	cmd.Env, cmd.Stderr = append(cmd.Env, "DBCLI_BASE_URL="+fakeProvider.URL), &stderr
	out, err := cmd.Output()
	if shown := stderr.String(); err != nil || string(out) != "n\n4\n" || !strings.Contains(shown, "SELECT length(") || strings.Contains(shown, "\x1b") {
		t.Errorf("got %q and %q: %v", out, shown, err)
	}
}
