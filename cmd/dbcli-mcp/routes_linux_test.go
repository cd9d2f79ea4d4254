package main

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcptest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A routeFixture is a server, and the directory that is all of PATH. That keeps the
// tests from this machine's own ssh configuration and container runtimes.
type routeFixture struct {
	*testdb.Server
	binDir string
}

// keys are members of a profile's connection.
type keys map[string]any

// TestRoutes shares two servers, one sshd and one container among its subtests.
func TestRoutes(t *testing.T) {
	binDir := t.TempDir()
	postgres := routeFixture{testdb.Postgres(t, testdb.WithTLS), binDir}
	mariadb := routeFixture{testdb.MariaDB(t, testdb.WithTLS), binDir}
	fixtures := []routeFixture{postgres, mariadb}
	for _, f := range fixtures {
		seedNumbers(t, f.Server)
	}
	client := filepath.Join(binDir, "mariadb")
	assert.NoError(t, os.Symlink(filepath.Join(mariadb.Bin, "mariadb"), client))
	run := func(t *testing.T, name string, test func(*testing.T, routeFixture)) {
		for _, f := range fixtures {
			t.Run(name+"/"+f.Connection.Type, func(t *testing.T) { test(t, f) })
		}
	}
	t.Run("SSH", func(t *testing.T) {
		testdb.SSH(t, binDir)
		run(t, "Suite", func(t *testing.T, f routeFixture) { f.runSuite(t, keys{"ssh": testdb.SSHJump}) })
		run(t, "LostTunnel", testLostTunnel)
		run(t, "RoundTrips", testTunnelRoundTrips)
		run(t, "Hops", testFailedHops)
		t.Run("Doctor", func(t *testing.T) {
			assert.Contains(t, mariadb.runDoctor(t, keys{"ssh": testdb.SSHJump}), "passed   tunnel", "passed   cancel")
		})
		t.Run("Kill", func(t *testing.T) { testKillLeavesNoTunnel(t, postgres) })
	})
	t.Run("TokenRotation", func(t *testing.T) { testTokenRotation(t, postgres) })
	t.Run("Unapproved", func(t *testing.T) { testUnapprovedProject(t, postgres) })
	t.Run("PasswordFile", func(t *testing.T) { testPasswordFile(t, postgres) })
	run(t, "From", testOtherDatabase)
	t.Run("Container", func(t *testing.T) {
		assert.NoError(t, os.Remove(client))
		podman, project := testdb.NewPodman(t, binDir), t.TempDir()
		podman.StartContainer(t, containerName, "--env=ORACLE_HOME=/opt/oracle/home",
			"--label=com.docker.compose.service=db", "--label=com.docker.compose.project.working_dir="+project)
		run(t, "Suite", func(t *testing.T, f routeFixture) { f.runSuite(t, keys{"container": containerName}) })
		run(t, "LostConnection", testLostContainerConnection)
		run(t, "RefusedLogin", testContainerRefusedLogin)
		t.Run("Doctor", func(t *testing.T) {
			assert.Contains(t, mariadb.runDoctor(t, keys{"container": containerName}), "the container's client", "passed   cancel")
		})
		t.Run("ClientOffPath", func(t *testing.T) { testClientOffPath(t, postgres, podman) })
		t.Run("NoHostClient", func(t *testing.T) { testComposeWithoutHostClient(t, mariadb, project) })
		t.Run("Unpublished", func(t *testing.T) { testUnpublishedService(t, postgres, podman, project) })
	})
}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// buildConfig returns a config whose active profile is f's server, with overrides.
func (f routeFixture) buildConfig(t *testing.T, overrides keys) string {
	c := f.Connection
	members := keys{"host": c.Host, "port": c.Port, "database": c.Database, "username": c.Username, "password": string(c.Password)}
	maps.Copy(members, overrides)
	config, err := json.Marshal(keys{"activeProfile": "dev", "profiles": keys{"dev": keys{"dbType": c.Type, "connection": members}}})
	assert.NoError(t, err)
	return string(config)
}

func (f routeFixture) writeConfig(t *testing.T, overrides keys) string {
	return writeFile(t, filepath.Join(t.TempDir(), "config.json"), f.buildConfig(t, overrides))
}

func (f routeFixture) start(t *testing.T, flags ...string) *mcptest.Client {
	return startServer(t, []string{"PATH=" + f.binDir}, flags...)
}

// runDoctor returns the report of doctor --connect, which must succeed.
func (f routeFixture) runDoctor(t *testing.T, overrides keys) string {
	output, err := newCommand(t, []string{"PATH=" + f.binDir}, "doctor", "--connect", "--config", f.writeConfig(t, overrides)).CombinedOutput()
	if err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return string(output)
}

func (f routeFixture) newConnector(t *testing.T, overrides keys) *connection.Connector {
	getenv := func(name string) string { return map[string]string{"PATH": f.binDir}[name] }
	registry := connection.NewLocalRegistry(connection.Settings{Engines: all.Engines(), Getenv: getenv, WorkDir: t.TempDir(), Config: f.writeConfig(t, overrides)})
	target, err := registry.Resolve(t.Context(), "")
	assert.NoError(t, err)
	connector := connection.OpenLogin(target, cli.NewHostLauncher(getenv)).NewConnector(func() bool { return true })
	t.Cleanup(connector.Close)
	return connector
}

// A routedEngine opens its sessions through a Connector.
type routedEngine struct {
	engine.Engine
	connector *connection.Connector
}

func (e routedEngine) Connect(ctx context.Context, _ engine.Config, _ engine.ConnectEnv) (engine.Session, error) {
	return e.connector.Connect(ctx)
}

func (f routeFixture) runSuite(t *testing.T, overrides keys) {
	e, err := all.Engines().Lookup(f.Connection.Type)
	assert.NoError(t, err)
	subject := enginetest.Subject{
		Engine: routedEngine{e, f.newConnector(t, overrides)}, Connection: f.Connection, Exec: f.Exec, AwaitRunning: f.AwaitRunning,
		Binary: func(hex string) string { return "X'" + hex + "'" }, NULInText: true, Slow: slowQuery,
		Numbers: "SELECT seq AS n FROM seq_1_to_100000000",
	}
	if f.Connection.Type == "postgres" {
		subject.Binary = func(hex string) string { return `'\x` + hex + "'::bytea" }
		subject.NULInText, subject.Numbers = false, "SELECT generate_series(1, 100000000) AS n"
	}
	enginetest.Run(t, subject, "SelfCheck", "Values", "RoundTrip", "EdgeCaseTexts", "LongStatement", "ByteLimit", "Cancel")
}

// findProcesses returns the descendants of root whose arguments contain text.
func findProcesses(root mcptest.PID, text string) (found []mcptest.PID) {
	for _, child := range root.Children() {
		if strings.Contains(child.Arguments(), text) {
			found = append(found, child)
		}
	}
	return found
}

func testLostTunnel(t *testing.T, f routeFixture) {
	c := startServer(t, []string{"PATH=" + f.binDir, "DBCLI_URL=" + f.URL()}, "--ssh", testdb.SSHDirect, "--timeout", "3")
	assertReply(t, c.Tool("listConnections", keys{}), `"via":"ssh bastion"`)
	assert.Equal(t, len(c.PID().Children()), 0)
	killTunnel := func() {
		tunnels := findProcesses(c.PID(), "BatchMode")
		assert.Equal(t, len(tunnels), 1)
		sendSignal(syscall.SIGKILL, tunnels...)
		assertProcessesEnd(t, tunnels)
	}
	assertServing(t, c)
	killTunnel()
	assertServing(t, c)

	call := sendQuery(c, slowQuery)
	f.AwaitRunning(t, 1)
	assertServing(t, c) // a second client, through the same tunnel
	killTunnel()
	assertReply(t, call, `"code":"CONNECT_FAILED"`)
	assertServing(t, c)
	assertReply(t, c.Tool("closeConnection", keys{}), `"success":true`)
	assert.Equal(t, len(c.PID().Children()), 0)
	f.AwaitRunning(t, 0)
}

func testTunnelRoundTrips(t *testing.T, f routeFixture) {
	const queryCount, sql = 5, "SELECT n FROM numbers WHERE n = 7"
	network := testdb.NewNetwork(t, f.Server)
	c := f.start(t, "--config", f.writeConfig(t, keys{"ssh": testdb.SSHDirect, "port": network.Server.Connection.Port}))
	assertReply(t, sendQuery(c, sql), `"7"`)
	before := network.Trips()
	for range queryCount {
		assertReply(t, sendQuery(c, sql), `"7"`)
	}
	assert.Equal(t, network.Trips()-before, queryCount)
}

func testFailedHops(t *testing.T, f routeFixture) {
	verifyFull := keys{"sslmode": "verify-full", "sslrootcert": f.CA}
	for _, c := range []struct {
		overrides keys
		hop       connection.Hop
		text      string
	}{
		{keys{"tunnelCommand": []string{"missing-tunnel", "{localPort}"}}, connection.HopProgram, "missing-tunnel is not installed"},
		{keys{"password": nil, "passwordCommand": []string{"/bin/sh", "-c", "echo s3cr-out; echo s3cr-err >&2; exit 3"}}, connection.HopProgram, "exit status 3"},
		{keys{"tunnelCommand": []string{"/bin/sh", "-c", "echo no such pod >&2; exit 1", "{localPort}"}}, connection.HopTunnel, "no such pod"},
		{keys{"ssh": testdb.SSHUnknownKey}, connection.HopTunnel, "run `ssh unknown-key` once"},
		{keys{"ssh": testdb.SSHDirect, "port": testdb.FreePort(t)}, connection.HopTunnel, "Connection refused"},
		{keys{"port": testdb.FreePort(t)}, connection.HopServer, "connect"},
		{keys{"host": "127.0.0.1", "ssh": testdb.SSHDirect, "options": verifyFull}, connection.HopTLS, "certificate"}, // it names localhost only
		{keys{"ssh": testdb.SSHDirect, "password": "wrong"}, connection.HopLogin, "password"},
	} {
		// MariaDB's client checks no name on a loopback address, but does refuse a host that it does not dial.
		if c.hop == connection.HopTLS && f.Connection.Type == "mariadb" {
			c.overrides["host"] = "localhost"
		}
		_, err := f.newConnector(t, c.overrides).Connect(t.Context())
		hop, _ := connection.FindFailedHop(err)
		info := connection.NewErrorInfo(err)
		assert.Contains(t, fmt.Sprint(hop, ": ", info), c.hop.Error()+": ", c.text)
		assert.NotContains(t, fmt.Sprint(info), "s3cr")
	}
	if f.Connection.Type == "postgres" {
		session, err := f.newConnector(t, keys{"ssh": testdb.SSHDirect, "host": "localhost", "options": verifyFull}).Connect(t.Context())
		assert.NoError(t, err)
		session.Close()
	}
}

// testKillLeavesNoTunnel uses a tunnel whose processes ignore the signals that can be ignored.
func testKillLeavesNoTunnel(t *testing.T, f routeFixture) {
	script := fmt.Sprintf(`trap '' INT TERM HUP; /bin/sleep 600 & ssh -N -L "$0:127.0.0.1:%d" %s & wait`, f.Connection.Port, testdb.SSHJump)
	c := f.start(t, "--config", f.writeConfig(t, keys{"port": testdb.FreePort(t), "tunnelCommand": []string{"/bin/sh", "-c", script, "{localPort}"}}))
	assertServing(t, c)
	processes := findProcesses(c.PID(), "")
	assert.Equal(t, len(processes), 6) // psql, the supervisor, sh, sleep, ssh and the jump's ssh
	sendSignal(syscall.SIGKILL, c.PID())
	assertProcessesEnd(t, processes)
}
