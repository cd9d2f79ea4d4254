package connection

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

const (
	routedServer = `"host": "db.invalid", "database": "d", "username": "u"`
	allPrograms  = routedServer + `, "ssh": "bastion", "passwordCommand": ["op", "read", "x"], "passwordTtlSeconds": 60`
)

// useOwnConfig moves the profile to a --config file outside the project.
func (f *fixture) useOwnConfig(connection string) {
	f.Config = filepath.Join(f.home, "config.json")
	f.write(f.Config, devProfile("postgres", connection))
}

func TestInvalidRoutes(t *testing.T) {
	for connection, expected := range map[string]string{
		`"ssh": "-oProxyCommand=x"`:                        "not a destination",
		`"ssh": "user@-oProxyCommand=x"`:                   "not a destination",
		`"ssh": "user:` + password + `@host"`:              "not a destination",
		`"ssh": "a b"`:                                     "not a destination",
		`"container": "--privileged"`:                      "not a container",
		`"ssh": "a", "container": "b"`:                     "only one",
		`"ssh": "a", "host": "x,y"`:                        "one host",
		`"tunnelCommand": ["kubectl"]`:                     "{localPort}",
		`"tunnelCommand": "kubectl {localPort}"`:           "an array",
		`"passwordCommand": []`:                            "an array",
		`"passwordCommand": ["a\u0000b"]`:                  "an array",
		`"passwordCommand": ["a"], "password": "b"`:        "both",
		`"passwordTtlSeconds": 5`:                          "needs passwordCommand",
		`"passwordCommand":["a"], "passwordTtlSeconds":-1`: "from 1",
	} {
		f := newFixture(t)
		f.useOwnConfig(connection)
		f.assertResolveFails(f.open(), "", fault.BadArgument, expected)
	}
}

func FuzzSSHDestination(f *testing.F) {
	for _, seed := range []string{"bastion", "ana@corp@host:2222", "ssh://u@[::1]:22", "-x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, destination string) {
		if sshDestinationPattern().MatchString(destination) {
			args := route{SSH: destination}.buildSSHDestination()
			last := args[len(args)-1]
			assert.Equal(t, args[len(args)-2], "--")
			assert.Equal(t, last[0] == '-' || last[strings.LastIndex(last, "@")+1] == '-' || strings.ContainsAny(last, " \n$`;'\"%"), false)
		}
	})
}

func TestProgramApprovalIsBoundToArgvAndServer(t *testing.T) {
	for old, replacement := range map[string]string{`"x"`: `"y"`, `"read", "x"`: `"read x"`, "bastion": "other", "db.invalid": "other.invalid"} {
		f := newFixture(t, profiles.ConfigFile, devProfile("postgres", allPrograms))
		f.TrustProject = true
		registry := f.open()
		f.assertResolveFails(registry, "", fault.Policy, "op read x", "-- bastion")
		f.approve()
		f.resolve(registry, "")
		f.write(profiles.ConfigFile, devProfile("postgres", strings.Replace(allPrograms, old, replacement, 1)))
		f.assertResolveFails(registry, "", fault.Policy, "approval")
	}
}

func TestOwnConfigNeedsApprovalIfTheProjectNamesTheHost(t *testing.T) {
	f := newFixture(t, ".env", "DB_HOST=other.invalid")
	f.useOwnConfig(allPrograms)
	assert.Equal(t, f.resolve(f.open(), "").route.workDir, f.home)
	f.useOwnConfig(strings.Replace(allPrograms, "db.invalid", "${DB_HOST}", 1))
	f.assertResolveFails(f.open(), "", fault.Policy, "op read x")
}

func TestTunnelIsNotLoopback(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"host": "localhost", "ssh": "bastion", "password": "${OURS}"`))
	f.env["OURS"] = password
	f.assertResolveFails(f.open(), "", fault.Policy, "variable OURS")
	f.approve()
	_, err := f.open().Save(t.Context(), "dev", Request{Password: "${OTHER}"}, profiles.Limits{})
	f.assertError(err, fault.Policy, "loopback")
}

func TestToolEditDropsTheLogin(t *testing.T) {
	const withRole = routedServer + `, "ssh": "bastion", "password": "` + password + `", "options": {"settings": "-c role=viewer"}`
	for _, request := range []Request{
		{Host: "other.invalid"}, {Port: 1}, {Username: "admin"},
		{URL: "postgres://u@db.invalid/d?options=-c%20role%3Dadmin"},
		{URL: "postgres://u@db.invalid/d?options=-c%20timezone%3DUTC"},
	} {
		for _, connection := range []string{allPrograms, withRole} {
			f := newFixture(t)
			f.env["PGPASSWORD"] = password
			f.useOwnConfig(connection)
			registry := f.open()
			assert.Equal(t, f.save(registry, "dev", request).AreProgramsDropped, true)
			target := f.resolve(registry, "")
			assert.Equal(t, *target.route == route{} && target.config.Password == "", true)
		}
	}
	f := newFixture(t)
	f.useOwnConfig(withRole)
	assert.Equal(t, f.save(f.open(), "dev", Request{URL: "postgres://u@db.invalid/d"}).IsPasswordDropped, true)

	f.useOwnConfig(allPrograms)
	for _, request := range []Request{{Database: "other"}, {URL: "postgres://u@db.invalid/third"}} {
		assert.Equal(t, f.save(f.open(), "dev", request).Address.Via, "ssh bastion")
	}
	_, err := f.open().Save(t.Context(), "dev", Request{Password: password}, profiles.Limits{})
	f.assertError(err, fault.Policy, "passwordCommand")
}

func TestUserPasswordServesOnlyOwnConnections(t *testing.T) {
	const url = "postgres://u@localhost/d"
	f := newFixture(t, ".env", "DB_URL="+url, profiles.ConfigFile, devProfile("postgres", routedServer))
	f.env["PGPASSWORD"] = password
	f.URL, f.TrustProject = url, true
	registry := f.open()
	assertPassword := func(id string, expected engine.Secret) {
		t.Helper()
		assert.Equal(t, string(f.resolve(registry, id).config.Password), string(expected))
	}
	temporary, err := registry.CreateTemporary(t.Context(), Request{URL: url})
	assert.NoError(t, err)
	f.save(registry, "saved", Request{URL: url})
	assertPassword(URLID, password)
	assertPassword("dev", "")
	assertPassword("postgres-d", "")
	f.approve()
	assertPassword("dev", password)
	assertPassword("postgres-d", password)
	assertPassword(temporary.ID, "")
	assertPassword("saved", "")

	f.useOwnConfig(`"host": "own.invalid"`)
	registry = f.open()
	f.save(registry, "saved", Request{URL: url})
	assertPassword("dev", password)
	assertPassword("saved", "")
}

func TestFrom(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, `{"profiles": {"prod": {"dbType": "postgres", "connection": {`+allPrograms+`}},
		"file": {"dbType": "sqlite", "connection": {"database": "a.db"}}}}`)
	registry := f.open()
	create := func(r Registry, request Request) error {
		_, err := r.CreateTemporary(t.Context(), request)
		return err
	}
	request := Request{From: "prod", Database: "reports"}
	f.assertError(create(registry, request), fault.Policy, "approval")
	f.approve()
	entry, err := registry.CreateTemporary(t.Context(), request)
	assert.NoError(t, err)
	assert.Equal(t, entry.Address.Format()+" "+entry.Address.Via, "u@db.invalid:5432/reports ssh bastion")
	f.assertResolveFails(registry, "", fault.NoConnection, "no default")

	for _, invalid := range []Request{{From: "prod"}, {From: "prod", Database: "d", Host: "other.invalid"}, {From: "prod", Database: "d", Username: "admin"}, {From: "file", Database: "b.db"}} {
		f.assertError(create(registry, invalid), fault.BadArgument, "from needs")
	}
	remote := NewRemoteRegistry(registry, func() ([]string, error) { return []string{"prod"}, nil }, []engine.HostPort{{Host: "db.invalid", Port: 5432}})
	f.assertError(create(remote, request), fault.Policy, "own temporary")

	_, err = registry.Approvals().Revoke(t.Context(), f.root)
	assert.NoError(t, err)
	f.assertResolveFails(registry, entry.ID, fault.Policy, "approval")
}

func TestUnpublishedServiceIsTheLastDefault(t *testing.T) {
	f := newFixture(t, "compose.yaml", "services: {db: {image: postgres}}")
	assert.Equal(t, f.resolve(f.open(), "").route.describe(), "compose service db")
	// Its name is not a host that the scanner found.
	_, err := f.open().Save(t.Context(), "dev", Request{DBType: "postgres", Host: "db", Password: "${PW}"}, profiles.Limits{})
	f.assertError(err, fault.Policy, "loopback")
	f.write(".env", localEnv)
	assert.Equal(t, f.resolve(f.open(), "").route.describe(), "")
}
