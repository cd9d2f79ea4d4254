package mssql

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/doctor"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// The fake server is a login with no grants and no tables. It runs no SQL, so its
// answer to the values query is wrong, which doctor must report.
func TestDoctorOnFakeServer(t *testing.T) {
	f, check := newFixture(t), newSelfCheck()
	rowBySQL := map[string][]string{check.Login: {"16.0.4135.4", "0"}, check.GranteeQuery: {"[app]", "[app_user]", "[my shop]"}}
	findRow := func(sent []string) []string {
		for sql, row := range rowBySQL {
			if strings.Contains(strings.Join(sent, "\n"), sql) || strings.Contains(strings.Join(sent, "\n"), strings.ReplaceAll(sql, "'", "''")) {
				return row
			}
		}
		return nil
	}
	f.describe = func(p *printer, sent []string) {
		for _, name := range []string{"login_name", "user_name", "database_name"}[:max(1, len(findRow(sent)))] {
			p.printColumn(name, "nvarchar")
		}
		p.printDone()
	}
	f.run = func(p *printer, sent []string) {
		switch text, row := strings.Join(sent, "\n"), findRow(sent); {
		case row != nil:
			var fields []string
			for _, value := range row {
				fields = append(fields, formatText(value))
			}
			p.printRows(strings.Join(fields, " "))
		case strings.Contains(text, "MAXDOP"):
			p.receive() // until the client ends
		case strings.Contains(text, "SELECT 7 AS n"):
			p.printRows(formatText("7"))
		default:
			p.printRows()
		}
	}
	f.explain = func(p *printer, _ []string) {
		p.raise(262, 14, "SHOWPLAN permission denied in database 'my shop'.")
		p.finish(0)
	}

	var report doctor.Report
	service := query.NewService(query.Settings{Clients: f.newLauncher(), Audit: slog.DiscardHandler})
	defer service.Close()
	call := query.Call{Connections: fixedResolver{connection.NewTarget(Engine{}, f.getConfig())}}
	assert.NoError(t, service.Use(t.Context(), call, func(db *query.Database) error { return report.Connect(t.Context(), db, f.newLauncher()) }))
	assert.Contains(t, report.FormatText(), "16.0.4135.4", "passed   login", "passed   cancel", "failed   values",
		"needs USE [my shop]; GRANT SHOWPLAN TO [app_user];", "GRANT VIEW DEFINITION TO [app_user];", "GRANT VIEW SERVER STATE TO [app];")
	assert.NotContains(t, report.FormatText(), string(fakePassword))
}

type fixedResolver struct{ target connection.Target }

func (r fixedResolver) Resolve(context.Context, string) (connection.Target, error) {
	return r.target, nil
}
