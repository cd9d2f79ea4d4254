package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

func forEachPage(t *testing.T, check func(path, text string)) {
	t.Helper()
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../docs/*/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			assert.NoError(t, err)
			check(path, string(text))
		}
	}
}

// TestDocsCommands runs each command that the docs show on the demo. After a
// $ prompt, what follows must be its output.
func TestDocsCommands(t *testing.T) {
	shown := regexp.MustCompile("(?m)^(\\$ )?(?:go run ./cmd/)?dbcli-mcp ((?:query|call|schema|doctor) .*--demo.*)\n((?:[^$`\n].*\n|\n)*)")
	word := regexp.MustCompile(`"[^"]*"|'[^']*'|#.*|\S+`)
	ran := 0
	forEachPage(t, func(path, text string) {
		for _, match := range shown.FindAllStringSubmatch(text, -1) {
			var args []string
			for _, arg := range word.FindAllString(match[2], -1) {
				if arg[0] == '"' || arg[0] == '\'' {
					args = append(args, arg[1:len(arg)-1])
				} else if arg[0] != '#' {
					args = append(args, arg)
				}
			}
			printed, err := newCommand(t, nil, args...).CombinedOutput()
			if ran++; match[1] == "" && err != nil {
				t.Errorf("%s: %s: %s", path, match[2], printed)
			}
			if diff := cmp.Diff(strings.TrimSpace(match[3]), strings.TrimSpace(string(printed))); match[1] != "" && diff != "" {
				t.Errorf("%s: %s: -shown +printed\n%s", path, match[2], diff)
			}
		}
	})
	if ran < 5 {
		t.Errorf("only %d commands were found", ran)
	}
}

func TestDocsLinks(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^:)#]+)[)#]`)
	forEachPage(t, func(path, text string) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, match[1])
			}
		}
	})
}

// TestDocsFiles loads each policy and config file that the docs show.
func TestDocsFiles(t *testing.T) {
	for _, example := range []struct{ page, language, file, tool, arguments string }{
		{"policy.md", "yaml", "dbcli.policy.yaml", "validateQuery", `{"sql": "SELECT 1"}`},
		{"connections.md", "json", "dbcli.config.json", "setActiveProfile", `{"profileName": "cache"}`},
	} {
		page, err := os.ReadFile("../../docs/" + example.page)
		blocks := regexp.MustCompile("(?s)```"+example.language+"\n(.*?)```").FindAllSubmatch(page, -1)
		if len(blocks) == 0 {
			t.Fatalf("%s shows no file: %v", example.page, err)
		}
		for _, block := range blocks {
			cmd := newCommand(t, nil, "call", "--demo", "--trust-project", example.tool, example.arguments)
			directory := filepath.Join(cmd.Dir, ".mcp")
			assert.NoError(t, errors.Join(os.Mkdir(directory, 0o700), os.WriteFile(filepath.Join(directory, example.file), block[1], 0o600)))
			if printed, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(printed), `"code"`) {
				t.Errorf("%s:\n%s\ngives %s", example.page, block[1], printed)
			}
		}
	}
}
