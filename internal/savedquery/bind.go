package savedquery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// Arguments are the values of a query's parameters, by name.
type Arguments map[string]Argument

// Bind returns the query's SQL for db, with a literal in place of each parameter.
func (q *Query) Bind(ctx context.Context, db *query.Database, arguments Arguments) (string, error) {
	if !q.isForConnection(db.ID) {
		return "", fault.New(fault.BadArgument, "%s is for the connection %.60q, not %q", q.getPath(), q.Connection, db.ID).
			WithHint("Pass connectionId (--connection in a terminal).")
	}
	dialect, err := db.GetDialect(ctx, q.SQL)
	if err != nil {
		return "", err
	}
	return q.buildSQL(db.Engine, dialect, arguments)
}

func (q *Query) isForConnection(id string) bool {
	return q.Connection == "" || words.MatchGlob(q.Connection, id)
}

func (q *Query) buildSQL(e engine.Engine, dialect *validator.Dialect, arguments Arguments) (string, error) {
	references, err := q.findReferences(dialect)
	if err != nil {
		return "", q.addPath(err)
	}
	literals, err := q.buildLiterals(e, arguments)
	if err != nil {
		return "", fault.New(fault.BadArgument, "%s", err.Error()).WithHint("The query is %.1000s.", q.FormatSignature())
	}
	var sql strings.Builder
	copied := 0
	for _, r := range references {
		// The spaces keep a literal from joining the token before or after it.
		sql.WriteString(q.SQL[copied:r.Start] + " " + literals[r.parameterIndex] + " ")
		copied = r.End
		if sql.Len() > validator.MaxBytes {
			return "", fault.New(fault.TooLarge, "with these parameters the statement exceeds %d bytes", validator.MaxBytes).WithHint("Pass shorter values.")
		}
	}
	return sql.String() + q.SQL[copied:], nil
}

// buildLiterals returns the SQL of each element of q.Parameters.
func (q *Query) buildLiterals(e engine.Engine, arguments Arguments) ([]string, error) {
	given := make([]*Argument, len(q.Parameters))
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		index := q.findParameter(name)
		if index < 0 {
			return nil, fault.New(fault.BadArgument, "there is no parameter %.60q", name)
		}
		if given[index] != nil {
			return nil, fault.New(fault.BadArgument, "parameter %s is given twice", name)
		}
		given[index] = new(arguments[name])
	}
	literals := make([]string, len(q.Parameters))
	for i, parameter := range q.Parameters {
		argument := cmp.Or(given[i], parameter.Default)
		if argument == nil {
			return nil, fault.New(fault.BadArgument, "parameter %s is missing", parameter.Name)
		}
		values, err := parameter.parseValues(*argument)
		if err != nil {
			return nil, err
		}
		literals[i] = parameter.buildLiterals(e, values)
	}
	return literals, nil
}

// addPath names the file in an error about its SQL.
func (q *Query) addPath(err error) error {
	failure := fault.From(err)
	if serverError, ok := errors.AsType[*engine.SQLError](err); ok {
		failure = fault.New(fault.SQLError, "%.2000s", serverError.Message).WithHint("%.1000s", serverError.Hint)
	}
	named := *failure
	named.Message = q.getPath() + ": " + named.Message
	return &named
}

// check has the server plan the query with example values. It reads no row.
func (q *Query) check(ctx context.Context, db *query.Database) error {
	arguments := Arguments{}
	for _, parameter := range q.Parameters {
		switch {
		case parameter.Default != nil:
		case parameter.Type == Text: // no text is valid for every column: it may be an enum or a UUID
			arguments[parameter.Name] = Argument{text: "null", isJSON: true}
		default:
			arguments[parameter.Name] = NewTextArgument(parameter.Type.getExample())
		}
	}
	sql, err := q.Bind(ctx, db, arguments)
	if err != nil {
		return err
	}
	stmt, err := db.Validate(ctx, sql)
	if err != nil {
		return q.addPath(err)
	}
	if stmt.Kind != ast.QueryStatement {
		return nil
	}
	_, err = db.Collect(ctx, query.Statement{SQL: sql, Plan: true})
	// The policy, or a SQL Server login's permissions, may allow a query but not its plan.
	if err == nil || fault.Is(err, fault.Policy) || strings.Contains(err.Error(), "SHOWPLAN") {
		return nil
	}
	return q.addPath(err)
}

// CheckAll returns an error for each query of db's project that cannot be read, or cannot run on db.
func CheckAll(ctx context.Context, db *query.Database) (problems []error) {
	queries, err := List(db.Root)
	if err != nil {
		return []error{err}
	}
	for _, q := range queries {
		err := q.Err
		if err == nil && q.isForConnection(db.ID) {
			err = q.check(ctx, db)
		}
		if err != nil {
			failure := *fault.From(err)
			failure.Message = db.MaskText(failure.Message)
			problems = append(problems, &failure)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return problems
}
