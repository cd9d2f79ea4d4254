// Package parser builds the syntax tree of one read-only statement.
//
// It has rules for queries only and consumes every token by a rule, so anything
// else is an error. Blocks, names and operators are parsed in Go. The clauses in
// which engines differ are patterns (see standard.go) that each engine extends
// in its [Rules].
package parser

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// Nesting limits, past which a statement is TOO_LARGE.
const (
	MaxDepth = 500 // of brackets, subqueries and expressions
	// MaxWithDepth is lower, since each table name is looked up in every enclosing WITH.
	MaxWithDepth = 32
)

// A NameChecker decides which functions and tables a statement may use. The
// parser calls it as it reads each name, so a denied function is reported as
// such even if no rule can parse its arguments.
type NameChecker interface {
	// IsAllowed reports whether the policy's allowFunctions lists name.
	IsAllowed(name ast.Name) bool
	// IsDeniedFunction reports whether the upper-case word is on the deny list.
	IsDeniedFunction(word string) bool
	// CheckFunction checks a name that may or may not be a call.
	CheckFunction(name ast.Name) *fault.Error
	// CheckUnknownCall checks a call of a function that is neither known nor allowed.
	CheckUnknownCall(name ast.Name) *fault.Error
	CheckTable(table ast.Table) *fault.Error
}

// Parse parses the tokens of sql, the last of which must be of kind [lexer.End].
func Parse(dialect *Dialect, sql string, tokens []lexer.Token, checker NameChecker) (stmt *ast.Statement, err error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case *fault.Error:
			stmt, err = nil, recovered
		default:
			panic(recovered)
		}
	}()
	return newParser(dialect, sql, tokens, checker).parseStatement(), nil
}

// abortOn stops parsing unless err is nil.
func (p *parser) abortOn(err *fault.Error) {
	if err != nil {
		panic(err)
	}
}

// Refuse returns an error whose message ends with the line and column of a byte offset in sql.
func Refuse(code fault.Code, sql string, offset int, format string, args ...any) *fault.Error {
	line, column := lexer.Position(sql, offset)
	return fault.New(code, format+" (line %d, column %d)", append(args, line, column)...)
}
