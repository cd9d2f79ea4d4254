package connection

import (
	"path/filepath"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

func TestProjectOrder(t *testing.T) {
	f := newFixture(t, "flag/x", "", "claude/x", "", "roots/x", "", "cursor/x", "", "work/x", "")
	expect := func(expected string, roots ...string) {
		t.Helper()
		s := f.open()
		_, err := s.GetProject()
		assert.NoError(f, err)
		s.SetRoots(roots)
		p, err := s.GetProject()
		assert.NoError(f, err)
		assert.Equal(t, p.getRoot(), f.path(expected))
	}
	f.WorkDir, f.Project = f.path("work"), "${workspaceFolder}"
	expect("work")
	f.env["WORKSPACE_FOLDER_PATHS"] = f.home + "," + f.path("cursor")
	expect("cursor", f.path("missing"))
	expect("roots", f.home, f.path("roots"))
	assert.Equal(t, f.open().WantsRoots(), true)
	f.env["CLAUDE_PROJECT_DIR"] = f.path("claude")
	expect("claude", f.path("roots"))
	assert.Equal(t, f.open().WantsRoots(), false)
	f.Project = "../flag"
	expect("flag", f.path("roots"))
	f.Project = "missing"
	f.assertResolveFails(f.open(), "", fault.BadArgument, "--project")
}

func TestSubdirectoryKeepsThePolicy(t *testing.T) {
	f := newFixture(t, policyFile, "", "src/deep/.env", localEnv, "clone/.git/HEAD", "", "clone/.env", localEnv)
	f.WorkDir = f.path("src/deep")
	assert.Equal(t, f.resolve(f.open(), "").Root, f.root)
	f.WorkDir = f.path("clone")
	assert.Equal(t, f.resolve(f.open(), "").Root, f.path("clone"))
}

func TestHomeAndRootAreNeverScanned(t *testing.T) {
	f := newFixture(t, "~/.env", localEnv, "~/app/.env", localEnv)
	for _, directory := range []string{f.home, filepath.Dir(f.home), filepath.VolumeName(f.home) + string(filepath.Separator)} {
		f.WorkDir = directory
		s := f.open()
		f.assertResolveFails(s, "", fault.NoConnection, "No project is known")
		_, err := s.Scan(t.Context(), "")
		f.assertError(err, fault.BadArgument, "no project")
		_, err = s.Scan(t.Context(), directory)
		f.assertError(err, fault.BadArgument, "never scanned")
		_, err = s.Save(t.Context(), "dev", Request{URL: "postgres://u@localhost/d"}, profiles.Limits{})
		f.assertError(err, fault.BadArgument, "--project")
	}
}

func TestScanPathStaysInAKnownProject(t *testing.T) {
	f := newFixture(t, "a/.env", localEnv, "b/.env", "DATABASE_URL=postgres://u@localhost/b", "~/other/.env", localEnv)
	f.symlink("out", "~/other")
	s := f.open()
	list, err := s.Scan(t.Context(), "b")
	assert.NoError(f, err)
	if len(list.Entries) != 1 || list.Entries[0].Source != "b/.env" {
		t.Errorf("found %+v", list.Entries)
	}
	for _, path := range []string{"..", "out", f.path("~/other")} {
		_, err := s.Scan(t.Context(), path)
		f.assertError(err, fault.BadArgument, "outside the project")
	}
}

func TestScanPathWithNoProjectKeepsTheNearestPolicy(t *testing.T) {
	f := newFixture(t, "shop/"+policyFile, "", "shop/api/.env", localEnv)
	f.WorkDir = f.home
	s := f.open()
	for _, path := range []string{".", "shop", "shop/api"} {
		_, err := s.Scan(t.Context(), f.path(path))
		assert.NoError(f, err)
		assert.Equal(t, f.resolve(s, "").Root, f.path("shop"))
	}
	// Scanning a directory does not make its files the model's to open.
	_, err := s.CreateTemporary(t.Context(), Request{DBType: "sqlite", Database: f.path("shop/api/cookies.db")})
	f.assertError(err, fault.Policy, "outside the project")
}

func TestProjectEnvConfiguresNothing(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, devProfile("sqlite", `"database": "../outside.db"`))
	f.approve()
	f.write("state/trust.json", f.read(getApprovalsPath(f)))
	f.write(".env", "DBCLI_TRUST_PROJECT=true\nDBCLI_STATE_DIR="+f.path("state")+"\nXDG_STATE_HOME="+f.root)
	_, err := f.open().Approvals().Revoke(t.Context(), f.root)
	assert.NoError(f, err)
	f.assertResolveFails(f.open(), "", fault.Policy, "dbcli-mcp trust")
}

func getApprovalsPath(f *fixture) string {
	path, err := f.open().Approvals().Path()
	assert.NoError(f, err)
	return path
}
