package masking_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// A countingSession counts the requests that reach a real session.
type countingSession struct {
	session      engine.Session
	requestCount int
}

func (s *countingSession) Execute(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	s.requestCount++
	req.Timeout, req.Limits = time.Minute, result.Limits{Rows: 1 << 20, Bytes: 1 << 26, Cell: 1 << 24}
	return s.session.Run(ctx, req, sink)
}

func (s *countingSession) queryCatalog(ctx context.Context, sql string) (*result.Table, error) {
	table := &result.Table{}
	_, err := s.Execute(ctx, engine.Request{SQL: sql}, table)
	return table, err
}

func TestLookupCounts(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]testdb.Starter{"postgres": testdb.Postgres, "mariadb": testdb.MariaDB} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			server.Exec(t, `CREATE TABLE a (id int PRIMARY KEY, password varchar(9));
CREATE TABLE b (id int PRIMARY KEY, a_id int, FOREIGN KEY (a_id) REFERENCES a (id)); CREATE TABLE c (id int, b_id int);
CREATE VIEW ab AS SELECT a.id FROM a, b; CREATE VIEW bc AS SELECT c.id FROM b, c`)
			e, err := all.Engines().Lookup(server.Connection.Type)
			assert.NoError(t, err)
			session, err := e.Connect(t.Context(), server.Connection, engine.NewDirectEnv(server.Clients(), server.Connection.Password))
			assert.NoError(t, err)
			defer session.Close()
			counter := &countingSession{session: session}
			enforcer := &masking.Enforcer{Policy: &policy.Policy{}, Engine: e, DB: counter.queryCatalog, Cache: &masking.Cache{}}
			countRequests := func(sql string, isValid bool) int {
				t.Helper()
				stmt, err := validator.Validate(e.Describe().Dialect(), sql, nil)
				assert.NoError(t, err)
				counter.requestCount = 0
				_, err = enforcer.Run(t.Context(), counter, stmt, engine.Request{}, &result.Table{})
				assert.Equal(t, err == nil, isValid)
				return counter.requestCount
			}

			const threeTables = "SELECT * FROM a, b, c"
			assert.Equal(t, countRequests(threeTables, true), 2)
			assert.Equal(t, countRequests(threeTables, true), 1)
			assert.Equal(t, countRequests("SELECT * FROM ab, bc", true), 3) // the views, their tables, and the query
			assert.Equal(t, countRequests("SELECT misspelt FROM a, c", false), 1)
			if name == "postgres" {
				assert.Equal(t, countRequests("SELECT * FROM misspelt", false), 1)
			}

			schema, err := e.Catalog().LoadSchema(t.Context(), counter.queryCatalog)
			assert.NoError(t, err)
			enforcer.Cache, counter.requestCount = &masking.Cache{}, 0
			_, err = enforcer.Visible(t.Context(), schema)
			assert.NoError(t, err)
			assert.Equal(t, counter.requestCount, 1)
			assert.Equal(t, countRequests(threeTables, true), 1)
		})
	}
}

func TestLargeSchemaNeedsNoLookup(t *testing.T) {
	const tableCount = 5000
	schema := &engine.Schema{}
	for i := range tableCount {
		schema.Tables = append(schema.Tables, &engine.Table{
			Schema: "public", Name: fmt.Sprint("t", i),
			Columns:     []engine.Column{{Name: "password", Type: "text", Default: "'x'"}, {Name: "ref", Type: "text"}, {Name: "secret", Type: "boolean"}},
			ForeignKeys: []engine.ForeignKey{{Columns: []string{"ref"}, TargetSchema: "public", TargetTable: "t0", TargetColumns: []string{"password"}}},
		})
	}
	e, err := all.Engines().Lookup("postgres")
	assert.NoError(t, err)
	enforcer := &masking.Enforcer{Policy: &policy.Policy{}, Engine: e, Cache: &masking.Cache{}}
	enforcer.DB = func(_ context.Context, sql string) (*result.Table, error) {
		t.Fatalf("unexpected look-up: %.100s", sql)
		return nil, nil
	}
	visible, err := enforcer.Visible(t.Context(), schema)
	assert.NoError(t, err)
	assert.Equal(t, visible.Tables[tableCount-1].Columns, []engine.Column{
		{Name: "password", Type: "text", Mask: "redact"}, {Name: "ref", Type: "text", Mask: "redact"}, {Name: "secret", Type: "boolean"},
	})
}
