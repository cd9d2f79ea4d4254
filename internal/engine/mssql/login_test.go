package mssql

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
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

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	f := newFixture(t)
	c := f.getConfig()
	c.Password = "not-the-password"
	err := f.tryLogin(c)
	if !errors.Is(err, cli.ErrLoginRefused) || strings.Count(err.Error(), "Login failed for user 'app'") != 1 {
		t.Errorf("got %v", err)
	}
	logins, _ := f.getLog()
	assert.Equal(t, len(logins), 1)
}

func TestStoredLoginAndStartupScriptAreIgnored(t *testing.T) {
	f := newFixture(t)
	home := t.TempDir()
	config := "version: v1\nendpoints: [{name: e, endpoint: {address: 127.0.0.1, port: 1}}]\ncurrentcontext: c\n" +
		"contexts: [{name: c, context: {endpoint: e, user: u}}]\nusers: [{name: u, authentication-type: basic, basic-auth: " +
		"{username: sa, password-encryption: none, password: " + base64.StdEncoding.EncodeToString([]byte("stored")) + "}}]\n"
	startup := filepath.Join(home, "startup.sql")
	if err := errors.Join(
		os.Mkdir(filepath.Join(home, ".sqlcmd"), 0o700),
		os.WriteFile(filepath.Join(home, ".sqlcmd", "sqlconfig"), []byte(config), 0o600),
		os.WriteFile(startup, []byte("SELECT 'startup'\nGO\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	f.env["HOME"], f.env["USERPROFILE"], f.env["SQLCMDINI"], f.env["SQLCMDPASSWORD"] = home, home, startup, "inherited"
	f.openSession()
	logins, batches := f.getLog()
	assert.Equal(t, logins, []login{{User: "app", Password: fakePassword, Database: "my shop"}})
	assert.Equal(t, len(batches), 1)

	// An Entra login passes HOME on, so the variables alone must keep the file out too.
	client := sqlcmd{path: testdb.Tool(t, "sqlcmd", "sqlcmd")}
	command, err := client.buildCommand(f.getConfig(), client.formatServer(f.getConfig(), engine.Endpoint{}), engine.SSLDisable, engine.ConnectEnv{Launcher: f.newLauncher()})
	assert.NoError(t, err)
	command.Env = append(command.Env, "HOME="+home, "USERPROFILE="+home)
	process, err := f.newLauncher().Start(command)
	if err != nil {
		t.Fatal(err)
	}
	defer process.Close()
	assert.NoError(t, (&session{Process: process, script: script{marker: "#AAAAAAAAAAAAAAAA"}}).handshake(t.Context(), engine.Options{}))
}

func TestTLSModes(t *testing.T) {
	files := testdb.NewCertificates(t, t.TempDir())
	valid, err := tls.LoadX509KeyPair(files.Cert, files.Key) // for localhost
	assert.NoError(t, err)
	negativeSerial := valid
	negativeSerial.Leaf, negativeSerial.Certificate = nil, [][]byte{slices.Clone(valid.Certificate[0])}
	serialBytes := valid.Leaf.SerialNumber.Bytes()
	der := negativeSerial.Certificate[0]
	der[bytes.Index(der, serialBytes)] = 0x81

	const plain, encrypted, refused = "plain", "encrypted", "refused"
	for _, c := range []struct {
		settings    string
		certificate *tls.Certificate
		// tunnelTo is the host in the Config, while the fake server is the endpoint.
		tunnelTo            string
		isTrusted, isStrict bool
		expected            string
	}{
		{certificate: &valid, expected: encrypted},
		{certificate: &negativeSerial, expected: encrypted},
		{expected: plain},
		{settings: "sslmode=allow", expected: plain},
		{settings: "sslmode=disable", certificate: &valid, expected: plain},
		{settings: "sslmode=require", certificate: &valid, expected: encrypted},
		{settings: "sslmode=require", certificate: &negativeSerial, expected: encrypted},
		{settings: "sslmode=require", expected: refused},
		{settings: "Encrypt=True", expected: refused},
		{settings: "Encrypt=True", certificate: &valid, expected: refused},
		{settings: "Encrypt=True", certificate: &valid, isTrusted: true, expected: encrypted},
		{settings: "Encrypt=True;Server=127.0.0.1", certificate: &valid, isTrusted: true, expected: refused},
		{settings: "Encrypt=True;Server=127.0.0.1;HostNameInCertificate=localhost", certificate: &valid, isTrusted: true, expected: encrypted},
		{settings: "Encrypt=Strict", certificate: &valid, isTrusted: true, isStrict: true, expected: encrypted},
		{settings: "Encrypt=Strict;TrustServerCertificate=True", certificate: &valid, isStrict: true, expected: refused},

		{tunnelTo: "db", expected: refused},
		{tunnelTo: "db", certificate: &valid, expected: encrypted},
		{tunnelTo: "db", settings: "Encrypt=False", expected: plain},
		{tunnelTo: "db.invalid", certificate: &valid, isTrusted: true, expected: refused},
		{tunnelTo: "localhost", expected: refused},
		{tunnelTo: "localhost", settings: "Encrypt=True", certificate: &valid, isTrusted: true, expected: encrypted},
	} {
		if c.isTrusted && runtime.GOOS != "linux" {
			continue // other systems do not read SSL_CERT_FILE
		}
		f := newFixture(t)
		f.isStrict = c.isStrict
		if c.isTrusted {
			f.env["SSL_CERT_FILE"] = files.CA
		}
		if c.certificate != nil {
			f.tls = &tls.Config{Certificates: []tls.Certificate{*c.certificate}, MaxVersion: tls.VersionTLS12}
		}
		config := parseConnString(t, "Server="+cmp.Or(c.tunnelTo, "localhost")+";User Id=app;"+c.settings)
		config.Password = fakePassword
		if port := f.getConfig().Port; c.tunnelTo == "" {
			config.Port = port
		} else {
			f.endpoint = engine.Endpoint{Host: "127.0.0.1", Port: port}
		}
		err := f.tryLogin(config)
		actual := "another error"
		switch logins, _ := f.getLog(); {
		case len(logins) == 0 && errors.Is(err, errTLSFailed):
			actual = refused
		case err == nil && logins[0].IsEncrypted:
			actual = encrypted
		case err == nil:
			actual = plain
		}
		if actual != c.expected {
			t.Errorf("%q to %q: got %s (%v), expected %s", c.settings, c.tunnelTo, actual, err, c.expected)
		}
	}
}

func TestIntentAndLanguageReachTheServer(t *testing.T) {
	f := newFixture(t)
	c := parseConnString(t, "Server=localhost;Database=d;User Id=app;ApplicationIntent=ReadOnly;Current Language=Français")
	c.Port, c.Password = f.getConfig().Port, fakePassword
	assert.NoError(t, f.tryLogin(c))
	logins, batches := f.getLog()
	assert.Equal(t, logins[0].IsReadOnly, true)
	assert.Contains(t, batches[0], "SET LANGUAGE")
	assert.Equal(t, listEncodedTexts(batches[0]), []string{"Français"})
}

func TestMissingPasswordStartsNoLogin(t *testing.T) {
	f := newFixture(t)
	c := f.getConfig()
	c.Password = ""
	assert.ErrorCode(t, f.tryLogin(c), fault.ConnectFailed, "No password was supplied")
	logins, _ := f.getLog()
	assert.Equal(t, len(logins), 0)
}

func TestAttachDBFilenameDoesNotOpenDefaultDatabase(t *testing.T) {
	f := newFixture(t)
	c := parseConnString(t, `Server=localhost;User Id=app;AttachDbFilename=|DataDirectory|\a.mdf`)
	c.Port, c.Password = f.getConfig().Port, fakePassword
	assert.ErrorCode(t, f.tryLogin(c), fault.BadArgument, "AttachDbFilename", "give that name as Database")
	c.Database = "a"
	assert.NoError(t, f.tryLogin(c))
}

func TestPausedDatabaseIsRetried(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.loginErrors = []string{"Database 'my shop' on server 'x' is not currently available. Please retry the connection later."}
	assert.NoError(t, f.tryLogin(f.getConfig()))
}

func TestConnectionLimitIsReported(t *testing.T) {
	f := newFixture(t)
	f.loginErrors = []string{"Could not connect because the maximum number of '1' user connections has already been reached."}
	assert.Equal(t, errors.Is(f.tryLogin(f.getConfig()), cli.ErrConnectionLimit), true)
}

func TestConnectionStringsReachTheServer(t *testing.T) {
	for form, password := range map[string]string{
		"Server=tcp:127.0.0.1,%d;Initial Catalog=my shop;User ID=app;Password='%s';Encrypt=%t;TrustServerCertificate=True": fakePassword,
		"jdbc:sqlserver://127.0.0.1:%d;databaseName=my shop;user=app;password={%s};encrypt=%t;trustServerCertificate=true": fakePassword,
		"sqlserver://%[2]s@127.0.0.1:%[1]d?database=my%%20shop&encrypt=%[3]t&TrustServerCertificate=true":                  url.UserPassword("app", fakePassword).String(),
	} {
		// The server has no TLS, so a string that asks for it must not log in.
		for _, encrypt := range []bool{false, true} {
			f := newFixture(t)
			c, err := connstr.Parse(engine.Set{Engine{}}, fmt.Sprintf(form, f.getConfig().Port, password, encrypt))
			if err = cmp.Or(err, Engine{}.ValidateConfig(c)); err != nil {
				t.Fatalf("%s: %v", form, err)
			}
			var expected []login
			if !encrypt {
				expected = []login{{User: "app", Password: fakePassword, Database: "my shop"}}
			}
			assert.Equal(t, errors.Is(f.tryLogin(c), errTLSFailed), encrypt)
			logins, _ := f.getLog()
			assert.Equal(t, logins, expected)
		}
	}
}

func TestSchemaMustBeTheLoginsOwn(t *testing.T) {
	f := newFixture(t)
	c := f.getConfig()
	for schema, accepted := range map[string]bool{"DBO": true, "sales": false} {
		c.Options.Schema = schema
		if err := f.tryLogin(c); (err == nil) != accepted || fault.Is(err, fault.BadArgument) == accepted {
			t.Errorf("schema %s: %v", schema, err)
		}
	}
}

func TestServerThatRoundsFloatsIsRefused(t *testing.T) {
	f := newFixture(t)
	f.handleBatch = func(c *peer, batch string) {
		p := &printer{c, findMarker(batch)}
		p.printServer(0.3, false)
	}
	if err := f.tryLogin(f.getConfig()); err == nil || !strings.Contains(err.Error(), "float") {
		t.Errorf("got %v", err)
	}
}

func TestLoginErrors(t *testing.T) {
	const odbc = "Sqlcmd: Error: Microsoft ODBC Driver 18 for SQL Server : "
	for _, c := range []struct {
		messages       []string
		refused, noTLS bool
	}{
		{messages: []string{odbc + "Login failed for user 'a'.."}, refused: true},
		{messages: []string{odbc + "Login failed for user 'a'..", odbc + `Cannot open database "x" requested by the login.`}},
		{messages: []string{odbc + "Login timeout expired."}},
		{messages: []string{odbc + "SSL Provider: unsupported protocol."}, noTLS: true},
		{messages: []string{`parse "sqlserver://a:secret@h": invalid port`}},
		{},
	} {
		err := newLoginError(c.messages)
		if !fault.Is(err, fault.ConnectFailed) || errors.Is(err, cli.ErrLoginRefused) != c.refused ||
			errors.Is(err, errTLSFailed) != c.noTLS || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
