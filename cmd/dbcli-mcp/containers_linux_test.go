package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

const containerName = "shop-db-1"

func testLostContainerConnection(t *testing.T, f routeFixture) {
	network := testdb.NewNetwork(t, f.Server)
	c := f.start(t, "--config", f.writeConfig(t, keys{"container": containerName, "port": network.Server.Connection.Port}), "--timeout", "3")
	assertServing(t, c)
	assert.Equal(t, len(findProcesses(c.PID(), "--interactive")) > 0, true)
	assert.Equal(t, len(findProcesses(c.PID(), "s3cr")), 0)
	network.Drop()
	assertServing(t, c)

	call := sendQuery(c, slowQuery)
	f.AwaitRunning(t, 1)
	network.Drop()
	assertReply(t, call, `"code":"CONNECT_FAILED"`)
	assertServing(t, c)
	f.AwaitRunning(t, 0)
}

func testContainerRefusedLogin(t *testing.T, f routeFixture) {
	connector := f.newConnector(t, keys{"container": containerName, "password": "wrong"})
	_, err := connector.Connect(t.Context())
	if !errors.Is(err, cli.ErrLoginRefused) {
		t.Errorf("got %v, expected a refused login", err)
	}
}

func testClientOffPath(t *testing.T, f routeFixture, podman *testdb.Podman) {
	connect := func(dbType string) error {
		server := *f.Server
		server.Connection.Type, server.Connection.Port = dbType, testdb.FreePort(t)
		_, err := routeFixture{&server, f.binDir}.newConnector(t, keys{"container": containerName, "password": "p"}).Connect(t.Context())
		return err
	}
	assert.ErrorCode(t, connect("oracle"), fault.ClientMissing, "sqlplus is not installed in the container")
	// echo stands in for sqlplus.
	podman.Install(t, "/bin/echo", "/opt/oracle/home/bin/sqlplus")
	assert.Contains(t, fmt.Sprint(connect("oracle")), "sqlplus did not start")

	podman.Install(t, testdb.Tool(t, "sqlcmd", "sqlcmd"), "/opt/mssql-tools18/bin/sqlcmd")
	assert.ErrorCode(t, connect("mssql"), fault.ConnectFailed, "connection refused")
}

func testComposeWithoutHostClient(t *testing.T, f routeFixture, project string) {
	// Nothing listens on the published port, so only a client in the container can succeed.
	publishedPort := testdb.FreePort(t)
	writeFile(t, filepath.Join(project, "compose.yaml"), fmt.Sprintf("services: {db: {image: mariadb, ports: ['%d:%d']}}", publishedPort, f.Connection.Port))
	published := *f.Server
	published.Connection.Host, published.Connection.Port = "localhost", publishedPort
	writeFile(t, filepath.Join(project, ".env"), "DATABASE_URL="+published.URL())
	assertServing(t, f.start(t, "--project", project))
}

func testUnpublishedService(t *testing.T, f routeFixture, podman *testdb.Podman, project string) {
	compose := fmt.Sprintf("services: {db: {image: postgres, environment: {PGPORT: %d, POSTGRES_DB: app, POSTGRES_PASSWORD: %q}}}", f.Connection.Port, testdb.Password)
	writeFile(t, filepath.Join(project, ".env"), "")
	writeFile(t, filepath.Join(project, "compose.yaml"), compose)
	c := f.start(t, "--project", project)
	assertReply(t, c.Tool("scanProjectDbConfigs", keys{}), `"via":"compose service db"`)
	assertServing(t, c)

	// Another project cannot use this one's container by naming the same service.
	clone := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "compose.yaml"), compose))
	assert.Contains(t, sendQuery(f.start(t, "--project", clone), "SELECT 1").Wait().Text, "CONNECT_FAILED", "`podman compose up -d db`")

	podman.Run(t, "stop", "--time", "0", containerName)
	assert.WaitUntil(t, "the runtime's client process has ended", func() bool { return len(c.PID().Children()) == 0 })
	assert.Contains(t, sendQuery(c, "SELECT 1").Wait().Text, "CONNECT_FAILED", "`podman start "+containerName+"`")
	podman.Run(t, "start", containerName)
	assertServing(t, c)
}
