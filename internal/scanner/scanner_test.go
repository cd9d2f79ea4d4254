package scanner_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/joho/godotenv"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
)

type files map[string]string

func (f files) write(t testing.TB, root string) string {
	t.Helper()
	for name, text := range f {
		file := filepath.Join(root, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		assert.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	}
	return root
}

func scan(t testing.TB, root string, env map[string]string) *scanner.Report {
	return scanner.Scan(t.Context(), scanner.Options{Root: root, Engines: all.Engines(), Getenv: func(name string) string { return env[name] }})
}

func formatFound(f scanner.Found) string {
	c := f.Connection
	text := fmt.Sprintf("%s %s:%s@%s:%d/%s %s", c.Type, c.Username, string(c.Password), c.Host, c.Port, c.Database, f.Source)
	parts := []string{text, f.Stage, string(c.Options.SSLMode), strings.TrimPrefix(fmt.Sprint(f.EnvVars), "[]")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func assertReport(t *testing.T, r *scanner.Report, expected ...string) {
	t.Helper()
	var actual []string
	for _, f := range r.Connections {
		actual = append(actual, formatFound(f))
	}
	for _, p := range r.Problems {
		actual = append(actual, "!"+p.File+" "+p.Cause)
	}
	matches := func(actual, expected string) bool {
		return actual == expected || actual[0] == '!' && expected[0] == '!' && strings.Contains(actual, expected[1:])
	}
	if !slices.EqualFunc(actual, expected, matches) || strings.Contains(fmt.Sprint(actual), "hunter2") {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(actual, "\n"), strings.Join(expected, "\n"))
	}
}

func TestProjects(t *testing.T) {
	for _, p := range slices.Concat(projects, generalProjects) {
		t.Run(p.name, func(t *testing.T) {
			assertReport(t, scan(t, p.files.write(t, t.TempDir()), p.env), p.expected...)
			for _, lineEnd := range []string{"\r\n", "\r"} {
				saved := files{}
				for name, text := range p.files {
					saved[name] = "\uFEFF" + strings.ReplaceAll(text+"\n", "\n", lineEnd)
				}
				assertReport(t, scan(t, saved.write(t, t.TempDir()), p.env), p.expected...)
			}
		})
	}
}

func TestIDs(t *testing.T) {
	root := files{".env": "A_DB=pg://localhost/app\nB_DB=pg://db.example.com/app\nC_DB=mysql://localhost:1/app\nD_DB=mysql://localhost:2/app\n" +
		"E_DB=a/x.db\nF_DB=b/x.db\nTEST_DB=pg://localhost/other"}.write(t, t.TempDir())
	var actual []string
	for _, f := range scan(t, root, nil).Connections {
		actual = append(actual, f.ID)
	}
	expected := []string{"postgres-app", "postgres-app-db", "mysql-app-1", "mysql-app-2", "sqlite-x-a", "sqlite-x-b", "postgres-other-test"}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

// Users store ids in policies and flags, so these values must never change.
func TestIDsAreStable(t *testing.T) {
	listIDs := func(root string) (ids []string) {
		for _, found := range scan(t, root, nil).Connections {
			ids = append(ids, found.ID)
		}
		return ids
	}
	root := files{".env": "A_DB=pg://u@db.a.invalid/app\nB_DB=pg://u@db.b.invalid/app?sslmode=require\nC_DB=pg://u@localhost/app"}.write(t, t.TempDir())
	expected := []string{"postgres-app-db-a90cec45", "postgres-app-db-ad4b7953", "postgres-app"}
	assert.Equal(t, listIDs(root), expected)

	files{"config.yml": "dsn: pg://other@localhost:7/app"}.write(t, root)
	assert.Equal(t, listIDs(root), append(expected, "postgres-app-7"))
	files{"site/settings.py": "PORT = 8\nDATABASES = {'default': {'ENGINE': 'postgresql', 'NAME': 'app', 'PORT': PORT}}"}.write(t, root)
	assert.Equal(t, listIDs(root), append(expected, "postgres-app-8", "postgres-app-7"))

	root = files{".env": "A_DB=Server=db.c.invalid;Database=d;User Id=u\nB_DB=jdbc:sqlserver://db.d.invalid;databaseName=d;user=u"}.write(t, t.TempDir())
	assert.Equal(t, listIDs(root), []string{"mssql-d-db-64955703", "mssql-d-db-9b1ae081"})
}

func TestSupersededIDIsStillFound(t *testing.T) {
	root := files{"compose.yml": postgresService + "    ports: ['7:5432']", "config.yml": "dsn: pg://u@localhost:7/app"}.write(t, t.TempDir())
	report := scan(t, root, nil)
	assertReport(t, report, "postgres u:@localhost:7/app config.yml")
	found, _ := report.Find("postgres-postgres")
	assert.Equal(t, formatFound(found), "postgres postgres:p@localhost:7/postgres compose.yml")
}

// Each input is near the size limit, and takes minutes if a reader is quadratic. The scan's
// own timeout would then cancel it, which drops the connection in .env.
func TestLargeSourceFiles(t *testing.T) {
	for name, text := range map[string]string{
		"nesting":     strings.Repeat("[(", 200_000),
		"quotes":      `"` + strings.Repeat(`\"`, 200_000),
		"operators":   "x = 'a'" + strings.Repeat(" + 'a'", 100_000),
		"members":     "a" + strings.Repeat(".a", 200_000) + strings.Repeat("()", 100_000),
		"spreads":     "a = {b: {}}\n" + strings.Repeat("a = {x: a, y: a, ...a}\n", 20_000),
		"assignments": strings.Repeat("a['k'] = a\nif (b): a = 1\n", 20_000),
	} {
		t.Run(name, func(t *testing.T) {
			text = "database\n" + text
			root := files{".env": "DB=pg://h/d", "config.py": text, "knexfile.js": text, "config.toml": text}.write(t, t.TempDir())
			assert.Equal(t, len(scan(t, root, nil).Connections), 1)
		})
	}
}

func TestStaysInsideTheProject(t *testing.T) {
	outer := files{
		"secret/.env": "DB=pg://h/outside\nPOSTGRES_PASSWORD=hunter2", "project/real": "DB=pg://h/inside",
		"project/compose.yml": "services: {app: {env_file: ../secret/.env}}",
	}.write(t, t.TempDir())
	root := filepath.Join(outer, "project")
	for link, target := range map[string]string{".env": "../secret/.env", "linked": "../secret", "app.env": "real"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	r := scan(t, root, nil)
	assertReport(t, r, "postgres :@h:5432/inside app.env", "!escapes", "!escapes")
	if r.IsStale() {
		t.Error("stale with nothing changed")
	}
	if _, err := scanner.ReadProjectEnv(root); err == nil {
		t.Error("ProjectEnv followed a link out of the project")
	}
}

func TestNeverWalksHome(t *testing.T) {
	above := files{"me/app/.env": "DB=pg://h/d"}.write(t, t.TempDir())
	home := filepath.Join(above, "me")
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	assertReport(t, scan(t, home, nil))
	assertReport(t, scan(t, above, nil))
	assertReport(t, scan(t, filepath.Join(home, "app"), nil), "postgres :@h:5432/d .env")
}

func TestLimits(t *testing.T) {
	aliases, variables := "services: {}\na0: &a0 [x, x]\n", "A0=xxxxxxxx\n"
	for i := 1; i < 50; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		variables += fmt.Sprintf("A%d=${A%d}${A%[2]d}\n", i, i-1)
	}
	root := files{
		"compose.yml": aliases, "a/.env": variables, "b/.env": strings.Repeat("#", 2<<20), "c/.env": "DB=pg://h/d",
		"appsettings.json": strings.Repeat("[", 500_000), "application.yml": "a: &a [*a]",
	}.write(t, t.TempDir())
	assertReport(t, scan(t, root, nil), "postgres :@h:5432/d c/.env", "!too large", "!too large", "!larger than", "!too large", "!too large")
}

func TestDeepVariablesAreRefusedOnTheWayDown(t *testing.T) {
	root := files{".env": "A=" + strings.Repeat("${A:-", 150_000) + strings.Repeat("}", 150_000)}.write(t, t.TempDir())
	assertReport(t, scan(t, root, nil), "!too deeply")
}

func TestWorkDoesNotMultiply(t *testing.T) {
	if testing.Short() {
		t.Skip("under the race detector, these inputs reach the scan's time limit")
	}
	var services, groups strings.Builder
	for i := range 600 {
		fmt.Fprintf(&services, " s%d: {env_file: big}\n", i)
		fmt.Fprintf(&groups, "DB%s_HOST=h\n", strings.Repeat("_X", i))
	}
	root := files{"compose.yml": "services:\n" + services.String(), "big": strings.Repeat("#\n", 400_000), "a/.env": groups.String()}.write(t, t.TempDir())
	assertReport(t, scan(t, root, nil), "!were not read")
}

func TestManyProfilesKeepTheDefault(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "%%p%d.a=b\nk%[1]d=v\n", i)
	}
	root := files{"application.properties": text.String() + "url=jdbc:mysql://h/d"}.write(t, t.TempDir())
	assertReport(t, scan(t, root, nil), "mysql :@h:3306/d application.properties", "!variants were not read")
}

func TestCancelledScanFindsNothingAndIsStale(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r := scanner.Scan(ctx, scanner.Options{Root: files{".env": "DB=pg://h/d"}.write(t, t.TempDir()), Engines: all.Engines()})
	assertReport(t, r, "!cancelled")
	if !r.IsStale() {
		t.Error("not stale")
	}
}

func TestStale(t *testing.T) {
	for name, stale := range map[string]bool{".env": true, ".env.local": true, "api/compose.yml": true, "notes.txt": false, ".env.swp": false} {
		for _, age := range []time.Duration{0, time.Hour} {
			root := files{".env": "DB=pg://h/a", "api/main.go": ""}.write(t, t.TempDir())
			for _, file := range []string{".", ".env", "api"} {
				assert.NoError(t, os.Chtimes(filepath.Join(root, file), time.Time{}, time.Now().Add(-age)))
			}
			r := scan(t, root, nil)
			if r.IsStale() {
				t.Fatal("stale with nothing changed")
			}
			files{name: "DB=pg://h/b"}.write(t, root)
			if r.IsStale() != stale {
				t.Errorf("after writing %s in a project of age %s, Stale is %t", name, age, !stale)
			}
		}
	}
}

func TestProjectEnv(t *testing.T) {
	// Where godotenv is right, the two agree.
	plain := "# note\nA=1\nexport B = two words # note\nC='$A #'\nD=\"${A}\\n\\\"x\\\" y\"\nE: $A\nF=\nG=\\$A\n"
	expected, err := godotenv.Unmarshal(plain)
	assert.NoError(t, err)
	maps.Copy(expected, map[string]string{"H": "pa$WORD", "I": "", "J": `.\X`})
	actual, err := scanner.ReadProjectEnv(files{".env": plain + "H=pa$WORD\nI= # note\nJ=\".\\X\"\nK=${UNSET}"}.write(t, t.TempDir()))
	if err != nil || !maps.Equal(actual, expected) {
		t.Errorf("got %q, %v; expected %q", actual, err, expected)
	}
	if actual, err := scanner.ReadProjectEnv(t.TempDir()); err != nil || len(actual) != 0 {
		t.Errorf("without a file: %q, %v", actual, err)
	}
	_, err = scanner.ReadProjectEnv(files{".env": "A=1\nP='hunter2"}.write(t, t.TempDir()))
	if err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func fuzzFormat(f *testing.F, name string) {
	for _, p := range slices.Concat(projects, generalProjects) {
		for file, text := range p.files {
			if filepath.Ext(file) == filepath.Ext(name) {
				f.Add(text)
			}
		}
	}
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		ids := map[string]bool{}
		for _, found := range scan(t, files{name: text}.write(t, root), nil).Connections {
			if ids[found.ID] || found.Source != name || found.Connection.Port < 0 || found.Connection.Port > 65535 {
				t.Errorf("%s: %s", found.ID, formatFound(found))
			}
			ids[found.ID] = true
		}
	})
}

func FuzzDotenv(f *testing.F)       { fuzzFormat(f, ".env") }
func FuzzCompose(f *testing.F)      { fuzzFormat(f, "compose.yml") }
func FuzzSpringYAML(f *testing.F)   { fuzzFormat(f, "application.yml") }
func FuzzProperties(f *testing.F)   { fuzzFormat(f, "application.properties") }
func FuzzAppSettings(f *testing.F)  { fuzzFormat(f, "appsettings.json") }
func FuzzWebConfig(f *testing.F)    { fuzzFormat(f, "web.config") }
func FuzzRails(f *testing.F)        { fuzzFormat(f, "database.yml") }
func FuzzPrisma(f *testing.F)       { fuzzFormat(f, "schema.prisma") }
func FuzzDjango(f *testing.F)       { fuzzFormat(f, "settings.py") }
func FuzzPython(f *testing.F)       { fuzzFormat(f, "config.py") }
func FuzzJavaScript(f *testing.F)   { fuzzFormat(f, "knexfile.js") }
func FuzzPHP(f *testing.F)          { fuzzFormat(f, "config/database.php") }
func FuzzYAMLDocument(f *testing.F) { fuzzFormat(f, "config.yml") }
func FuzzJSONDocument(f *testing.F) { fuzzFormat(f, "config.json") }
func FuzzTOML(f *testing.F)         { fuzzFormat(f, "config.toml") }
func FuzzINI(f *testing.F)          { fuzzFormat(f, "app.ini") }
func FuzzEnvrc(f *testing.F)        { fuzzFormat(f, ".envrc") }
func FuzzMise(f *testing.F)         { fuzzFormat(f, "mise.toml") }
func FuzzSupabase(f *testing.F)     { fuzzFormat(f, "supabase/config.toml") }
func FuzzDDEV(f *testing.F)         { fuzzFormat(f, ".ddev/config.yaml") }
func FuzzPhoenix(f *testing.F)      { fuzzFormat(f, "config/dev.exs") }
func FuzzWordPress(f *testing.F)    { fuzzFormat(f, "wp-config.php") }

// BenchmarkLargeTree scans 100,000 files in 5,000 directories, none of them skipped.
func BenchmarkLargeTree(b *testing.B) {
	tree := files{}
	for i := range 100_000 {
		tree[fmt.Sprintf("app%d/package%d/file%d.go", i/2000, i/20, i)] = ""
	}
	for i := range 50 {
		tree[fmt.Sprintf("app%d/.env", i)] = fmt.Sprintf("DATABASE_URL=postgres://localhost/app%d", i)
	}
	root := tree.write(b, b.TempDir())
	for b.Loop() {
		if n := len(scan(b, root, nil).Connections); n != 50 {
			b.Fatalf("found %d connections", n)
		}
	}
}

func TestLegacyEncodings(t *testing.T) {
	for _, password := range []string{"caf\xe9", "café"} {
		root := files{
			"application.properties": "spring.datasource.url=jdbc:mysql://h/d\nspring.datasource.password=" + password,
			"Web.config":             `<?xml version="1.0" encoding="Windows-1252"?><add connectionString="Server=h;Database=d;User Id=u;Password=` + password + `"/>`,
		}.write(t, t.TempDir())
		assertReport(t, scan(t, root, nil), "mssql u:café@h:1433/d Web.config", "mysql :café@h:3306/d application.properties")
	}
}

func TestUnknownGroupedSettingsAreReported(t *testing.T) {
	root := files{
		"config/database.yml": "development: {adapter: mysql2, database: a, pool: 5, password: p, quirk: 1, nested: {key: 1}}",
		"site/settings.py":    "DATABASES = {'default': {'ENGINE': 'postgresql', 'NAME': 'b', 'TEST': {'NAME': 't'}, 'OPTIONS': {'mystery': 1}}}",
	}.write(t, t.TempDir())
	var ignoredKeys [][]string
	for _, found := range scan(t, root, nil).Connections {
		ignoredKeys = append(ignoredKeys, found.IgnoredKeys)
	}
	assert.Equal(t, ignoredKeys, [][]string{{"nested.key", "quirk"}, {"mystery"}})
}
