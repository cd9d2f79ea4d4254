package testdb

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// getToolsDirectory returns where scripts/install-test-tools puts what it installs.
func getToolsDirectory() string {
	return cmp.Or(os.Getenv("DBCLI_TEST_TOOLS"), fmt.Sprintf("/var/tmp/dbcli-mcp-test-%d", os.Getuid()))
}

// Tool returns the path of a program that scripts/install-test-tools put in directory.
// With -short it skips the test if that is an additional version of a server.
func Tool(t testing.TB, directory, program string) string {
	t.Helper()
	if testing.Short() && (strings.HasPrefix(directory, "mysql") || strings.HasPrefix(directory, "postgres")) {
		t.Skipf("-short uses the system's PostgreSQL and MariaDB, not %s", directory)
	}
	return findTool(t, directory, filepath.Join(getToolsDirectory(), directory, "bin", program))
}

// systemTool returns the path of a program in one of the directories or on PATH.
func systemTool(t testing.TB, program string, directories ...string) string {
	t.Helper()
	var patterns []string
	for _, directory := range slices.Concat(directories, filepath.SplitList(os.Getenv("PATH"))) {
		patterns = append(patterns, filepath.Join(directory, program))
	}
	return findTool(t, program, patterns...)
}

func findTool(t testing.TB, name string, patterns ...string) string {
	t.Helper()
	for _, pattern := range patterns {
		if matches, _ := filepath.Glob(pattern); len(matches) > 0 {
			return matches[len(matches)-1]
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed, and CI may not skip it", name)
	}
	t.Skipf("%s is not installed; `make test` installs it where it can", name)
	return ""
}
