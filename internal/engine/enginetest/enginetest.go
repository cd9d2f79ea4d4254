// Package enginetest is the suite that every engine's sessions must pass. It
// calls them directly, with no validator in between, so it also shows what the
// database's own read-only mode rejects.
package enginetest

import (
	"slices"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A Subject is an engine, a database to test it on, and the test inputs that
// standard SQL cannot express.
type Subject struct {
	Engine     engine.Engine
	Connection engine.Config
	Clients    cli.Launcher
	// Exec runs one statement that writes, and commits it.
	Exec func(t testing.TB, sql string) string
	// AwaitRunning, if set, waits until count statements are running on the server.
	AwaitRunning func(t testing.TB, count int)

	FromDual string // the suffix of a SELECT that has no table
	// Text returns an expression for a text of up to 1000 characters, as the
	// engine's Unicode type. The default is the engine's QuoteText.
	Text func(string) string
	// Binary returns an expression for up to 100 bytes.
	Binary      func(hex string) string
	NULInText   bool // text can hold NUL
	LacksCTEs   bool // as MySQL 5.7 does
	EmptyIsNull bool // as on Oracle
	// Numbers is a query for one column n, counting from 1 in order. It has at
	// least a million rows, and returns the first ones without delay.
	Numbers string
	// FailsLate is a query that fails after it has produced some rows.
	FailsLate string
	// LongText is a query for one value of 100,000 X's.
	LongText string
	// Slow is a query that runs for at least a minute.
	Slow string
	// Values maps expressions to their expected text.
	Values map[string]string

	// ColumnTypes are the type names expected for columns declared as int and
	// varchar(20). If nil, Request.IncludeTypes is not tested.
	ColumnTypes []string
	// StreamsRows enables the tests with a sink that fails or returns more=false.
	StreamsRows bool
	// WarningQuery returns at least one row, and a warning that contains
	// WarningText. It is empty if the database has no warnings.
	WarningQuery, WarningText string
}

// Run runs the suite, or only the tests that names lists. It creates and drops a table called enginetest.
func Run(t *testing.T, s Subject, names ...string) {
	if s.Text == nil {
		s.Text = s.Engine.SQLBuilder().QuoteText
	}
	s.Exec(t, "CREATE TABLE enginetest (id int, title varchar(20))")
	defer s.Exec(t, "DROP TABLE enginetest")
	s.Exec(t, "INSERT INTO enginetest VALUES (1, 'one')")

	for _, test := range []struct {
		name string
		run  func(*fixture)
	}{
		{"SelfCheck", testSelfCheck},
		{"Values", testValues},
		{"RoundTrip", testRoundTrip},
		{"ColumnNames", testColumnNames},
		{"ColumnTypes", testColumnTypes},
		{"EdgeCaseTexts", testEdgeCaseTexts},
		{"LongStatement", testLongStatement},
		{"RowLimit", testRowLimit},
		{"ByteLimit", testByteLimit},
		{"CellLimit", testCellLimit},
		{"FullSink", testFullSink},
		{"FailingSink", testFailingSink},
		{"Warnings", testWarnings},
		{"ErrorAfterRows", testErrorAfterRows},
		{"UnknownNames", testUnknownNames},
		{"Fingerprint", testFingerprint},
		{"Plan", testPlan},
		{"WritesNotCommitted", testWritesNotCommitted},
		{"ReadsNewCommits", testReadsNewCommits},
		{"Catalog", testCatalog},
		{"SchemaVersion", testSchemaVersion},
		{"Timeout", testTimeout},
		{"Cancel", testCancel},
		{"WrongPassword", testWrongPassword},
	} {
		if len(names) == 0 || slices.Contains(names, test.name) {
			t.Run(test.name, func(t *testing.T) { test.run(&fixture{T: t, Subject: s}) })
		}
	}
}

// Open opens a session that is closed when the test ends.
func Open(t testing.TB, e engine.Engine, c engine.Config, clients cli.Launcher) engine.Session {
	t.Helper()
	assert.NoError(t, e.ValidateConfig(c))
	session, err := e.Connect(t.Context(), c, engine.NewDirectEnv(clients, c.Password))
	assert.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

// Request returns a request for a query, with limits that ordinary tests do not reach.
func Request(sql string) engine.Request {
	return engine.Request{SQL: sql, Timeout: time.Minute, Limits: result.Limits{Rows: 1000, Bytes: 4 << 20, Cell: 1 << 20}}
}

// Query runs a request that must succeed.
func Query(t testing.TB, session engine.Session, req engine.Request) *result.Table {
	t.Helper()
	response, err := engine.Collect(t.Context(), session, req)
	if err != nil {
		t.Fatalf("%.200s: %v", req.SQL, err)
	}
	return response.Table
}
