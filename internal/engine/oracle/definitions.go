package oracle

import (
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A definitionSource is one SELECT that [engine.QueryDefinitions] reads. All fields but kind are SQL.
type definitionSource struct {
	kind                 engine.DefinitionKind
	from, owner, object  string // from ends in a WHERE clause
	name, position, text string
}

const (
	generatedColumns = "SYS.ALL_TAB_COLS WHERE virtual_column = 'YES' AND hidden_column = 'NO'"
	// The server names each NOT NULL constraint, and lists it as a CHECK.
	checks = `SYS.ALL_CONSTRAINTS WHERE constraint_type = 'C' AND NOT (generated = 'GENERATED NAME' AND search_condition_vc LIKE '"%" IS NOT NULL'
  AND search_condition_vc NOT LIKE '"%"%"%')`
	constraintState = `CASE WHEN deferrable = 'DEFERRABLE' THEN ' DEFERRABLE' END ||
  CASE WHEN status = 'DISABLED' THEN ' DISABLED' WHEN validated <> 'VALIDATED' THEN ' NOVALIDATE' END`
	isSecondaryIndex = ` WHERE NOT EXISTS (SELECT 1 FROM SYS.ALL_CONSTRAINTS k
  WHERE k.constraint_type = 'P' AND k.owner = i.table_owner AND k.table_name = i.table_name AND k.index_name = i.index_name)`
	indexes          = "SYS.ALL_INDEXES i" + isSecondaryIndex + " AND i.index_type <> 'LOB'"
	indexColumns     = "SYS.ALL_IND_COLUMNS i" + isSecondaryIndex
	indexExpressions = "SYS.ALL_IND_EXPRESSIONS i" + isSecondaryIndex
	triggers         = "SYS.ALL_TRIGGERS WHERE table_name IS NOT NULL"
)

// listTextSources returns the sources whose text is a VARCHAR2.
func listTextSources() []definitionSource {
	const column, index, check = engine.ColumnDefinition, engine.IndexDefinition, engine.CheckDefinition
	return []definitionSource{
		{column, generatedColumns, "owner", "table_name", "column_name", "0", "'GENERATED ALWAYS AS ('"},
		{column, generatedColumns, "owner", "table_name", "column_name", "2", "') VIRTUAL'"},
		{column, "SYS.ALL_TAB_IDENTITY_COLS WHERE 1 = 1", "owner", "table_name", "column_name", "0", "'GENERATED ' || generation_type || ' AS IDENTITY'"},
		{
			index, indexes, "table_owner", "table_name", "index_name", "0",
			"CASE WHEN uniqueness = 'UNIQUE' THEN 'UNIQUE ' END || CASE WHEN index_type NOT LIKE '%NORMAL' THEN index_type || ' ' END || '('",
		},
		{index, indexColumns + " AND column_position > 1", "table_owner", "table_name", "index_name", "column_position * 3", "', '"},
		{index, indexColumns + " AND column_name NOT LIKE 'SYS_NC%$'", "table_owner", "table_name", "index_name", "column_position * 3 + 1", "column_name"},
		{index, indexColumns + " AND descend = 'DESC'", "table_owner", "table_name", "index_name", "column_position * 3 + 2", "' DESC'"},
		{
			index, indexes, "table_owner", "table_name", "index_name", "1000",
			"')' || CASE WHEN status = 'UNUSABLE' THEN ' UNUSABLE' END || CASE WHEN visibility = 'INVISIBLE' THEN ' INVISIBLE' END",
		},
		{check, checks, "owner", "table_name", "constraint_name", "0", "'CHECK (' || search_condition_vc || ')' || " + constraintState},
		{
			// The space keeps the text from being NULL.
			engine.ForeignKeyDefinition, "SYS.ALL_CONSTRAINTS WHERE constraint_type = 'R'", "owner", "table_name", "constraint_name", "0",
			"' ' || CASE WHEN delete_rule <> 'NO ACTION' THEN 'ON DELETE ' || delete_rule END || " + constraintState,
		},
		{
			engine.TriggerDefinition, triggers, "table_owner", "table_name", "trigger_name", "0",
			"CASE WHEN status = 'DISABLED' THEN 'DISABLED ' END || trigger_type || ' ' || triggering_event || " +
				"CASE WHEN when_clause IS NOT NULL THEN ' WHEN (' || when_clause || ')' END || ' '",
		},
		{
			engine.PolicyDefinition, "SYS.ALL_POLICIES WHERE 1 = 1", "object_owner", "object_name", "policy_name", "0",
			`'FUNCTION ' || pf_owner || '.' || NVL2("PACKAGE", "PACKAGE" || '.', NULL) || "FUNCTION" || CASE WHEN "ENABLE" = 'NO' THEN ' DISABLED' END`,
		},
		{engine.PropertyDefinition, "SYS.ALL_PART_TABLES WHERE 1 = 1", "owner", "table_name", "'partition key'", "0", "partitioning_type || ' ('"},
		{
			engine.PropertyDefinition, "SYS.ALL_PART_KEY_COLUMNS WHERE object_type = 'TABLE'", "owner", "name", "'partition key'", "column_position",
			"CASE WHEN column_position > 1 THEN ', ' END || column_name",
		},
		{engine.PropertyDefinition, "SYS.ALL_PART_TABLES WHERE 1 = 1", "owner", "table_name", "'partition key'", "1000", "')'"},
		{
			engine.RoutineDefinition, "SYS.ALL_SOURCE WHERE type IN ('FUNCTION', 'PROCEDURE', 'PACKAGE', 'PACKAGE BODY')",
			"owner", "name", "LOWER(type)", "line", "NVL(text, ' ')",
		},
	}
}

// listLongSources returns the sources whose text is a LONG, which can be in no union or expression.
func listLongSources() []definitionSource {
	return []definitionSource{
		{engine.ColumnDefinition, generatedColumns, "owner", "table_name", "column_name", "1", "data_default"},
		{engine.IndexDefinition, indexExpressions, "table_owner", "table_name", "index_name", "column_position * 3 + 1", "column_expression"},
		{engine.TriggerDefinition, triggers, "table_owner", "table_name", "trigger_name", "1", "trigger_body"},
		{engine.ViewDefinition, "SYS.ALL_VIEWS WHERE 1 = 1", "owner", "view_name", "NULL", "0", "text"},
		{engine.ViewDefinition, "SYS.ALL_MVIEWS WHERE 1 = 1", "owner", "mview_name", "NULL", "0", "query"},
	}
}

// LoadDefinitions implements [engine.Catalog].
func (e Engine) LoadDefinitions(ctx context.Context, db engine.CatalogQuerier, object engine.RelationName) ([]engine.Definition, error) {
	return engine.QueryDefinitions(ctx, db, e.buildDefinitionQueries(object)...)
}

func (e Engine) buildDefinitionQueries(object engine.RelationName) []string {
	buildSelect := func(source definitionSource) string {
		filter := source.owner + " IN " + listed
		if object.Name != "" {
			filter = source.owner + " = " + e.QuoteText(object.Schema) + " AND " + source.object + " = " + e.QuoteText(object.Name)
		}
		return "SELECT " + source.owner + ", " + source.object + ", '" + string(source.kind) + "' AS kind, " + source.name + " AS part_name, " +
			source.position + " AS ordinal, " + source.text + " AS fragment FROM " + source.from + " AND " + filter
	}
	var selects []string
	for _, source := range listTextSources() {
		selects = append(selects, buildSelect(source))
	}
	queries := []string{strings.Join(selects, "\nUNION ALL ")}
	for _, source := range listLongSources() {
		queries = append(queries, buildSelect(source))
	}
	return queries
}
