package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func TestLongTextIsRefusedBeforeTheServerConvertsIt(t *testing.T) {
	const valueBytes = 40_000_000
	server := testdb.MariaDB(t)
	server.Exec(t, "SET GLOBAL max_allowed_packet = 1073741824")
	server.Exec(t, `CREATE TABLE document (id int PRIMARY KEY, body longtext) ENGINE=MyISAM;
		INSERT INTO document VALUES (1, 'NULL'), (2, NULL), (3, REPEAT('x', `+strconv.Itoa(valueBytes)+`))`)
	client := startServerFor(t, server, "--timeout", "120")
	assertReply(t, sendQuery(client, "SELECT id, body AS `a\tb` FROM document WHERE id < 3"), `[{"id":"1","a\tb":"NULL"},{"id":"2","a\tb":null}]`)
	assertReply(t, sendQuery(client, "SELECT LEFT(body, 3) AS start FROM document WHERE id = 3"), `[{"start":"xxx"}]`)

	before := readPeakBytes(t, server)
	assertReply(t, sendQuery(client, "SELECT * FROM document"), `"code":"TOO_LARGE"`)
	growth := readPeakBytes(t, server) - before
	t.Logf("the server's peak memory grew by %d bytes", growth)
	if growth > 3*valueBytes {
		t.Errorf("expected at most %d bytes", 3*valueBytes)
	}
}

func readPeakBytes(t *testing.T, server *testdb.Server) int {
	t.Helper()
	pid, err := os.ReadFile(server.Exec(t, "SELECT @@pid_file"))
	assert.NoError(t, err)
	status, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/status")
	assert.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes, err := strconv.Atoi(strings.Fields(rest)[0])
	assert.NoError(t, err)
	return kilobytes << 10
}
