package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

func connectWith(t *testing.T, c engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	t.Helper()
	assert.NoError(t, postgres.Engine{}.ValidateConfig(c))
	session, err := postgres.Engine{}.Connect(t.Context(), c, env)
	if err == nil {
		t.Cleanup(session.Close)
	}
	return session, err
}

func connect(t *testing.T, server *testdb.Server, c engine.Config) (engine.Session, error) {
	t.Helper()
	return connectWith(t, c, engine.NewDirectEnv(server.Clients(), c.Password))
}

func connectToURL(t *testing.T, server *testdb.Server, url string) engine.Session {
	t.Helper()
	c, err := connstr.Parse(engine.Set{postgres.Engine{}}, url)
	assert.NoError(t, err)
	session, err := connect(t, server, c)
	assert.NoError(t, err)
	return session
}

func newLauncher(server *testdb.Server, variables map[string]string) cli.Launcher {
	variables["PATH"] = server.Bin
	return cli.NewHostLauncher(func(name string) string { return variables[name] })
}

func TestTLSModes(t *testing.T) {
	secure, plain := testdb.Postgres(t, testdb.WithTLS), testdb.Postgres(t)
	otherCA := testdb.NewCertificates(t, t.TempDir()).CA
	const refused = "refused"
	for _, c := range []struct {
		server             *testdb.Server
		mode               engine.SSLMode
		host, ca, systemCA string
		expected           string
	}{
		{secure, "", "127.0.0.1", "", "", "t"},
		{secure, engine.SSLDisable, "127.0.0.1", "", "", "f"},
		{secure, engine.SSLRequire, "127.0.0.1", "", "", "t"},
		{secure, engine.SSLVerifyCA, "127.0.0.1", secure.CA, "", "t"},
		{secure, engine.SSLVerifyCA, "127.0.0.1", otherCA, secure.CA, refused},
		{secure, engine.SSLVerifyFull, "localhost", secure.CA, "", "t"},
		{secure, engine.SSLVerifyFull, "127.0.0.1", secure.CA, "", refused},
		{secure, engine.SSLVerifyFull, "localhost", "", secure.CA, "t"},
		{secure, engine.SSLVerifyFull, "localhost", "system", secure.CA, "t"},
		{secure, engine.SSLVerifyFull, "localhost", "", "", refused},
		{plain, engine.SSLPrefer, "127.0.0.1", "", "", "f"},
		{plain, engine.SSLRequire, "127.0.0.1", "", "", refused},
	} {
		config := c.server.Connection
		config.Host, config.Options = c.host, engine.Options{SSLMode: c.mode, SSLRootCert: c.ca}
		launcher := newLauncher(c.server, map[string]string{"SSL_CERT_FILE": c.systemCA})
		actual := refused
		session, err := connectWith(t, config, engine.NewDirectEnv(launcher, config.Password))
		if err == nil {
			actual = queryFirstValue(t, session, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
		}
		if actual != c.expected {
			t.Errorf("%q to %s: TLS is %s (%v), expected %s", c.mode, c.host, actual, err, c.expected)
		}
	}

	t.Run("endpoint", func(t *testing.T) {
		config, loginCount := secure.Connection, 0
		env := engine.ConnectEnv{
			Launcher: secure.Clients(), Endpoint: engine.Endpoint{Host: "127.0.0.1", Port: config.Port},
			GetPassword: func(context.Context) (engine.Secret, error) {
				loginCount++
				return testdb.Password, nil
			},
		}
		config.Host, config.Port, config.Password = "localhost", testdb.FreePort(t), ""
		config.Options = engine.Options{SSLMode: engine.SSLVerifyFull, SSLRootCert: secure.CA}
		_, err := connectWith(t, config, env)
		assert.NoError(t, err)
		config.Host = "db.invalid"
		_, err = connectWith(t, config, env)
		assert.ErrorCode(t, err, fault.ConnectFailed, `does not match host name "db.invalid"`)
		assert.Equal(t, loginCount, 2)

		env.Launcher = fakeContainerLauncher{env.Launcher}
		_, err = connectWith(t, config, env)
		assert.ErrorCode(t, err, fault.BadArgument, "sslrootcert", "container")
	})

	t.Run("host list", func(t *testing.T) {
		plain.Exec(t, "ALTER DATABASE app SET default_transaction_read_only = on")
		hostOf := func(server *testdb.Server) string { return fmt.Sprint("127.0.0.1:", server.Connection.Port) }
		for hosts, query := range map[string]string{
			hostOf(secure) + "," + hostOf(plain):                             "?target_session_attrs=read-only",
			fmt.Sprint("127.0.0.1:", testdb.FreePort(t), ",", hostOf(plain)): "",
		} {
			session := connectToURL(t, plain, strings.Replace(plain.URL(), hostOf(plain), hosts, 1)+query)
			assert.Equal(t, queryFirstValue(t, session, "SHOW port"), fmt.Sprint(plain.Connection.Port))
		}
	})
}

func TestUserFilesAreNotRead(t *testing.T) {
	server, home := testdb.Postgres(t), t.TempDir()
	escapedPassword := strings.NewReplacer(`\`, `\\`, ":", `\:`).Replace(testdb.Password)
	for name, content := range map[string]string{".pgpass": "*:*:*:*:" + escapedPassword, ".psqlrc": `\echo hello`} {
		assert.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(content+"\n"), 0o600))
	}
	launcher := newLauncher(server, map[string]string{"HOME": home, "PGPASSWORD": testdb.Password})
	session, err := connectWith(t, server.Connection, engine.NewDirectEnv(launcher, testdb.Password))
	assert.NoError(t, err)
	assert.Equal(t, queryFirstValue(t, session, "SELECT 1"), "1")

	_, err = connectWith(t, server.Connection, engine.NewDirectEnv(launcher, ""))
	assert.ErrorCode(t, err, fault.ConnectFailed, "No password was supplied")
	assert.Equal(t, errors.Is(err, cli.ErrLoginRefused), true)
}

func TestURLWithoutHostUsesUnixSocket(t *testing.T) {
	server := testdb.NewPostgres(t)
	account, err := user.Current()
	assert.NoError(t, err)
	server.Exec(t, `SELECT format('CREATE ROLE %I LOGIN', `+postgres.Engine{}.QuoteText(account.Username)+`) \gexec
		SELECT format('COPY (VALUES (''local all all peer''), (''host all all 127.0.0.1/32 scram-sha-256'')) TO %L', current_setting('hba_file')) \gexec
		CHECKPOINT`)
	server.Stop()
	server.Start(t)
	// This build of psql looks for the socket in /tmp.
	socketName := fmt.Sprint(".s.PGSQL.", server.Connection.Port)
	link := filepath.Join("/tmp", socketName)
	assert.NoError(t, os.Symlink(filepath.Join(server.Exec(t, "SHOW unix_socket_directories"), socketName), link))
	defer os.Remove(link)

	session := connectToURL(t, server, fmt.Sprint("postgresql:///app?port=", server.Connection.Port))
	assert.Equal(t, queryFirstValue(t, session, "SELECT current_user || ' ' || (inet_server_addr() IS NULL)"), account.Username+" true")
}

func TestConnectionSettingsApply(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `CREATE ROLE viewer; CREATE SCHEMA sales; CREATE SEQUENCE sales.counter;
			GRANT USAGE ON SCHEMA sales TO viewer; GRANT ALL ON sales.counter TO viewer`)
		const options = `-c role=viewer -c TimeZone=Asia/Tokyo --app.tenant=it's\ 7 -c search_path=Sales -c DateStyle=German` +
			` -c default_transaction_read_only=off -c statement_timeout=0 -c lock_timeout=1s -c client_encoding=LATIN1`
		session := connectToURL(t, server, server.URL()+"?options="+strings.NewReplacer(" ", "%20", "=", "%3D").Replace(options))
		assert.Equal(t,
			queryFirstValue(t, session, "SELECT concat_ws('|', current_user, to_timestamp(0), current_setting('app.tenant'), current_schema, 'é', "+
				"current_setting('statement_timeout'), current_setting('lock_timeout'))"),
			"viewer|01.01.1970 09:00:00 JST|it's 7|sales|é|1min|1s")
		_, err := collect(t, session, "SELECT nextval('counter')")
		assert.Contains(t, fmt.Sprint(err), "read-only transaction")
		assert.Equal(t, queryFirstValue(t, openSession(t, server), "SELECT current_user"), "postgres")

		_, err = collect(t, connectToURL(t, server, server.URL()+"?options=-crole%3Dnobody_here"), "SELECT 1")
		assert.ErrorCode(t, err, fault.ConnectFailed, "the server (version", "connection's settings", `"nobody_here"`)
	})
}
