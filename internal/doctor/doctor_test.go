package doctor

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func TestExtractVersion(t *testing.T) {
	const path = "/opt/db-1.2/client"
	for banner, expected := range map[string]string{
		"psql (PostgreSQL) 15.14 (Debian 15.14-0+deb12u1)":                         "15.14",
		path + "  Ver 15.1 Distrib 10.11.14-MariaDB, for debian-linux-gnu":         "10.11.14-MariaDB",
		path + " from 11.8.3-MariaDB, client 15.2 for Linux":                       "11.8.3-MariaDB",
		path + "  Ver 9.6.0 for Linux on x86_64":                                   "9.6.0",
		"sqlcmd: Install/Create/Query SQL Server\n\nVersion: v1.8.2\n":             "1.8.2",
		"SQL*Plus: Release 19.0.0.0.0 - Production\nVersion 19.21.0.0.0":           "19.21.0.0.0",
		"Microsoft (R) SQL Server Command Line Tool\nVersion 18.2.0001.1 Linux\n-": "18.2.0001.1",
		"no number": "",
	} {
		if actual := extractVersion(banner, path); actual != expected {
			t.Errorf("%q: got %q, expected %q", banner, actual, expected)
		}
	}
}

// missingClientEngine is PostgreSQL with a client that no machine has installed.
type missingClientEngine struct{ postgres.Engine }

func (e missingClientEngine) Describe() *engine.Descriptor {
	d := e.Engine.Describe()
	return &engine.Descriptor{
		Type: d.Type, Title: d.Title, DefaultPort: d.DefaultPort, Install: d.Install, Detection: d.Detection, Options: d.Options,
		Client: cli.Program{Names: []string{"absent-client"}, VersionFlag: "--version"},
	}
}

func runDoctor(t *testing.T, url, bin string) *Report {
	getenv := func(name string) string { return map[string]string{"PATH": bin}[name] }
	engines := engine.Set{missingClientEngine{}}
	store := connection.NewLocalRegistry(connection.Settings{Engines: engines, Getenv: getenv, WorkDir: t.TempDir(), URL: url})
	return Run(t.Context(), Options{Engines: engines, Clients: cli.NewHostLauncher(getenv), Connections: store})
}

func TestMissingClientIsAnErrorOnlyIfNeeded(t *testing.T) {
	install := missingClientEngine{}.Describe().Install.For(runtime.GOOS)
	if r := runDoctor(t, "", ""); !r.IsHealthy() || r.CLIStatus[0].Installed || !strings.Contains(r.FormatText(), install) {
		t.Errorf("with no connection:\n%s", r.FormatText())
	}
	if r := runDoctor(t, "postgres://u@localhost/d", ""); r.IsHealthy() || !strings.Contains(r.Issues[0].Fix, install) {
		t.Errorf("with a connection:\n%s", r.FormatText())
	}
}

func TestClientThatDoesNotRun(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the fake client is a shell script")
	}
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "absent-client"), []byte("#!/bin/sh\necho libpq.so.5 not found\nexit 127\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	r := runDoctor(t, "", bin)
	if !slices.ContainsFunc(r.Issues, func(i Issue) bool { return strings.Contains(i.Problem, "libpq.so.5") && i.Fix != "" }) {
		t.Error(r.FormatText())
	}
}

func TestChangedValueIsAnError(t *testing.T) {
	var r Report
	r.addResult("values", "", compareValues([]result.Cell{{}, {Text: "NULL"}}, []result.Cell{{}, {Null: true}}))
	assert.Equal(t, r.IsHealthy(), false)
	assert.Contains(t, r.FormatText(), "failed  values", `value 2 is "NULL", expected NULL`)
}

func TestIgnoredKeysAreListed(t *testing.T) {
	report := runDoctor(t, "postgres://u@localhost/d?pool_timeout=1&sslmod=require", "")
	assert.Contains(t, report.FormatText(), "warning: connection url has unknown settings, which are ignored: sslmod\n")
}
