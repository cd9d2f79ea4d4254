package query

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// GetDialect returns the dialect with the lexical rules by which this connection's server
// reads sql, such as those of MySQL's sql_mode. It logs in only if they could matter.
// If that fails, it returns the engine's default dialect with the error.
func (db *Database) GetDialect(ctx context.Context, sql string) (*validator.Dialect, error) {
	descriptor := db.Engine.Describe()
	var syntax lexer.Syntax
	var loginErr error
	if descriptor.DependsOnSyntax != nil && descriptor.DependsOnSyntax(sql) {
		loginErr = db.state.pool.Use(ctx, db.getTimeout(), func(_ context.Context, session engine.Session) error {
			if reporter, ok := session.(engine.SyntaxReporter); ok {
				syntax = reporter.GetSyntax()
			}
			return nil
		})
	}
	return descriptor.Dialect().WithSyntax(syntax), loginErr
}

func (db *Database) validateText(ctx context.Context, sql string) (*validator.Validated, error) {
	dialect, loginErr := db.GetDialect(ctx, sql)
	validated, err := validator.Validate(dialect, sql, db.policy.AllowFunctions())
	if err == nil && loginErr != nil { // a refusal is reported even while the server is down
		return nil, loginErr
	}
	return validated, err
}
