package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// featuresSQL lists the catalog columns that only some servers have, and the current database.
const featuresSQL = `SELECT CONVERT(LOWER(CONCAT(table_name, '.', column_name)) USING utf8mb4) v FROM information_schema.columns
WHERE table_schema = 'information_schema' AND UPPER(table_name) IN ('STATISTICS', 'CHECK_CONSTRAINTS')
UNION ALL SELECT '` + noDatabase + `' FROM DUAL WHERE DATABASE() IS NULL`

// A definitionSource is one SELECT of the union that [engine.QueryDefinitions] reads. All fields but kind are SQL.
type definitionSource struct {
	kind                 engine.DefinitionKind
	from, condition      string
	schema, object       string
	name, position, text string
}

// LoadDefinitions implements [engine.Catalog].
func (e Engine) LoadDefinitions(ctx context.Context, db engine.CatalogQuerier, object engine.RelationName) ([]engine.Definition, error) {
	features, err := db(ctx, featuresSQL)
	if err != nil {
		return nil, err
	}
	hasFeature := map[string]bool{}
	for _, row := range features.Rows {
		hasFeature[row[0].Text] = true
	}
	var exclusion string
	if object.Name == "" { // a named object comes from the schema, which has no unsafe view
		if exclusion, err = e.buildUnsafeViewExclusion(ctx, db); err != nil {
			return nil, err
		}
	}
	buildFilter := func(source definitionSource) string {
		switch {
		case object.Name != "":
			return source.schema + " = " + e.QuoteText(object.Schema) + " AND " + source.object + " = " + e.QuoteText(object.Name)
		case hasFeature[noDatabase]:
			return source.schema + isUserDatabase
		}
		return source.schema + " = DATABASE()"
	}
	selects := []string{buildDefinitionSelect(newTriggerLimitation(), "TRUE")}
	for _, source := range slices.Concat(listIndexSources(hasFeature), listCheckSources(hasFeature), listTableSources(), listRoutineSources()) {
		filter := buildFilter(source)
		if source.schema == "table_schema" {
			filter += exclusion
		}
		selects = append(selects, buildDefinitionSelect(source, filter))
	}
	definitions, err := engine.QueryDefinitions(ctx, db, strings.Join(selects, "\nUNION ALL "))
	for i, definition := range definitions {
		// MySQL escapes the quotes of an expression once more than SQL needs.
		isExpression := definition.Kind == engine.CheckDefinition || definition.Kind == engine.ColumnDefinition || definition.Kind == engine.IndexDefinition
		if isExpression && hasFeature["statistics.expression"] {
			definitions[i].Text = strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(definition.Text)
		}
	}
	return definitions, err
}

func buildDefinitionSelect(source definitionSource, filter string) string {
	values := []string{source.schema, source.object, "'" + string(source.kind) + "'", source.name, source.position, source.text}
	for i, value := range values {
		values[i] = convertToText(value) + " v"
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + source.from + " WHERE " + filter + " AND " + source.condition
}

// convertToText gives catalog columns one collation.
func convertToText(value string) string { return "CONVERT(" + value + " USING utf8mb4)" }

// buildConcat skips NULLs, in every sql_mode.
func buildConcat(values ...string) string {
	for i, value := range values {
		values[i] = convertToText(value)
	}
	return "CONCAT_WS('', " + strings.Join(values, ", ") + ")"
}

func listIndexSources(hasFeature map[string]bool) []definitionSource {
	expression, state := "NULL", "NULL"
	if hasFeature["statistics.expression"] {
		expression = "CONCAT('(', expression, ')')"
	}
	if hasFeature["statistics.is_visible"] {
		state = "IF(is_visible = 'NO', ' INVISIBLE', NULL)"
	}
	if hasFeature["statistics.ignored"] {
		state = "IF(`ignored` = 'YES', ' IGNORED', NULL)"
	}
	columns := definitionSource{
		kind: engine.IndexDefinition, from: "information_schema.statistics", condition: "index_name <> 'PRIMARY'",
		schema: "table_schema", object: "table_name", name: "index_name", position: "seq_in_index",
		text: buildConcat("IF(seq_in_index = 1 AND non_unique = 0, 'UNIQUE ', NULL)", "IF(seq_in_index = 1 AND index_type <> 'BTREE', CONCAT(index_type, ' '), NULL)",
			"IF(seq_in_index = 1, '(', ', ')", "column_name", expression, "IF(sub_part > 0, CONCAT('(', sub_part, ')'), NULL)", "IF(`collation` = 'D', ' DESC', NULL)"),
	}
	suffix := columns
	suffix.condition += " AND seq_in_index = 1"
	suffix.position, suffix.text = "1000", buildConcat("')'", state)
	return []definitionSource{columns, suffix}
}

func listCheckSources(hasFeature map[string]bool) []definitionSource {
	checks := definitionSource{
		kind: engine.CheckDefinition, from: "information_schema.check_constraints", condition: "TRUE",
		schema: "constraint_schema", object: "table_name", name: "constraint_name", position: "0", text: buildConcat("'CHECK ('", "check_clause", "')'"),
	}
	switch {
	case hasFeature["check_constraints.table_name"]: // MariaDB
		return []definitionSource{checks}
	case hasFeature["check_constraints.check_clause"]: // MySQL 8.0.16 and later
		checks.from += " JOIN information_schema.table_constraints USING (constraint_schema, constraint_name)"
		checks.condition = "constraint_type = 'CHECK'"
		checks.text = buildConcat("'CHECK '", "check_clause", "IF(enforced = 'NO', ' NOT ENFORCED', NULL)")
		return []definitionSource{checks}
	}
	return nil
}

func listTableSources() []definitionSource {
	return []definitionSource{{
		kind: engine.ColumnDefinition, from: "information_schema.columns", condition: "(generation_expression <> '' OR LOWER(extra) LIKE '%on update%')",
		schema: "table_schema", object: "table_name", name: "column_name", position: "0",
		text: "IF(generation_expression <> '', " + buildConcat("'GENERATED ALWAYS AS ('", "generation_expression", "') '", "SUBSTRING_INDEX(extra, ' ', 1)") +
			", " + convertToText("REPLACE(extra, 'DEFAULT_GENERATED', '')") + ")",
	}, {
		kind: engine.ForeignKeyDefinition, from: "information_schema.referential_constraints", condition: "TRUE",
		schema: "constraint_schema", object: "table_name", name: "constraint_name", position: "0",
		text: buildConcat("IF(update_rule IN ('RESTRICT', 'NO ACTION'), NULL, CONCAT(' ON UPDATE ', update_rule))",
			"IF(delete_rule IN ('RESTRICT', 'NO ACTION'), NULL, CONCAT(' ON DELETE ', delete_rule))"),
	}, {
		kind: engine.PropertyDefinition, from: "information_schema.partitions",
		condition: "partition_ordinal_position = 1 AND COALESCE(subpartition_ordinal_position, 1) = 1",
		schema:    "table_schema", object: "table_name", name: "'partition key'", position: "0",
		text: buildConcat("partition_method", "' ('", "partition_expression", "')'"),
	}, {
		kind: engine.TriggerDefinition, from: "information_schema.triggers", condition: "TRUE",
		schema: "event_object_schema", object: "event_object_table", name: "trigger_name", position: "0",
		text: buildConcat("action_timing", "' '", "event_manipulation", "' FOR EACH ROW '", "action_statement"),
	}, {
		// Without its own database's name, a view is equal to its copy in another database.
		kind: engine.ViewDefinition, from: "information_schema.views", condition: "TRUE",
		schema: "table_schema", object: "table_name", name: "''", position: "0",
		text: "NULLIF(REPLACE(" + convertToText("view_definition") + ", " + buildConcat("'`'", "table_schema", "'`.'") + ", ''), '')",
	}}
}

func listRoutineSources() []definitionSource {
	header := definitionSource{
		kind: engine.RoutineDefinition, from: "information_schema.routines", condition: "TRUE",
		schema: "routine_schema", object: "routine_name", name: "LOWER(routine_type)", position: "0",
		text: buildConcat("routine_type", "' '", "routine_name", "'('"),
	}
	signatureEnd, body := header, header
	signatureEnd.position = "100000"
	signatureEnd.text = buildConcat("')'", "IF(routine_type = 'FUNCTION', CONCAT(' RETURNS ', dtd_identifier), NULL)",
		"IF(is_deterministic = 'YES', ' DETERMINISTIC', NULL)", "' SQL SECURITY '", "security_type", "' '")
	body.position, body.text = "100001", "routine_definition"
	return []definitionSource{header, signatureEnd, body, {
		kind: engine.RoutineDefinition, from: "information_schema.parameters", condition: "ordinal_position > 0",
		schema: "specific_schema", object: "specific_name", name: "LOWER(routine_type)", position: "ordinal_position",
		text: buildConcat("IF(ordinal_position > 1, ', ', NULL)", "IF(parameter_mode <> 'IN', CONCAT(parameter_mode, ' '), NULL)", "parameter_name", "' '", "dtd_identifier"),
	}}
}

// newTriggerLimitation selects a row for a login without the TRIGGER privilege, for which the catalog silently omits rows.
func newTriggerLimitation() definitionSource {
	const grant = ` WHERE privilege_type = 'TRIGGER' AND CONVERT(REPLACE(grantee, '''', '') USING utf8mb4) = CONVERT(CURRENT_USER() USING utf8mb4))`
	return definitionSource{
		kind: engine.LimitationDefinition, from: "DUAL", schema: "''", object: "''", name: "''", position: "0",
		condition: "NOT EXISTS (SELECT 1 FROM information_schema.user_privileges" + grant + " AND NOT EXISTS (SELECT 1 FROM information_schema.schema_privileges" + grant,
		text:      "'The server hides triggers and routines, and MariaDB also CHECKs and referential actions, from a login with only SELECT.'",
	}
}
