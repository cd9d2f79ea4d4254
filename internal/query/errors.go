package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// explainServerError adds the line, the column and name suggestions to the server's rejection of stmt.
func (db *Database) explainServerError(ctx context.Context, stmt *ast.Statement, err error) error {
	serverError, ok := errors.AsType[*engine.SQLError](err)
	if !ok {
		return err
	}
	explained := *serverError
	explained.Hint = db.suggestNames(ctx, stmt, serverError)
	if serverError.Position > 0 && serverError.Position <= len(stmt.SQL) {
		line, column := validator.Position(stmt.SQL, serverError.Position-1)
		explained.Message += fmt.Sprintf(" (line %d, column %d)", line, column)
	}
	return &explained
}

// toPublicError gives err a code, and masks the credentials that a server's message may quote.
func (db *Database) toPublicError(err error) *fault.Error {
	public := *toFault(err)
	mask := db.redactor.MaskPassword // our own hints show examples such as user:password@host
	if public.Code == fault.SQLError {
		mask = db.redactor.MaskText
	}
	public.Message, public.Hint, public.Detail = mask(public.Message), mask(public.Hint), mask(public.Detail)
	return &public
}

func toFault(err error) *fault.Error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if serverError, ok := errors.AsType[*engine.SQLError](err); ok {
		// A message may quote a value of any length.
		return fault.New(fault.SQLError, "%.2000s", serverError.Message).WithHint("%.1000s", serverError.Hint)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Timeout, "the query was cancelled").WithCause(err)
	}
	return fault.From(err)
}
