package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A DefinitionKind says what a [Definition] defines. Catalog queries select these values.
type DefinitionKind string

// The kinds of definition.
const (
	ColumnDefinition     DefinitionKind = "column"      // how a column is generated
	IndexDefinition      DefinitionKind = "index"       // without its name and table
	CheckDefinition      DefinitionKind = "check"       // a CHECK constraint
	ForeignKeyDefinition DefinitionKind = "foreign key" // only its actions and state
	PropertyDefinition   DefinitionKind = "property"    // of the table, such as its partition key
	TriggerDefinition    DefinitionKind = "trigger"
	PolicyDefinition     DefinitionKind = "policy" // of row-level security
	ViewDefinition       DefinitionKind = "view"
	RoutineDefinition    DefinitionKind = "routine" // Name tells overloads apart
	// LimitationDefinition belongs to no object. It says what the login cannot list.
	LimitationDefinition DefinitionKind = "limitation"
)

// A Definition is a part of a table or routine that [Schema] omits, in the engine's SQL.
type Definition struct {
	Object RelationName // the table, view or routine
	Kind   DefinitionKind
	Name   string // see [IsUnnamed]
	Text   string
	// OmissionReason is set instead of Text if that cannot be read or shown.
	OmissionReason string
}

// IsUnnamed reports whether name is only an ordinal, such as #2, for a constraint that has no name.
func IsUnnamed(name string) bool {
	ordinal, hasPrefix := strings.CutPrefix(name, "#")
	return hasPrefix && strings.Trim(ordinal, "0123456789") == ""
}

// QueryDefinitions runs queries whose rows are fragments of definitions: schema, object,
// kind, name, position, text. The fragments of one definition are concatenated by position,
// which spares the server an aggregate. A NULL text means that the login may not read it.
func QueryDefinitions(ctx context.Context, db CatalogQuerier, queries ...string) ([]Definition, error) {
	type fragment struct {
		position int
		text     result.Cell
	}
	fragments := map[Definition][]fragment{}
	addFragment := func(row []result.Cell) {
		key := Definition{Object: RelationName{Schema: row[0].Text, Name: row[1].Text}, Kind: DefinitionKind(row[2].Text), Name: row[3].Text}
		position, _ := strconv.Atoi(row[4].Text) // the queries select an integer
		fragments[key] = append(fragments[key], fragment{position, row[5]})
	}
	for _, sql := range queries {
		if err := forEachRow(ctx, db, sql, 6, addFragment); err != nil {
			return nil, err
		}
	}
	definitions := make([]Definition, 0, len(fragments))
	for definition, parts := range fragments {
		slices.SortStableFunc(parts, func(a, b fragment) int { return cmp.Compare(a.position, b.position) })
		var text strings.Builder
		for _, part := range parts {
			text.WriteString(part.text.Text)
		}
		if slices.ContainsFunc(parts, func(part fragment) bool { return part.text.Null }) {
			definition.OmissionReason = "this login may not read it"
		} else {
			definition.Text = strings.TrimSpace(text.String())
		}
		definitions = append(definitions, definition)
	}
	slices.SortFunc(definitions, func(a, b Definition) int {
		return cmp.Or(cmp.Compare(a.Object.Schema, b.Object.Schema), cmp.Compare(a.Object.Name, b.Object.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return definitions, nil
}
