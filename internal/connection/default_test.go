package connection

import (
	"fmt"
	"os"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

func TestTemporaryDoesNotDisplaceProjectDatabase(t *testing.T) {
	f := newFixture(t, ".env", localEnv)
	registry := f.open()
	assert.Equal(t, f.resolve(registry, "").HasAlternatives, false)
	temporary, err := registry.CreateTemporary(t.Context(), Request{URL: "postgres://u@localhost/other"})
	assert.NoError(t, err)

	target := f.resolve(registry, "")
	assert.Equal(t, target.config.Database, "found")
	assert.Equal(t, target.HasAlternatives, true)
	assert.Equal(t, f.resolve(registry, temporary.ID).HasAlternatives, false)
}

func TestDiscoveredConnectionIsAnAlternativeToAProfile(t *testing.T) {
	f := newFixture(t, profiles.ConfigFile, devProfile("postgres", `"database": "d"`))
	registry := f.open()
	assert.Equal(t, f.resolve(registry, "").HasAlternatives, false)
	f.write(".env.production", localEnv)
	assert.Equal(t, f.resolve(registry, "").HasAlternatives, true)
}

func TestDefaultNeverFallsBackPastUnusableFile(t *testing.T) {
	const appSettings = `{"ConnectionStrings": {"Main": "Host=db.invalid;Database=shared;Username=u"}}`
	const compose = "services: {db: {image: postgres, ports: ['7:5432']}}"
	for name, test := range map[string]struct{ fallbackFile, fallback, brokenFile, broken string }{
		"JSON":            {"appsettings.json", appSettings, "appsettings.Development.json", `{"Logging": {`},
		"YAML":            {"application.yml", "url: pg://db.invalid/d", "application-dev.yml", "a: ["},
		"properties":      {"application.yml", "url: pg://db.invalid/d", "application.properties", `a=\uXYZ`},
		"compose":         {"compose.yml", compose, "compose.override.yml", "services: ["},
		"env_file":        {"compose.yml", "services: {db: {image: postgres, env_file: vars, ports: ['7:5432']}}", "vars", "\x00"},
		"NUL bytes":       {".env", localEnv, ".env.local", "D\x00B\x00"},
		"invalid line":    {".env", localEnv, ".env.local", "DATABASE_URL postgres://localhost/d"},
		"unclosed quote":  {"compose.yml", compose, ".env", `DATABASE_URL="postgres://localhost/d`},
		"invalid URL":     {"compose.yml", compose, ".env", "DATABASE_URL=postgres://localhost:x/d"},
		"refused key":     {"compose.yml", compose, ".env", "DATABASE_URL=postgres://localhost:7/d?connectionInitSql=CALL f()"},
		"other directory": {"tools/.env", localEnv, "api/appsettings.Development.json", `{"ConnectionStrings": {`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.fallbackFile, test.fallback)
			registry := f.open()
			id := f.resolve(registry, "").ID
			_, err := registry.CreateTemporary(t.Context(), Request{URL: "postgres://u@localhost/other"})
			assert.NoError(t, err)

			f.write(test.brokenFile, test.broken)
			f.assertResolveFails(registry, "", fault.NoConnection, test.brokenFile, id)
			f.resolve(registry, id)
			assert.NoError(t, os.Remove(f.path(test.brokenFile)))
			assert.Equal(t, f.resolve(registry, "").ID, id)
		})
	}
}

func TestDefaultNeverFallsBackPastUnreadableFile(t *testing.T) {
	for name, makeUnreadable := range map[string]func(*fixture){
		"link out of the project": func(f *fixture) { f.symlink(".env.local", "~/outside") },
		"dangling link":           func(f *fixture) { assert.NoError(f, os.Symlink("missing", f.path(".env.local"))) },
		"no permission": func(f *fixture) {
			assert.NoError(f, os.WriteFile(f.path(".env.local"), nil, 0))
			if _, err := os.ReadFile(f.path(".env.local")); err == nil {
				f.Skip("this user can read any file")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, ".env", localEnv, "~/outside", localEnv)
			makeUnreadable(f)
			f.assertResolveFails(f.open(), "", fault.NoConnection, ".env.local")
		})
	}
}

func TestUnrelatedProblemKeepsDefault(t *testing.T) {
	f := newFixture(t, ".env", localEnv+"not an assignment\n", ".env.production", "DATABASE_URL='x", "chart/application.yml", "a: {{ .Values.a }",
		"tests/appsettings.json", `{"Database": {`, "compose.yml", "services: {db: {image: postgres, env_file: ../outside.env}}")
	f.env["DATABASE_URL"] = "mongodb://localhost/other"
	assert.Equal(t, f.resolve(f.open(), "").config.Database, "found")
}

func TestURLDoesNotScanLargeProject(t *testing.T) {
	f := newFixture(t)
	f.URL = "postgres://u@localhost/d"
	assert.Equal(t, f.resolve(f.open(), "").HasAlternatives, false)
	for i := range 300 {
		f.write(fmt.Sprintf("src/%d.go", i), "")
	}
	registry := f.open()
	assert.Equal(t, f.resolve(registry, "").HasAlternatives, true) // only a full scan could rule them out
	_, err := registry.List(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, f.resolve(registry, "").HasAlternatives, false)
}
