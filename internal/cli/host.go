package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A HostLauncher is the [Launcher] for clients installed on this host.
type HostLauncher struct {
	getenv   func(string) string
	versions sync.Map // from a client's path to what it printed
}

// NewHostLauncher returns a HostLauncher that reads PATH and other variables with getenv.
func NewHostLauncher(getenv func(string) string) *HostLauncher { return &HostLauncher{getenv: getenv} }

// Find implements [Launcher]. It searches PATH and then p.Directories. Nothing is
// cached, so a client installed a moment ago is found.
func (h *HostLauncher) Find(p Program, only string) (Client, error) {
	names := p.Names
	if only != "" {
		names = []string{only}
	}
	onPath, found := findInDirectories(filepath.SplitList(h.getenv("PATH")), names, p.ExcludedPaths)
	if found && !linksToScript(onPath.Path, p.WrapperScript) {
		return onPath, nil
	}
	if offPath, ok := findInDirectories(h.expandDirectories(p.Directories), names, p.ExcludedPaths); ok {
		return offPath, nil
	}
	if found {
		return onPath, nil
	}
	return Client{}, fmt.Errorf("%s is %w", strings.Join(names, " or "), ErrNotInstalled)
}

func findInDirectories(directories, names, excludedPaths []string) (Client, bool) {
	for _, name := range names {
		for _, directory := range directories {
			// A relative entry would run a program from the project, which may be a stranger's.
			if !filepath.IsAbs(directory) {
				continue
			}
			if path, err := exec.LookPath(filepath.Join(directory, name)); err == nil && !slices.Contains(excludedPaths, path) {
				return Client{Name: name, Path: path}, true
			}
		}
	}
	return Client{}, false
}

func linksToScript(path, script string) bool {
	target, err := os.Readlink(path)
	return err == nil && filepath.Base(target) == script
}

// expandDirectories returns the existing directories that match patterns, newest version first.
func (h *HostLauncher) expandDirectories(patterns []string) []string {
	// An IDE started from the desktop often lacks the last two on its PATH.
	patterns = slices.Concat(patterns, []string{"$BREW/bin", "$LOCALAPPDATA/Microsoft/WinGet/Links"})
	var directories []string
	for _, pattern := range patterns {
		for _, expanded := range h.expandVariable(pattern) {
			matches, _ := filepath.Glob(filepath.FromSlash(expanded)) // the patterns are ours, and well formed
			slices.SortFunc(matches, func(a, b string) int { return slices.Compare(parseNumbers(b), parseNumbers(a)) })
			directories = append(directories, matches...)
		}
	}
	return directories
}

func parseNumbers(path string) (numbers []int) {
	for _, digits := range strings.FieldsFunc(path, func(r rune) bool { return r < '0' || r > '9' }) {
		number, _ := strconv.Atoi(digits) // one too large is the largest
		numbers = append(numbers, number)
	}
	return numbers
}

func (h *HostLauncher) expandVariable(pattern string) []string {
	if !strings.HasPrefix(pattern, "$") {
		return []string{pattern}
	}
	variable, rest, _ := strings.Cut(pattern[1:], "/")
	if variable == "BREW" {
		return []string{"/opt/homebrew/" + rest, "/usr/local/" + rest, "/home/linuxbrew/.linuxbrew/" + rest}
	}
	if root := h.getenv(variable); root != "" {
		return []string{filepath.Join(root, rest)}
	}
	return nil
}

// GetVersion implements [Launcher].
func (h *HostLauncher) GetVersion(ctx context.Context, p Program, c Client) (string, error) {
	if version, ok := h.versions.Load(c.Path); ok {
		return version.(string), nil
	}
	env := h.Environment()
	if p.Environment != nil {
		env = p.Environment(h, c)
	}
	version, err := runCommand(ctx, c, env, p.VersionFlag)
	if err == nil {
		h.versions.Store(c.Path, version)
	}
	return version, err
}

// Output implements [Launcher].
func (h *HostLauncher) Output(ctx context.Context, c Client, args ...string) (string, error) {
	return runCommand(ctx, c, h.Environment(), args...)
}

func runCommand(ctx context.Context, c Client, env []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, c.Path, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, filepath.Dir(c.Path), time.Second
	out, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(out))
	if err != nil {
		return text, fmt.Errorf("%s did not run: %w: %.200s", c.Path, err, text)
	}
	return text, nil
}

// Start implements [Launcher].
func (*HostLauncher) Start(command Command) (*Process, error) { return startProcess(command) }

// Capabilities implements [Launcher].
func (*HostLauncher) Capabilities() Capabilities {
	isUnix := runtime.GOOS != "windows"
	return Capabilities{Signals: isUnix, HostFiles: true, File3: isUnix}
}

// Environment implements [Launcher].
func (h *HostLauncher) Environment(keep ...string) []string {
	needed := []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SystemRoot", "TEMP", "TMP"}
	env := []string{"LC_ALL=C"} // messages that we parse stay in English
	for _, name := range slices.Concat(needed, keep) {
		if value := h.getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}
