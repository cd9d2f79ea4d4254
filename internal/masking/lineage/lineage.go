// Package lineage follows masked columns through a statement, and classifies each use.
//
// A use is one of four kinds:
//
//   - Output: the value reaches the result, perhaps inside a JSON object or a CASE.
//   - Null test: IS NULL and count(column), which a mask does not change.
//   - Comparison: equality between masked values, as in a join, GROUP BY or DISTINCT.
//     The server needs the real values, so the column is masked in the result instead
//     of at its table. That is allowed only if every use of the column is known exactly.
//   - Anything else would reveal the value or give a wrong answer, and is a [Violation].
//
// Names are resolved conservatively: a name has every meaning that some engine might give it.
package lineage

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// maxSteps bounds the columns that one analysis expands and the items that it searches.
const maxSteps = 2_000_000

// ErrTooLarge reports that an analysis needs more than maxSteps.
var ErrTooLarge = errors.New("the statement has too many tables and columns to check")

// A Table describes one entry of Statement.Tables. With no Columns, they are unknown and unmasked.
type Table struct {
	Schema  string
	Columns []Column
}

// A Column is a column of a [Table]. Key must be set only if the key columns identify a row.
type Column struct {
	engine.Attribute
	Mask policy.Mask
}

// An Origin is a column of one table reference, as indexes in Statement.Tables and Table.Columns.
type Origin struct{ Table, Column int }

// Options describe the engine and the kind of statement.
type Options struct {
	// IsView is set for a view's definition, which cannot be rewritten. A select
	// item that computes with a masked column is then withheld and not a violation.
	IsView bool
	// FoldsNames is set when two names match only if their folded texts are equal.
	FoldsNames bool
	// RowTypes is set when a table's name is also its row, and t.f may call f(t).
	RowTypes bool
	// KeepsDeclaredNames is set when a result column is spelled as declared, not as selected.
	KeepsDeclaredNames bool
}

// A Use is a way to use a masked column that is not allowed.
type Use int

// The uses.
const (
	Computed   Use = iota // an operand of a function or an operator
	Compared              // with a value that is not masked in a compatible way
	Grouped               // deduplicated or grouped, under a mask that hides equality
	Sorted                // in any ORDER BY
	Unverified            // compared, and also used where the real value cannot be followed
)

// A Violation is the first use of a masked column that is not allowed.
type Violation struct {
	Origin
	Use    Use
	Offset int // in the statement
	// UnknownName is set for t.f where t has no column f: an error, or a call of f(t).
	UnknownName *ast.Name
}

func (v *Violation) Error() string { return "a masked column is used in a way that is not allowed" }

// A Result describes a statement that has no violation.
type Result struct {
	Outputs []Output
	// Compared lists the columns whose real values the server needs.
	Compared []Origin
	// NullTested is one column that is tested for NULL, or nil.
	NullTested *Origin
	// HasComputation is set if a view computes with a masked column.
	HasComputation bool
	// HashLookups are the comparisons of a hashed column with the literal of a hash.
	HashLookups []HashLookup
	// References are the unqualified names and the positions that mean a compared
	// column of the outermost block. An alias in its select list could capture them.
	References []Reference
	// SortPositions has, for each key of the outermost ORDER BY, its position in Outputs from 1, or 0.
	SortPositions []int
}

// An Output is one column of the statement's result.
type Output struct {
	Name string // as far as it can be predicted
	// HasExactName is set if a subquery's column would certainly have Name too.
	HasExactName bool
	// IsWildcard is set if it stands for any number of columns.
	IsWildcard bool
	Mask       policy.Mask
	Origin     Origin // set if Mask is
	// IsExact is set if each value is that of a masked column, or NULL.
	IsExact bool
	// IsCompared is set if it holds real values, which the caller must mask.
	IsCompared bool
	SelectItem int // the index of its select item in the first block
	Source     Source
}

// A Source is a column of a FROM item.
type Source struct {
	Item   int    // in the block's Items, or ast.None
	Column string // empty if it is not a column, or has no usable name
}

// A HashLookup is the masked operand of a comparison with the literal of a hash.
type HashLookup struct {
	ast.Span
	Origin     Origin
	IsCompared bool
}

// A Reference is a name or a position that means Source.
type Reference struct {
	ast.Span
	Origin Origin
	Source Source
	Clause ast.Clause
	// IsIndirect is set for an output alias or a position. IsNested is set within a subquery.
	IsIndirect, IsNested bool

	group *group
}

// An analyzer holds the state of one analysis.
type analyzer struct {
	Options
	stmt   *ast.Statement
	tables []Table
	blocks []blockState
	ctes   map[*ast.CTE]*cteState
	steps  int

	// violation is the first one so far. In a view, a select item absorbs those within
	// it; cteViolation is kept apart since a CTE may be used elsewhere too.
	violation, cteViolation *Violation

	groups          []*group            // one for each masked column of each table reference
	groupsByName    map[string][]*group // by every folded name that they have anywhere
	unverifiedNames []ast.Name          // may mean something that resolution did not find
	// uncertainNameAt is the offset of a name that an unusual collation might match with any other, or 0.
	uncertainNameAt int
	hashLookups     []hashLookup
	sortPositions   map[*ast.Expr]int
	result          Result
}

// Analyze classifies the uses of masked columns in stmt. tables has an entry for each of
// stmt.Tables. The error is a [*Violation] or [ErrTooLarge].
func Analyze(stmt *ast.Statement, tables []Table, options Options) (result *Result, err error) {
	defer func() {
		if recovered := recover(); recovered == any(ErrTooLarge) {
			result, err = nil, ErrTooLarge
		} else if recovered != nil {
			panic(recovered)
		}
	}()
	a := &analyzer{
		Options: options, stmt: stmt, tables: tables, blocks: make([]blockState, len(stmt.Blocks)),
		ctes: map[*ast.CTE]*cteState{}, groupsByName: map[string][]*group{}, sortPositions: map[*ast.Expr]int{},
	}
	a.checkImplicitTableUses()
	a.requireUnmaskedExprs(Computed, stmt.Blocks[0].Other...)
	var outputs []column
	if stmt.Query != nil {
		outputs = a.analyzeQuery(stmt.Query, nil)
	}
	if !a.IsView {
		a.verifyComparedGroups()
	}
	if violation := cmp.Or(a.cteViolation, a.violation); violation != nil {
		return nil, violation
	}
	return a.buildResult(outputs), nil
}

// checkImplicitTableUses covers the tables that are operands and not FROM items, as in x IN t.
func (a *analyzer) checkImplicitTableUses() {
	for i, table := range a.stmt.Tables {
		if table.Item == ast.None && table.Form != ast.Described {
			a.requireUnmaskedColumns(Compared, table.Name.Start, a.newTableColumns(i))
		}
	}
}

// charge counts steps. Past maxSteps it panics with ErrTooLarge, which Analyze recovers.
func (a *analyzer) charge(steps int) {
	a.steps += steps
	if a.steps > maxSteps {
		panic(ErrTooLarge)
	}
}

func (a *analyzer) buildResult(outputs []column) *Result {
	result := &a.result
	for _, c := range outputs {
		result.Outputs = append(result.Outputs, Output{
			Name: cmp.Or(c.impliedName, c.name), HasExactName: c.name != "" && IsASCII(c.name) && !a.isUnreliableColumnName(c.name),
			IsWildcard: c.isWildcard, Mask: c.mask, Origin: c.origin, IsExact: c.group != nil,
			IsCompared: c.group.isCompared(), SelectItem: c.selectItem, Source: c.source,
		})
	}
	for _, g := range a.groups {
		if g.isCompared() {
			result.Compared = append(result.Compared, g.origin)
		}
	}
	for _, lookup := range a.hashLookups {
		result.HashLookups = append(result.HashLookups, HashLookup{lookup.span, lookup.origin, lookup.group.isCompared()})
	}
	result.References = slices.DeleteFunc(result.References, func(r Reference) bool { return !r.group.isCompared() })
	if a.stmt.Query != nil {
		for _, key := range a.stmt.Query.OrderBy {
			result.SortPositions = append(result.SortPositions, a.sortPositions[key.Expr])
		}
	}
	return result
}

// chargeColumns counts the steps of allocating columns, at a rate that also bounds memory.
func (a *analyzer) chargeColumns(count int) { a.charge(4 * count) }
