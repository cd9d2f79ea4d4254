package oracle

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

type configEdit func(*engine.Config)

func newConfig(edits ...configEdit) engine.Config {
	c := newTestConfig()
	for _, edit := range edits {
		edit(&c)
	}
	return c
}

func withUser(name string) configEdit { return func(c *engine.Config) { c.Username = name } }
func withPassword(text string) configEdit {
	return func(c *engine.Config) { c.Password = engine.Secret(text) }
}
func withHost(name string) configEdit     { return func(c *engine.Config) { c.Host = name } }
func withDatabase(name string) configEdit { return func(c *engine.Config) { c.Database = name } }
func withSchema(name string) configEdit   { return func(c *engine.Config) { c.Options.Schema = name } }
func withWallet(path string) configEdit {
	return func(c *engine.Config) { c.Options.SSLRootCert = path }
}

func withSSLMode(mode engine.SSLMode) configEdit {
	return func(c *engine.Config) { c.Options.SSLMode = mode }
}

func withAlias(name string) configEdit {
	return func(c *engine.Config) {
		c.Host, c.Database, c.Options = "", name, c.Options.With(optionLocator, locatorAlias)
	}
}

func TestValidateConfigRefuses(t *testing.T) {
	for expected, connections := range map[string][]engine.Config{
		"SYSDBA": {
			newConfig(withUser("sys")), newConfig(withUser(" Sys ")), newConfig(withUser(`"SYS"`)), newConfig(withUser("app[sys]")),
			newConfig(withUser("sys as sysdba")), newConfig(withUser("app AS  SYSOPER")), newConfig(withUser("/ as sysdba")),
		},
		"username": {newConfig(withUser("")), newConfig(withUser("a/b")), newConfig(withUser(`a"b`)), newConfig(withUser("[b]")), newConfig(withUser("a[]")), newConfig(withUser("a\nb"))},
		"password": {newConfig(withPassword(`secret" as sysdba`)), newConfig(withPassword("secret\nHOST true"))},
		"too long": {newConfig(withPassword(strings.Repeat("secret", 500)))},
		"database": {newConfig(withDatabase("")), newConfig(withDatabase("a)(SERVER=x")), newConfig(withDatabase("a as sysdba")), newConfig(withAlias("a-")), newConfig(withAlias("h:1/s"))},
		"host":     {newConfig(withHost("")), newConfig(withHost("a)(PORT=1")), newConfig(withAlias("a"), withHost("h"))},
		"TLS":      {newConfig(withAlias("a"), withSSLMode(engine.SSLRequire))},
		"schema":   {newConfig(withSchema("a'b")), newConfig(withSchema("a,b"))},
		"wallet":   {newConfig(withWallet(t.TempDir()))},
		"path":     {newConfig(withWallet("relative")), newConfig(withWallet(filepath.Join(t.TempDir(), "a)(b")))},
	} {
		for _, c := range connections {
			err := Engine{}.ValidateConfig(c)
			if !fault.Is(err, fault.BadArgument) || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%+v: got %v, expected an error about %s", c, err, expected)
			}
		}
	}
}

func TestConnectCommand(t *testing.T) {
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, walletFile), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	sid := func(c *engine.Config) { c.Port, c.Options = 1600, c.Options.With(optionLocator, locatorSID) }
	for expected, c := range map[string]engine.Config{
		`CONNECT app/"p"@"(DESCRIPTION=(ADDRESS=(PROTOCOL=tcp)(HOST=127.0.0.1)(PORT=1521))(CONNECT_DATA=(SERVICE_NAME=FREEPDB1)))"`: newConfig(withPassword("p")),

		`(PORT=1600))(CONNECT_DATA=(SID=FREEPDB1))`:                        newConfig(sid),
		`CONNECT "JO.DOE"[c##hr]/"p"@prod.world`:                           newConfig(withUser("jo.doe[c##hr]"), withPassword("p"), withAlias("prod.world")),
		`CONNECT "jo.doe"/`:                                                newConfig(withUser(`"jo.doe"`)),
		`CONNECT system/`:                                                  newConfig(withUser("system")),
		`(SSL_SERVER_DN_MATCH=no)`:                                         newConfig(withSSLMode(engine.SSLVerifyCA)),
		`(SSL_SERVER_DN_MATCH=yes)(MY_WALLET_DIRECTORY=` + directory + ")": newConfig(withSSLMode(engine.SSLVerifyFull), withWallet(filepath.Join(directory, walletFile))),
	} {
		if err := (Engine{}).ValidateConfig(c); err != nil {
			t.Errorf("%+v: %v", c, err)
		} else if got := buildConnectCommand(c, engine.Endpoint{}, c.Options.SSLMode.Required()); !strings.Contains(got, expected) {
			t.Errorf("got %s, expected %s in it", got, expected)
		}
	}
}

func TestFakeLogin(t *testing.T) {
	const tnsnames = "# gone = (DESCRIPTION=)\r\nPROD, prod.World =\r\n  (DESCRIPTION=(ADDRESS=\r\n    (HOST = 127.0.0.1)))\r\n"
	require := withSSLMode(engine.SSLRequire)
	for name, test := range map[string]struct {
		scenario scenario
		conn     engine.Config
		fails    string // part of the error
		refused  bool
		logins   int
		logged   string
	}{
		"plain":             {conn: newConfig(withSchema("hr")), logins: 1, logged: "schema hr"},
		"expires soon":      {scenario: scenario{LoginOutput: "ERROR:\nORA-28002: the password will expire within 7 days"}, conn: newConfig(), logins: 1},
		"no user profile":   {scenario: scenario{LoginOutput: "ERROR:\nORA-00942: table or view does not exist\n\nError accessing PRODUCT_USER_PROFILE"}, conn: newConfig(), logins: 1},
		"glogin refused":    {scenario: scenario{LoginOutput: `SP2-0738: Restricted command "start" not available`}, conn: newConfig(), logins: 1},
		"glogin prompts":    {scenario: scenario{Prompts: true}, conn: newConfig(), logins: 1},
		"no reason":         {scenario: scenario{LoginError: "?"}, conn: newConfig(), fails: "did not log in", logins: 1},
		"expired":           {scenario: scenario{Expired: true}, conn: newConfig(), fails: "ORA-28001", refused: true, logins: 1, logged: "password changed: false"},
		"wrong password":    {conn: newConfig(withPassword("wrong")), fails: "ORA-01017", refused: true, logins: 1},
		"no password":       {conn: newConfig(withPassword("")), fails: "needs a password", refused: true},
		"quote in password": {conn: newConfig(withPassword(`a" as sysdba`)), fails: "double quote"},
		"no DBMS_LOB":       {scenario: scenario{RevokedPackage: "DBMS_LOB"}, conn: newConfig(), logins: 1},
		"one schema":        {conn: newConfig(withSchema("hr")), logins: 1, logged: singleSchemaSuffix + "\n"},
		"no listener":       {scenario: scenario{LoginError: "ORA-12541: TNS:no listener"}, conn: newConfig(), fails: "no listener", logins: 1},
		"quoted command":    {scenario: scenario{LoginError: "SP2-0306: Invalid option " + testPassword}, conn: newConfig(), fails: "SP2-0306", logins: 1},
		"no schema":         {conn: newConfig(withSchema("nobody")), fails: "nobody does not exist", logins: 1},
		"turns out SYS":     {scenario: scenario{Identity: []string{"SYS", "FALSE", "tcp"}}, conn: newConfig(), fails: "SYSDBA", logins: 1},
		"turns out SYSDBA":  {scenario: scenario{Identity: []string{"APP", "TRUE", "tcp"}}, conn: newConfig(), fails: "SYSDBA", logins: 1},
		"old client":        {scenario: scenario{Release: "1201000200"}, conn: newConfig(), fails: "12.2 or newer"},
		"broken client":     {scenario: scenario{Broken: "error while loading shared libraries: libaio.so.1"}, conn: newConfig(), fails: "libaio"},
		"require":           {scenario: scenario{TLSOnly: true}, conn: newConfig(require), logins: 1},
		"require, no TLS":   {conn: newConfig(require), fails: "ORA-28864", logins: 1},
		"require, handed":   {scenario: scenario{TLSOnly: true, Identity: []string{"APP", "FALSE", "tcp"}}, conn: newConfig(require), fails: "TLS is required", logins: 1},
		"prefer, TLS only":  {scenario: scenario{TLSOnly: true}, conn: newConfig(), logins: 2},
		"disable":           {scenario: scenario{TLSOnly: true}, conn: newConfig(withSSLMode(engine.SSLDisable)), fails: "ORA-12537", logins: 1},
		"verify-full, old":  {scenario: scenario{Release: "1202000100"}, conn: newConfig(withSSLMode(engine.SSLVerifyFull)), fails: "19 or newer"},
		"alias":             {conn: newConfig(withAlias("prod")), logins: 1, logged: `"@prod`},
		"second alias":      {conn: newConfig(withAlias("PROD.WORLD")), logins: 1},
		"commented alias":   {conn: newConfig(withAlias("gone")), fails: "no tnsnames.ora"},
		"keyword as alias":  {conn: newConfig(withAlias("host")), fails: "no tnsnames.ora"},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := newFixture(t, test.scenario)
			if err := os.WriteFile(filepath.Join(fixture.directory, "tnsnames.ora"), []byte(tnsnames), 0o600); err != nil {
				t.Fatal(err)
			}
			session, err := Engine{}.Connect(t.Context(), test.conn, engine.NewDirectEnv(fixture.launcher, test.conn.Password))
			if err == nil {
				defer session.Close()
				assertEchoed(t, session, "SELECT 1 FROM dual")
			}
			if (err == nil) != (test.fails == "") || errors.Is(err, cli.ErrLoginRefused) != test.refused ||
				err != nil && (!strings.Contains(err.Error(), test.fails) || test.conn.Password != "" && strings.Contains(err.Error(), string(test.conn.Password))) {
				t.Errorf("got %v, expected %q", err, test.fails)
			}
			if log := fixture.readLog(); strings.Count(log, "\nconnect ") != test.logins || !strings.Contains(log, test.logged) {
				t.Errorf("expected %d logins and %q in:\n%s", test.logins, test.logged, log)
			}
		})
	}
}

func TestFakeStartsRestricted(t *testing.T) {
	fixture := newFixture(t, scenario{})
	fixture.openSession(t)
	start, _, _ := strings.Cut(fixture.readLog(), "\n")
	for text, expected := range map[string]bool{"[-S -L -R 3 /nolog]": true, "AL32UTF8": true, testPassword: false, "TWO_TASK": false, "ORACLE_PATH": false} {
		if strings.Contains(start, text) != expected {
			t.Errorf("%q in %s: expected %v", text, start, expected)
		}
	}
}

func (s fixture) tryLogin(t *testing.T, c engine.Config, endpoint engine.Endpoint) error {
	t.Helper()
	assert.NoError(t, Engine{}.ValidateConfig(c))
	env := engine.NewDirectEnv(s.launcher, testPassword)
	env.Endpoint = endpoint
	session, err := Engine{}.Connect(t.Context(), c, env)
	if err == nil {
		session.Close()
	}
	return err
}

func parseConnString(t *testing.T, text string) engine.Config {
	t.Helper()
	parsed, err := connstr.ParseAs(engine.Set{Engine{}}, text, "oracle")
	assert.NoError(t, err)
	return parsed.Config
}

func TestLoginErrorClasses(t *testing.T) {
	err := newFixture(t, scenario{RevokedPackage: "DBMS_SQL"}).tryLogin(t, newConfig(withUser("proxy[jo.doe]")), engine.Endpoint{})
	assert.ErrorCode(t, err, fault.ConnectFailed, `GRANT EXECUTE ON SYS.DBMS_SQL TO "JO.DOE";`)

	err = newFixture(t, scenario{LoginError: "ORA-02391: exceeded simultaneous SESSIONS_PER_USER limit"}).tryLogin(t, newConfig(), engine.Endpoint{})
	assert.Equal(t, errors.Is(err, cli.ErrConnectionLimit), true)
}

func TestWalletReachesSQLPlus(t *testing.T) {
	wallet := filepath.Join(t.TempDir(), "my wallet")
	const tnsnames = "\ufeffdb_low = (description=(address=(protocol=tcps)(port=1)(host=low.invalid))(connect_data=(service_name=low)))\r\n" +
		"db_high = (description= (retry_count=20)\r\n# (host=old.invalid)))\r\n (address=(protocol=tcps)(port=1522)(host=adb.invalid))\r\n" +
		" (connect_data=(service_name=x_high))(security=(ssl_server_dn_match=yes)))\r\n\r\ndb_tp = (description=(address=(protocol=tcps)(host=tp.invalid)))"
	assert.NoError(t, os.CopyFS(wallet, fstest.MapFS{"tnsnames.ora": {Data: []byte(tnsnames)}, walletFile: {}}))
	for text, readsSQLNet := range map[string]bool{
		"jdbc:oracle:thin:@db_high?user=app&TNS_ADMIN=" + wallet:                             true,
		"Data Source=db_high;User Id=app;Tns_Admin=" + wallet + ";Wallet_Location=" + wallet: true,
		"jdbc:oracle:thin:@tcps://adb.invalid:1522/x_high?user=app&TNS_ADMIN=" + wallet:      false,
		"app/p@tcps://adb.invalid:1522/x_high?wallet_location=" + wallet:                     false,
		"app/p@(description=(address=(protocol=tcps)(port=1522)(host=adb.invalid))(connect_data=(service_name=x_high))" +
			"(security=(my_wallet_directory=" + wallet + ")))": false,
	} {
		fixture := newFixture(t, scenario{TLSOnly: true})
		assert.NoError(t, fixture.tryLogin(t, parseConnString(t, text), engine.Endpoint{}))
		assert.Contains(t, fixture.readLog(), "(PROTOCOL=tcps)(HOST=adb.invalid)(PORT=1522))(CONNECT_DATA=(SERVICE_NAME=x_high))"+
			"(SECURITY=(SSL_SERVER_DN_MATCH=yes)(MY_WALLET_DIRECTORY="+wallet+"))")
		assert.Equal(t, strings.Contains(fixture.readLog(), "TNS_ADMIN="+wallet), readsSQLNet)
	}
}

func TestConnStringKeys(t *testing.T) {
	for text, expected := range map[string]string{
		"Data Source=h/s;User Id=hr;Proxy User Id=app;Proxy Password=p;Incr Pool Size=5": `connect app[hr]/`,
		"oracle+oracledb://app:p@h/?service_name=s&proxy_user=hr&events=true":            `connect app[hr]/`,
		"app/p@h/s:dedicated/orcl2":                                                         "(SERVICE_NAME=s)(INSTANCE_NAME=orcl2)",
		"jdbc:oracle:thin:@h/s?user=app&oracle.jdbc.editionName=v2":                         "ORA_EDITION=v2",
		"Data Source=h/s;User Id=app;connectionInitSql=ALTER SESSION SET CURRENT_SCHEMA=hr": "schema hr",
		"app/p@(DESCRIPTION=(CONNECT_TIMEOUT=5)(ADDRESS=(HOST=h)(PORT=2))(CONNECT_DATA=(SERVER=DEDICATED)(SERVICE_NAME=s)(INSTANCE_NAME=i)))": "(PORT=2))(CONNECT_DATA=(SERVICE_NAME=s)(INSTANCE_NAME=i))",
	} {
		parsed, err := connstr.ParseAs(engine.Set{Engine{}}, text, "oracle")
		assert.NoError(t, err)
		assert.Equal(t, parsed.IgnoredKeys, nil)
		fixture := newFixture(t, scenario{})
		assert.NoError(t, fixture.tryLogin(t, parsed.Config, engine.Endpoint{}))
		assert.Contains(t, fixture.readLog(), expected)
	}
	assert.Equal(t, parseConnString(t, "app/p@tcps://h/s?ssl_server_dn_match=no").Options.SSLMode, engine.SSLVerifyCA)
	for text, expected := range map[string]string{
		"Data Source=h/s;User Id=app;DBA Privilege=SYSDBA":                                       "SYSDBA",
		"app/p@h/s?https_proxy=proxy":                                                            "proxy",
		"app/p@(DESCRIPTION=(SOURCE_ROUTE=yes)(ADDRESS=(HOST=h)(PORT=2))(CONNECT_DATA=(SID=s)))": "proxy",
		"jdbc:oracle:thin:@h/s?oracle.net.encryption_client=REQUIRED":                            "encryption",
		"oracle://app@h/s?nls_comp=LINGUISTIC":                                                   "nls_comp",
	} {
		_, err := connstr.ParseAs(engine.Set{Engine{}}, text, "oracle")
		assert.ErrorCode(t, err, fault.BadArgument, expected)
	}
}

func TestTunnelAndContainer(t *testing.T) {
	fixture, endpoint := newFixture(t, scenario{}), engine.Endpoint{Host: "127.0.0.1", Port: 7}
	assert.NoError(t, fixture.tryLogin(t, newConfig(withHost("db")), endpoint))
	assert.Contains(t, fixture.readLog(), "(HOST=127.0.0.1)(PORT=7)")
	assert.ErrorCode(t, fixture.tryLogin(t, newConfig(withSSLMode(engine.SSLVerifyFull)), endpoint), fault.BadArgument, "verify-ca")
	assert.ErrorCode(t, fixture.tryLogin(t, newConfig(withAlias("prod")), endpoint), fault.BadArgument, "tunnel")
	fixture.launcher = enginetest.FakeContainerLauncher{Launcher: fixture.launcher}
	assert.ErrorCode(t, fixture.tryLogin(t, newConfig(withAlias("prod")), engine.Endpoint{}), fault.BadArgument, "container")
}

// Approvals and stored passwords are bound to this text.
func TestTNSAdminIdentifiesServer(t *testing.T) {
	c := newConfig(withAlias("prod"))
	assert.Equal(t, descriptor().FormatServer(c), "oracle at alias prod")
	c.Options = c.Options.With(optionTNSAdmin, "/w")
	assert.Equal(t, descriptor().FormatServer(c), "oracle at alias prod tnsadmin /w")
}
