package connection

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

func TestOnlyLoginHoldsThePassword(t *testing.T) {
	f := newFixture(t, ".env", localEnv, profiles.ConfigFile, `{"profiles": {"misplaced": {"dbType": "pg", "connection": {"options": {"password": "`+password+`"}}}}}`)
	registry := f.open()
	target := f.resolve(registry, "")
	listing, err := registry.List(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, len(listing.Entries), 2)
	assert.NotContains(t, fmt.Sprintf("%+v %+v", target, listing.Summarize()), password)

	login := OpenLogin(target, nil)
	actual, err := login.Env.GetPassword(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, string(actual), password)
	assert.Equal(t, string(login.Config.Password), "")
}

func TestPoolKeyChangesWithThePassword(t *testing.T) {
	f := newFixture(t, ".env", localEnv)
	registry := f.open()
	key := f.resolve(registry, "").PoolKey
	assert.Equal(t, f.resolve(registry, "").PoolKey == key, true)
	f.write(".env", strings.Replace(localEnv, password, "edited", 1))
	assert.Equal(t, f.resolve(registry, "").PoolKey == key, false)
}

func TestRemoteCallersShareOnlyGrantedPools(t *testing.T) {
	const url = "postgres://u:" + password + "@db.invalid/d"
	f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"url": "`+url+`"`))
	local := f.open()
	keys := map[PoolKey]bool{}
	for range 2 {
		remote := NewRemoteRegistry(local, func() ([]string, error) { return []string{"dev"}, nil }, []engine.HostPort{{Host: "db.invalid", Port: 5432}})
		temporary, err := remote.CreateTemporary(t.Context(), Request{URL: url})
		assert.NoError(t, err)
		shared := f.resolve(remote, "")
		assert.Equal(t, shared.HasAlternatives, true)
		keys[shared.PoolKey] = true
		keys[f.resolve(remote, temporary.ID).PoolKey] = true

		_, err = remote.CreateTemporary(t.Context(), Request{URL: "postgres://u:p@db.invalid,other.invalid/d"})
		f.assertError(err, fault.Policy, "host and port")
	}
	assert.Equal(t, len(keys), 3)
}

func TestRemoteErrorKeepsItsCauseInDetail(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, devProfile("postgres", remote+`, "password": "${OURS}"`))
	f.env["OURS"] = password
	_, err := NewRemoteRegistry(f.open(), func() ([]string, error) { return []string{"dev"}, nil }, nil).Resolve(t.Context(), "")
	known := fault.From(err)
	assert.Contains(t, known.Detail, "db.invalid", f.root)
	assert.NotContains(t, known.Message+known.Hint, "db.invalid", f.root)
}

func TestEachListedHostNeedsApproval(t *testing.T) {
	config := devProfile("postgres", `"host": "localhost,a.invalid:1,B.invalid", "port": 2, "password": "${OURS}"`)
	f := newFixture(t, profiles.ConfigFile, config)
	f.env["OURS"] = password
	registry := f.open()
	f.assertResolveFails(registry, "", fault.Policy, "OURS to postgres at a.invalid:1", "OURS to postgres at b.invalid:2")
	f.approve()
	f.resolve(registry, "")
	f.write(profiles.ConfigFile, strings.Replace(config, "localhost", "c.invalid", 1))
	f.assertResolveFails(registry, "", fault.Policy, "c.invalid:2")
	f.write(profiles.ConfigFile, strings.Replace(config, "postgres", "mysql", 1))
	f.assertResolveFails(registry, "", fault.BadArgument, "cannot choose among several")
}

// The secrets and approvals below are in the form that earlier releases wrote.
func TestStoredServerNamesStillMatch(t *testing.T) {
	for server, config := range map[string]string{
		"postgres at db.invalid:5432":                  devProfile("postgres", remote+`, "password": "${secret:dev}"`),
		"mysql at :3306 socket /run/s":                 devProfile("mysql", `"username": "u", "password": "${secret:dev}", "options": {"socket": "/run/s"}`),
		"mssql at db.invalid:1433 instance SQLEXPRESS": devProfile("mssql", remote+`, "password": "${secret:dev}", "options": {"Instance": "SQLEXPRESS"}`),
		"oracle at alias prod":                         devProfile("oracle", `"database": "prod", "username": "u", "password": "${secret:dev}", "options": {"locator": "alias"}`),
		"oracle at db.invalid:1521":                    devProfile("oracle", remote+`, "password": "${secret:dev}", "options": {"locator": "sid"}`),
	} {
		f := newFixture(t, profiles.ConfigFile, config, secretsPath, fmt.Sprintf(`{"version": 1, "passwords": {"dev": {"server": %q, "password": %q}}}`, server, password))
		assert.Equal(t, string(f.resolve(f.open(), "").config.Password), password)
	}
	f := newFixture(t, profiles.ConfigFile, devProfile("mssql", `"host": "db.invalid\\A", "options": {"login": "entra"}`))
	f.write(getApprovalsPath(f), fmt.Sprintf(`{"version": 1, "projects": {%q: [{"kind": "login", "what": "entra", "server": "mssql at db.invalid:1433 instance A (sslmode prefer)"}]}}`, f.root))
	f.resolve(f.open(), "")
}
