package catalog

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A Snapshot is the comparable content of one connection's schema.
type Snapshot struct {
	ConnectionID string
	catalog      *Catalog
	definitions  []engine.Definition
	maskText     func(string) string
}

// NewSnapshot pairs the catalog with the definitions of all its objects. maskText
// masks the credentials in a column's default.
func (c *Catalog) NewSnapshot(connectionID string, definitions []engine.Definition, maskText func(string) string) Snapshot {
	return Snapshot{connectionID, c, definitions, maskText}
}

// getProductName omits the version.
func (s Snapshot) getProductName() string {
	product := s.catalog.getProduct()
	if end := strings.IndexAny(product, "0123456789"); end >= 0 {
		product = product[:end]
	}
	return strings.Replace(product, "Azure SQL", "SQL Server", 1)
}

// An objectKey identifies a table or a routine in either schema.
type objectKey struct {
	name      string
	isRoutine bool
}

// A schemaObject is a table, view or routine, with its parts.
type schemaObject struct {
	kind, label string
	parts       []schemaPart
}

// A schemaPart is a column, key, index or definition.
type schemaPart struct {
	kind, name string // name is empty for a part that has none
	text       string
	isUnknown  bool // text could not be read
}

// listObjects returns the objects by name. If isPortable is set, names are in lower case, and
// types and SQL are omitted, since those of two products never match.
func (s Snapshot) listObjects(isPortable bool) map[objectKey]*schemaObject {
	c := s.catalog
	byObject := map[engine.RelationName][]engine.Definition{}
	for _, definition := range s.definitions {
		if !isPortable {
			byObject[definition.Object] = append(byObject[definition.Object], definition)
		}
	}
	formatName := c.formatName
	if isPortable {
		formatName = func(name string) string { return escapeLine(strings.ToLower(name)) }
	}
	objects := map[objectKey]*schemaObject{}
	for _, t := range c.tables {
		object := &schemaObject{kind: cmp.Or(t.Kind, "table"), label: qualifyName(t.Table, formatName)}
		if t.View {
			object.kind = cmp.Or(t.Kind, "view")
		}
		definitions := byObject[engine.RelationName{Schema: t.Schema, Name: t.Name}]
		object.parts = append(listKeyParts(t, definitions, formatName), s.listColumnParts(t, definitions, formatName, isPortable)...)
		if isPortable {
			object.parts = append(object.parts, listPortableIndexParts(t, formatName)...)
		} else {
			object.parts = append(object.parts, c.listDefinitionParts(c.completeIndexes(t, definitions), engine.IndexDefinition)...)
		}
		object.parts = append(object.parts, c.listDefinitionParts(definitions,
			engine.CheckDefinition, engine.PropertyDefinition, engine.PolicyDefinition, engine.TriggerDefinition, engine.ViewDefinition)...)
		objects[objectKey{name: object.label}] = object
	}
	for _, r := range c.schema.Routines {
		label := qualifyName(&engine.Table{Schema: r.Schema, Name: r.Name, InSearchPath: r.InSearchPath}, formatName)
		definitions := byObject[engine.RelationName{Schema: r.Schema, Name: r.Name}]
		objects[objectKey{label, true}] = &schemaObject{kind: "routine", label: label, parts: c.listDefinitionParts(definitions, engine.RoutineDefinition)}
	}
	return objects
}

func (s Snapshot) listColumnParts(t *table, definitions []engine.Definition, formatName func(string) string, isPortable bool) (parts []schemaPart) {
	byName := indexDefinitions(definitions, engine.ColumnDefinition)
	for _, column := range t.Columns {
		text := "NOT NULL"
		if column.Nullable || t.View {
			text = "NULL"
		}
		if !isPortable {
			text = column.Type + formatEnumValues(column.Enum, math.MaxInt) + " " + text + s.maskText(formatGeneration(column, byName[column.Name], math.MaxInt))
		}
		parts = append(parts, schemaPart{kind: "column", name: formatName(column.Name), text: text, isUnknown: byName[column.Name].OmissionReason != ""})
	}
	return parts
}

// listKeyParts names a foreign key by its columns, since servers generate different names.
func listKeyParts(t *table, definitions []engine.Definition, formatName func(string) string) (parts []schemaPart) {
	formatColumns := func(names []string) string { return "(" + joinEach(names, ", ", formatName) + ")" }
	if len(t.PrimaryKey) > 0 {
		parts = append(parts, schemaPart{kind: "primary key", text: formatColumns(t.PrimaryKey)})
	}
	byName := indexDefinitions(definitions, engine.ForeignKeyDefinition)
	for _, e := range t.outgoing {
		text := "REFERENCES " + qualifyName(e.parent.Table, formatName) + formatColumns(e.TargetColumns) + " " + byName[e.Name].Text
		parts = append(parts, schemaPart{kind: "foreign key", name: formatColumns(e.Columns), text: strings.TrimSpace(text), isUnknown: byName[e.Name].OmissionReason != ""})
	}
	return parts
}

func listPortableIndexParts(t *table, formatName func(string) string) (parts []schemaPart) {
	for _, index := range t.Indexes {
		text := "not unique"
		if index.Unique {
			text = "unique"
		}
		parts = append(parts, schemaPart{kind: "index", name: "(" + joinEach(index.Columns, ", ", formatName) + ")", text: text})
	}
	return parts
}

func (c *Catalog) listDefinitionParts(definitions []engine.Definition, kinds ...engine.DefinitionKind) (parts []schemaPart) {
	for _, definition := range definitions {
		if !slices.Contains(kinds, definition.Kind) {
			continue
		}
		part := schemaPart{kind: string(definition.Kind), text: collapseSpace(definition.Text), isUnknown: definition.OmissionReason != ""}
		switch {
		case definition.Kind == engine.PropertyDefinition:
			part.kind = escapeLine(definition.Name)
		case definition.Kind == engine.ViewDefinition, definition.Kind == engine.RoutineDefinition:
			part.kind, part.name = "definition", escapeLine(definition.Name)
		case !engine.IsUnnamed(definition.Name):
			part.name = c.formatName(definition.Name)
		}
		parts = append(parts, part)
	}
	return parts
}
