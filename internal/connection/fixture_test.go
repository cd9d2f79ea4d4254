package connection

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// A fixture is a project and a user's home. Nothing in this package connects, so
// the hosts that its tests name are only ever compared.
type fixture struct {
	testing.TB
	Settings
	root, home string
	env        map[string]string
}

// newFixture takes pairs of a file's name and its content.
func newFixture(t testing.TB, files ...string) *fixture {
	f := &fixture{TB: t, root: statefile.ResolveSymlinks(t.TempDir()), home: statefile.ResolveSymlinks(t.TempDir())}
	f.env = map[string]string{"HOME": f.home, "LOCALAPPDATA": f.home}
	f.Settings = Settings{Engines: all.Engines(), Getenv: func(name string) string { return f.env[name] }, WorkDir: f.root}
	for i := 0; i < len(files); i += 2 {
		f.write(files[i], files[i+1])
	}
	return f
}

func (f *fixture) open() *LocalRegistry { return NewLocalRegistry(f.Settings) }

func (f *fixture) path(name string) string { return f.makeAbsolute(f.root, name) }

func (f *fixture) write(name, content string) {
	f.Helper()
	assert.NoError(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	assert.NoError(f, os.WriteFile(f.path(name), []byte(content), 0o644))
}

func (f *fixture) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(f.path(name))
	assert.NoError(f, err)
	return string(data)
}

func (f *fixture) symlink(name, target string) {
	assert.NoError(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	if err := os.Symlink(f.path(target), f.path(name)); err != nil {
		f.Skip(err)
	}
}

func (f *fixture) resolve(s Resolver, id string) Target {
	f.Helper()
	target, err := s.Resolve(f.Context(), id)
	assert.NoError(f, err)
	return target
}

func (f *fixture) save(s *LocalRegistry, name string, r Request) Change {
	f.Helper()
	change, err := s.Save(f.Context(), name, r, profiles.Limits{})
	assert.NoError(f, err)
	return change
}

// approve does what `dbcli-mcp trust --yes` does, from another process.
func (f *fixture) approve() {
	f.Helper()
	s := f.open()
	list, err := s.List(f.Context())
	assert.NoError(f, err)
	for _, e := range list.Entries {
		assert.NoError(f, s.Approvals().Grant(f.Context(), f.root, e.Pending...))
	}
}

// assertError asserts that err has code, a hint and each substring, and does not show the password.
func (f *fixture) assertError(err error, code fault.Code, substrings ...string) {
	f.Helper()
	assert.ErrorCode(f, err, code, substrings...)
	known := fault.From(err)
	assert.Equal(f, known.Hint != "", true)
	assert.NotContains(f, known.Error()+known.Hint, password)
}

func (f *fixture) assertResolveFails(r Resolver, id string, code fault.Code, substrings ...string) {
	f.Helper()
	_, err := r.Resolve(f.Context(), id)
	f.assertError(err, code, substrings...)
}

const password = "hunter2-hunter2"

// devProfile is a config whose active profile has the given connection fields.
func devProfile(dbType, connection string) string {
	return `{"activeProfile": "dev", "profiles": {"dev": {"dbType": "` + dbType + `", "connection": {` + connection + `}}}}`
}
