package oracle

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

const testPassword = `p&ss w@/'\rd;-`

func newTestConfig() engine.Config {
	return engine.Config{Type: "oracle", Host: "127.0.0.1", Database: "FREEPDB1", Username: "app", Password: testPassword}
}

// A fixture is a directory with the fake, its scenario and its log.
type fixture struct {
	directory string
	launcher  cli.Launcher
}

func newFixture(t *testing.T, s scenario) fixture {
	t.Helper()
	s.Release, s.Password = cmp.Or(s.Release, "1903000000"), testPassword
	directory := t.TempDir()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	name := "sqlplus"
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	text, err := json.Marshal(s)
	err = errors.Join(err, os.Symlink(self, filepath.Join(directory, name)), os.WriteFile(filepath.Join(directory, "scenario.json"), text, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"PATH": directory, "TNS_ADMIN": directory, "TWO_TASK": "other", "ORACLE_PATH": directory, "SystemRoot": os.Getenv("SystemRoot")}
	return fixture{directory, cli.NewHostLauncher(func(name string) string { return env[name] })}
}

func (s fixture) openSession(t *testing.T) engine.Session {
	t.Helper()
	return enginetest.Open(t, Engine{}, newTestConfig(), s.launcher)
}

func (s fixture) readLog() string {
	text, _ := os.ReadFile(filepath.Join(s.directory, "log"))
	return string(text)
}

func (s fixture) waitForLog(t *testing.T, entry string) {
	t.Helper()
	assert.WaitUntil(t, "the log has "+entry, func() bool { return strings.Contains(s.readLog(), entry) })
}

func assertEchoed(t *testing.T, session engine.Session, sql string) {
	t.Helper()
	if got := enginetest.Query(t, session, enginetest.Request(sql)).Rows[0][0]; got != (result.Cell{Text: sql}) {
		t.Errorf("%.100q arrived as %.100q", sql, got.Text)
	}
}

func TestFakeGetsTextAsText(t *testing.T) {
	for _, crlf := range []bool{false, true} {
		session := newFixture(t, scenario{CRLF: crlf}).openSession(t)
		for _, text := range []string{
			"&name", "\n/\n", "\n.\n", "\n\n", "\n#HOST true\n", "\n@script\n", ";\n", "-\n", "\r\n", "\x00\x1a", "{query}\n",
			"\nORA-03113: end-of-file\n", "\n~Z1,\n", strings.Repeat("a😀", 256<<10/5),
		} {
			assertEchoed(t, session, "SELECT '"+text+"' FROM dual")
		}
	}
}

// The test above would prove nothing if the fake left raw text alone.
func TestFakeInterpretsRawText(t *testing.T) {
	s := newFixture(t, scenario{}).openSession(t).(*session)
	for script, expected := range map[string]string{
		"BEGIN\n#PROMPT ran\n.\n":                    "ran",
		"BEGIN\n.\nPROMPT ran\n":                     "ran",
		"BEGIN\n\nPROMPT ran\n":                      "ran",
		"SET DEFINE ON\nPROMPT &x\nran\n":            "Enter value for x:ran",
		"PROMPT " + strings.Repeat("x", 2500) + "\n": "SP2-0027",
	} {
		var got string
		err := s.exchange(t.Context(), script, s.Kill, func(line []byte) error {
			got += string(line)
			return nil
		})
		if err != nil || !strings.HasPrefix(got, expected) {
			t.Errorf("%.40q printed %q and %v, expected %q", script, got, err, expected)
		}
	}
}

func TestFakeLimitsFingerprintAndPlan(t *testing.T) {
	session := newFixture(t, scenario{}).openSession(t)
	req := enginetest.Request("SELECT * FROM numbers")
	if table := enginetest.Query(t, session, req); len(table.Rows) != 1000 || table.Truncation != result.TruncatedByRows {
		t.Errorf("got %d rows and truncation %v under the row cap", len(table.Rows), table.Truncation)
	}
	req.Limits.Bytes = 10
	if table := enginetest.Query(t, session, req); len(table.Rows) != 5 || table.Truncation != result.TruncatedByBytes {
		t.Errorf("got %d rows and truncation %v under the byte cap", len(table.Rows), table.Truncation)
	}

	req = enginetest.Request("SELECT * FROM slow")
	req.Plan, req.FingerprintQuery, req.Limits.Cell = true, "SELECT 'é' FROM dual", 7
	response, err := engine.Collect(t.Context(), session, req)
	if err != nil || response.Fingerprint != req.FingerprintQuery || response.Table.Rows[0][0] != (result.Cell{Text: "plan of", FullLength: 26}) {
		t.Errorf("got %+v and %v, expected the fingerprint and a truncation plan", response, err)
	}
}

func TestFakeErrorsKeepTheSession(t *testing.T) {
	session := newFixture(t, scenario{}).openSession(t)
	for sql, expected := range map[string]engine.SQLError{
		"SELECT * FROM late_error": {Message: "ORA-01476: divisor is equal to zero"},
		"SELECT * FROM missing":    {Message: "ORA-00942: table or view does not exist", Position: 15, Missing: engine.MissingTable, Name: "missing"},
	} {
		req := enginetest.Request(sql)
		req.FingerprintQuery = "SELECT 1 FROM dual"
		response, err := engine.Collect(t.Context(), session, req)
		if got, ok := errors.AsType[*engine.SQLError](err); !ok || *got != expected || response.Table != nil || !response.HasFingerprint {
			t.Errorf("%s: got %+v and %#v", sql, response, err)
		}
		assertEchoed(t, session, "SELECT 1 FROM dual")
	}
	assertEchoed(t, session, "SELECT * FROM altered")
}

func TestFakeFaultsBreakTheSession(t *testing.T) {
	fixture := newFixture(t, scenario{})
	for table, expected := range map[string]fault.Code{
		"crash": fault.ConnectFailed,
		"print ERROR:\nORA-03113: end-of-file on communication channel\nProcess ID: 1": fault.ConnectFailed,
		"print SP2-0640: Not connected":                                              fault.ConnectFailed,
		"print ORA-06550: line 1, column 7:\nPLS-00201: identifier must be declared": fault.Internal,
		"print ":                                     fault.Internal,
		"print ~x41,C,R,N,":                          fault.Internal,
		"print ~x41,C,R,N,Z1,\nsecret":               fault.Internal,
		"print ~x41,C,R,N,Z1,\n~x41,C,R,N,Z1,":       fault.Internal,
		"print ~P,x41,C,R,N,Z1,":                     fault.Internal,
		"print " + strings.Repeat("secret", 100_000): fault.Internal,
	} {
		session := fixture.openSession(t)
		response, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT * FROM "+table))
		if !fault.Is(err, expected) || response.Table != nil || session.Usable() || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.60q: got %v and %v, expected only %s and an unusable session", table, response.Table, err, expected)
		}
	}
}

func TestFakeTimeout(t *testing.T) {
	for _, ignoresInterrupt := range []bool{false, true} {
		session := newFixture(t, scenario{IgnoresInterrupt: ignoresInterrupt}).openSession(t)
		req := enginetest.Request("SELECT * FROM slow")
		req.Timeout = 100 * time.Millisecond
		if _, err := engine.Collect(t.Context(), session, req); !fault.Is(err, fault.Timeout) || session.Usable() {
			t.Errorf("got %v, expected TIMEOUT and an unusable session", err)
		}
	}
}

func TestFakeCancel(t *testing.T) {
	for _, signals := range []bool{runtime.GOOS != "windows", false} {
		fixture := newFixture(t, scenario{})
		if !signals {
			fixture.launcher = enginetest.FakeContainerLauncher{Launcher: fixture.launcher}
		}
		s, expected := fixture.openSession(t).(*session), "cancelled"
		if !signals {
			expected = "kill " + s.tag
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ended := make(chan error, 1)
		go func() {
			_, err := engine.Collect(ctx, s, enginetest.Request("SELECT * FROM slow"))
			ended <- err
		}()
		fixture.waitForLog(t, "running "+s.tag)
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, expected the context's error", err)
		}
		fixture.waitForLog(t, expected)
	}
}

func TestOnlyUnstartedStatementIsStale(t *testing.T) {
	fixture := newFixture(t, scenario{})
	for table, expected := range map[string]bool{
		"print SP2-0640: Not connected":                         true,
		"print ORA-02396: exceeded maximum idle time":           true,
		"print ORA-00028: your session has been killed":         false,
		"print ORA-03113: end-of-file\nSP2-0640: Not connected": false,
		"crash": false,
	} {
		_, err := engine.Collect(t.Context(), fixture.openSession(t), enginetest.Request("SELECT * FROM "+table))
		assert.ErrorCode(t, err, fault.ConnectFailed)
		assert.Equal(t, errors.Is(err, cli.ErrStale), expected)
	}
}

func TestIdleSessionIsPingedFirst(t *testing.T) {
	for _, isDropped := range []bool{false, true} {
		fixture := newFixture(t, scenario{DroppedWhileIdle: isDropped})
		s := fixture.openSession(t).(*session)
		assertEchoed(t, s, "SELECT 1 FROM dual")
		assert.NotContains(t, fixture.readLog(), "\nping")
		s.lastExchange = time.Now().Add(-maxIdleTime)
		_, err := engine.Collect(t.Context(), s, enginetest.Request("SELECT 1 FROM dual"))
		assert.Equal(t, errors.Is(err, cli.ErrStale), isDropped)
		assert.Equal(t, err == nil, !isDropped)
	}
}

func TestFailureClasses(t *testing.T) {
	session := newFixture(t, scenario{}).openSession(t)
	run := func(message string) error {
		_, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT * FROM raise "+message))
		return err
	}
	assert.ErrorCode(t, run("ORA-56735: elapsed time limit exceeded - call aborted"), fault.Timeout, "server's own limit")
	assert.ErrorCode(t, run("ORA-01591: lock held by in-doubt distributed transaction 1.21.17"), fault.Busy, "1.21.17")
	sqlErr, _ := errors.AsType[*engine.SQLError](run("ORA-06550: line 1, column 17:\nPLS-00201: identifier 'SYS.DBMS_LOB' must be declared"))
	assert.Contains(t, sqlErr.Hint, "GRANT EXECUTE ON SYS.DBMS_LOB TO app;")
}

func TestPrecondition(t *testing.T) {
	session := newFixture(t, scenario{}).openSession(t)
	for precondition, expected := range map[string]error{"1 = 0": engine.ErrPreconditionFailed, "1 = 1": nil} {
		req := enginetest.Request("SELECT 1 FROM dual")
		req.Precondition, req.FingerprintQuery = precondition, "SELECT 2 FROM dual"
		_, err := engine.Collect(t.Context(), session, req)
		assert.Equal(t, errors.Is(err, expected), true)
		assert.Equal(t, session.Usable(), true)
	}
}

func TestISODateIsRetriedWithISOFormats(t *testing.T) {
	session := newFixture(t, scenario{}).openSession(t)
	_, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT * FROM dated WHERE d > '31/01/2024'"))
	assert.Equal(t, engine.IsServerError(err), true)
	assert.Equal(t, session.Usable(), true)

	response, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT * FROM dated WHERE d > '2024-01-31'"))
	assert.NoError(t, err)
	assert.Contains(t, response.Warnings[0], "was run again with YYYY-MM-DD")
	assert.Equal(t, session.Usable(), false) // no later query sees the formats
}

func TestUnreadableColumnGetsPlaceholders(t *testing.T) {
	response, err := engine.Collect(t.Context(), newFixture(t, scenario{}).openSession(t), enginetest.Request("SELECT * FROM shapes"))
	assert.NoError(t, err)
	placeholder := result.Cell{Text: "<SDO_GEOMETRY not read>"}
	assert.Equal(t, response.Table, &result.Table{Columns: []string{"N", "G"}, Rows: [][]result.Cell{{{Text: "1"}, placeholder}, {{Null: true}, placeholder}}})
	assert.Equal(t, len(response.Warnings), 1)
	assert.Contains(t, response.Warnings[0], `"G"`, "SDO_GEOMETRY")
}

func TestTypesAndSinks(t *testing.T) {
	session := newFixture(t, scenario{}).openSession(t)
	req := enginetest.Request("SELECT * FROM numbers")
	req.IncludeTypes = true
	for _, sinkErr := range []error{nil, errors.New("disk full")} {
		sink := &enginetest.BoundedSink{Capacity: 2, Err: sinkErr}
		outcome, err := session.Run(t.Context(), req, sink)
		assert.Equal(t, errors.Is(err, sinkErr), true)
		assert.Equal(t, sink.Table, result.Table{Columns: []string{"N"}, Types: []string{"VARCHAR2"}, Rows: [][]result.Cell{{{Text: "1"}}, {{Text: "2"}}}})
		if sinkErr == nil {
			assert.Equal(t, outcome.Truncation, result.TruncatedByBytes)
		}
		assertEchoed(t, session, "SELECT 1 FROM dual")
	}
}
