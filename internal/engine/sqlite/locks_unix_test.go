//go:build unix

package sqlite_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestLockWaitNamesBlockingProcess(t *testing.T) {
	const pathVariable = "DBCLI_TEST_LOCK_FILE"
	if path := os.Getenv(pathVariable); path != "" {
		// The child process takes the EXCLUSIVE lock as the C library does, until its input ends.
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		assert.NoError(t, err)
		defer file.Close()
		assert.NoError(t, unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: 0x40000000, Len: 512}))
		fmt.Println("locked")
		_, _ = io.ReadAll(os.Stdin)
		return
	}
	server := testdb.SQLite(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{pathVariable + "=" + server.Connection.Database}
	stdin, err := child.StdinPipe()
	assert.NoError(t, err)
	stdout, err := child.StdoutPipe()
	assert.NoError(t, err)
	assert.NoError(t, child.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	assert.Equal(t, line, "locked\n")

	req := enginetest.Request("SELECT * FROM sqlite_schema")
	req.Timeout = time.Second
	_, err = engine.Collect(t.Context(), openSession(t, server), req)
	assert.ErrorCode(t, err, fault.Busy, fmt.Sprint("held by process ", child.Process.Pid))
	assert.NoError(t, stdin.Close())
	assert.NoError(t, child.Wait())
}

func TestQueryYieldsToBlockingCheckpoint(t *testing.T) {
	server := testdb.SQLite(t)
	server.Exec(t, "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1 AS n")
	application := openApplication(t, server)
	assert.NoError(t, application.BusyTimeout(20*time.Second))
	checkpointErr := make(chan error, 1)
	sink := &callbackSink{onFirstResult: func() {
		assert.NoError(t, application.Exec("INSERT INTO t VALUES (2)"))
		go func() {
			_, _, err := application.WALCheckpoint("main", sqlite3.CHECKPOINT_TRUNCATE)
			checkpointErr <- err
		}()
	}}
	_, err := openSession(t, server).Run(t.Context(), enginetest.Request("SELECT n FROM t UNION ALL SELECT count(*) FROM t, generate_series(1, 1e15)"), sink)
	assert.ErrorCode(t, err, fault.Busy, "a checkpoint by")
	assert.NoError(t, <-checkpointErr)
}
