package mssql

import (
	"context"
	"encoding/hex"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sqlc-dev/teesql/parser"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A fixture is the real go-sqlcmd and a fake server, which answers our
// scripts as SQL Server is documented to. Every batch must also parse.
type fixture struct {
	*testing.T
	fakeServer
	env      map[string]string
	endpoint engine.Endpoint
	// describe, run and explain answer those batches. sent is the text that was
	// encoded in the batch, or for explain the batch.
	describe, run, explain func(c *printer, sent []string)
	// checkLocks answers the lock monitor. If it is nil, the login cannot see other sessions.
	checkLocks func(c *printer)
}

// A printer prints records with a session's marker.
type printer struct {
	*peer
	marker string
}

func (p *printer) printRecord(kind string, fields ...string) {
	p.print(strings.Join(append([]string{p.marker, kind}, fields...), " "))
}

func (p *printer) printDone() {
	p.printRecord(doneRecord)
	p.finish(0)
}

// printServer answers the handshake.
func (p *printer) printServer(float float64, canSeeRequests bool) {
	flag := "-"
	if canSeeRequests {
		flag = formatText("1")
	}
	p.printRecord(serverRecord, formatFloat(floatTag, float), formatText("65001"), formatText("dbo"), formatText("51"), formatText("2024-02-29T13:14:15.997"), flag)
	p.printDone()
}

// printError ends a transaction's batch with an error that it caught.
func (p *printer) printError(number, message string) {
	p.printRecord(errorRecord, formatText(number), formatText(message))
	p.printDone()
}

// printColumn describes a column of a system type.
func (p *printer) printColumn(name, typeName string) {
	p.printRecord(columnRecord, "-", "-", formatText(name), "-", formatText(typeName), "-")
}

// printRows prints a whole result of one column.
func (p *printer) printRows(fields ...string) {
	for _, field := range fields {
		p.printRecord(rowRecord, field)
	}
	p.printRecord(totalRecord, formatText(fmt.Sprint(len(fields))), formatText("-1"))
	p.printDone()
}

func formatField(t tag, data []byte, prefixBytes, utf8Size int) string {
	return fmt.Sprintf("%c%d:%d:%X", t, len(data), utf8Size, data[:min(len(data), prefixBytes)])
}

func formatText(s string) string { return formatField(textTag, encodeUTF16(s), unlimited, 0) }

func formatFloat(t tag, f float64) string { return fmt.Sprintf("%c8:0:%016X", t, math.Float64bits(f)) }

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, env: map[string]string{"PATH": filepath.Dir(testdb.Tool(t, "sqlcmd", "sqlcmd"))}}
	f.describe = func(p *printer, _ []string) {
		p.printColumn("n", "int")
		p.printDone()
	}
	f.run = func(p *printer, _ []string) { p.printRows(formatText("42")) }
	f.handleBatch = f.dispatch
	return f
}

func (f *fixture) dispatch(c *peer, batch string) {
	p := &printer{c, findMarker(batch)}
	sent := listEncodedTexts(batch)
	switch {
	case strings.HasPrefix(batch, "SET SHOWPLAN_XML"):
		c.showPlan = strings.Contains(batch, " ON;")
		c.finish(0)
	case c.showPlan:
		f.explain(p, []string{batch})
	case strings.Contains(batch, "dm_exec_describe_first_result_set"):
		f.describe(p, sent)
	case strings.Contains(batch, "BEGIN TRANSACTION"):
		f.run(p, sent)
	case strings.Contains(batch, "dm_exec_requests"):
		f.checkLocks(p)
	case strings.Contains(batch, "SET NOCOUNT ON"):
		p.printServer(0.30000000000000004, f.checkLocks != nil)
	default:
		p.printDone()
	}
}

func findMarker(batch string) string { return regexp.MustCompile(`#[A-Z2-7]{16}`).FindString(batch) }

// listEncodedTexts returns each text that a batch assigns to @sql.
func listEncodedTexts(batch string) (texts []string) {
	var data []byte
	for line := range strings.Lines(batch) {
		if digits, ok := strings.CutPrefix(line, "SET @bytes += 0x"); ok {
			data, _ = hex.AppendDecode(data, []byte(strings.TrimRight(digits, ";\r\n")))
		} else if strings.HasPrefix(line, "SET @sql = ") {
			text, _ := decodeUTF16(data)
			texts, data = append(texts, string(text)), nil
		}
	}
	return texts
}

// getConfig starts the fake server.
func (f *fixture) getConfig() engine.Config {
	if f.port == 0 {
		f.start(f.T)
		f.Cleanup(func() {
			_, batches := f.getLog()
			for _, batch := range batches {
				mustParse(f.T, batch)
			}
		})
	}
	return engine.Config{Host: "localhost", Port: f.port, Database: "my shop", Username: "app", Password: fakePassword}
}

func (f *fixture) newLauncher() cli.Launcher {
	return cli.NewHostLauncher(func(name string) string { return f.env[name] })
}

func (f *fixture) openSession() engine.Session {
	return enginetest.Open(f, Engine{}, f.getConfig(), f.newLauncher())
}

// tryLogin logs in and out.
func (f *fixture) tryLogin(c engine.Config) error {
	env := engine.NewDirectEnv(f.newLauncher(), c.Password)
	env.Endpoint = f.endpoint
	c.Password = ""
	if err := (Engine{}).ValidateConfig(c); err != nil {
		return err
	}
	session, err := Engine{}.Connect(f.Context(), c, env)
	if err == nil {
		session.Close()
	}
	return err
}

func mustParse(t *testing.T, sql string) {
	t.Helper()
	if script, err := parser.Parse(context.Background(), strings.NewReader(sql)); err != nil || len(script.Batches) == 0 {
		t.Errorf("%v in:\n%.3000s", err, sql)
	}
}
