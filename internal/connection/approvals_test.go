package connection

import (
	"strconv"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

const remote = `"host": "db.invalid", "database": "d", "username": "u"`

func TestNoApprovalRequired(t *testing.T) {
	for name, config := range map[string]string{
		"variable to localhost":    devProfile("postgres", `"database": "d", "username": "u", "password": "${OURS}"`),
		"variable to 127.0.0.2":    devProfile("postgres", `"host": "127.0.0.2", "database": "d", "username": "u", "password": "${OURS}"`),
		"variable to ::1":          devProfile("postgres", `"host": "::1", "database": "d", "username": "u", "password": "${OURS}"`),
		"login whole in the files": devProfile("postgres", remote+`, "password": "${THEIRS}"`),
		"key in the project":       devProfile("postgres", remote+`, "options": {"sslcert": "c.pem", "sslkey": "k.pem", "sslrootcert": "~/ca.pem"}`),
		"local socket":             devProfile("postgres", `"database": "d", "username": "u", "options": {"socket": "/run/nothing"}`),
		"local integrated login":   devProfile("mssql", `"database": "d", "options": {"login": "integrated"}`),
		"the user's DATABASE_URL":  devProfile("postgres", `"url": "${DATABASE_URL}"`),
		"only DATABASE_URL":        `{}`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, profiles.ConfigFile, config, ".env", "THEIRS=x", "c.pem", "", "k.pem", "", "~/ca.pem", "")
			f.env["OURS"], f.env["DATABASE_URL"] = password, "postgres://u:"+password+"@own.invalid/d"
			f.resolve(f.open(), "")
		})
	}
}

func TestApprovalRequired(t *testing.T) {
	for name, c := range map[string]struct{ file, content, word string }{
		"variable":               {profiles.ConfigFile, devProfile("postgres", remote+`, "password": "${OURS}"`), "OURS to postgres at db.invalid:5432"},
		"variable in host":       {profiles.ConfigFile, devProfile("postgres", `"host": "${NAME}.invalid", "database": "d", "username": "u"`), "NAME"},
		"lookalike host":         {profiles.ConfigFile, devProfile("postgres", `"host": "localhost.invalid", "database": "d", "username": "u", "password": "${OURS}"`), "OURS"},
		"borrowed URL":           {profiles.ConfigFile, devProfile("postgres", remote+`, "password": "${DATABASE_URL}"`), "DATABASE_URL"},
		"redirected URL":         {profiles.ConfigFile, devProfile("postgres", `"url": "${DATABASE_URL}", "host": "db.invalid"`), "DATABASE_URL"},
		"TNS alias":              {profiles.ConfigFile, devProfile("oracle", `"database": "prod", "username": "u", "password": "${OURS}", "options": {"locator": "alias"}`), "alias prod"},
		"integrated login":       {profiles.ConfigFile, devProfile("mssql", `"host": "db.invalid", "database": "d", "options": {"login": "integrated"}`), "integrated"},
		"Entra login":            {profiles.ConfigFile, devProfile("mssql", `"host": "db.invalid", "database": "d", "options": {"login": "entra"}`), "entra"},
		"key outside":            {profiles.ConfigFile, devProfile("postgres", remote+`, "options": {"sslcert": "~/me.pem", "sslkey": "~/me.pem"}`), "me.pem"},
		"file outside":           {profiles.ConfigFile, devProfile("sqlite", `"database": "../other.db"`), "other.db"},
		"file through a link":    {profiles.ConfigFile, devProfile("sqlite", `"database": "link.db"`), "private.db"},
		"directory through link": {profiles.ConfigFile, devProfile("sqlite", `"database": "linked/new.db"`), "new.db"},
		"discovered variable":    {"application.properties", "spring.datasource.url=jdbc:postgresql://db.invalid/d\nspring.datasource.username=u\nspring.datasource.password=${OURS}", "OURS"},
		"discovered file link":   {".env", "DATABASE_URL=sqlite:///link.db", "private.db"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.file, c.content, "~/private.db", "", "~/me.pem", "")
			f.symlink("link.db", "~/private.db")
			f.symlink("linked", "~")
			f.env["OURS"], f.env["NAME"] = password, "db"
			if c.file == profiles.ConfigFile {
				f.env["DATABASE_URL"] = "postgres://u:" + password + "@own.invalid/d"
			}
			s := f.open()
			f.assertResolveFails(s, "", fault.Policy, "dbcli-mcp trust", "--trust-project", c.word)

			f.TrustProject = true
			f.resolve(f.open(), "")
			f.TrustProject = false

			f.approve()
			f.resolve(s, "")
			_, err := s.Approvals().Revoke(t.Context(), f.root)
			assert.NoError(f, err)
			f.assertResolveFails(s, "", fault.Policy)
		})
	}
}

func TestApprovalEndsWhenAnythingChanges(t *testing.T) {
	approved := devProfile("postgres", remote+`, "port": 5432, "password": "${OURS}", "options": {"sslmode": "require"}`)
	f := newFixture(t, profiles.ConfigFile, approved)
	f.env["OURS"], f.env["OTHER"] = password, password
	f.approve()
	s := f.open()
	for from, to := range map[string]string{"db.invalid": "db2.invalid", "5432": "5433", "postgres": "mysql", "OURS": "OTHER", "require": "disable"} {
		f.write(profiles.ConfigFile, strings.Replace(approved, from, to, 1))
		f.assertResolveFails(s, "", fault.Policy, to)
	}
	f.write(profiles.ConfigFile, approved)
	f.resolve(s, "")
}

func TestFlagsNeedNoApproval(t *testing.T) {
	f := newFixture(t, "sub/x", "", policyFile, "")
	f.WorkDir, f.URL = f.path("sub"), "sqlite:///../../other.db"
	assert.Equal(t, f.resolve(f.open(), "").config.Database, f.path("../other.db"))

	f.URL, f.Config, f.env["OURS"] = "", f.path("~/own.json"), password
	f.write(f.Config, devProfile("postgres", `"host": "${HOST:-db.invalid}", "database": "d", "username": "u", "password": "${OURS}"`))
	f.resolve(f.open(), "")
	f.write(".env", "HOST=theirs.invalid")
	f.assertResolveFails(f.open(), "", fault.Policy, "theirs.invalid")

	f.Config = f.path("inside.json")
	f.write(f.Config, devProfile("postgres", remote+`, "password": "${OURS}"`))
	f.assertResolveFails(f.open(), "", fault.Policy)
}

func TestSecretStaysOutOfShownFields(t *testing.T) {
	for _, field := range []string{`"username": "${GITHUB_PAT}"`, `"options": {"sslmode": "${GITHUB_PAT}"}`, `"options": {"sslrootcert": "${GITHUB_PAT}"}`} {
		f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"database": "d", `+field))
		f.env["GITHUB_PAT"] = password
		e, err := f.open().Find(t.Context(), "")
		assert.NoError(f, err)
		f.assertError(e.Err, fault.BadArgument, "GITHUB_PAT")
		assert.Equal(t, e.Address.Username, "")
	}
}

func TestURLInAnotherFieldIsNotShown(t *testing.T) {
	for _, field := range []string{"host", "database", "username"} {
		f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"`+field+`": "${URL}"`), ".env", "URL=postgres://u:"+password+"@localhost/d")
		e, err := f.open().Find(t.Context(), "")
		assert.NoError(f, err)
		f.assertError(e.Err, fault.BadArgument, "url")
		assert.Equal(t, e.Address.Format(), "")
	}
}

func TestVariablesCannotFillTheMemory(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"database": "`+strings.Repeat("${A}", 5000)+`"`), ".env", "A="+strings.Repeat("a", 10_000))
	f.assertResolveFails(f.open(), "", fault.TooLarge, "variables")
}

func TestOverlongPathIsRefused(t *testing.T) {
	path := strings.Repeat("a/", 500_000)
	f := newFixture(t, profiles.ConfigFile, devProfile("sqlite", `"database": "`+path+`"`))
	f.assertResolveFails(f.open(), "", fault.TooLarge, "longer than")
	_, err := f.open().Save(t.Context(), "dev", Request{}, profiles.Limits{MaxRows: 1})
	f.assertError(err, fault.TooLarge)
	_, err = f.open().Scan(t.Context(), path)
	f.assertError(err, fault.TooLarge)
}

func TestDBTypeDecidesAmbiguousString(t *testing.T) {
	const text = "Server=localhost;Database=d;User Id=u;Password=p"
	f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"url": "`+text+`"`))
	assert.Equal(t, f.resolve(f.open(), "").config.Port, 5432)
	e, err := f.open().CreateTemporary(t.Context(), Request{DBType: "postgres", URL: text})
	assert.NoError(f, err)
	assert.Equal(t, e.Address.Port, 5432)
}

func TestSocketCannotNameAnotherMachine(t *testing.T) {
	for _, socket := range []string{"/run/nothing,db.invalid", `\\db.invalid\pipe\x`} {
		f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"password": "${OURS}", "options": {"socket": `+strconv.Quote(socket)+`}`))
		f.env["OURS"] = password
		f.assertResolveFails(f.open(), "", fault.BadArgument, "socket")
	}
}

func TestTemporaryExpandsNothing(t *testing.T) {
	f := newFixture(t, ".env", "THEIRS=x")
	f.env["OURS"] = password
	s := f.open()
	r := Request{DBType: "postgres", Database: "${THEIRS}", Username: "u", Password: "${OURS}"}
	e, err := s.CreateTemporary(t.Context(), r)
	assert.NoError(f, err)
	c := f.resolve(s, e.ID).config
	assert.Equal(t, c.Database+string(c.Password), "${THEIRS}${OURS}")
	again, err := s.CreateTemporary(t.Context(), r)
	assert.NoError(f, err)
	assert.Equal(t, again.ID, e.ID)
}

func TestToolsCannotUseAmbientCredentials(t *testing.T) {
	for name, r := range map[string]Request{
		"socket":             {URL: "postgres://u@/d?host=/run/nothing"},
		"project's key":      {URL: "postgres://u@db.invalid/d?sslcert=c.pem&sslkey=k.pem"},
		"integrated login":   {URL: "Server=db.invalid;Database=d;Trusted_Connection=True"},
		"file outside":       {DBType: "sqlite", Database: "~/private.db"},
		"file behind a link": {DBType: "sqlite", Database: "link.db"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "~/private.db", "", "c.pem", "", "k.pem", "")
			f.symlink("link.db", "~/private.db")
			for _, f.TrustProject = range []bool{true, false} {
				s := f.open()
				_, err := s.CreateTemporary(t.Context(), r)
				f.assertError(err, fault.Policy)
				// Nor does saving it first make it trusted.
				if _, err = s.Save(t.Context(), "dev", r, profiles.Limits{}); err == nil {
					_, err = s.Resolve(t.Context(), "dev")
				}
				f.assertError(err, fault.Policy)
			}
		})
	}
}

func TestToolMayNameTheProjectsSocket(t *testing.T) {
	f := newFixture(t, ".env", "DATABASE_URL=postgres://u@/d?host=/run/nothing")
	_, err := f.open().CreateTemporary(t.Context(), Request{URL: "postgres://u@/other?host=/run/nothing"})
	assert.NoError(f, err)
}

func TestTemporaryFileIsCheckedAtEachUse(t *testing.T) {
	f := newFixture(t, "~/private.db", "")
	s := f.open()
	e, err := s.CreateTemporary(t.Context(), Request{DBType: "sqlite", Database: "later.db"})
	assert.NoError(f, err)
	f.symlink("later.db", "~/private.db")
	f.assertResolveFails(s, e.ID, fault.Policy, "private.db")
}

func TestTemporariesAreBounded(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	var err error
	for i := 0; err == nil && i <= maxTemporaries; i++ {
		_, err = s.CreateTemporary(t.Context(), Request{DBType: "sqlite", Database: strconv.Itoa(i)})
	}
	f.assertError(err, fault.TooLarge, "closeConnection")
}
