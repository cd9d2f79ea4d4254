package oracle

import (
	"context"
	"log/slog"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/doctor"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// The fake runs no SQL, so doctor gets no further than the login.
func TestDoctorNamesFailedHopOnFake(t *testing.T) {
	for expected, s := range map[string]scenario{
		"error: the server check failed: ORA-12541":           {LoginError: "ORA-12541: TNS:no listener"},
		"error: the login check failed: ORA-01017":            {LoginError: "ORA-01017: invalid username/password; logon denied"},
		"Ask a DBA to run: GRANT EXECUTE ON SYS.DBMS_SQL TO ": {RevokedPackage: "DBMS_SQL"},
	} {
		f := newFixture(t, s)
		var report doctor.Report
		service := query.NewService(query.Settings{Clients: f.launcher, Audit: slog.DiscardHandler})
		t.Cleanup(service.Close)
		call := query.Call{Connections: fixedResolver{connection.NewTarget(Engine{}, newTestConfig())}}
		assert.NoError(t, service.Use(t.Context(), call, func(db *query.Database) error { return report.Connect(t.Context(), db, f.launcher) }))
		assert.Contains(t, report.FormatText(), expected)
		assert.NotContains(t, report.FormatText(), string(testPassword))
	}
}

type fixedResolver struct{ target connection.Target }

func (r fixedResolver) Resolve(context.Context, string) (connection.Target, error) {
	return r.target, nil
}

func TestGrammarOfSelfCheck(t *testing.T) {
	check := newSelfCheck()
	queries := []string{check.Literals, check.Login, check.SlowQuery, check.GranteeQuery}
	for _, grant := range check.Grants {
		queries = append(queries, grant.TestQuery)
	}
	checkGrammar(t, queries...)
}
