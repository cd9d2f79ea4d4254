package mssql

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// The help texts of the clients, shortened.
const (
	goHelp     = "sqlcmd: Install/Create/Query SQL Server\n--authentication-method\n-F,--host-name-in-certificate\n--server-name"
	oldGoHelp  = "sqlcmd: Install/Create/Query SQL Server\n--authentication-method\n-F,--format"
	odbc17Help = "Microsoft (R) SQL Server Command Line Tool\nVersion 17.10.0001.1 Linux\n[-N Encrypt Connection][-C Trust Server Certificate]"
	odbc18Help = "Microsoft (R) SQL Server Command Line Tool\nVersion 18.4.0001.1 Linux\n[-N[s|m|o] Encrypt Connection][-F hostname in certificate]"
)

func parseConnString(t *testing.T, text string) engine.Config {
	t.Helper()
	parsed, err := connstr.ParseAs(engine.Set{Engine{}}, text, "mssql")
	assert.NoError(t, err)
	return parsed.Config
}

func TestValidateConfig(t *testing.T) {
	newConfig := func(host, username string, options ...string) engine.Config {
		c := engine.Config{Host: host, Username: username}
		for pair := range slices.Chunk(options, 2) {
			c.Options = c.Options.With(pair[0], pair[1])
		}
		return c
	}
	withPassword := func(c engine.Config) engine.Config {
		c.Password = "secret"
		return c
	}
	for _, c := range []engine.Config{
		newConfig(".", "app", "instance", "SQLEXPRESS"), newConfig("(LocalDB)", "app"), newConfig("(local)", "app"), newConfig("::1", "app"),
		newConfig("db", "", "login", "integrated"), newConfig("db", "", "login", "entra"), newConfig("db", "app", "sslmode", "verify-full"),
	} {
		assert.NoError(t, Engine{}.ValidateConfig(c))
	}
	for _, c := range []engine.Config{
		newConfig("", "app"), newConfig("admin:db", "app"), newConfig(`\\db\pipe\x`, "app"), newConfig("db,1", "app"), newConfig("a%b", "app"),
		newConfig("db", "app", "instance", "a;b"), newConfig("db", "app", "instance", "-i"), newConfig("db", ""), newConfig("db", "/Q"),
		{Host: "db", Username: "app", Database: "-i"}, {Host: "db", Username: "app", Database: "x};Trusted_Connection=yes"},
		newConfig("db", "app", "sslmode", "verify-ca"), newConfig("db", "app", "sslrootcert", "ca.pem"),
		newConfig("db", "app", "encrypt", "strict", "sslmode", "require"), newConfig("db", "app", "hostnameincertificate", "-Q x"),
		newConfig("db", "app", "login", "integrated"), withPassword(newConfig("db", "", "login", "entra")),
		newConfig("db", "app", "login", "entra", "sslmode", "disable"), newConfig("db", "app", "entramethod", "default"),
		withPassword(newConfig("db", "app", "login", "entra", "entramethod", "default")),
	} {
		if err := (Engine{}).ValidateConfig(c); !fault.Is(err, fault.BadArgument) || fault.From(err).Hint == "" {
			t.Errorf("%+v: error is %v, expected BAD_ARGUMENT with a hint", c, err)
		}
	}
}

// TestArguments starts no client. Each attempt's arguments follow a |.
func TestArguments(t *testing.T) {
	const sqlLogin, windowsLogin = ";User Id=app;Password=secret", ";Integrated Security=true"
	const entra = "Server=db;Authentication=Active Directory "
	env := engine.ConnectEnv{Launcher: cli.NewHostLauncher(func(string) string { return "" })}
	for _, c := range []struct {
		help, goos, connString, expected string
		isTunnel                         bool
	}{
		{help: goHelp, connString: "Server=[::1]" + sqlLogin, expected: "tcp:[::1],1433 -N -C -U app | tcp:[::1],1433 -N disable -U app"},
		{help: odbc17Help, connString: "Server=[fd00::1]" + sqlLogin, expected: "tcp:fd00::1,1433 -N -C -U app"},
		{help: goHelp, goos: "windows", connString: `Server=db\ENV1` + sqlLogin, expected: `tcp:db\ENV1 -N -C -U app`},
		{help: goHelp, goos: "windows", connString: `Server=db\ENV1,1434` + sqlLogin, expected: "tcp:db,1434 -N -C -U app"},

		// On Windows, this machine's instances are reached without TCP.
		{help: goHelp, goos: "windows", connString: `Server=.\SQLEXPRESS` + windowsLogin, expected: `localhost\SQLEXPRESS -N -C -E | localhost\SQLEXPRESS -N disable -E`},
		{help: goHelp, goos: "windows", connString: `Server=mypc\SQLEXPRESS;Encrypt=True;TrustServerCertificate=True` + windowsLogin, expected: `mypc\SQLEXPRESS -N -C -E`},
		{help: goHelp, goos: "windows", connString: `Server=lpc:mypc\SQLEXPRESS;Encrypt=True` + windowsLogin, expected: `localhost\SQLEXPRESS -N -E`},
		{help: odbc17Help, goos: "windows", connString: "Server=(local);Encrypt=True" + windowsLogin, expected: "localhost -N -f 65001 -E"},
		{help: goHelp, goos: "windows", connString: "Server=localhost,1433;Encrypt=True" + windowsLogin, expected: "tcp:localhost,1433 -N -E"},
		{help: goHelp, goos: "windows", connString: `Server=(localdb)\MSSQLLocalDB;Encrypt=True` + windowsLogin, expected: "pipe -C -E"},
		{help: odbc18Help, goos: "windows", connString: `Server=(localdb)\MSSQLLocalDB;Encrypt=True` + windowsLogin, expected: "pipe -No -C -f 65001 -E"},

		// Without Encrypt, another host never gets the password in plaintext.
		{help: goHelp, connString: "Server=db.example.com" + sqlLogin, expected: "tcp:db.example.com,1433 -N -U app"},
		{help: goHelp, connString: "Server=db.example.com;TrustServerCertificate=True" + sqlLogin, expected: "tcp:db.example.com,1433 -N -C -U app"},
		{help: goHelp, connString: "Server=db.example.com;Provider=System.Data.SqlClient" + sqlLogin, expected: "tcp:db.example.com,1433 -N -C -U app"},
		{help: goHelp, connString: "Server=db;Driver={ODBC Driver 18 for SQL Server}" + sqlLogin, expected: "tcp:db,1433 -N -U app"},
		{help: goHelp, connString: "Server=db;Driver={ODBC Driver 17 for SQL Server}" + sqlLogin, expected: "tcp:db,1433 -N -C -U app"},
		{help: goHelp, connString: "jdbc:sqlserver://db.example.com;user=app", expected: "tcp:db.example.com,1433 -N -U app"},
		{help: goHelp, connString: "mssql://app@x.database.windows.net", expected: "tcp:x.database.windows.net,1433 -N -U app"},
		{help: goHelp, connString: "Server=db;Encrypt=False" + sqlLogin, expected: "tcp:db,1433 -N -C -U app | tcp:db,1433 -C -U app"},
		{help: odbc17Help, connString: "Server=db;Encrypt=disable" + sqlLogin, expected: "tcp:db,1433 -C -U app"},
		{help: odbc18Help, connString: "Server=db;Encrypt=disable" + sqlLogin, expected: "tcp:db,1433 -No -C -U app"},

		{help: odbc18Help, connString: "Server=db;Encrypt=Strict;HostNameInCertificate=c" + sqlLogin, expected: "tcp:db,1433 -Ns -F c -U app"},
		{help: odbc17Help, connString: "Server=db;Encrypt=Strict" + sqlLogin, expected: "this sqlcmd cannot use strict encryption"},
		{help: odbc18Help, connString: "Server=db;ApplicationIntent=ReadOnly;MultiSubnetFailover=True" + sqlLogin, expected: "tcp:db,1433 -N -C -K ReadOnly -M -U app"},
		{help: oldGoHelp, connString: "jdbc:sqlserver://x.database.windows.net;user=app;encrypt=true;hostNameInCertificate=*.database.windows.net", expected: "tcp:x.database.windows.net,1433 -N -U app"},

		{help: odbc18Help, isTunnel: true, connString: "Server=db;Encrypt=True" + sqlLogin, expected: "tcp:127.0.0.1,7 -N -F db -U app"},
		{help: oldGoHelp, isTunnel: true, connString: "Server=localhost" + sqlLogin, expected: "tcp:127.0.0.1,7 -N -C -U app"},
		{help: oldGoHelp, isTunnel: true, connString: "Server=db;Encrypt=True" + sqlLogin, expected: "this sqlcmd cannot verify a certificate for a name other than the address that it dials"},

		{help: odbc18Help, connString: "Server=db" + windowsLogin, expected: "tcp:db,1433 -N -C -E"},
		{help: goHelp, connString: "Server=db" + windowsLogin, expected: "go-sqlcmd has an integrated login only on Windows"},
		{help: goHelp, connString: entra + "Default", expected: "tcp:db,1433 -N ActiveDirectoryDefault"},
		{help: goHelp, connString: entra + "Default;User Id=id", expected: "tcp:db,1433 -N ActiveDirectoryDefault AZURE_CLIENT_ID=id"},
		{help: goHelp, connString: entra + "Interactive", expected: "tcp:db,1433 -N ActiveDirectoryInteractive"},
		{help: goHelp, connString: entra + "MSI;User Id=id", expected: "tcp:db,1433 -N ActiveDirectoryManagedIdentity -U id"},
		{help: goHelp, connString: entra + "Service Principal" + sqlLogin, expected: "tcp:db,1433 -N ActiveDirectoryServicePrincipal -U app"},
		{help: odbc18Help, connString: entra + "Password" + sqlLogin, expected: "tcp:db,1433 -N -G -U app"},
		{help: odbc18Help, connString: entra + "Default", expected: "this sqlcmd cannot use the Entra method default"},
	} {
		client, ok := identifySqlcmd("sqlcmd", c.help)
		assert.Equal(t, ok, true)
		client.goos, client.hostName = cmp.Or(c.goos, "linux"), "MYPC"
		config := parseConnString(t, c.connString)
		assert.NoError(t, Engine{}.ValidateConfig(config))
		env.Endpoint = engine.Endpoint{}
		if c.isTunnel {
			env.Endpoint = engine.Endpoint{Host: "127.0.0.1", Port: 7}
		}
		server := client.formatServer(config, env.Endpoint)
		if isLocalDB(config) {
			server = "pipe"
		}
		var attempts []string
		for _, mode := range client.listTLSModes(config, env.Endpoint) {
			command, err := client.buildCommand(config, server, mode, env)
			if err != nil {
				attempts = append(attempts, err.Error())
				continue
			}
			args := strings.Join(command.Args, " ")
			assert.Contains(t, args, " -x -y 0 -I -l 30 ")
			assert.Equal(t, slices.Contains(command.Args, "--driver-logging-level"), !client.isODBC)
			assert.Equal(t, slices.Contains(command.Env, "SQLCMDPASSWORD=secret"), config.Password != "")
			if slices.Contains(command.Env, "AZURE_CLIENT_ID=id") {
				args += " AZURE_CLIENT_ID=id"
			}
			attempts = append(attempts, strings.NewReplacer("-S ", "", " -x -y 0 -I -l 30", "", " --driver-logging-level 1", "", " --authentication-method", "").Replace(args))
		}
		if actual := strings.Join(attempts, " | "); actual != c.expected {
			t.Errorf("%s:\n got      %s\n expected %s", c.connString, actual, c.expected)
		}
	}
	if _, ok := identifySqlcmd("sqlcmd", "usage: sqlcmd [options] [alias]"); ok {
		t.Error("another program of that name was accepted")
	}
}

func TestConnStringKeys(t *testing.T) {
	engines := engine.Set{Engine{}}
	for _, text := range []string{
		"Server=db;User Id=app;MultipleActiveResultSets=true;Persist Security Info=False;Connect Timeout=30;Column Encryption Setting=Disabled;ApplicationIntent=ReadWrite",
		`Server=(localdb)\v11.0;AttachDbFilename=|DataDirectory|\a.mdf;Initial Catalog=a;Integrated Security=True;User Instance=False`,
		"jdbc:sqlserver://db;user=app;sendStringParametersAsUnicode=false;loginTimeout=30;authentication=SqlPassword",
		"sqlserver://db;database=a;user=app;connectionLimit=5;isolationLevel=READ COMMITTED;schema=dbo",
	} {
		parsed, err := connstr.ParseAs(engines, text, "mssql")
		assert.NoError(t, err)
		assert.Equal(t, parsed.IgnoredKeys, nil)
	}
	for text, expected := range map[string]string{
		"jdbc:jtds:sqlserver://db/a;domain=CORP;user=app":                                "domain",
		"jdbc:sqlserver://db;integratedSecurity=true;authenticationScheme=NTLM;user=app": "authenticationScheme",
		"Server=db;User Instance=True":                                                   "User Instance",
		"Server=db;Column Encryption Setting=Enabled":                                    "ciphertext",
		"Server=db;QuotedId=No":                                                          "QuotedId",
		"Server=db;Authentication=Active Directory Device Code Flow":                     "Entra method",
		"Server=db;Authentication=ntlm":                                                  "Authentication",
	} {
		_, err := connstr.ParseAs(engines, text, "mssql")
		assert.ErrorCode(t, err, fault.BadArgument, expected)
	}
}

// writeFakeProgram writes a shell script into a new directory, which it returns.
func writeFakeProgram(t *testing.T, name, script string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the fake program is a shell script")
	}
	directory := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte("#!/bin/sh\n"+script), 0o700))
	return directory
}

func newLauncherWithPath(directories ...string) cli.Launcher {
	path := strings.Join(directories, string(os.PathListSeparator))
	return cli.NewHostLauncher(func(name string) string { return map[string]string{"PATH": path}[name] })
}

func TestGoSqlcmdIsPreferred(t *testing.T) {
	odbcDirectory := writeFakeProgram(t, "sqlcmd", "echo '"+odbc18Help+"'")
	goDirectory := filepath.Dir(testdb.Tool(t, "sqlcmd", "sqlcmd"))
	for _, launcher := range []cli.Launcher{newLauncherWithPath(odbcDirectory, goDirectory), newLauncherWithPath(goDirectory, odbcDirectory)} {
		for connString, expected := range map[string]string{"Server=db;User Id=app": goDirectory, "Server=db;Integrated Security=true": odbcDirectory} {
			client, err := findSqlcmd(t.Context(), parseConnString(t, connString), launcher)
			assert.NoError(t, err)
			assert.Equal(t, filepath.Dir(client.path), expected)
		}
	}
}

func TestStartLocalDB(t *testing.T) {
	const pipe = `np:\\.\pipe\LOCALDB#1A2B3C4D\tsql\query`
	launcher := newLauncherWithPath(writeFakeProgram(t, "sqllocaldb", "[ \"$2\" = MSSQLLocalDB ] || { echo no such instance; exit; }\n"+
		"[ \"$1\" = info ] && printf 'State: Running\\r\\nInstance pipe name: %s\\r\\n' '"+pipe+"'\n"))
	server, err := startLocalDB(t.Context(), "", launcher)
	assert.NoError(t, err)
	assert.Equal(t, server, pipe)
	_, err = startLocalDB(t.Context(), "other", launcher)
	assert.ErrorCode(t, err, fault.ConnectFailed, "no such instance")
}
