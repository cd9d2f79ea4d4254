package validator

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// WithSyntax returns d with other lexical rules, as a server setting selects
// them. It compiles nothing. If syntax is zero, the result is d.
func (d *Dialect) WithSyntax(syntax lexer.Syntax) *Dialect {
	if syntax == 0 || syntax == d.syntax {
		return d
	}
	variant := *d
	variant.syntax = syntax
	variant.parser = d.parser.WithSyntax(syntax)
	return &variant
}

// ParseSyntax is [Parse] without the deny lists. It is for locating the clauses
// of SQL that was validated earlier, and decides nothing about safety.
func ParseSyntax(d *Dialect, sql string) (*ast.Statement, error) {
	unchecked := *d
	unchecked.deniedFunctions = nil
	unchecked.deniedTables = nil
	unchecked.deniedHints = nil
	return Parse(&unchecked, sql, nil)
}
