package masking

import (
	"context"
	"errors"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// maxAttempts allows for a stale cache, a column name fingerprint that the login
// cannot evaluate, and one concurrent migration.
const maxAttempts = 4

// An Executor runs a request on a connection, as [engine.Session] does.
type Executor interface {
	Execute(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error)
}

// An Outcome is what a statement produces under a policy, besides rows.
type Outcome struct {
	engine.Outcome
	Masked []string // the masked source columns, as table.column
}

var errSchemaChanged = errors.New("the tables keep changing")

// Run runs stmt under the policy and writes its rows to sink. It sets the SQL and
// the FingerprintQuery of req. The sink's content must not be shown unless Run succeeds.
//
// The statement is rewritten from cached catalog facts, and a fingerprint query in
// the same round trip confirms them. If it does not, the rows or the error are
// discarded, the facts are read again, and the statement is retried.
func (g *Enforcer) Run(ctx context.Context, executor Executor, stmt *validator.Validated, req engine.Request, sink result.RowSink) (Outcome, error) {
	for attempt := 1; ; attempt++ {
		query, err := g.Rewrite(ctx, stmt.Statement(), req.Plan)
		if err != nil {
			return Outcome{}, err
		}
		req.SQL, req.FingerprintQuery = query.SQL, query.FingerprintQuery
		req.MayReturnLongText = query.usesLongText
		outcome, runErr := executor.Execute(ctx, req, &renamingSink{sink, query})
		if runErr != nil && !engine.IsServerError(runErr) { // only the server's errors can quote a value
			return Outcome{}, runErr
		}
		if !outcome.HasFingerprint && query.SQL == stmt.Statement().SQL && !g.Policy.HidesTables() && isUnknownNameError(runErr) {
			return Outcome{}, runErr // it read no row, and no cached fact caused it
		}

		err = g.confirmFingerprint(ctx, query, outcome)
		switch {
		case err == nil && runErr != nil:
			return Outcome{}, query.explainError(ctx, executor, req, runErr)
		case err == nil:
			outcome.Warnings = slices.Concat(query.rewordWarnings(outcome.Warnings), query.warnings)
			return Outcome{Outcome: outcome, Masked: query.Masked}, nil
		}
		query.Discard()
		if attempt == maxAttempts || !engine.IsServerError(err) && !errors.Is(err, errSchemaChanged) {
			return Outcome{}, query.Reword(err)
		}
	}
}

// isUnknownNameError reports whether the server rejected a name while it analyzed
// the statement. An error that arises from a value has no position.
func isUnknownNameError(err error) bool {
	serverErr, ok := errors.AsType[*engine.SQLError](err)
	return ok && serverErr.Missing != engine.NothingMissing && serverErr.Position > 0
}

// confirmFingerprint checks the fingerprint in outcome. A statement that fails or is
// stopped at a limit may keep the fingerprint query from running, which then runs alone.
func (g *Enforcer) confirmFingerprint(ctx context.Context, query *RewrittenQuery, outcome engine.Outcome) error {
	if query.FingerprintQuery == "" {
		return nil
	}
	if !outcome.HasFingerprint {
		query.UseFullFingerprints()
		table, err := g.DB(ctx, query.FingerprintQuery)
		if serverErr, ok := errors.AsType[*engine.SQLError](err); ok {
			return &engine.SQLError{Message: serverErr.Message} // its position is not in the user's SQL
		} else if err != nil {
			return err
		}
		if len(table.Rows) == 1 {
			outcome.HasFingerprint, outcome.Fingerprint = true, table.Rows[0][0].Text
		}
	}
	if !outcome.HasFingerprint || !query.MatchesFingerprint(outcome.Fingerprint) {
		return fault.New(fault.Busy, "%w", errSchemaChanged).WithHint("Try again when the migration has ended.")
	}
	return nil
}

// A renamingSink gives a result the column names of the user's own statement, and the policy's decisions.
type renamingSink struct {
	result.RowSink
	query *RewrittenQuery
}

// SetColumns implements [result.RowSink].
func (s *renamingSink) SetColumns(columns []result.Column) error {
	return s.RowSink.SetColumns(s.query.markColumns(s.query.restoreColumnNames(columns)))
}
