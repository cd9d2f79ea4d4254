package ast

import (
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// An ExprKind says which fields of an [Expr] are set, and what its operands mean.
type ExprKind uint8

// The kinds of expression.
const (
	// Operation is any construct without a kind of its own: arithmetic, COLLATE, ARRAY[...],
	// ANY (...), or a chain of comparisons, whose precedence differs between engines.
	// Operator is its first operator or keyword.
	Operation    ExprKind = iota
	ColumnRef             // Index is in Statement.Columns
	StarRef               // Index is in Statement.Stars; the operand, if any, is the x of (x).*
	Field                 // (x).f: the operand is x, and Index is f in Statement.Columns
	Literal               // Operator is NULL, TRUE or FALSE for those
	Placeholder           // a parameter or a variable
	FunctionCall          // Call is set, and the operands are the arguments
	Cast                  // the operand is the value; Index is in Statement.Types
	Subquery              // Query is set
	Exists                // Query is set
	Row                   // (a, b) or ROW(a, b)
	// Case has the operands WHEN, THEN, WHEN, THEN ... and, if their number is odd, ELSE.
	// A simple CASE, which has a value before the first WHEN, is an Operation.
	Case
	// Comparison has two operands. Operator is as in =, <, NOT LIKE or IS DISTINCT FROM; != becomes <>.
	Comparison
	IsNull  // Operator is IS NULL or IS NOT NULL, however it was written
	In      // Operator is IN or NOT IN; the operands are the value, then the list or one Subquery
	Between // Operator is BETWEEN or NOT BETWEEN; the operands are the value and the bounds
	And     // two or more operands
	Or      // two or more operands
	Not
)

// An Expr is a node of an expression.
type Expr struct {
	Kind            ExprKind
	IsParenthesized bool
	Span                   // without the parentheses around it
	Operator        string // in upper case
	Operands        []*Expr
	Index           int
	Query           *Query
	Call            *Call
	Parent          *Expr // nil for the root of a clause's expression
}

// A Call holds the parts of a function call other than its arguments.
type Call struct {
	Function
	// BuiltIn is the name in upper case, without its schema, if the function is Known.
	BuiltIn string
	// IsAggregate is set for a known aggregate and for any call with an aggregate's syntax,
	// whether or not it has a Window.
	IsAggregate bool
	IsDistinct  bool
	// Receiver is the value on which a method is called.
	Receiver *Expr
	OrderBy  []SortKey // among the arguments, or in WITHIN GROUP or KEEP
	Filter   *Expr
	Window   *Window // nil without OVER
}

// A Window is the specification after OVER, or in a WINDOW clause. It is empty for OVER name.
type Window struct {
	Name        Ident // set in a WINDOW clause
	PartitionBy []*Expr
	OrderBy     []SortKey
	Frame       []*Expr // the offsets of its bounds
}

// Children returns the operands, and the other expressions of a call. It does not enter Query.
func (e *Expr) Children() []*Expr {
	if e.Call == nil {
		return e.Operands
	}
	var children []*Expr
	if e.Call.Receiver != nil {
		children = append(children, e.Call.Receiver)
	}
	children = appendSortKeys(append(children, e.Operands...), e.Call.OrderBy)
	if e.Call.Filter != nil {
		children = append(children, e.Call.Filter)
	}
	if window := e.Call.Window; window != nil {
		children = append(appendSortKeys(append(children, window.PartitionBy...), window.OrderBy), window.Frame...)
	}
	return children
}

func appendSortKeys(exprs []*Expr, keys []SortKey) []*Expr {
	for _, key := range keys {
		exprs = append(exprs, key.Expr)
	}
	return exprs
}

// Walk calls visit for e and, if that returns true, for its descendants. It
// does not enter subqueries. e may be nil.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	for _, child := range e.Children() {
		child.Walk(visit)
	}
}

// Conjuncts returns the conditions that AND joins at the top of e, which may be nil.
func (e *Expr) Conjuncts() (conjuncts []*Expr) {
	e.Walk(func(node *Expr) bool {
		if node.Kind != And {
			conjuncts = append(conjuncts, node)
		}
		return node.Kind == And
	})
	return conjuncts
}

// IntegerValue returns the value of a literal that has only decimal digits.
func (s *Statement) IntegerValue(e *Expr) (value uint64, ok bool) {
	if e.Kind != Literal {
		return 0, false
	}
	value, err := strconv.ParseUint(s.Text(e.Span), 10, 64)
	return value, err == nil
}

// StringValue returns the content of a literal in single quotes that has no prefix and no backslash.
func (s *Statement) StringValue(e *Expr) (value string, ok bool) {
	if e.Kind != Literal || s.SQL[e.Start] != '\'' || len(s.TokensIn(e.Span)) != 1 || strings.ContainsAny(s.Text(e.Span), "\\\r\n") {
		return "", false
	}
	return lexer.Unquote(s.Text(e.Span))
}
