package install

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Machine is the computer that a client is set up on.
type Machine struct {
	OS         string // as runtime.GOOS
	Getenv     func(string) string
	Executable string // the running program, as os.Executable gives it
}

// expand replaces the $DIRECTORY that starts a file's name. It returns "" if this
// machine has no such directory.
func (m Machine) expand(file string) string {
	name, rest, _ := strings.Cut(strings.TrimPrefix(file, "$"), "/")
	return joinIfSet(m.getDir(name), rest)
}

func (m Machine) getDir(name string) string {
	windows := m.OS == "windows"
	home := m.getDirVariable("HOME")
	if windows {
		home = m.getDirVariable("USERPROFILE")
	}
	switch name {
	case "HOME":
		return home
	case "CLAUDE_CONFIG_DIR":
		return cmp.Or(m.getDirVariable(name), home)
	case "CODEX_HOME":
		return cmp.Or(m.getDirVariable(name), joinIfSet(home, ".codex"))
	case "COPILOT_HOME":
		return cmp.Or(m.getDirVariable(name), joinIfSet(home, ".copilot"))
	case "XDG_CONFIG_HOME":
		return cmp.Or(m.getDirVariable(name), joinIfSet(home, ".config"))
	case "SETTINGS": // of desktop applications
		if m.OS == "darwin" {
			return joinIfSet(home, "Library/Application Support")
		}
		return m.getDir("CONFIG")
	case "CONFIG": // of programs that use ~/.config on macOS too
		switch m.OS {
		case "windows":
			return cmp.Or(m.getDirVariable("APPDATA"), joinIfSet(home, "AppData/Roaming"))
		case "darwin":
			return joinIfSet(home, ".config")
		}
		return m.getDir("XDG_CONFIG_HOME")
	case "ZED":
		if windows {
			return joinIfSet(m.getDir("CONFIG"), "Zed")
		}
		return joinIfSet(m.getDir("CONFIG"), "zed")
	}
	return m.getDirVariable(name)
}

// getDirVariable returns the directory that an environment variable names. A relative one
// would put the user's settings in the project, so it counts as unset.
func (m Machine) getDirVariable(name string) string {
	if dir := m.Getenv(name); filepath.IsAbs(dir) {
		return dir
	}
	return ""
}

func joinIfSet(dir, rest string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, rest)
}

// findCommand returns an absolute path to this program that outlives an upgrade.
// Package managers keep each version in its own directory and move a link, so a link
// to the running file is better than the file.
func (m Machine) findCommand() (string, error) {
	name := filepath.Base(m.Executable)
	slashed := filepath.ToSlash(m.Executable)
	var links []string
	for _, versions := range []string{"/Cellar/", "/Caskroom/"} {
		if prefix, _, ok := strings.Cut(slashed, versions); ok {
			links = append(links, filepath.Join(prefix, "bin", name), filepath.Join(prefix, "opt", "dbcli-mcp", "bin", name))
		}
	}
	for _, dir := range filepath.SplitList(m.Getenv("PATH")) {
		links = append(links, filepath.Join(dir, name))
	}
	for _, link := range links {
		if filepath.IsAbs(link) && link != m.Executable && isSameFile(link, m.Executable) {
			return link, nil
		}
	}
	if isBuiltByGoRun(slashed) {
		return "", fault.New(fault.BadArgument, "this copy of dbcli-mcp is a temporary file of go run, and the IDE would soon not find it").
			WithHint("Run go install ./cmd/dbcli-mcp, then use the installed program.")
	}
	return m.Executable, nil
}

// isBuiltByGoRun recognises the go command's work directory (go-build123/b001/exe) and
// its cache, where a program lies in a directory named by a SHA-256 and "-d".
func isBuiltByGoRun(slashed string) bool {
	dir := filepath.Base(filepath.Dir(slashed))
	return dir == "exe" && strings.Contains(slashed, "/go-build") ||
		len(dir) == 64+len("-d") && strings.HasSuffix(dir, "-d")
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
