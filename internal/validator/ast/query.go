package ast

// A Query is one or more terms joined by set operators, with the clauses that apply to all of them.
type Query struct {
	Span
	With []*CTE
	// WithSpan covers the WITH clause, and is empty if there is none. BodySpan covers the terms.
	WithSpan, BodySpan Span
	// Terms are in the order of the text. Operator precedence is not resolved.
	Terms   []Term
	OrderBy []SortKey
	Tail    []TailClause
}

// A Term is an operand of a set operation: a block, or a query in parentheses.
type Term struct {
	// Operator joins the term to those before it: UNION, INTERSECT, EXCEPT or MINUS. It is empty for the first.
	Operator string
	All      bool
	Block    int    // in Statement.Blocks, or None
	Query    *Query // set if Block is None
}

// SingleBlock returns the index of the query's only block, or None for a set
// operation or a query in parentheses.
func (q *Query) SingleBlock() int {
	if len(q.Terms) > 1 {
		return None
	}
	return q.Terms[0].Block
}

// A SortKey is one entry of ORDER BY.
type SortKey struct {
	Expr         *Expr
	IsDescending bool
}

// A TailClause follows ORDER BY.
type TailClause struct {
	// Keyword is the clause's first word in upper case, such as LIMIT, OFFSET, FETCH or
	// OPTION. After FOR it includes the second word, as in FOR JSON.
	Keyword string
	Span
	Exprs []*Expr
}

// A CTE is one definition in a WITH clause.
type CTE struct {
	Name          Ident
	ColumnAliases []Ident
	Query         *Query
	// HasImplicitUse is set when its columns are read with no [Column] or FROM item:
	// by SEARCH, by CYCLE, or by SQLite's x IN cte.
	HasImplicitUse bool
	Exprs          []*Expr // in SEARCH and CYCLE
}

// A Block is one SELECT, VALUES or TABLE. Block 0 is the statement itself, which has no items.
type Block struct {
	Parent int // the enclosing block, or None
	Span       // from its first word to the end of its last clause before ORDER BY
	// Scope is that of its select list.
	Scope *Scope

	IsDistinct bool // SELECT DISTINCT, without ON
	DistinctOn []*Expr
	Top        Span // SQL Server's TOP clause; empty if there is none
	// Select is the select list. That of TABLE t is an implicit star, and VALUES has none.
	Select []SelectItem
	Values []*Expr // of all the rows of VALUES
	Items  []Item
	Joins  []int // in Statement.Joins
	Where  *Expr
	// Grouped is set when it has GROUP BY. GroupBy includes the entries of GROUPING SETS,
	// and HasGroupingSets is set by those and by WITH ROLLUP and WITH CUBE.
	Grouped         bool
	HasGroupingSets bool
	GroupBy         []SortKey
	GroupBySpan     Span
	Having          *Expr
	Windows         []*Window // of the WINDOW clause
	// HasReshape is set by PIVOT and similar operators, which replace the columns of Items.
	HasReshape bool
	// Other holds the expressions of the remaining clauses, such as TOP, CONNECT BY and PIVOT.
	Other []*Expr
}

// A SelectItem is one entry of a select list.
type SelectItem struct {
	Span     // includes the alias
	Expr     *Expr
	ExprSpan Span  // of Expr and any parentheses around it
	Alias    Ident // Text is empty when there is none
}

// An Item is one source of rows in a FROM clause.
type Item struct {
	// Name is what qualifies its columns: the alias, or else the last part of its name.
	Name          Ident
	HasAlias      bool
	ColumnAliases []Ident
	Span

	// Table is an index in Statement.Tables, or None for any other kind of item.
	Table int
	// CTE is set for a reference to a CTE. Table is set too if the table has MaybeCTE.
	CTE      *CTE
	Subquery *Query
	// Function is set for a function or a variable in FROM.
	Function bool
	// AliasedFrom is None, except for the alias of a join in parentheses. That is
	// an item of its own, and covers the items from this index up to itself.
	AliasedFrom int
	// Exprs are a function item's calls, or the expressions in a table's decorations.
	Exprs []*Expr
}

// A Join combines Items[LeftFirst:First] of its block with Items[First:End]. A comma is a join too.
type Join struct {
	Block, LeftFirst, First, End int
	Kind                         JoinKind
	Natural                      bool
	Using                        []int // indexes in Statement.Columns
	UsingAlias                   Ident // the j of USING (a) AS j
	On                           *Expr
	Equalities                   []Equality // the top-level conjuncts of On that compare two columns
	Span                                    // of the comma or the join's keywords
}

// An Equality is a.x = b.y, as two indexes in Statement.Columns.
type Equality struct{ Left, Right int }

// A JoinKind says which unmatched rows a join keeps.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin JoinKind = iota // also a comma, CROSS JOIN and CROSS APPLY
	LeftJoin                  // also OUTER APPLY
	RightJoin
	FullJoin
)

// A JoinStyle is the order in which * lists the columns of a NATURAL or USING join.
type JoinStyle uint8

// The join styles.
const (
	// CommonColumnsFirst lists the common columns in the order of USING, then the left operand's, then the right's.
	CommonColumnsFirst JoinStyle = iota
	// OuterOperandFirst differs in that the common columns are in the first operand's
	// order, and that a RIGHT JOIN's right operand comes first.
	OuterOperandFirst
	// CommonColumnsInPlace lists the left operand's columns, then the right's other
	// columns. A comma has the precedence of JOIN.
	CommonColumnsInPlace
)
