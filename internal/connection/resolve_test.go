package connection

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

const localEnv = "DATABASE_URL=postgres://app:" + password + "@localhost/found\n"

func TestDefaultOrder(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	f.assertResolveFails(s, "", fault.NoConnection, "createTemporaryConnection")

	first, err := s.CreateTemporary(t.Context(), Request{DBType: "PG", Database: "one", Username: "u"})
	assert.NoError(f, err)
	assert.Equal(t, f.resolve(s, "").ID, first.ID)
	second, err := s.CreateTemporary(t.Context(), Request{URL: "postgres://u@localhost/two"})
	assert.NoError(f, err)
	f.assertResolveFails(s, "", fault.NoConnection, first.ID, second.ID)

	f.write(".env", localEnv)
	found := f.resolve(s, "")
	assert.Equal(t, found.Origin, OriginDiscovered)
	assert.Equal(t, found.Root, f.root)
	assert.Equal(t, found.Limits, profiles.Limits{TimeoutSeconds: 30, MaxRows: 500, MaxBytes: 32768, MaxConcurrent: 5})

	f.write(profiles.ConfigFile, devProfile("postgres", `"database": "saved", "username": "u"`))
	assert.Equal(t, f.resolve(s, "").config.Database, "saved")
	assert.Equal(t, f.resolve(s, found.ID).config.Database, "found")
	assert.Equal(t, f.resolve(s, second.ID).config.Database, "two")
	assert.Equal(t, s.RemoveTemporary(second.ID), true)
	f.assertResolveFails(s, second.ID, fault.NoConnection, "dev (profile)")

	f.Demo = func() (string, error) { return f.path("~/demo.db"), nil }
	assert.Equal(t, f.resolve(f.open(), "").Origin, OriginDemo)
	f.Connection = found.ID
	assert.Equal(t, f.resolve(f.open(), "").Origin, OriginDiscovered)
	f.URL = "postgres://u@localhost/flag"
	assert.Equal(t, f.resolve(f.open(), "").config.Database, "flag")
}

func TestStagedConnectionIsNeverTheDefault(t *testing.T) {
	for _, file := range []string{".env.production", ".env.staging", ".env.test", ".env.example"} {
		f := newFixture(t, file, localEnv)
		s := f.open()
		f.assertResolveFails(s, "", fault.NoConnection, file)
		list, err := s.List(t.Context())
		assert.NoError(f, err)
		assert.Equal(t, list.Entries[0].IsDefault, false)
		assert.Equal(t, f.resolve(s, list.Entries[0].ID).config.Database, "found")

		f.write(".env", "DATABASE_URL=postgres://app@localhost/dev")
		assert.Equal(t, f.resolve(s, "").config.Database, "dev")
	}
}

func TestSeveralDiscoveredAreListed(t *testing.T) {
	f := newFixture(t, "a/.env", localEnv, "b/.env", "DATABASE_URL=postgres://app@localhost/other")
	f.assertResolveFails(f.open(), "", fault.NoConnection, "a/.env", "b/.env")
}

func TestBrokenProfileIsNoReasonToUseAnother(t *testing.T) {
	for _, c := range []struct {
		config string
		code   fault.Code
		word   string
	}{
		{devProfile("postgres", `"password": "${NOPE}"`), fault.BadArgument, "${NOPE} is not set"},
		{devProfile("postgres", `"sslmode": "require"`), fault.BadArgument, `"sslmode"`},
		{devProfile("postgres", `"options": {"ssl": true}`), fault.BadArgument, `"ssl"`},
		{devProfile("postgres", `"port": "many"`), fault.BadArgument, "port"},
		{devProfile("postgres", `"host": ["`+password+`"]`), fault.BadArgument, "host must be text"},
		{devProfile("postgres", `"host": "--file=x"`), fault.BadArgument, "host"},
		{devProfile("postgres", `"password": `+password), fault.BadArgument, "line 1"},
		{devProfile("postgres", `"host": "a", "Host": "b"`), fault.BadArgument, "repeats"},
		{devProfile("mongo", ``), fault.BadArgument, "mongo"},
		{`{"activeProfile": "dev", "profiles": {"dev": {"dbType": "pg", "cli": "/bin/sh", "connection": {}}}}`, fault.BadArgument, "cli"},
		{`{"activeProfile": "dev", "profiles": {"dev": {"dbType": "pg", "connection": {}, "limits": {"maxRows": -1}}}}`, fault.BadArgument, "maxRows"},
		{`{"activeProfile": "dev", "profiles": {"dev": {"dbType": "pg", "host": "db"}}}`, fault.BadArgument, `"connection"`},
		{`{"activeProfile": "gone"}`, fault.NoConnection, "gone"},
		{`{"version": 2, "profiles": []}`, fault.BadArgument, "Upgrade"},
		{`[]`, fault.BadArgument, "object"},
	} {
		t.Run(c.word, func(t *testing.T) {
			f := newFixture(t, ".env", localEnv, profiles.ConfigFile, c.config)
			f.assertResolveFails(f.open(), "", c.code, c.word)
		})
	}
}

func TestConnectionStringAsAnIDIsNotRepeated(t *testing.T) {
	f := newFixture(t)
	for _, f.Connection = range []string{"postgres://u:" + password + "@localhost/d", "Password=" + password} {
		s := f.open()
		f.assertResolveFails(s, "", fault.NoConnection, "--url")
		_, err := s.SetActive(t.Context(), f.Connection)
		f.assertError(err, fault.NoConnection)
		list, err := s.List(t.Context())
		assert.NoError(f, err)
		assert.Equal(t, list.RequestedDefault, "***")
	}
}

func TestHostMayNameAnInstance(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	f.save(s, "dev", Request{DBType: "mssql", Host: `localhost\SQLEXPRESS`, Database: "d", Username: "u", Password: password})
	c := f.resolve(s, "").config
	assert.Equal(t, c.Host+" "+c.Options.Get("instance"), "localhost SQLEXPRESS")
	assert.Equal(t, f.save(s, "dev", Request{Host: `localhost\OTHER`}).IsPasswordDropped, true)
}

func TestOneBrokenProfileHidesNoOther(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, `{"profiles": {"bad": 7, "good": {"connection": {"url": "postgres://u@localhost/a"}}}}`)
	assert.Equal(t, f.resolve(f.open(), "GOOD").ID, "good")
}

func TestEditsAreSeenWithoutARestart(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	for i := range 3 {
		f.write(".env", "DATABASE_URL=postgres://app@localhost/db"+strconv.Itoa(i))
		assert.Equal(t, f.resolve(s, "").config.Database, "db"+strconv.Itoa(i))
	}
	f.write(profiles.ConfigFile, devProfile("postgres", `"database": "d", "username": "u", "port": "${PORT:-6000}", "password": "${PW}"`))
	for _, value := range []string{"one", "two"} {
		f.write(".env", "PW="+value)
		assert.Equal(t, string(f.resolve(s, "").config.Password), value)
	}
	f.env["PW"] = "ours"
	assert.Equal(t, string(f.resolve(s, "").config.Password), "ours")
	assert.Equal(t, f.resolve(s, "").config.Port, 6000)
}

func TestNamedProfileNeedsNoScan(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, devProfile("sqlite", `"database": "data/app.db"`))
	s := f.open()
	assert.Equal(t, f.resolve(s, "dev").config.Database, f.path("data/app.db"))
	assert.Equal(t, s.current.report == nil, true)
}

func TestCancelledScanIsNotKept(t *testing.T) {
	f := newFixture(t, ".env", localEnv)
	s := f.open()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Resolve(ctx, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	assert.Equal(t, f.resolve(s, "").config.Database, "found")
}

func TestConcurrentUse(t *testing.T) {
	f := newFixture(t, ".env", localEnv)
	s := f.open()
	id := f.resolve(s, "").ID
	var users sync.WaitGroup
	for i := range 8 {
		users.Go(func() {
			e, created := s.CreateTemporary(t.Context(), Request{DBType: "sqlite", Database: strconv.Itoa(i)})
			_, resolved := s.Resolve(t.Context(), id)
			_, listed := s.List(t.Context())
			s.SetRoots([]string{f.root})
			if err := errors.Join(created, resolved, listed); err != nil || !s.RemoveTemporary(e.ID) {
				t.Errorf("connection %q: %v", e.ID, err)
			}
		})
	}
	users.Wait()
}

func TestExampleConfig(t *testing.T) {
	f := newFixture(t)
	repository, err := filepath.Abs("../..")
	assert.NoError(f, err)
	f.write(profiles.ConfigFile, f.read(filepath.Join(repository, profiles.ConfigFile)))
	f.env["DB_PASSWORD"] = password
	assert.Equal(t, f.resolve(f.open(), "").ID, "dev")
	assert.Equal(t, f.resolve(f.open(), "reports").Limits.MaxRows, 100)
}

func BenchmarkResolve(b *testing.B) {
	const url = "postgres://u:p@localhost:5432/d?sslmode=disable"
	for name, files := range map[string][]string{
		"url":        {profiles.ConfigFile, devProfile("postgres", `"url": "`+url+`"`)},
		"fields":     {profiles.ConfigFile, devProfile("postgres", `"database": "d", "username": "u"`)},
		"file":       {profiles.ConfigFile, devProfile("sqlite", `"database": "data/a.db"`), "data/a.db", ""},
		"discovered": {".env", "DATABASE_URL=" + url},
	} {
		b.Run(name, func(b *testing.B) {
			f := newFixture(b, files...)
			for _, file := range []string{".", files[0]} { // a fresh file is read again at each use
				assert.NoError(f, os.Chtimes(f.path(file), time.Time{}, time.Now().Add(-time.Hour)))
			}
			s := f.open()
			for b.Loop() {
				if _, err := s.Resolve(b.Context(), ""); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
