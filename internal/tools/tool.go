// Package tools defines the tools behind MCP, REST and `dbcli-mcp call`. A tool
// takes typed arguments and returns a typed result, and [Tool.Call] does all
// decoding and encoding.
package tools

import (
	"context"
	"reflect"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
)

// An Effect says what a tool changes. None changes a database.
type Effect int

// The effects of a tool.
const (
	Reads    Effect = iota
	Adds            // creates something, and loses nothing
	Replaces        // may overwrite or remove something
)

// A Tool is one operation that a model can call.
type Tool struct {
	Name        string
	Description string
	Effect      Effect
	Input       Schema
	// HasView is set if only a client that renders MCP Apps can use the tool; see [WithView].
	HasView bool

	allowsRemote bool
	// suggestsExport is set if the note of a truncated result may name exportQuery.
	suggestsExport bool
	isAvailable    func(*access.Scope) bool // nil means always
	run            func(ctx context.Context, c *call, arguments []byte) (any, error)
}

// IsAvailable reports whether the tool is of use in the scope's current project.
func (t Tool) IsAvailable(scope *access.Scope) bool {
	return t.isAvailable == nil || t.isAvailable(scope)
}

// A call is the state of one run of a tool.
type call struct {
	scope    *access.Scope
	toolName string
	// reportedConnection is the id that the reply must name, or empty.
	reportedConnection string
}

// useDatabase resolves connectionID, and makes the reply name the connection if there was a choice.
func (c *call) useDatabase(ctx context.Context, connectionID string, use func(*query.Database) error) error {
	return c.scope.Use(ctx, c.toolName, connectionID, func(db *query.Database) error {
		if db.HasAlternatives {
			c.reportedConnection = db.ID
		}
		return use(db)
	})
}

// Call runs the tool on a JSON object of arguments. On failure, text is the
// failure's JSON. Both are redacted for the scope's caller.
func (t Tool) Call(ctx context.Context, scope *access.Scope, arguments []byte) (text string, failure *fault.Error) {
	start := time.Now()
	c := &call{scope: scope, toolName: t.Name}
	text, err := t.runAndEncode(ctx, c, arguments)
	if err != nil {
		failure = scope.RedactError(ctx, err)
		text = encodeFailure(failure, c.reportedConnection)
	}
	if scope.ObserveCall != nil {
		scope.ObserveCall(t.Name, failure, time.Since(start))
	}
	return text, failure
}

func (t Tool) runAndEncode(ctx context.Context, c *call, arguments []byte) (text string, err error) {
	defer fault.Recover(t.Name, &err) // a bug in one call must not end the others
	r, err := t.run(ctx, c, arguments)
	if err != nil {
		return "", err
	}
	if rows, ok := r.(rowsResult); ok {
		rows.suggestsExport = rows.suggestsExport && t.suggestsExport && c.scope.Remote == nil
		r = rows
	}
	return encodeResult(r, c.reportedConnection)
}

// defineTool returns a tool whose arguments are the fields of A; see [Schema].
// R is a [rowsResult], a [textResult], or any other type, which is encoded as JSON.
func defineTool[A, R any](name string, effect Effect, description string, run func(context.Context, *call, A) (R, error)) Tool {
	input := buildSchema(reflect.TypeFor[A]())
	return Tool{
		Name: name, Description: description, Effect: effect, Input: input,
		run: func(ctx context.Context, c *call, arguments []byte) (any, error) {
			var decoded A
			if err := input.decode(arguments, &decoded); err != nil {
				return nil, err
			}
			return run(ctx, c, decoded)
		},
	}
}

// connectionArgument is embedded in the arguments of every tool that reads a database.
type connectionArgument struct {
	ConnectionID string `json:"connectionId"`
}

func (a connectionArgument) getConnectionID() string { return a.ConnectionID }

// defineDatabaseTool returns a tool that reads the database which its arguments name.
func defineDatabaseTool[A interface{ getConnectionID() string }, R any](name, description string, run func(context.Context, *query.Database, A) (R, error)) Tool {
	return defineTool(name, Reads, description, func(ctx context.Context, c *call, arguments A) (r R, err error) {
		err = c.useDatabase(ctx, arguments.getConnectionID(), func(db *query.Database) (err error) {
			r, err = run(ctx, db, arguments)
			return err
		})
		return r, err
	})
}
