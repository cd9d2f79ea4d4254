package ast

// A Form is the way in which a statement names a table.
type Form int

// The forms of a table reference. A derived table can replace only the first.
const (
	FromItem       Form = iota // FROM t, or JOIN t
	TableStatement             // TABLE t
	InOperand                  // SQLite's x IN t
	Described                  // the target of SHOW or DESCRIBE
	Called                     // FROM t(...), where t may be a table as well as a function
	Argument                   // as in SQL Server's CONTAINSTABLE(t, ...)
)

// A Table is a reference to a table or view, never to a CTE.
type Table struct {
	Name  Name
	Alias Ident // Text is empty when there is none
	Form  Form
	// Ref covers the name and the decorations that come before the alias: ONLY,
	// *, PARTITION, SAMPLE, FOR SYSTEM_TIME, AS OF. It equals Name.Span when
	// there are none. For a TableStatement it includes the word TABLE.
	Ref Span
	// AliasSpan covers AS, the alias and its column list. Tail covers the
	// decorations after it: TABLESAMPLE, index and table hints, INDEXED BY. Each
	// is empty, at the offset where it would be, when there is none.
	AliasSpan, Tail Span
	// ColumnAliases is set when a list renames the columns by position.
	ColumnAliases bool
	// MaybeCTE is set when a CTE of this name is in scope on some servers or
	// under some settings, such as one that differs in letter case.
	MaybeCTE bool
	Block    int // in Statement.Blocks
	Item     int // in the block's Items, or None if the reference is not a FROM item
}

// Decorated reports whether the reference is more than a name and an alias.
func (t Table) Decorated() bool { return t.Ref != t.Name.Span || t.Tail.Start != t.Tail.End }

// A Clause is the part of a block in which a name stands.
type Clause int

// The clauses that are told apart.
const (
	OtherClause Clause = iota
	SelectList
	GroupBy
	On
	Using
	OrderBy // of the query, not of a window or an aggregate
	Where
	Having
)

// A Column is a name used as a value. It may also be a whole row (t), an output
// alias, a date part, or a column followed by its attributes (t.address.city),
// so any of its parts may be the column.
type Column struct {
	Name Name
	// Block is where the name stands. It can refer to the items of that block
	// and of its ancestors; in a CTE on SQLite, also to those around each use of
	// the CTE. The ORDER BY of a set operation counts as its last block's.
	Block  int
	Clause Clause
	// Scope lists the FROM items that the name may refer to.
	Scope *Scope
	// Source is the FROM item that the name refers to, if the text alone makes that
	// certain. [Statement.ResolveColumn] also uses the catalog.
	Source ItemRef
	Expr   *Expr // its node in the tree
	// IsWholeItem is set when the name is a whole item of the select list, GROUP BY or
	// ORDER BY. Alias is then the output name that the select list gives it, if any.
	IsWholeItem bool
	Alias       Ident
	// Field is set for the f of (x).f.
	Field bool
	// MayCall is set where PostgreSQL's attribute notation could make the last
	// part a call, on a value of any type, of a function that is neither known
	// nor allowed. Any t.f can also call a function that takes t's row. On Oracle
	// it is set for every name that is not allowed, since only the catalog can tell.
	MayCall bool
	// Indirect is set for a name that stands for a key column of another name,
	// such as SQLite's rowid.
	Indirect bool
}

// A Star is a use of all columns: * or q.*, but not count(*).
type Star struct {
	Qualifier []Ident // empty for * and (x).*
	Span
	Block       int
	Clause      Clause
	Scope       *Scope
	IsWholeItem bool // a whole item of the select list
	// Implicit is set where no * is written but every column takes part: TABLE t,
	// x IN t, PIVOT and similar operators, and an alias for a join.
	Implicit bool
}

// A Function is a call, in any of its spellings.
type Function struct {
	Name Name
	// Known is set for a harmless built-in, which needs no look-up.
	Known bool
	// Allowed is set when allowFunctions names it.
	Allowed bool
}
