// Package validator decides whether a text is one read-only statement. Package
// parser accepts only the syntax of queries, and this package applies each
// engine's deny lists to the names in them.
package validator

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
)

// MaxBytes is the size past which a statement is TOO_LARGE.
const MaxBytes = 256 << 10

// Validated is a statement that passed [Validate]. No other package can
// construct one that holds SQL, so a function that takes a *Validated cannot
// receive unchecked text.
type Validated struct{ statement *ast.Statement }

// Statement returns the syntax tree, which callers must not modify.
func (v *Validated) Statement() *ast.Statement { return v.statement }

// Validate parses sql. allowFunctions names the functions, as written in the
// policy file, that may run although they would be refused: tax_rate allows
// that name in any schema, and billing.tax_rate a call that names the schema.
func Validate(d *Dialect, sql string, allowFunctions []string) (*Validated, error) {
	statement, err := Parse(d, sql, allowFunctions)
	if err != nil {
		return nil, err
	}
	return &Validated{statement}, nil
}

// Parse applies the checks of [Validate] and returns only the syntax tree. It is
// for SQL that is analyzed and not run, such as a view's definition.
func Parse(d *Dialect, sql string, allowFunctions []string) (*ast.Statement, error) {
	tokens, err := Tokens(d, sql)
	if err != nil {
		return nil, err
	}
	statement, err := parser.Parse(d.parser, sql, tokens, &nameChecker{Dialect: d, sql: sql, allowFunctions: allowFunctions})
	if err == nil && d.checkTree != nil {
		err = d.checkTree(statement)
	}
	if err != nil {
		return nil, err
	}
	return statement, nil
}

// Tokens splits sql without parsing it. The last token is of kind [lexer.End].
func Tokens(d *Dialect, sql string) ([]lexer.Token, error) {
	if len(sql) > MaxBytes {
		return nil, fault.New(fault.TooLarge, "the statement has %d bytes, and the limit is %d", len(sql), MaxBytes).
			WithHint("Shorten long lists of values, or split the work into several queries.")
	}
	tokens, hints, err := lexer.Split(d.syntax, sql)
	switch {
	case err != nil && err.Executable:
		return nil, Refuse(fault.NotReadOnly, sql, err.Offset, "%s hides SQL from the check", err.Problem).
			WithHint("Remove the comment, or write its content as plain SQL.")
	case err != nil:
		return nil, Refuse(fault.Unparsable, sql, err.Offset, "cannot read %s", err.Problem).
			WithHint("Correct the text there. Send plain SQL, with no client commands.")
	}
	for _, hint := range hints {
		if err := d.checkHint(sql, hint); err != nil {
			return nil, err
		}
	}
	return tokens, nil
}

func (d *Dialect) checkHint(sql string, hint ast.Span) error {
	text := Skeleton(sql[hint.Start:hint.End])
	for _, word := range d.deniedHints {
		if strings.Contains(text, word) {
			return Refuse(fault.NotReadOnly, sql, hint.Start, "the hint %s lifts the limits set on a query", word).
				WithHint("Remove the hint.")
		}
	}
	// MySQL reads hints with a second lexer, which might not end inside a quote.
	if d.syntax.Has(lexer.ExecutableComments) && strings.ContainsAny(text, "'\"`") {
		return Refuse(fault.Unparsable, sql, hint.Start, "cannot read a hint that holds quotes").
			WithHint("Remove the hint, or the quotes in it.")
	}
	return nil
}

// Position returns the line and column of a byte offset in sql. Both start at
// 1, and the column counts characters.
func Position(sql string, offset int) (line, column int) { return lexer.Position(sql, offset) }

// Refuse returns an error whose message ends with the line and column of a byte offset in sql.
func Refuse(code fault.Code, sql string, offset int, format string, args ...any) *fault.Error {
	return parser.Refuse(code, sql, offset, format, args...)
}
