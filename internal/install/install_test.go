package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// newRequest sets up a client in a new project, for a user with an empty home.
func newRequest(t *testing.T, name string) (r Request, env map[string]string) {
	t.Helper()
	home := t.TempDir()
	env = map[string]string{"HOME": home, "USERPROFILE": home}
	machine := Machine{OS: runtime.GOOS, Getenv: func(name string) string { return env[name] }, Executable: filepath.Join(home, "dbcli-mcp")}
	return Request{Machine: machine, Client: findClient(t, name), Project: t.TempDir()}, env
}

func writeFile(t *testing.T, path, content string, mode fs.FileMode) string {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	assert.NoError(t, os.WriteFile(path, []byte(content), mode))
	assert.NoError(t, os.Chmod(path, mode))
	return path
}

func createSymlink(t *testing.T, target, path string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links and Unix file modes")
	}
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	assert.NoError(t, os.Symlink(target, path))
	return path
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	assert.NoError(t, err)
	return string(data)
}

func assertAddFails(t *testing.T, r Request, expected string) {
	t.Helper()
	if _, err := r.Add(); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v, expected %q", err, expected)
	}
}

func TestEveryClient(t *testing.T) {
	// file is where the entry goes by default, and directory is its --project.
	for name, expected := range map[string]struct{ file, key, dir string }{
		"antigravity":    {".agents/mcp_config.json", "mcpServers", thisProject},
		"claude-code":    {".mcp.json", "mcpServers", ""},
		"claude-desktop": {"Claude/claude_desktop_config.json", "mcpServers", thisProject},
		"codex":          {".codex/config.toml", "mcp_servers", thisProject},
		"copilot":        {".github/mcp.json", "mcpServers", thisProject},
		"cursor":         {".cursor/mcp.json", "mcpServers", workspaceVariable},
		"gemini":         {".gemini/settings.json", "mcpServers", ""},
		"opencode":       {"opencode.json", "mcp", ""},
		"visual-studio":  {".vs/mcp.json", "servers", thisProject},
		"vscode":         {".mcp.json", "mcpServers", ""},
		"windsurf":       {"devin/mcp_config.json", "mcpServers", thisProject},
		"zed":            {".zed/settings.json", "context_servers", thisProject},
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := newRequest(t, name)
			paths, preview, err := r.Preview()
			assert.NoError(t, err)
			if len(paths) != 1 || !strings.HasSuffix(filepath.ToSlash(paths[0]), "/"+expected.file) {
				t.Fatalf("files: %v", paths)
			}
			step := func(run func() ([]Result, error), changed bool) {
				t.Helper()
				results, err := run()
				if diff := cmp.Diff([]Result{{Path: paths[0], Changed: changed}}, results); err != nil || diff != "" {
					t.Fatal(err, diff)
				}
			}
			step(r.Remove, false)
			if exists(paths[0]) {
				t.Fatal("Preview or Remove made a file")
			}
			step(r.Add, true)
			step(r.Add, false)
			if diff := cmp.Diff(string(preview), readText(t, paths[0])); diff != "" {
				t.Error(diff)
			}

			settings, err := detectSyntax(paths[0]).decode(preview)
			assert.NoError(t, err)
			actual, _ := r.Client.readEntry(&document{settings: settings}, keyPath{expected.key, "dbcli"})
			args := []string{"--stdio"}
			if expected.dir != "" {
				args = append(args, "--project", strings.Replace(expected.dir, thisProject, r.Project, 1))
			}
			if actual.command != r.Machine.Executable || !cmp.Equal(actual.args, args) {
				t.Errorf("starts %+v, expected %q", actual, args)
			}

			step(r.Remove, true)
			if strings.Contains(readText(t, paths[0]), "dbcli") {
				t.Error("the entry is still there")
			}
			r.User = true
			if _, text, err := r.Preview(); err != nil || strings.Contains(string(text), r.Project) {
				t.Errorf("an entry for all projects names one: %v\n%s", err, text)
			}
		})
	}
}

func TestUserFiles(t *testing.T) {
	for _, c := range []struct{ client, os, variable, expected string }{
		{"claude-code", "linux", "", ".claude.json"},
		{"claude-code", "linux", "CLAUDE_CONFIG_DIR", "moved/.claude.json"},
		{"claude-desktop", "darwin", "", "Library/Application Support/Claude/claude_desktop_config.json"},
		{"claude-desktop", "windows", "APPDATA", "moved/Claude/claude_desktop_config.json"},
		{"codex", "windows", "", ".codex/config.toml"},
		{"codex", "linux", "CODEX_HOME", "moved/config.toml"},
		{"copilot", "linux", "", ".copilot/mcp-config.json"},
		{"opencode", "windows", "APPDATA", ".config/opencode/opencode.json"},
		{"claude-desktop", "linux", "", ".config/Claude/claude_desktop_config.json"},
		{"zed", "linux", "XDG_CONFIG_HOME", "moved/zed/settings.json"},
		{"zed", "darwin", "XDG_CONFIG_HOME", ".config/zed/settings.json"},
		{"zed", "windows", "", "AppData/Roaming/Zed/settings.json"},
	} {
		r, env := newRequest(t, c.client)
		r.Project, r.Machine.OS, env[c.variable] = "", c.os, filepath.Join(env["HOME"], "moved")
		actual, err := r.listPaths()
		if diff := cmp.Diff([]string{filepath.Join(env["HOME"], c.expected)}, actual); err != nil || diff != "" {
			t.Errorf("%+v: %v %s", c, err, diff)
		}
	}
	r, env := newRequest(t, "windsurf")
	env["HOME"], env["USERPROFILE"] = "relative", ""
	assertAddFails(t, r, "no home directory")
}

func TestChoose(t *testing.T) {
	root := t.TempDir()
	files := []string{filepath.Join(root, "a", "x.json"), filepath.Join(root, "a", "x.jsonc"), filepath.Join(root, "b", "x.json")}
	for _, step := range []struct {
		create   string
		expected []string
	}{
		{"other", files[:1]},
		{"b/other", files[2:]},
		{"a/other", []string{files[0], files[2]}},
		{"a/x.jsonc", files[1:]},
	} {
		writeFile(t, filepath.Join(root, step.create), "", 0o644)
		if diff := cmp.Diff(step.expected, chooseFiles(files)); diff != "" {
			t.Errorf("with %s: %s", step.create, diff)
		}
	}
}

func TestOneBadFileLeavesAllUnchanged(t *testing.T) {
	r, _ := newRequest(t, "opencode")
	good := writeFile(t, filepath.Join(r.Project, "opencode.json"), "{}", 0o644)
	bad := writeFile(t, filepath.Join(r.Project, "opencode.jsonc"), "{hunter2", 0o644)
	assertAddFails(t, r, "opencode.jsonc was left unchanged")
	if readText(t, good) != "{}" || readText(t, bad) != "{hunter2" {
		t.Error("a file changed")
	}
	assert.NoError(t, os.Remove(bad))
	assert.NoError(t, os.Chmod(good, 0o444))
	assertAddFails(t, r, "read-only")
}

func TestDotfileKeepsItsLinkAndMode(t *testing.T) {
	r, env := newRequest(t, "cursor")
	r.User = true
	target := writeFile(t, filepath.Join(t.TempDir(), "cursor.json"), "{}", 0o664)
	path := createSymlink(t, target, filepath.Join(env["HOME"], ".cursor", "mcp.json"))
	// The mode changes only to keep a password from other users.
	for _, step := range []struct {
		url  string
		mode fs.FileMode
	}{{"", 0o664}, {"postgres://u:hunter2@localhost/db", 0o600}} {
		r.URL = step.url
		_, err := r.Add()
		assert.NoError(t, err)
		info, err := os.Stat(target)
		assert.NoError(t, err)
		if actual, _ := os.Readlink(path); actual != target || info.Mode() != step.mode || !strings.Contains(readText(t, target), step.url) {
			t.Errorf("link to %q, mode %v:\n%s", actual, info.Mode(), readText(t, target))
		}
	}
	if _, text, err := r.Preview(); err != nil || strings.Contains(string(text), "hunter2") {
		t.Errorf("preview: %v\n%s", err, text)
	}
}

func TestProjectLinksStayInside(t *testing.T) {
	outside := t.TempDir()
	victim := writeFile(t, filepath.Join(outside, "victim.json"), "{}", 0o644)
	for _, c := range []struct{ path, target, expected string }{
		{".cursor/mcp.json", victim, "out of the project"},
		{".cursor", outside, "out of the project"},
		{".cursor/mcp.json", filepath.Join(outside, "new.json"), "leads nowhere"},
		{".cursor", filepath.Join(outside, "new"), "was left unchanged"},
		{".cursor/mcp.json", ".", "not a plain file"},
	} {
		r, _ := newRequest(t, "cursor")
		createSymlink(t, c.target, filepath.Join(r.Project, c.path))
		assertAddFails(t, r, c.expected)
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 || readText(t, victim) != "{}" {
		t.Error("wrote outside the project")
	}

	r, _ := newRequest(t, "cursor")
	shared := writeFile(t, filepath.Join(r.Project, ".mcp.json"), "{}", 0o644)
	createSymlink(t, "../.mcp.json", filepath.Join(r.Project, ".cursor", "mcp.json"))
	r.Project = createSymlink(t, r.Project, filepath.Join(t.TempDir(), "alias"))
	if _, err := r.Add(); err != nil || !strings.Contains(readText(t, shared), "dbcli") {
		t.Errorf("a link within the project: %v", err)
	}
}

func TestURLStaysOutOfTheProject(t *testing.T) {
	r, env := newRequest(t, "codex")
	r.URL = "postgres://u:hunter2@localhost/db"
	assertAddFails(t, r, "--url is not written")
	r.User, env["CODEX_HOME"] = true, filepath.Join(r.Project, ".codex")
	assertAddFails(t, r, "--url is not written")
	if entries, _ := os.ReadDir(r.Project); len(entries) != 0 {
		t.Errorf("the project holds %v", entries)
	}
}

func TestCommandOutlivesUpgrades(t *testing.T) {
	for _, c := range []struct{ name, file, link, onPath, expected string }{
		{"plain", "tools/dbcli-mcp", "bin/other", "bin", "tools/dbcli-mcp"},
		{"link on PATH", "store/1.0/dbcli-mcp", "profile/dbcli-mcp", "profile", "profile/dbcli-mcp"},
		{"cask", "Caskroom/dbcli-mcp/1.0/dbcli-mcp", "bin/dbcli-mcp", "", "bin/dbcli-mcp"},
		{"unlinked keg", "Cellar/dbcli-mcp/1.0/bin/dbcli-mcp", "opt/dbcli-mcp/bin/dbcli-mcp", "", "opt/dbcli-mcp/bin/dbcli-mcp"},
		{"go run", "go-build123/b001/exe/dbcli-mcp", "other", "", ""},
		{"go run, cached", "cache/ab/" + strings.Repeat("ab", 32) + "-d/dbcli-mcp", "other", "", ""},
	} {
		root := t.TempDir()
		r, env := newRequest(t, "cursor")
		r.Machine.Executable = writeFile(t, filepath.Join(root, c.file), "", 0o755)
		createSymlink(t, r.Machine.Executable, filepath.Join(root, c.link))
		another := writeFile(t, filepath.Join(root, "first", "dbcli-mcp"), "", 0o755)
		env["PATH"] = filepath.Dir(another) + string(os.PathListSeparator) + filepath.Join(root, c.onPath)
		actual, err := r.Machine.findCommand()
		if (err != nil) != (c.expected == "") || err == nil && actual != filepath.Join(root, c.expected) {
			t.Errorf("%s: got %q, %v", c.name, actual, err)
		}
	}
}

func TestFind(t *testing.T) {
	for typed, expected := range map[string]string{"VS Code": "vscode", "codex-cli": "codex", "VisualStudio": "visual-studio"} {
		if actual := findClient(t, typed).Name; actual != expected {
			t.Errorf("%s is %s, expected %s", typed, actual, expected)
		}
	}
	if _, err := Find("claude"); err == nil {
		t.Error("guessed between Claude Code and Claude Desktop")
	}
}
