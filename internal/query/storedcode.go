package query

import (
	"context"
	"errors"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// runChecked runs a statement under the stored-code check and the policy.
func (db *Database) runChecked(ctx context.Context, validated *validator.Validated, req engine.Request, sink result.RowSink) (outcome masking.Outcome, err error) {
	stmt := validated.Statement()
	err = db.newCodeChecker().Run(ctx, db.expandLogicalViews(stmt), func(verdict *storedcode.Verdict) (err error) {
		executor := &checkedExecutor{state: db.state, verdict: verdict}
		req.LockedRelations = listRelationNames(verdict)
		outcome, err = db.newCheckedEnforcer(executor).Run(ctx, executor, validated, req, sink)
		return err
	})
	return outcome, db.explainCodeRefusal(ctx, stmt, err)
}

func listRelationNames(verdict *storedcode.Verdict) []engine.RelationName {
	names := make([]engine.RelationName, len(verdict.Relations))
	for i, key := range verdict.Relations {
		names[i] = engine.RelationName{Schema: key.Schema, Name: key.Name}
	}
	return names
}

// checkWithoutRunning applies the checks of [Database.runChecked]. The server
// reports an unknown table when the statement runs, so its errors are ignored.
func (db *Database) checkWithoutRunning(ctx context.Context, stmt *ast.Statement) error {
	verdict, err := db.newCodeChecker().Check(ctx, db.expandLogicalViews(stmt))
	if err == nil {
		_, err = db.newCheckedEnforcer(&checkedExecutor{state: db.state, verdict: verdict}).Rewrite(ctx, stmt, false)
	}
	if engine.IsServerError(err) {
		return nil
	}
	return db.explainCodeRefusal(ctx, stmt, err)
}

func (db *Database) newCheckedEnforcer(executor *checkedExecutor) *masking.Enforcer {
	enforcer := db.newEnforcer()
	enforcer.RoutineReads, enforcer.OnLookup = executor.verdict.RoutineReads, executor.recordRelation
	if db.Engine.Describe().Masking.LookupOpensViews {
		enforcer.DB = func(ctx context.Context, sql string) (*result.Table, error) {
			return db.queryCatalogWith(ctx, executor, sql)
		}
	}
	enforcer.Probe = func(ctx context.Context, sql string) error {
		req := engine.Request{SQL: sql, Timeout: db.getTimeout(), Limits: result.Limits{Rows: 1, Bytes: 1, Cell: 1}}
		req.LockedRelations = listRelationNames(executor.verdict)
		_, err := executor.Execute(ctx, req, &result.Table{})
		return err
	}
	return enforcer
}

// explainCodeRefusal prefers the policy's refusal of a table to the refusal of its
// code, which would show that a hidden view exists.
func (db *Database) explainCodeRefusal(ctx context.Context, stmt *ast.Statement, err error) error {
	if fault.Is(err, fault.FunctionNotAllowed) && db.policy.HidesTables() {
		enforcer := db.newEnforcer()
		enforcer.Probe = func(context.Context, string) error { return err }
		if _, policyErr := enforcer.Rewrite(ctx, stmt, false); fault.Is(policyErr, fault.Policy) {
			return policyErr
		}
	}
	return db.policy.Explain(err)
}

// explainMissingTable replaces err with the refusal of name, if the schema omits
// that view because listing its columns could run harmful code.
func (db *Database) explainMissingTable(ctx context.Context, name string, err error) error {
	if !db.Engine.Describe().Masking.LookupOpensViews || db.policy.HidesTables() {
		return err
	}
	table := ast.Table{Form: ast.Described}
	for _, part := range strings.SplitN(name, ".", 2) {
		table.Name.Parts = append(table.Name.Parts, ast.Ident{Text: part})
	}
	stmt := &ast.Statement{Tables: []ast.Table{table}}
	if _, refusal := db.newCodeChecker().Check(ctx, []*ast.Statement{stmt}); fault.Is(refusal, fault.FunctionNotAllowed) {
		return refusal
	}
	return err
}

func (db *Database) newCodeChecker() *storedcode.Checker {
	query := func(ctx context.Context, sql string) (*result.Table, error) {
		table, err := db.queryCatalog(ctx, sql)
		if serverError, ok := errors.AsType[*engine.SQLError](err); ok {
			serverError.Position = 0 // it is not in the user's SQL
		}
		return table, err
	}
	return &storedcode.Checker{
		Catalog: db.Engine.StoredCode(), Query: query, Cache: &db.state.storedCode,
		AllowFunctions: db.policy.AllowFunctions(), HidesRelations: db.policy.HidesTables(),
	}
}

// newOperatorCheckedQuerier returns a querier for catalog SQL that may hold a
// condition copied from stmt, whose operators and casts can run stored code.
func (db *Database) newOperatorCheckedQuerier(stmt *ast.Statement) engine.CatalogQuerier {
	return func(ctx context.Context, sql string) (table *result.Table, err error) {
		operators := &ast.Statement{SQL: stmt.SQL, Kind: stmt.Kind, Tokens: stmt.Tokens}
		err = db.newCodeChecker().Run(ctx, []*ast.Statement{operators}, func(verdict *storedcode.Verdict) (err error) {
			table, err = db.queryCatalogWith(ctx, &checkedExecutor{state: db.state, verdict: verdict}, sql)
			return err
		})
		return table, err
	}
}

// expandLogicalViews returns stmt, and a statement for the table behind each logical view in it.
func (db *Database) expandLogicalViews(stmt *ast.Statement) []*ast.Statement {
	stmts := []*ast.Statement{stmt}
	for _, table := range stmt.Tables {
		view := db.policy.FindView(table.Name.Last().Text)
		if view == nil {
			continue
		}
		_, stored := view.GetTableNames(db.Engine.Describe().Masking)
		name := ast.Name{Parts: []ast.Ident{{Text: stored.Schema}, {Text: stored.Name}}}
		stmts = append(stmts, &ast.Statement{Tables: []ast.Table{{Name: name}}})
	}
	return stmts
}

// A checkedExecutor runs a request only if the stored code is still as verdict saw it.
type checkedExecutor struct {
	state   *connectionState
	verdict *storedcode.Verdict
	// kindsWithCode are the kinds of key for which the masks' look-up has found code.
	kindsWithCode []storedcode.Kind
}

func (e *checkedExecutor) recordRelation(r *engine.Relation) {
	if !r.System && (r.Derived || r.IsRowFiltered || len(r.InheritanceRelations) > 0) {
		e.kindsWithCode = append(e.kindsWithCode, storedcode.Relation)
	}
	if r.HasImplicitCode {
		e.kindsWithCode = append(e.kindsWithCode, storedcode.Implicit)
	}
}

// Execute implements [masking.Executor].
func (e *checkedExecutor) Execute(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	// A false precondition costs a round trip, and PostgreSQL logs it as an error.
	if err := e.verdict.RecheckAssumed(ctx, e.kindsWithCode); err != nil {
		return engine.Outcome{}, err
	}
	req.Precondition = e.verdict.Precondition
	outcome, err := e.state.Execute(ctx, req, sink)
	isFalse := errors.Is(err, engine.ErrPreconditionFailed)
	serverError, isServerError := errors.AsType[*engine.SQLError](err)
	// An error with a position or about a column comes from the statement itself.
	if !isFalse && (!isServerError || serverError.Position > 0 || serverError.Missing == engine.MissingColumn) {
		return outcome, err
	}
	if changed := e.verdict.Recheck(ctx); changed != nil && (isFalse || !engine.IsServerError(changed)) {
		return outcome, changed
	}
	if isFalse {
		return outcome, fault.New(fault.Busy, "the views or routines changed while they were checked").WithHint("Try again.")
	}
	return outcome, err
}
