package storedcode

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A RoutineRead lists what a routine that the statement or one of its views
// calls can read, through all the code that the routine reaches.
type RoutineRead struct {
	Routine string
	// Tables may hold names that are not relations, such as CTEs. A name has no
	// schema if the body gives none.
	Tables        []ast.Name
	Identifiers   []string // in lower case
	HasStar       bool
	ReturnsNoText bool // its result is a boolean, a number or a time
	// Opaque, if set, is why some of the code could read any table, as in [Object].
	Opaque       string
	IsIncomplete bool // some of the code is opaque, or names a table that the login cannot see
}

func (t *traversal) listRoutineReads() (reads []RoutineRead) {
	visited := map[*Object]bool{}
	for _, root := range t.roots {
		t.walk(root, visited, func(object *Object) bool {
			if object.Type == Function {
				reads = append(reads, t.collectRead(object))
			}
			return object.Type != Function
		})
	}
	return reads
}

func (t *traversal) collectRead(routine *Object) RoutineRead {
	read := RoutineRead{Routine: newName(routine.Schema, routine.Name).String(), ReturnsNoText: routine.ReturnsNoText}
	var missing []ast.Name
	isListed := map[[2]string]bool{}
	t.walk(routine, map[*Object]bool{}, func(object *Object) bool {
		read.Identifiers = append(read.Identifiers, object.Words...)
		read.HasStar = read.HasStar || object.HasStar
		read.Opaque = cmp.Or(read.Opaque, object.Opaque)
		for _, reference := range object.References {
			entry := t.entries[reference.Key]
			if !reference.isRelation() || entry != nil && entry.IsAbsent {
				continue
			}
			if entry != nil && entry.IsMissing {
				missing = append(missing, newName(reference.Schema, reference.Name))
				continue
			}
			for _, name := range t.listRelationNames(reference) {
				if !isListed[name] {
					isListed[name] = true
					read.Tables = append(read.Tables, newName(name[0], name[1]))
				}
			}
		}
		return true
	})
	// Looking a missing name up again would cost every query a round trip.
	read.IsIncomplete = read.Opaque != "" || missing != nil
	if read.Tables == nil {
		read.Tables = missing
	}
	read.Identifiers = sortUnique(slices.Clip(read.Identifiers))
	return read
}

// listRelationNames returns the schema and name of each relation that a reference may
// mean under any search path, where the catalog lists them, and otherwise its own.
func (t *traversal) listRelationNames(reference Reference) (names [][2]string) {
	const maxCandidates = 50 // a database may have the same table in a schema for each tenant
	if entry := t.entries[reference.Key]; entry != nil && reference.Key.Kind == NestedRelation {
		for _, object := range entry.Objects {
			if object.Type == Alias && object.Schema != "" && reference.matches(object) {
				names = append(names, [2]string{object.Schema, object.Name})
			}
		}
	}
	if len(names) == 0 || len(names) > maxCandidates {
		return [][2]string{{reference.Schema, reference.Name}}
	}
	return names
}

// walk calls visit for object and, where visit returns true, for the objects
// whose results it uses. A policy only filters rows, so it is skipped.
func (t *traversal) walk(object *Object, visited map[*Object]bool, visit func(*Object) bool) {
	if visited[object] || object.Type == Policy {
		return
	}
	visited[object] = true
	if !visit(object) {
		return
	}
	for _, reference := range object.References {
		entry := t.entries[reference.Key]
		if entry == nil || entry.SelectApplicable != nil || reference.IsDescribed {
			continue
		}
		for _, child := range entry.Objects {
			if reference.matches(child) && !t.isAllowed(child.Schema, child.Name) {
				t.walk(child, visited, visit)
			}
		}
	}
}
