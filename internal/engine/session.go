package engine

import (
	"context"
	"errors"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A Session is one logged-in client. It serves one call at a time.
type Session interface {
	// Run runs a statement under the database's own read-only mode and timeout,
	// writes its rows to sink, and leaves no transaction or lock behind. When ctx
	// ends, or a limit is reached, the statement is stopped on the server. The
	// caller owns the deadline for an unresponsive client or network, in ctx.
	//
	// The error is a [*SQLError] if the server rejected the statement, ctx's if
	// that ended, sink's if that failed, and otherwise one from errors.go. After an
	// error the sink's content is invalid, but the Outcome's fingerprint is set if
	// its query ran.
	Run(ctx context.Context, req Request, sink result.RowSink) (Outcome, error)
	cli.Resource
}

// A SyntaxReporter is a [Session] whose lexical rules depend on a server setting.
type SyntaxReporter interface {
	// GetSyntax returns the rules that applied at login. It sends nothing.
	GetSyntax() lexer.Syntax
}

// A Request is one statement to run.
type Request struct {
	SQL  string // with no final semicolon
	Kind ast.Kind
	// Syntax is the lexical rules by which SQL was validated, or zero for an internal
	// query, which has the Descriptor's. The server must read SQL by the same rules.
	Syntax lexer.Syntax
	// Plan asks for the plan of SQL, a query, which runs only if PlanOptions say so.
	Plan        bool
	PlanOptions PlanOptions
	// IncludeTypes asks for the Type of each [result.Column].
	IncludeTypes bool
	// MayReturnLongText is set if SQL uses a column that has [Attribute.IsLongText].
	MayReturnLongText bool
	// FingerprintQuery, if set, is an internal SELECT that returns one text value.
	// It runs in the same transaction and round trip as SQL, so that the caller can
	// check cheaply whether its cached schema facts are still valid.
	FingerprintQuery string
	// Precondition, if set, is an internal SQL condition, as in a WHERE clause. It
	// is evaluated in the same transaction and round trip as SQL, but before SQL or
	// FingerprintQuery is prepared. Unless it is true neither of them runs, and the
	// error is [ErrPreconditionFailed] or any [*SQLError].
	Precondition string
	// LockedRelations are relations that SQL reads. PostgreSQL locks them before it
	// evaluates Precondition, which then sees any migration that SQL would wait for.
	LockedRelations []RelationName
	Timeout         time.Duration
	Limits          result.Limits
}

// ErrPreconditionFailed reports that a request's Precondition was not true.
var ErrPreconditionFailed = errors.New("the statement's precondition is false")

// An Outcome is what a [Request] produces besides rows.
type Outcome struct {
	Truncation     result.Truncation
	Warnings       []string // the server's own, about the statement
	Fingerprint    string   // empty for NULL
	HasFingerprint bool     // whether FingerprintQuery ran
}

// A Response is an [Outcome] with its rows in memory.
type Response struct {
	Outcome
	Table *result.Table // nil after an error
}

// Collect runs req and keeps its rows in memory.
func Collect(ctx context.Context, session Session, req Request) (Response, error) {
	table := &result.Table{}
	outcome, err := session.Run(ctx, req, table)
	if err != nil {
		return Response{Outcome: outcome}, err
	}
	table.Truncation = outcome.Truncation
	return Response{Outcome: outcome, Table: table}, nil
}

// A CatalogQuerier runs an internal query, such as a catalog look-up, with no
// validation or policy. It returns every row whole, or an error.
type CatalogQuerier func(ctx context.Context, sql string) (*result.Table, error)
