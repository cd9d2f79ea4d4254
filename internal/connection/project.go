package connection

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

const policyFile = profiles.SettingsDir + "/dbcli.policy.yaml"

// A Project is where a [Registry] looks for its files.
type Project struct {
	// Dir has its symbolic links resolved. It identifies the project to package trust.
	Dir string
	// IsKnown is false if Dir is a home or system directory. Then its .mcp is still
	// read, but it is never scanned and no file counts as inside the project.
	IsKnown bool
	// FoundBy names the source that chose Dir.
	FoundBy string
}

// getRoot returns the directory within which files need no approval, or "".
func (p Project) getRoot() string {
	if p.IsKnown {
		return p.Dir
	}
	return ""
}

func (p Project) contains(path string) bool { return statefile.IsWithin(p.getRoot(), path) }

// WantsRoots reports whether the roots of an MCP client would decide the project.
func (r *LocalRegistry) WantsRoots() bool {
	_, isDecided := r.settings.chooseProjectDir(r.settings.Getenv("CLAUDE_PROJECT_DIR"))
	return r.settings.Project == "" && !isDecided
}

// SetRoots tells the registry which directories the MCP client has open.
func (r *LocalRegistry) SetRoots(dirs []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.roots = dirs
	if r.current == nil {
		return
	}
	if p, err := r.settings.findProject(dirs); err != nil || p.Dir != r.current.Dir {
		r.current, r.scanned = nil, nil
	}
}

// findProject takes the first source that names a project. Several IDEs start
// their servers in the home directory, so the working directory comes last.
func (s *Settings) findProject(roots []string) (Project, error) {
	if s.Project != "" {
		dir := statefile.ResolveSymlinks(s.makeAbsolute(s.WorkDir, s.Project))
		if !isDir(dir) {
			return Project{}, fault.New(fault.BadArgument, "--project %s is not a directory", s.Project).
				WithHint("Give the project's directory.")
		}
		return Project{dir, !s.isHomeOrSystemDir(dir), "--project"}, nil
	}
	workDir := statefile.ResolveSymlinks(s.WorkDir)
	sources := []struct {
		name string
		dirs []string
	}{
		{"CLAUDE_PROJECT_DIR", []string{s.Getenv("CLAUDE_PROJECT_DIR")}},
		{"the client's roots", roots},
		{"WORKSPACE_FOLDER_PATHS", strings.Split(s.Getenv("WORKSPACE_FOLDER_PATHS"), ",")},
		{"the working directory", []string{s.findEnclosingProject(workDir)}},
		{"--config", []string{s.findConfigProject()}},
	}
	for _, source := range sources {
		if dir, ok := s.chooseProjectDir(source.dirs...); ok {
			return Project{dir, true, source.name}, nil
		}
	}
	return Project{workDir, false, "the working directory"}, nil
}

// chooseProjectDir picks among open directories: the first that has our files, or else
// the first that could be a project.
func (s *Settings) chooseProjectDir(dirs ...string) (string, bool) {
	first := ""
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) || !isDir(dir) {
			continue
		}
		switch dir = statefile.ResolveSymlinks(dir); {
		case s.isHomeOrSystemDir(dir):
		case hasSettingsFiles(dir):
			return dir, true
		default:
			first = cmp.Or(first, dir)
		}
	}
	return first, first != ""
}

// findEnclosingProject returns the nearest directory of the same repository that has our
// files, so that a command run in a subdirectory keeps the profiles and the policy.
func (s *Settings) findEnclosingProject(start string) string {
	for dir := start; !s.isHomeOrSystemDir(dir); dir = filepath.Dir(dir) {
		if hasSettingsFiles(dir) {
			return dir
		}
		if exists(filepath.Join(dir, ".git")) {
			break
		}
	}
	return start
}

// findConfigProject returns the directory whose .mcp holds --config, if one does.
func (s *Settings) findConfigProject() string {
	dir := filepath.Dir(s.makeAbsolute(s.WorkDir, s.Config))
	if s.Config == "" || filepath.Base(dir) != profiles.SettingsDir {
		return ""
	}
	return filepath.Dir(dir)
}

// isHomeOrSystemDir reports whether a directory holds much more than a project: it is a
// home directory or above one, a drive, or the system's.
func (s *Settings) isHomeOrSystemDir(dir string) bool {
	if filepath.Dir(dir) == dir {
		return true
	}
	for _, name := range []string{"HOME", "USERPROFILE"} {
		if home := s.Getenv(name); filepath.IsAbs(home) && statefile.IsWithin(dir, statefile.ResolveSymlinks(home)) {
			return true
		}
	}
	if temp := cmp.Or(s.Getenv("TMPDIR"), s.Getenv("TEMP")); filepath.IsAbs(temp) && dir == statefile.ResolveSymlinks(temp) {
		return true
	}
	// An IDE may start a server in the directory where the IDE is installed.
	trees := []string{"/proc", "/sys", "/dev", "/System", s.Getenv("SystemRoot"), s.Getenv("ProgramFiles"), s.Getenv("ProgramFiles(x86)")}
	if apps := s.Getenv("LOCALAPPDATA"); apps != "" {
		trees = append(trees, filepath.Join(apps, "Programs"), filepath.Join(apps, "AnthropicClaude"))
	}
	if slices.ContainsFunc(trees, func(tree string) bool { return statefile.IsWithin(tree, dir) }) {
		return true
	}
	switch strings.TrimPrefix(dir, "/private") { // where macOS keeps /etc, /tmp and /var
	case "/Applications", "/Library", "/Users", "/Volumes", "/bin", "/etc", "/home", "/lib", "/media", "/mnt", "/opt",
		"/root", "/run", "/sbin", "/tmp", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/usr/local/bin", "/var", "/var/lib", "/var/tmp":
		return true
	}
	return false
}

// findPolicyDir returns the first directory at or above start that has a policy.
func findPolicyDir(start string) string {
	for dir := start; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, policyFile)) {
			return dir
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
	}
}

func hasSettingsFiles(dir string) bool {
	return exists(filepath.Join(dir, profiles.ConfigFile)) || exists(filepath.Join(dir, policyFile))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
