package mssql

import (
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A definitionSource is one SELECT of the union that [engine.QueryDefinitions] reads.
// All fields but kind are SQL, in which o is the table or routine.
type definitionSource struct {
	kind                       engine.DefinitionKind
	name, position, text, join string
}

const (
	indexJoin       = "sys.indexes i ON i.object_id = o.object_id AND i.index_id > 0 AND i.is_primary_key = 0 AND i.is_hypothetical = 0"
	indexColumnJoin = " JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id"
	policyJoin      = "sys.security_predicates p ON p.target_object_id = o.object_id JOIN sys.security_policies y ON y.object_id = p.object_id"
	columnName      = "COL_NAME(k.object_id, k.column_id)"
	constraintState = " + CASE WHEN k.is_disabled = 1 THEN N' DISABLED' WHEN k.is_not_trusted = 1 THEN N' NOT TRUSTED' ELSE N'' END"
	// An included column follows another, or starts the list.
	isFirstIncluded = "ROW_NUMBER() OVER (PARTITION BY k.object_id, k.index_id ORDER BY k.index_column_id) = 1"
)

// listDefinitionSources relies on NULL for a definition that the login may not read, or that is encrypted.
func listDefinitionSources() []definitionSource {
	return []definitionSource{
		{
			engine.ColumnDefinition, "c.name", "0", "N'AS ' + c.definition + CASE WHEN c.is_persisted = 1 THEN N' PERSISTED' ELSE N'' END",
			"sys.computed_columns c ON c.object_id = o.object_id",
		},
		{
			engine.ColumnDefinition, "c.name", "0",
			"N'IDENTITY(' + CONVERT(nvarchar(40), c.seed_value) + N', ' + CONVERT(nvarchar(40), c.increment_value) + N')'",
			"sys.identity_columns c ON c.object_id = o.object_id",
		},
		{engine.IndexDefinition, "i.name", "0", "CASE WHEN i.is_unique = 1 THEN N'UNIQUE ' ELSE N'' END + i.type_desc + N' ('", indexJoin},
		{
			engine.IndexDefinition, "i.name", "k.key_ordinal",
			"CASE WHEN k.key_ordinal > 1 THEN N', ' ELSE N'' END + " + columnName + " + CASE WHEN k.is_descending_key = 1 THEN N' DESC' ELSE N'' END",
			indexJoin + indexColumnJoin + " AND k.key_ordinal > 0",
		},
		{
			engine.IndexDefinition, "i.name", "1000 + k.index_column_id",
			"CASE WHEN NOT " + isFirstIncluded + " THEN N', ' WHEN i.type IN (1, 2) THEN N') INCLUDE (' ELSE N'' END + " + columnName,
			indexJoin + indexColumnJoin + " AND k.key_ordinal = 0 AND (k.is_included_column = 1 OR i.type > 2)",
		},
		{
			engine.IndexDefinition, "i.name", "100000",
			"N')' + CASE WHEN i.has_filter = 1 THEN N' WHERE ' + i.filter_definition ELSE N'' END + CASE WHEN i.is_disabled = 1 THEN N' DISABLED' ELSE N'' END",
			indexJoin,
		},
		{engine.CheckDefinition, "k.name", "0", "N'CHECK ' + k.definition" + constraintState, "sys.check_constraints k ON k.parent_object_id = o.object_id"},
		{
			engine.ForeignKeyDefinition, "k.name", "0",
			"REPLACE(CASE WHEN k.update_referential_action > 0 THEN N' ON UPDATE ' + k.update_referential_action_desc ELSE N'' END + " +
				"CASE WHEN k.delete_referential_action > 0 THEN N' ON DELETE ' + k.delete_referential_action_desc ELSE N'' END, N'_', N' ')" + constraintState,
			"sys.foreign_keys k ON k.parent_object_id = o.object_id",
		},
		{
			engine.TriggerDefinition, "g.name", "0", "OBJECT_DEFINITION(g.object_id) + CASE WHEN g.is_disabled = 1 THEN N' DISABLED' ELSE N'' END",
			"sys.triggers g ON g.parent_class = 1 AND g.parent_id = o.object_id",
		},
		{engine.PolicyDefinition, "y.name", "p.security_predicate_id * 3", "N' ' + p.predicate_type_desc + N' PREDICATE '", policyJoin},
		{engine.PolicyDefinition, "y.name", "p.security_predicate_id * 3 + 1", "p.predicate_definition", policyJoin},
		{
			engine.PolicyDefinition, "y.name", "p.security_predicate_id * 3 + 2",
			"COALESCE(N' ' + p.operation_desc, N'') + CASE WHEN y.is_enabled = 0 THEN N' DISABLED' ELSE N'' END", policyJoin,
		},
		{
			engine.PropertyDefinition, "N'partition key'", "0", "N'RANGE (' + " + columnName + " + N')'",
			"sys.index_columns k ON k.object_id = o.object_id AND k.index_id IN (0, 1) AND k.partition_ordinal = 1",
		},
		{engine.ViewDefinition, "N''", "0", "m.definition", "sys.sql_modules m ON m.object_id = o.object_id AND o.type = 'V'"},
		{engine.RoutineDefinition, "N''", "0", "m.definition", "sys.sql_modules m ON m.object_id = o.object_id AND o.type IN ('P', 'FN', 'IF', 'TF')"},
	}
}

// LoadDefinitions implements [engine.Catalog]. It needs SQL Server 2016 or later.
func (e Engine) LoadDefinitions(ctx context.Context, db engine.CatalogQuerier, object engine.RelationName) ([]engine.Definition, error) {
	return engine.QueryDefinitions(ctx, db, e.buildDefinitionQuery(object))
}

func (e Engine) buildDefinitionQuery(object engine.RelationName) string {
	filter := "o.is_ms_shipped = 0"
	if object.Name != "" {
		filter = "o.schema_id = SCHEMA_ID(" + e.QuoteText(object.Schema) + ") AND o.name = " + e.QuoteText(object.Name)
	}
	var selects []string
	for _, source := range listDefinitionSources() {
		// Names and the _desc columns have different collations, which a union would reject.
		selects = append(selects, "SELECT SCHEMA_NAME(o.schema_id) AS schema_name, o.name, N'"+string(source.kind)+"' AS kind, "+
			source.name+" COLLATE DATABASE_DEFAULT AS part_name, "+source.position+" AS ordinal, "+
			"CONVERT(nvarchar(max), "+source.text+") COLLATE DATABASE_DEFAULT AS fragment FROM sys.objects o JOIN "+source.join+" WHERE "+filter)
	}
	return strings.Join(selects, "\nUNION ALL ")
}
