package mysql

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func testLogins(t *testing.T, f fixture) {
	const user, database = "-u=1 x", "-x=y `z"
	account := quoteLiteral(user) + "@'%'"
	f.Exec(t, "CREATE DATABASE "+f.engine.QuoteName(database)+"; CREATE USER "+account+"; GRANT SELECT ON *.* TO "+account)
	defer f.Exec(t, "DROP DATABASE "+f.engine.QuoteName(database)+"; DROP USER "+account)
	c := f.Connection
	c.Username, c.Database, c.Options.Schema = user, "", database

	for _, password := range []string{"", " ab #cd ", "é\"\\\n[client]\r\t'", `\`} {
		f.Exec(t, "ALTER USER "+account+" IDENTIFIED BY "+quoteLiteral(password))
		c.Password = engine.Secret(password)
		for _, hasFD3 := range []bool{true, false} {
			l, err := newLauncher(f.engine.Describe(), c, engine.NewDirectEnv(f.clientServer.Clients(), c.Password))
			if err != nil {
				t.Fatal(err)
			}
			l.capabilities.File3 = hasFD3
			assert.Equal(t, len(l.newCommand(c.Password).Args), 1)
			client, _, err := l.logIn(t.Context())
			if err != nil {
				t.Fatalf("password %q, file %v: %v", password, hasFD3, err)
			}
			client.Close()
		}
	}
	s := enginetest.Open(t, f.engine, c, f.clientServer.Clients())
	assertRow(t, s, "SELECT DATABASE()", database)
	assert.Equal(t, queryTable(t, s, f.engine.Describe().SelfCheck.Login).Rows[0][1].Text, "0")

	c.Host, c.Port, c.Options.Socket = "", 0, f.Exec(t, "SELECT @@socket")
	assertRow(t, enginetest.Open(t, f.engine, c, f.clientServer.Clients()), "SELECT DATABASE()", database)

	c = f.Connection
	c.Password = ""
	_, err := f.engine.Connect(t.Context(), c, engine.NewDirectEnv(f.clientServer.Clients(), ""))
	assert.ErrorCode(t, err, fault.ConnectFailed, "No password was supplied")

	c = f.Connection
	c.Database = "absent"
	f.assertLoginFails(t, c, "absent")
	c.Port = testdb.FreePort(t)
	f.assertLoginFails(t, c, "connect")
	c.Options.SSLMode = engine.SSLRequire
	f.assertLoginFails(t, c, "connect")
}

func (f fixture) assertLoginFails(t *testing.T, c engine.Config, substring string) {
	t.Helper()
	s, err := f.engine.Connect(t.Context(), c, engine.NewDirectEnv(f.clientServer.Clients(), c.Password))
	if err == nil {
		s.Close()
	}
	if !fault.Is(err, fault.ConnectFailed) || !strings.Contains(err.Error(), substring) {
		t.Errorf("%s with %+v: got %v, expected CONNECT_FAILED about %s", c.Host, c.Options, err, substring)
	}
}

func (f fixture) isEncrypted(t *testing.T, c engine.Config) bool {
	t.Helper()
	s := enginetest.Open(t, f.engine, c, f.clientServer.Clients())
	assert.Equal(t, queryTypes(t, s, "SELECT n FROM digits"), []string{"int"}) // starts a second client
	return queryTable(t, s, "SHOW SESSION STATUS LIKE 'Ssl_cipher'").Rows[0][1].Text != ""
}

func testTLSModes(t *testing.T, f fixture) {
	otherCA := testdb.NewCertificates(t, t.TempDir()).CA
	const named, unnamed = "localhost", "127.0.0.1"
	for _, test := range []struct {
		mode       engine.SSLMode
		host, root string
		connects   bool
	}{
		{engine.SSLDisable, unnamed, f.CA, true},
		{"", unnamed, "", true},
		{engine.SSLRequire, unnamed, "", true},
		{engine.SSLRequire, unnamed, otherCA, false},
		{engine.SSLVerifyCA, unnamed, f.CA, true},
		{engine.SSLVerifyCA, named, otherCA, false},
		{engine.SSLVerifyCA, named, "", false},
		{engine.SSLVerifyFull, named, f.CA, true},
		{engine.SSLVerifyFull, unnamed, f.CA, false},
		{engine.SSLVerifyFull, named, otherCA, false},
		{engine.SSLVerifyFull, named, systemRoots, false},
	} {
		c := f.Connection
		c.Host, c.Options = test.host, engine.Options{SSLMode: test.mode, SSLRootCert: test.root}
		if !test.connects {
			f.assertLoginFails(t, c, "SSL")
		} else if actual := f.isEncrypted(t, c); actual != (test.mode != engine.SSLDisable) {
			t.Errorf("%+v: encrypted is %v", test, actual)
		}
	}
}

// testEndpoint dials another address than the Config's, as through a tunnel.
func testEndpoint(t *testing.T, f fixture) {
	loginCount := 0
	env := engine.ConnectEnv{
		Launcher: f.clientServer.Clients(),
		Endpoint: engine.Endpoint{Host: f.Connection.Host, Port: f.Connection.Port},
		GetPassword: func(context.Context) (engine.Secret, error) {
			loginCount++
			return f.Connection.Password, nil
		},
	}
	c := f.Connection
	c.Host, c.Port, c.Password = "localhost", testdb.FreePort(t), ""
	c.Options = engine.Options{SSLMode: engine.SSLVerifyCA, SSLRootCert: f.CA}
	s, err := f.engine.Connect(t.Context(), c, env)
	assert.NoError(t, err)
	defer s.Close()
	assert.Equal(t, queryTypes(t, s, "SELECT n FROM digits"), []string{"int"})
	assert.Equal(t, loginCount, 2)

	c.Options.SSLMode = engine.SSLVerifyFull
	_, err = f.engine.Connect(t.Context(), c, env)
	assert.ErrorCode(t, err, fault.ConnectFailed, "through a tunnel", "verify-ca")
}

// A limitedLauncher is a host launcher that reports a container's capabilities.
type limitedLauncher struct{ cli.Launcher }

func (limitedLauncher) Capabilities() cli.Capabilities { return cli.Capabilities{} }

func TestTLSSetup(t *testing.T) {
	ca := testdb.NewCertificates(t, t.TempDir()).CA
	host := cli.NewHostLauncher(func(name string) string { return map[string]string{"SSL_CERT_FILE": ca}[name] })
	getFlags := func(clients cli.Launcher, isMariaDBClient bool, o engine.Options) (string, error) {
		l := launcher{
			config: engine.Config{Host: "h", Options: o}, env: engine.ConnectEnv{Launcher: clients},
			capabilities: clients.Capabilities(), isMariaDBClient: isMariaDBClient,
		}
		setup, err := l.getTLSSetup(t.Context())
		return strings.Join(setup.flags, " "), err
	}
	for o, expected := range map[engine.Options]string{
		{SSLMode: engine.SSLPrefer}:                       "--ssl-mode=PREFERRED",
		{SSLMode: engine.SSLRequire}:                      "--ssl-mode=REQUIRED",
		{SSLMode: engine.SSLVerifyCA}:                     "--ssl-mode=VERIFY_CA --ssl-ca=" + ca,
		{SSLMode: engine.SSLVerifyCA, SSLRootCert: "own"}: "--ssl-mode=VERIFY_CA --ssl-ca=own --enable-cleartext-plugin",
		{SSLMode: engine.SSLVerifyFull}:                   "--ssl-mode=VERIFY_IDENTITY --ssl-ca=" + ca + " --enable-cleartext-plugin",
	} {
		flags, err := getFlags(host, false, o)
		assert.NoError(t, err)
		assert.Equal(t, flags, expected)
	}
	_, err := getFlags(limitedLauncher{host}, true, engine.Options{SSLMode: engine.SSLRequire})
	assert.ErrorCode(t, err, fault.ConnectFailed, "container")
	_, err = getFlags(limitedLauncher{host}, false, engine.Options{SSLMode: engine.SSLVerifyCA, SSLRootCert: ca})
	assert.ErrorCode(t, err, fault.ConnectFailed, "container")
}

func testClientCertificate(t *testing.T, f fixture) {
	f.Exec(t, "CREATE USER certified@'%' REQUIRE X509; GRANT SELECT ON *.* TO certified@'%'")
	defer f.Exec(t, "DROP USER certified@'%'")
	c := f.Connection
	c.Username, c.Password, c.Options.SSLMode = "certified", "", engine.SSLRequire
	f.assertLoginFails(t, c, "denied")
	// The server trusts its own certificate's authority.
	c.Options.SSLCert, c.Options.SSLKey = f.Exec(t, "SELECT @@ssl_cert"), f.Exec(t, "SELECT @@ssl_key")
	assert.Equal(t, f.isEncrypted(t, c), true)

	c = f.Connection
	c.Options = engine.Options{SSLCert: f.CA, SSLKey: f.CA} // no key, so TLS fails
	assert.Equal(t, f.isEncrypted(t, c), false)
	c.Options.SSLMode = engine.SSLRequire
	f.assertLoginFails(t, c, "SSL")
}

func TestRequiredTLSSendsNothingInPlaintext(t *testing.T) {
	root := testdb.NewCertificates(t, t.TempDir()).CA
	forEachFixture(t, func(t *testing.T, f fixture) {
		assert.Equal(t, f.isEncrypted(t, f.Connection), false)
		for _, o := range []engine.Options{
			{SSLMode: engine.SSLRequire},
			{SSLMode: engine.SSLVerifyCA, SSLRootCert: root},
			{SSLMode: engine.SSLVerifyFull, SSLRootCert: root},
		} {
			c, sent := startCountingRelay(t, f.Connection)
			c.Options = o
			f.assertLoginFails(t, c, "is required")
			assert.Equal(t, <-sent, 0)
		}
	})
}

// startCountingRelay puts a relay for one connection before a server, and counts what the client sends.
func startCountingRelay(t *testing.T, c engine.Config) (engine.Config, <-chan int64) {
	t.Helper()
	server, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.ParseIP(c.Host), Port: c.Port})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(c.Host)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close(); server.Close() })
	sent := make(chan int64, 1)
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		go func() { _, _ = io.Copy(client, server) }()
		n, _ := io.Copy(server, client)
		sent <- n
	}()
	c.Port = listener.Addr().(*net.TCPAddr).Port
	return c, sent
}

func TestValidateConfig(t *testing.T) {
	for substring, c := range map[string]engine.Config{
		"host":             {Host: "-x"},
		"same thing":       {Host: "h", Database: "a", Options: engine.Options{Schema: "b"}},
		"instance":         {Host: "h", Options: engine.Options{}.With("instance", "i")},
		"collation":        {Host: "h", Options: engine.Options{}.With("collation", "utf16_bin")},
		"session variable": {Host: "h", Options: engine.Options{}.With("variables", "sql_log_off=1")},
		"system":           {Host: "h", Options: engine.Options{SSLMode: engine.SSLRequire, SSLRootCert: systemRoots}},
	} {
		if err := (Engine{}).ValidateConfig(c); !fault.Is(err, fault.BadArgument) || !strings.Contains(err.Error(), substring) {
			t.Errorf("%+v: got %v, expected BAD_ARGUMENT about %s", c, err, substring)
		}
	}
}
