package query

import (
	"cmp"
	"context"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A Statement is SQL that has not been validated.
type Statement struct {
	SQL          string
	MaxRows      int  // can only lower the connection's limit; zero keeps it
	Plan         bool // return the plan instead of the rows
	PlanOptions  engine.PlanOptions
	IncludeTypes bool
	// ExplainsEmptyResult adds a warning for a filter that matches nothing, at the cost of more queries.
	ExplainsEmptyResult bool
	// Limits and Timeout, where not zero, replace the connection's. They are for
	// results that do not go to a model, and must not come from a tool argument.
	Limits  result.Limits
	Timeout time.Duration
}

// An Outcome is what a statement produces besides rows.
type Outcome struct {
	Truncation result.Truncation
	Masked     []string // the columns in which values were masked
	Warnings   []string
}

// A Result is an [Outcome] with its rows in memory.
type Result struct {
	Outcome
	Table *result.Table
}

// Run runs a statement and writes its rows to sink. The sink's content must not
// be shown unless Run succeeds.
func (db *Database) Run(ctx context.Context, stmt Statement, sink result.RowSink) (Outcome, error) {
	// Validate: the text must be one statement that only reads.
	validated, err := db.validate(ctx, stmt.SQL)
	if err != nil {
		return Outcome{}, err
	}
	req, err := db.newRequest(stmt, validated)
	if err != nil {
		return Outcome{}, err
	}

	// Enforce and execute: rows pass the source masks, then the last pass, then sink.
	lastPass := db.newLastPass(validated.Statement(), sink)
	outcome, err := db.runChecked(ctx, validated, req, lastPass)
	if err != nil {
		return Outcome{}, db.explainServerError(ctx, validated.Statement(), err)
	}
	db.audit.rowCount = lastPass.rowCount
	outcome.Warnings = append(outcome.Warnings, db.checkJoins(ctx, validated.Statement())...)
	if stmt.ExplainsEmptyResult && lastPass.isEmptyResult(validated.Statement()) {
		outcome.Warnings = append(outcome.Warnings, db.explainEmptyResult(ctx, validated.Statement())...)
	}
	return lastPass.finish(Outcome{Truncation: outcome.Truncation, Masked: outcome.Masked, Warnings: outcome.Warnings}), nil
}

// Collect runs a statement and keeps its rows in memory.
func (db *Database) Collect(ctx context.Context, stmt Statement) (Result, error) {
	table := &result.Table{}
	outcome, err := db.Run(ctx, stmt, table)
	if err != nil {
		return Result{}, err
	}
	table.Truncation = outcome.Truncation
	return Result{Outcome: outcome, Table: table}, nil
}

// Validate checks sql as [Database.Run] would, without running it.
func (db *Database) Validate(ctx context.Context, sql string) (*ast.Statement, error) {
	validated, err := db.validate(ctx, sql)
	if err != nil {
		return nil, err
	}
	if err := db.checkWithoutRunning(ctx, validated.Statement()); err != nil {
		return nil, err
	}
	return validated.Statement(), nil
}

func (db *Database) validate(ctx context.Context, sql string) (*validator.Validated, error) {
	db.audit.sql = truncateAtSecret(sql)
	validated, err := db.validateText(ctx, sql)
	if err == nil {
		err = db.Engine.CheckStatement(ctx, db.newOperatorCheckedQuerier(validated.Statement()), validated.Statement())
	}
	if err != nil {
		return nil, db.policy.Explain(err)
	}
	db.audit.sql = sql
	return validated, nil
}

func (db *Database) newRequest(stmt Statement, validated *validator.Validated) (engine.Request, error) {
	parsed := validated.Statement()
	if stmt.MaxRows < 0 {
		return engine.Request{}, fault.New(fault.BadArgument, "maxRows is %d", stmt.MaxRows).WithHint("Use 1 or more.")
	}
	if stmt.Plan && parsed.Kind != ast.QueryStatement {
		return engine.Request{}, fault.New(fault.BadArgument, "only a query has a plan").
			WithHint("Pass the SELECT itself, with no EXPLAIN before it.")
	}
	limits := cmp.Or(stmt.Limits, db.getLimits())
	limits.Rows = min(limits.Rows, cmp.Or(stmt.MaxRows, limits.Rows))
	return engine.Request{
		SQL: parsed.SQL, Kind: parsed.Kind, Syntax: parsed.Syntax, Plan: stmt.Plan, PlanOptions: stmt.PlanOptions, IncludeTypes: stmt.IncludeTypes,
		Timeout: cmp.Or(stmt.Timeout, db.getTimeout()), Limits: limits,
	}, nil
}

func (db *Database) getLimits() result.Limits {
	return result.Limits{
		Rows:  db.Limits.MaxRows,
		Bytes: db.Limits.MaxBytes,
		Cell:  db.Limits.MaxBytes / 2, // leaves room for the rest of the row
	}
}

func (db *Database) getTimeout() time.Duration {
	return time.Duration(db.Limits.TimeoutSeconds) * time.Second
}

// queryCatalog is the [engine.CatalogQuerier] of this connection.
func (db *Database) queryCatalog(ctx context.Context, sql string) (*result.Table, error) {
	return db.queryCatalogWith(ctx, db.state, sql)
}

func (db *Database) queryCatalogWith(ctx context.Context, executor masking.Executor, sql string) (*result.Table, error) {
	limits := result.Limits{Rows: 5_000_000, Bytes: 256 << 20, Cell: 16 << 20}
	table := &result.Table{}
	outcome, err := executor.Execute(ctx, engine.Request{SQL: sql, Timeout: db.getTimeout(), Limits: limits}, engine.SelectCatalogSink(ctx, table))
	if err != nil {
		return nil, err
	}
	if outcome.Truncation != result.NotTruncated || table.IsTruncated() {
		return nil, fault.New(fault.TooLarge, "the database's catalog is larger than %d MB", limits.Bytes>>20).
			WithHint("Use a login that sees fewer tables.")
	}
	return table, nil
}
