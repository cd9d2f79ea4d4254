package query_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
)

// A codeFixture runs statements through a service, and counts its requests.
type codeFixture struct {
	engine.Engine
	config       engine.Config
	root         string
	service      *query.Service
	requestCount atomic.Int64
	loadCount    atomic.Int64

	failedPreconditionCount atomic.Int64
}

func newCodeFixture(t *testing.T, server *testdb.Server) *codeFixture {
	t.Helper()
	e, err := all.Engines().Lookup(server.Connection.Type)
	assert.NoError(t, err)
	service := query.NewService(query.Settings{Clients: server.Clients(), Audit: slog.DiscardHandler})
	t.Cleanup(service.Close)
	return &codeFixture{Engine: e, config: server.Connection, service: service}
}

func loadScript(t *testing.T, server *testdb.Server, name string) {
	t.Helper()
	script, err := os.ReadFile(filepath.Join("testdata", name))
	assert.NoError(t, err)
	server.Exec(t, string(script))
}

func (f *codeFixture) Resolve(context.Context, string) (connection.Target, error) {
	target := connection.NewTarget(f, f.config)
	target.Root = f.root
	return target, nil
}

func (f *codeFixture) Connect(ctx context.Context, c engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	session, err := f.Engine.Connect(ctx, c, env)
	return countingSession{session, f}, err
}

func (f *codeFixture) StoredCode() storedcode.Catalog {
	if f.Engine.StoredCode() == nil {
		return nil
	}
	return countingCatalog{f.Engine.StoredCode(), &f.loadCount}
}

type countingCatalog struct {
	storedcode.Catalog
	loadCount *atomic.Int64
}

func (c countingCatalog) Load(ctx context.Context, querier storedcode.Querier, keys []storedcode.Key) ([]storedcode.Entry, error) {
	c.loadCount.Add(1)
	return c.Catalog.Load(ctx, querier, keys)
}

type countingSession struct {
	engine.Session
	fixture *codeFixture
}

func (s countingSession) Run(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	s.fixture.requestCount.Add(1)
	outcome, err := s.Session.Run(ctx, req, sink)
	if errors.Is(err, engine.ErrPreconditionFailed) {
		s.fixture.failedPreconditionCount.Add(1)
	}
	return outcome, err
}

func (f *codeFixture) use(t *testing.T, use func(*query.Database) error) error {
	t.Helper()
	return f.service.Use(t.Context(), query.Call{Connections: f}, use)
}

// run returns the first value of a statement's result.
func (f *codeFixture) run(t *testing.T, stmt query.Statement) (value string, err error) {
	t.Helper()
	err = f.use(t, func(db *query.Database) error {
		r, err := db.Collect(t.Context(), stmt)
		if err == nil && len(r.Table.Rows) > 0 {
			value = r.Table.Rows[0][0].Text
		}
		return err
	})
	return value, err
}

// assertValues runs lines of the form "SQL => first value". Each must then take one request.
func (f *codeFixture) assertValues(t *testing.T, lines string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		sql, expected, _ := strings.Cut(strings.TrimSpace(line), " => ")
		var before int64
		for range 2 {
			before = f.requestCount.Load()
			if value, err := f.run(t, query.Statement{SQL: sql}); err != nil || value != expected {
				t.Errorf("%s: value is %q and error is %v, expected %q", sql, value, err, expected)
				break
			}
		}
		if count := f.requestCount.Load() - before; count != 1 {
			t.Errorf("%s: took %d requests when warm, expected 1", sql, count)
		}
	}
}

// assertRefusals runs lines of the form "SQL => part of the refusal", and asks for their plans.
func (f *codeFixture) assertRefusals(t *testing.T, lines string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		sql, expected, _ := strings.Cut(strings.TrimSpace(line), " => ")
		for _, plan := range []bool{true, false} {
			_, err := f.run(t, query.Statement{SQL: sql, Plan: plan})
			if !fault.Is(err, fault.FunctionNotAllowed) || !strings.Contains(err.Error()+fault.From(err).Hint, expected) {
				t.Errorf("%s: error is %v, expected a refusal with %q", sql, err, expected)
				break
			}
		}
	}
}

// assertTableRefused checks the tools that build their own SQL.
func (f *codeFixture) assertTableRefused(t *testing.T, table, column string) {
	t.Helper()
	assert.ErrorCode(t, f.use(t, func(db *query.Database) error {
		_, err := db.SampleRows(t.Context(), table, 5)
		return err
	}), fault.FunctionNotAllowed, table)
	assert.ErrorCode(t, f.use(t, func(db *query.Database) error {
		_, err := db.ColumnStats(t.Context(), query.StatsRequest{Table: table, Column: column, MaxBytes: 4096})
		return err
	}), fault.FunctionNotAllowed, table)
	assert.ErrorCode(t, f.use(t, func(db *query.Database) error {
		_, err := db.Validate(t.Context(), "SELECT * FROM "+table)
		return err
	}), fault.FunctionNotAllowed, table)
}

// assertPlainTableNeedsNoLookUp must run before the database has any implicit code.
func assertPlainTableNeedsNoLookUp(t *testing.T, server *testdb.Server) {
	t.Helper()
	server.Exec(t, "CREATE TABLE first_table (id int)")
	f := newCodeFixture(t, server)
	f.assertValues(t, "SELECT count(*), max(a.id), lower('A') FROM first_table a WHERE a.id = 1 => 0")
	assert.Equal(t, f.loadCount.Load(), 0)
}
