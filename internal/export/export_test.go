package export

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query/querytest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

type fixture struct {
	*querytest.Project
	t *testing.T
}

func newFixture(t *testing.T, server *testdb.Server) *fixture {
	t.Helper()
	return &fixture{querytest.NewProject(t, server), t}
}

func (f *fixture) runExport(ctx context.Context, name string, req Request) (summary Summary, err error) {
	file, err := CreateInProject(f.Dir, name, "")
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	err = f.UseDatabase(ctx, func(db *query.Database) (err error) {
		summary, err = Run(ctx, db, req, file)
		return err
	})
	if err != nil {
		return Summary{}, err
	}
	return summary, file.Commit()
}

// readExport exports sql, and returns the content of the file.
func (f *fixture) readExport(name, sql string) (string, Summary) {
	f.t.Helper()
	summary, err := f.runExport(f.t.Context(), name, Request{SQL: sql})
	assert.NoError(f.t, err)
	content, err := os.ReadFile(f.getPath(name))
	assert.NoError(f.t, err)
	assert.Equal(f.t, summary.ByteCount, int64(len(content)))
	return string(content), summary
}

func (f *fixture) getPath(name string) string { return filepath.Join(f.Dir, Dir, name) }

func (f *fixture) assertFiles(expected ...string) {
	f.t.Helper()
	names, err := fs.Glob(os.DirFS(f.getPath("")), "*")
	assert.NoError(f.t, err)
	assert.Equal(f.t, names, append([]string{".gitignore"}, expected...))
}

// readWorkbook returns a line for each row as openpyxl reads it: each cell's type and value.
func (f *fixture) readWorkbook(name string) []string {
	f.t.Helper()
	const script = `import json, sys, openpyxl
print(json.dumps(["|".join(f"{c.data_type}:{c.value}" for c in row) for row in openpyxl.load_workbook(sys.argv[1]).active]))`
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.CommandContext(f.t.Context(), python, "-c", "import openpyxl").Run() != nil {
			continue
		}
		output, err := exec.CommandContext(f.t.Context(), python, "-c", script, f.getPath(name)).Output()
		assert.NoError(f.t, err)
		var rows []string
		assert.NoError(f.t, json.Unmarshal(output, &rows))
		return rows
	}
	if os.Getenv("CI") == "true" {
		f.t.Fatal("openpyxl is not installed; run scripts/install-test-tools")
	}
	f.t.Skip("openpyxl is not installed; run scripts/install-test-tools")
	return nil
}

func buildSeries(rowCount int, columns string) string {
	return fmt.Sprintf("WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %d) SELECT %s FROM s", rowCount, columns)
}

func TestFormatsOnServers(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		server.Exec(t, `CREATE TABLE t (id bigint, code varchar(40), price decimal(10,2), sold_on date, sold_at timestamp NULL, password varchar(20));
			INSERT INTO t VALUES (1, '00123', 1.25, '2024-02-29', '2024-02-29 23:59:58', 'hunter22'),
				(9007199254740993, '=1+1', NULL, '1850-01-01', NULL, 'hunter22'), (-3, '</script> "é",_', -0.75, NULL, NULL, 'hunter22'),
				(4, '123', NULL, NULL, NULL, 'hunter22')`)
		f := newFixture(t, server.AsSelectOnly(t))
		const sql = "SELECT * FROM t"

		content, summary := f.readExport("t.csv", sql)
		assert.Equal(t, content, `id,code,price,sold_on,sold_at,password
1,00123,1.25,2024-02-29,2024-02-29 23:59:58,***
9007199254740993,'=1+1,NULL,1850-01-01,NULL,***
-3,"</script> ""é"",_",-0.75,NULL,NULL,***
4,123,NULL,NULL,NULL,***
`)
		assert.Contains(t, fmt.Sprint(summary.RowCount, summary.Masked, summary.Warnings), "4 [", "password", "formula")

		content, _ = f.readExport("t.jsonl", "SELECT id, code, price, id FROM t WHERE id > 4")
		assert.Equal(t, content, `{"id":"9007199254740993","code":"=1+1","price":null,"id_2":"9007199254740993"}`+"\n")

		content, _ = f.readExport("t.html", sql)
		assert.Contains(t, content, `"title":"t"`, `\u003c/script\u003e`, "Masked: ")
		assert.NotContains(t, content, "hunter22")

		f.readExport("t.xlsx", sql)
		assert.Equal(t, f.readWorkbook("t.xlsx"), []string{
			"s:id|s:code|s:price|s:sold_on|s:sold_at|s:password",
			"n:1|s:00123|n:1.25|d:2024-02-29 00:00:00|d:2024-02-29 23:59:58|s:***",
			"s:9007199254740993|s:=1+1|n:None|s:1850-01-01|n:None|s:***",
			`n:-3|s:</script> "é",_|n:-0.75|n:None|n:None|s:***`,
			"n:4|s:123|n:None|n:None|n:None|s:***",
		})
	})
}

func TestWorkbookEdgeCases(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t))
	_, summary := f.readExport("edge.xlsx", "SELECT 'a' || char(1, 10) || ' ' AS \"=a\", 1 / 3.0 AS b, '1e5' AS c, '2024-01-01 00:30:00.123456+02' AS d")
	assert.Contains(t, strings.Join(summary.Warnings, " "), "control characters", "15 digits", "milliseconds")
	f.readExport("empty.xlsx", "SELECT 1 AS n WHERE 0")
	_, err := f.runExport(t.Context(), "long.xlsx", Request{SQL: "SELECT hex(zeroblob(16384)) AS body"})
	assert.ErrorCode(t, err, fault.TooLarge, `column "body" of row 1`, "32767")
	assert.Equal(t, f.readWorkbook("empty.xlsx"), []string{"s:n"})
	assert.Equal(t, f.readWorkbook("edge.xlsx"), []string{"s:=a|s:b|s:c|s:d", "s:a␁\n |n:0.333333333333333|s:1e5|d:2023-12-31 22:30:00.123000"})
}

func TestConvertValue(t *testing.T) {
	for _, c := range []struct{ typeName, text, expected string }{
		{"numeric(30,2)", "1234567890123.40", "float64 1.2345678901234e+12 0.00"},
		{"numeric", "0.1234567890123456", "string 0.1234567890123456 "},
		{"numeric", "2.5000000000000000", "float64 2.5 0.0000000000000000"},
		{"numeric", "NaN", "string NaN "},
		{"NUMBER", "-.5", "float64 -0.5 0.0"},
		{"bigint", "1000000000000000", "string 1000000000000000 "},
		{"int(5) unsigned zerofill", "00042", "string 00042 "},
		{"integer[]", "{1}", "string {1} "},
		{"double precision", "1e+100", "float64 1e+100 "},
		{"double precision", "5e-324", "string 5e-324 "},
		{"money", "$1.00", "string $1.00 "},
		{"boolean", "t", "bool true "},
		{"date", "0000-00-00", "string 0000-00-00 "},
		{"date", "1900-03-01", "float64 61 yyyy-mm-dd"},
		{"datetimeoffset", "1900-03-01 14:00:00.0000000 +02:00", `float64 61.5 yyyy-mm-dd hh:mm:ss "UTC"`},
		{"interval", "1", "string 1 "},
		{"", "1", "string 1 "},
	} {
		converted := convertValue(classifyType(c.typeName), c.text)
		assert.Equal(t, fmt.Sprintf("%T %[1]v %s", converted.value, converted.numberFormat), c.expected)
	}
}

func TestSheetRowLimit(t *testing.T) {
	e := &xlsxEncoder{}
	defer e.Close()
	assert.ErrorCode(t, e.SetColumns(make([]result.Column, 16385)), fault.TooLarge, "16384")
	assert.NoError(t, e.SetColumns(make([]result.Column, 1)))
	e.rowCount = 1_048_575
	_, err := e.AddRow(make([]result.Cell, 1))
	assert.NoError(t, err)
	_, err = e.AddRow(make([]result.Cell, 1))
	assert.ErrorCode(t, err, fault.TooLarge, "1048575 rows")
}

func TestFailureLeavesNoFile(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t))
	for _, format := range []Format{CSV, JSONLines, XLSX, HTML} {
		name := "a." + string(format)
		_, err := f.runExport(t.Context(), name, Request{SQL: buildSeries(2000, "hex(zeroblob(500)), json(iif(n < 2000, '1', '{'))")})
		assert.ErrorCode(t, err, fault.SQLError)
		_, err = f.runExport(t.Context(), name, Request{SQL: buildSeries(2000, "n"), MaxBytes: 1000})
		assert.ErrorCode(t, err, fault.TooLarge, "1000 bytes")
		_, err = f.runExport(t.Context(), name, Request{SQL: "DROP TABLE t"})
		assert.ErrorCode(t, err, fault.NotReadOnly)
	}
	_, err := f.runExport(t.Context(), "a.html", Request{SQL: buildSeries(maxHTMLRows+1, "n")})
	assert.ErrorCode(t, err, fault.TooLarge, "100000 rows")

	_, err = f.runExport(t.Context(), "a.csv", Request{SQL: buildSeries(1<<30, "max(n)"), Timeout: 100 * time.Millisecond})
	assert.ErrorCode(t, err, fault.Timeout, "--timeout")

	ctx, cancel := context.WithCancel(t.Context())
	meter := &result.Meter{}
	cancelled := make(chan error)
	go func() {
		_, err := f.runExport(ctx, "a.csv", Request{SQL: buildSeries(1<<30, "n"), Meter: meter})
		cancelled <- err
	}()
	assert.WaitUntil(t, "rows arrive", func() bool { return !strings.HasPrefix(meter.String(), "0 rows") })
	cancel()
	assert.ErrorCode(t, <-cancelled, fault.Timeout)
	f.assertFiles()
}

func TestWriteErrorLeavesNoFile(t *testing.T) {
	f := newFixture(t, testdb.SQLite(t))
	for _, format := range []Format{CSV, JSONLines, XLSX, HTML} {
		file, err := CreateInProject(f.Dir, "a", string(format))
		assert.NoError(t, err)
		assert.NoError(t, file.partial.Close()) // every write now fails, as on a full disk
		err = f.UseDatabase(t.Context(), func(db *query.Database) error {
			_, err := Run(t.Context(), db, Request{SQL: buildSeries(2000, "hex(zeroblob(500))")}, file)
			return err
		})
		file.Close()
		assert.ErrorCode(t, err, fault.Internal, "the export cannot be written", "disk space")
	}
	f.assertFiles()
}

func TestRetryDiscardsRows(t *testing.T) {
	file, err := Create(filepath.Join(t.TempDir(), "a.csv"), false)
	assert.NoError(t, err)
	defer file.Close()
	e := newEncoder(file)
	for _, text := range []string{strings.Repeat("x", 2<<20), "y"} {
		assert.NoError(t, (&result.Table{Columns: []string{"a"}, Rows: [][]result.Cell{{{Text: text}}}}).CopyTo(e))
	}
	_, err = e.finish(t.Context(), query.Outcome{})
	assert.NoError(t, err)
	assert.NoError(t, file.Commit())
	content, _ := os.ReadFile(file.GetPath())
	assert.Equal(t, string(content), "a\ny\n")
}
