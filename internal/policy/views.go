package policy

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A View is a logical view: some columns of a table, under other names.
type View struct {
	Name   string
	Line   int // of its table in the policy file
	Fields []Field
	Joins  []Join
	table  tablePattern
}

// A Field is a column of a [View]: its logical name, and its name in the table.
type Field struct{ Name, Column string }

// A Join pairs the field indexes of the view that declares it with those of To.
type Join struct {
	To    *View
	Pairs [][2]int
}

// IsViewsOnly reports whether only the logical views may be read.
func (p *Policy) IsViewsOnly() bool { return p.viewsOnly }

// Views returns the logical views. Callers must not modify them.
func (p *Policy) Views() []*View { return p.views }

// FindView returns the logical view with a name, in any letter case, or nil.
func (p *Policy) FindView(name string) *View {
	for _, v := range p.views {
		if strings.EqualFold(v.Name, name) {
			return v
		}
	}
	return nil
}

// FindField returns the index of the field with a name, in any letter case, or -1.
func (v *View) FindField(name string) int {
	return slices.IndexFunc(v.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// GetTableNames returns the name of the view's table as the file has it, and as the server would store it.
func (v *View) GetTableNames(m engine.MaskingRules) (written, stored engine.RelationName) {
	schema, table := v.table.schema, v.table.table
	return engine.RelationName{Schema: schema.text, Name: table.text}, engine.RelationName{Schema: schema.getStoredSpelling(m), Name: table.getStoredSpelling(m)}
}
