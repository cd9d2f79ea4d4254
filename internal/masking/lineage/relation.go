package lineage

import (
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A column is one column of a FROM item or of a query's result.
type column struct {
	value
	name string // empty if the server chooses it
	// impliedName is the name that the server is expected to give a select item with no
	// alias. It is not certain, so it may add a meaning to a name but never excludes one.
	impliedName string
	isWildcard  bool // it stands for any number of columns, with any names
	isHidden    bool // * leaves it out
	// hasInferredPosition is set in the * of a NATURAL or USING join, whose order
	// a server that imitates the engine may choose differently.
	hasInferredPosition bool
	// source is the FROM item's column that it is, within the current block.
	source Source
	// keySize is the number of columns in the key of source's table, if it is one of them.
	keySize    int
	selectItem int
}

var noSource = Source{Item: ast.None}

func newWildcard(v value) column { return column{value: v, isWildcard: true, source: noSource} }

// countPositioned returns the number of columns before the first wildcard, whose positions are known.
func countPositioned(columns []column) int {
	if index := slices.IndexFunc(columns, func(c column) bool { return c.isWildcard }); index >= 0 {
		return index
	}
	return len(columns)
}

func withoutHidden(columns []column) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.isHidden })
}

// pinInferredPositions pins the columns that a use by position could mistake for others.
func pinInferredPositions(offset int, columns []column) {
	for _, c := range columns {
		if c.hasInferredPosition {
			c.group.pin(offset)
		}
	}
}

// A relation is a list of columns that can be searched by name.
type relation struct {
	columns []column
	byName  map[string][]int // by folded name
	// unnamed lists the columns that may answer to a name that byName lacks.
	unnamed []int
}

func (a *analyzer) newRelation(columns []column) *relation {
	r := &relation{columns: columns, byName: map[string][]int{}}
	a.charge(len(columns))
	for i, c := range columns {
		a.chargeName(c.name)
		key := foldName(c.name)
		// SQLite renames the second of two columns with one name.
		isRepeated := len(r.byName[key]) > 0 && !a.FoldsNames
		if c.name == "" || isRepeated && c.isMasked() || a.isUnreliableColumnName(c.name) {
			r.unnamed = append(r.unnamed, i)
		}
		if c.name != "" {
			r.byName[key] = append(r.byName[key], i)
		}
	}
	return r
}

// findNamed returns the indexes of the columns that name may match, and whether one certainly does.
func (a *analyzer) findNamed(r *relation, name string) (indexes []int, isCertain bool) {
	candidates := r.byName[foldName(name)]
	a.charge(len(candidates))
	for _, i := range candidates {
		if a.mayMatch(r.columns[i].name, name) {
			indexes = append(indexes, i)
			isCertain = isCertain || r.columns[i].name == name
		}
	}
	return indexes, isCertain
}

// findUnnamed returns the values of the columns that may match name although findNamed
// does not list them. A match that needs an unusual collation only pins the column.
func (a *analyzer) findUnnamed(r *relation, name string, offset int) (values []value) {
	if a.isUnreliableColumnName(name) {
		a.charge(len(r.columns))
		pinColumns(offset, r.columns)
	}
	a.charge(len(r.unnamed))
	for _, i := range r.unnamed {
		c := r.columns[i]
		a.chargeName(c.name)
		if a.isUnreliableColumnName(c.name) {
			c.group.pin(offset)
			c.value = value{}
		}
		values = append(values, c.value)
	}
	return values
}

// newTableColumns returns the columns of one table reference, each masked one in a new group.
func (a *analyzer) newTableColumns(table int) []column {
	definitions := a.tables[table].Columns
	a.chargeColumns(len(definitions))
	if len(definitions) == 0 {
		return []column{newWildcard(value{})}
	}
	keySize := 0
	for _, definition := range definitions {
		if definition.Key {
			keySize++
		}
	}
	columns := make([]column, len(definitions))
	for i, definition := range definitions {
		columns[i] = column{name: definition.Name, isHidden: definition.Hidden}
		if definition.Key {
			columns[i].keySize = keySize
		}
		if definition.Mask != policy.MaskNone {
			g := &group{origin: Origin{table, i}, pinnedAt: ast.None}
			a.groups = append(a.groups, g)
			columns[i].value = value{mask: definition.Mask, origin: g.origin, group: g}
		}
	}
	return columns
}

// renameColumns applies a list of column aliases, which goes by position.
func renameColumns(offset int, columns []column, aliases []ast.Ident) []column {
	if len(aliases) == 0 {
		return columns
	}
	columns = withoutHidden(columns)
	pinInferredPositions(offset, columns)
	if positioned := countPositioned(columns); positioned < len(aliases) {
		rest := mixColumns(offset, columns[positioned:])
		columns = append(columns[:positioned], slices.Repeat([]column{{value: rest}}, len(aliases)-positioned)...)
		columns = append(columns, newWildcard(rest))
	}
	for i, alias := range aliases {
		columns[i].name = alias.Text
	}
	return columns
}

// registerNames records the names by which the exact columns can be reached: their own, and qualifier.
func (a *analyzer) registerNames(qualifier string, columns []column) {
	for _, c := range columns {
		if c.group == nil {
			continue
		}
		for _, name := range []string{qualifier, c.name} {
			a.chargeName(name)
			key := foldName(name)
			a.groupsByName[key] = append(a.groupsByName[key], c.group)
		}
	}
}
