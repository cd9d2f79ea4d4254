package connection

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

const secretsPath = ".mcp/dbcli.secrets.json"

func remoteRequest() Request {
	return Request{DBType: "postgres", Host: "db.invalid", Database: "d", Username: "u", Password: password}
}

func TestSavedConfigIsSafeToCommit(t *testing.T) {
	f := newFixture(t, ".mcp/.gitignore", "/dbcli.secrets.json*\r\n!*.json")
	s := f.open()
	assert.Equal(t, f.save(s, "dev", remoteRequest()).IsActive, true)
	assert.Equal(t, f.save(s, "second", Request{URL: "postgres://u:" + password + "@localhost/d?sslmode=require"}).IsActive, false)
	assert.Equal(t, f.resolve(f.open(), "").ID, "dev")
	second := f.resolve(f.open(), "second").config
	assert.Equal(t, string(second.Password), password)
	assert.Equal(t, second.Options.SSLMode, engine.SSLRequire)

	assert.Equal(t, strings.Contains(f.read(profiles.ConfigFile), password), false)
	if info, err := os.Stat(f.path(secretsPath)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the secrets file: %v, %v", info, err)
	}
	if err := exec.CommandContext(t.Context(), "git", "init", f.root).Run(); err != nil {
		t.Skip("git:", err)
	}
	out, err := exec.CommandContext(t.Context(), "git", "-C", f.root, "ls-files", "--others", "--exclude-standard").Output()
	assert.NoError(f, err)
	assert.Equal(t, string(out), ".mcp/.gitignore\n"+profiles.ConfigFile+"\n")
}

func TestSaveAndMoveOnEveryServerEngine(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	for _, e := range f.Engines {
		if e.Describe().IsEmbedded() {
			continue
		}
		name, r := e.Describe().Type, remoteRequest()
		r.DBType = name
		f.save(s, name, r)
		f.save(s, name, Request{Database: "other"})
		assert.Equal(t, string(f.resolve(s, name).config.Password), password)
		moved := f.save(s, name, Request{Host: "other.invalid"})
		assert.Equal(t, moved.IsPasswordDropped && !strings.Contains(f.read(secretsPath), `"`+name+`":`), true)
		f.save(s, name, Request{Password: "new"})
		assert.Equal(t, string(f.resolve(s, name).config.Password), "new")
	}
}

func TestPasswordsAreStoredExactly(t *testing.T) {
	f := newFixture(t)
	f.env["OURS"] = password
	s := f.open()
	for _, text := range []engine.Secret{"a${OURS}", "${", "${OURS:-x}", "$${OURS}", "${secret:other}", `a: b "q" #x\`, " ü\n"} {
		r := remoteRequest()
		r.Password = text
		f.save(s, "dev", r)
		assert.Equal(t, string(f.resolve(f.open(), "").config.Password), string(text))
	}
}

func TestSaveClearsPasswordOnHostChange(t *testing.T) {
	for name, move := range map[string]Request{
		"host":    {Host: "other.invalid"},
		"port":    {Port: 5433},
		"type":    {DBType: "mysql", Host: "db.invalid", Port: 5432, Database: "d", Username: "u"},
		"url":     {URL: "postgres://u@other.invalid/d"},
		"options": {URL: "postgres://u@db.invalid/d?sslmode=disable"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			s := f.open()
			f.save(s, "dev", remoteRequest())
			f.save(s, "dev", Request{DBType: "PostgreSQL", Host: "DB.invalid", Port: 5432, Database: "other"})
			assert.Equal(t, string(f.resolve(s, "").config.Password), password)

			assert.Equal(t, f.save(s, "dev", move).IsPasswordDropped, true)
			assert.Equal(t, string(f.resolve(s, "").config.Password), "")
			assert.Equal(t, strings.Contains(f.read(secretsPath), password), false)
		})
	}
}

func TestSaveClearsCredentialsOnHostChange(t *testing.T) {
	f := newFixture(t, ".env", "PW=x\nDB=hidden", "k.pem", "", profiles.ConfigFile, devProfile("postgres",
		`"database": "${DB}", "username": "u", "password": "${PW}", "options": {"sslmode": "require", "sslcert": "k.pem", "sslkey": "k.pem"}`))
	s := f.open()
	f.save(s, "dev", Request{Host: "other.invalid", Database: "d"})
	assert.Equal(t, *f.resolve(s, "").config, engine.Config{
		Type: "postgres", Host: "other.invalid", Database: "d", Username: "u", Options: engine.Options{SSLMode: engine.SSLRequire},
	})

	for _, connection := range []string{`"url": "postgres://u:` + password + `@localhost/d"`, `"port": [], "password": "${PW}"`} {
		f.write(profiles.ConfigFile, devProfile("postgres", connection))
		_, err := s.Save(t.Context(), "dev", Request{Host: "other.invalid", Port: 1}, profiles.Limits{})
		f.assertError(err, fault.BadArgument)
	}
}

func TestStoredPasswordIsBoundToItsServer(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	f.save(s, "dev", remoteRequest())
	saved := f.read(profiles.ConfigFile)
	for from, to := range map[string]string{"db.invalid": "other.invalid", `"postgres"`: `"mysql"`, `"host"`: `"port": 1, "host"`} {
		f.write(profiles.ConfigFile, strings.Replace(saved, from, to, 1))
		f.assertResolveFails(s, "", fault.BadArgument, "was saved for postgres at db.invalid:5432")
	}
	f.write(profiles.ConfigFile, saved)
	assert.NoError(f, os.Remove(f.path(secretsPath)))
	f.assertResolveFails(s, "", fault.BadArgument, "initConfig")
	f.save(s, "dev", Request{Password: "new"})
	assert.Equal(t, string(f.resolve(s, "").config.Password), "new")
}

func TestVariableOnlyForLoopbackOrScannedServer(t *testing.T) {
	f := newFixture(t, ".env", "DATABASE_URL=postgres://u@known.invalid/d\nPW="+password+"\nDB_USER=u")
	s := f.open()
	for _, host := range []string{"localhost", "known.invalid"} {
		f.save(s, "dev", Request{DBType: "postgres", Host: host, Database: "d", Username: "${DB_USER}", Password: "${PW}"})
		assert.Equal(t, string(f.resolve(s, "").config.Password), password)
	}
	before := f.read(profiles.ConfigFile)
	for _, r := range []Request{
		{Host: "other.invalid", Username: "u", Password: "${PW}"},
		{Port: 9999, Username: "u", Password: "${PW}"},
		{Host: "other.invalid", Username: "${DB_USER}"},
		{Host: "${DB_USER}.invalid", Username: "u"},
		{URL: "postgres://u:${PW}@other.invalid/d"},
		{Username: "${PW}"},
		{Database: "${DATABASE_URL}"},
	} {
		_, err := s.Save(t.Context(), "dev", r, profiles.Limits{})
		f.assertError(err, fault.Policy, "${")
	}
	assert.Equal(t, f.read(profiles.ConfigFile), before)
	f.assertError(f.save(s, "dev", Request{Password: "${LATER}"}).Err, fault.BadArgument, "${LATER} is not set")
}

func TestBadArgumentsLeaveNothingBehind(t *testing.T) {
	f := newFixture(t)
	s := f.open()
	for word, c := range map[string]struct {
		name   string
		r      Request
		limits profiles.Limits
	}{
		"profileName":    {"../x", remoteRequest(), profiles.Limits{}},
		"maxRows":        {"dev", remoteRequest(), profiles.Limits{MaxRows: 10_001}},
		"timeoutSeconds": {"dev", remoteRequest(), profiles.Limits{TimeoutSeconds: -1}},
		"dbType":         {"dev", Request{Host: "localhost"}, profiles.Limits{}},
		"host":           {"dev", Request{DBType: "pg", Host: "postgres://u:" + password + "@localhost"}, profiles.Limits{}},
		"url":            {"dev", Request{DBType: "pg", Database: "postgres://u:" + password + "@localhost"}, profiles.Limits{}},
		"connectionId":   {"dev", Request{DBType: "pg", Password: engine.Hidden}, profiles.Limits{}},
	} {
		_, err := s.Save(t.Context(), c.name, c.r, c.limits)
		f.assertError(err, fault.BadArgument, word)
	}
	_, err := s.SetActive(t.Context(), "dev")
	f.assertError(err, fault.NoConnection, "initConfig")
	assert.Equal(t, exists(f.path(profiles.SettingsDir)), false)
}

func TestWritesKeepWhatTheyDoNotUnderstand(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	f := newFixture(t, profiles.ConfigFile, "\uFEFF"+crlf(`// ours
{
	"Version": 1,
	"later": [9007199254740993, 1.10],
	"Profiles": {
		"dev": {
			"dbType": "pg",
			"colour": "red",
			"connection": {
				"host": "localhost", // moves
				"password": "x",
				"username": "u",
				"database": "d",
			}
		}
	} // all
}`))
	s := f.open()
	_, err := s.Save(t.Context(), "DEV", Request{Host: "127.0.0.1"}, profiles.Limits{MaxRows: 7})
	assert.NoError(f, err)
	_, err = s.SetActive(t.Context(), "dev")
	assert.NoError(f, err)
	assert.Equal(t, f.read(profiles.ConfigFile), crlf(`// ours
{
	"Version": 1,
	"later": [9007199254740993, 1.10],
	"Profiles": {
		"dev": {
			"dbType": "pg",
			"colour": "red",
			"connection": {
				"host": "127.0.0.1", // moves
				"password": "",
				"username": "u",
				"database": "d",
			},
			"limits": {
				"maxRows": 7
			}
		}
	}, // all
	"activeProfile": "dev"
}`))
}

func TestUnreadableFilesAreNeverOverwritten(t *testing.T) {
	for _, c := range [][2]string{
		{profiles.ConfigFile, `{"profiles": {`}, {profiles.ConfigFile, `{"version": 2}`}, {profiles.ConfigFile, `{"profiles": []}`},
		{profiles.ConfigFile, strings.Repeat("[", 1<<20)},
		{secretsPath, `{"passwords": ` + password}, {secretsPath, `{"version": 2}`},
	} {
		f := newFixture(t, c[0], c[1])
		_, err := f.open().Save(t.Context(), "dev", remoteRequest(), profiles.Limits{})
		f.assertError(err, fault.BadArgument, c[0])
		assert.Equal(t, f.read(c[0]), c[1])
	}
}

func TestSymlinksCannotEscapeProject(t *testing.T) {
	for _, name := range []string{profiles.SettingsDir, profiles.ConfigFile, secretsPath, ".mcp/.gitignore", profiles.ConfigFile + ".lock"} {
		t.Run(name, func(t *testing.T) {
			theirs := devProfile("sqlite", `"database": "a.db"`)
			f := newFixture(t, "~/"+profiles.ConfigFile, theirs, "~/"+secretsPath, "{}", "~/.mcp/.gitignore", "")
			f.symlink(name, "~/"+name)
			_, err := f.open().Save(t.Context(), "dev", remoteRequest(), profiles.Limits{})
			f.assertError(err, fault.BadArgument)
			files, _ := os.ReadDir(f.path("~/.mcp"))
			assert.Equal(t, len(files), 3)
			assert.Equal(t, f.read("~/"+profiles.ConfigFile)+f.read("~/"+secretsPath), theirs+"{}")
			if _, err := f.open().Resolve(t.Context(), "dev"); err == nil {
				t.Error("a profile outside the project was read")
			}
		})
	}
}

func TestTwoServersSaveAtOnce(t *testing.T) {
	f := newFixture(t)
	const count = 12
	var servers sync.WaitGroup
	for i := range count {
		servers.Go(func() {
			r := remoteRequest()
			r.Password = engine.Secret(strconv.Itoa(i))
			if _, err := f.open().Save(t.Context(), "p"+strconv.Itoa(i), r, profiles.Limits{}); err != nil {
				t.Error(err)
			}
		})
	}
	servers.Wait()
	for i := range count {
		assert.Equal(t, string(f.resolve(f.open(), "p"+strconv.Itoa(i)).config.Password), strconv.Itoa(i))
	}
}

func TestFailedSaveKeepsTheOldPassword(t *testing.T) {
	f := newFixture(t)
	f.save(f.open(), "dev", remoteRequest())
	// The name leaves room for the lock file's suffix, but not for a temporary file's.
	f.Config = f.path(".mcp/" + strings.Repeat("c", 250))
	assert.NoError(t, os.Rename(f.path(profiles.ConfigFile), f.Config))
	for _, request := range []Request{{Password: "new"}, {Host: "other.invalid"}} {
		_, err := f.open().Save(t.Context(), "dev", request, profiles.Limits{})
		f.assertError(err, fault.BadArgument, "Nothing was changed")
		assert.Equal(t, string(f.resolve(f.open(), "dev").config.Password), password)
	}
}
