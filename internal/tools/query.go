package tools

import (
	"context"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

func defineRunSelectQuery() Tool {
	type arguments struct {
		connectionArgument
		SQL          string `json:"sql" required:""`
		MaxRows      Int    `json:"maxRows" doc:"Can only lower the cap"`
		Format       string `json:"format" enum:"objects,arrays,csv,markdown" doc:"csv is shortest"`
		IncludeTypes bool   `json:"includeTypes"`
	}
	return defineDatabaseTool("runSelectQuery",
		"Run one read-only SQL statement in the database's own dialect. Values are exact text or null; a cut result says so. "+
			"Omit connectionId for the project's default database.",
		func(ctx context.Context, db *query.Database, a arguments) (rowsResult, error) {
			style, err := format.ParseStyle(a.Format)
			if err != nil {
				return rowsResult{}, err
			}
			rows, err := db.CollectForReply(ctx, query.Statement{SQL: a.SQL, MaxRows: int(a.MaxRows), IncludeTypes: a.IncludeTypes, ExplainsEmptyResult: true})
			reply := newRowsResult(db, rows, style)
			reply.includesTypes = a.IncludeTypes
			return reply, err
		})
}

type validationResult struct {
	Valid     bool       `json:"valid"`
	Code      fault.Code `json:"code,omitempty"`
	Reason    string     `json:"reason,omitempty"`
	Hint      string     `json:"hint,omitempty"`
	Tables    []string   `json:"tables"`
	Functions []string   `json:"functions"`
}

func defineValidateQuery() Tool {
	type arguments struct {
		connectionArgument
		SQL    string `json:"sql"`
		DBType string `json:"dbType" doc:"Check for this engine, with no connection"`
	}
	validate := func(ctx context.Context, c *call, a arguments) (stmt *ast.Statement, err error) {
		if a.DBType != "" && a.ConnectionID == "" {
			e, err := c.scope.Engines.Lookup(a.DBType)
			if err != nil {
				return nil, err
			}
			return c.scope.ValidateOffline(e, a.SQL)
		}
		err = c.useDatabase(ctx, a.ConnectionID, func(db *query.Database) (err error) {
			stmt, err = db.Validate(ctx, a.SQL)
			return err
		})
		return stmt, err
	}
	tool := defineTool("validateQuery", Reads, "Check SQL and list what it touches, without running it.",
		func(ctx context.Context, c *call, a arguments) (validationResult, error) {
			stmt, err := validate(ctx, c, a)
			if err == nil {
				return describeStatement(stmt), nil
			}
			switch failure := c.scope.RedactError(ctx, err); failure.Code {
			case fault.NotReadOnly, fault.Unparsable, fault.FunctionNotAllowed, fault.Policy, fault.TooLarge: // these answer the question
				return validationResult{Code: failure.Code, Reason: failure.Error(), Hint: failure.Hint}, nil
			default:
				return validationResult{}, failure
			}
		})
	tool.Input.Required = []string{"sql"} // but an empty one gets a result, not an error
	return tool
}

func describeStatement(stmt *ast.Statement) validationResult {
	var tables, functions []string
	for _, table := range stmt.Tables {
		tables = append(tables, table.Name.String())
	}
	for _, function := range stmt.Functions {
		functions = append(functions, function.Name.String())
	}
	slices.Sort(tables)
	slices.Sort(functions)
	return validationResult{Valid: true, Tables: slices.Compact(tables), Functions: slices.Compact(functions)}
}
