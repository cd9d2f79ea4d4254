package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

// TestImportsPointDown holds the program to the layers in docs/architecture.md.
func TestImportsPointDown(t *testing.T) {
	layers := strings.Fields(`cmd command httpserver ask auth mcpserver tools access doctor install demo diagnostics export savedquery
		viewer query catalog masking policy
		connection profiles trust scanner connstr engine storedcode redact validator cli format result words statefile jsonc textfile fault`)
	const module = "github.com/dbcli-mcp/dbcli-mcp/"
	getLayerIndex := func(path string) int {
		directory, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module), "internal/"), "/")
		if !slices.Contains(layers, directory) {
			t.Errorf("%s is in the program but in no layer", path)
		}
		return slices.Index(layers, directory)
	}

	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	assert.NoError(t, err)
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		importer := paths[0]
		if importer == "database/sql" {
			t.Error("the program holds database/sql, and so perhaps a network driver")
		}
		for _, imported := range paths[1:] {
			if !strings.HasPrefix(imported, module) {
				continue
			}
			if getLayerIndex(imported) < getLayerIndex(importer) {
				t.Errorf("%s imports %s, which is above it", importer, imported)
			}
			engine, isEngine := strings.CutPrefix(imported, module+"internal/engine/")
			if isEngine && engine != "all" && !strings.HasPrefix(importer, module+"internal/engine/") {
				t.Errorf("%s knows of the engine %s", importer, engine)
			}
		}
	}
}

// TestOnlyQueryReachesPasswords keeps tools, commands and servers from the one function that reveals a password.
func TestOnlyQueryReachesPasswords(t *testing.T) {
	var users []string
	err := fs.WalkDir(os.DirFS("../../internal"), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := os.ReadFile("../../internal/" + file)
		if strings.Contains(string(source), ".OpenLogin") {
			users = append(users, filepath.Dir(file))
		}
		return err
	})
	assert.NoError(t, err)
	assert.Equal(t, slices.Compact(users), []string{"query"})
}
