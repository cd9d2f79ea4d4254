package postgres

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

const maskedTables engine.NameList = `pg_catalog.pg_statistic pg_catalog.pg_statistic_ext* pg_catalog.pg_stats pg_catalog.pg_stats_*
	pg_catalog.pg_authid pg_catalog.pg_shadow pg_catalog.pg_user_mapping* information_schema.*user_mapping*
	pg_catalog.pg_subscription pg_catalog.pg_dist_authinfo pg_catalog.pg_attribute`

func newMaskingRules() engine.MaskingRules {
	return engine.MaskingRules{
		Fold: lexer.Lower, CaseSensitive: true, RowTypes: true, GroupsByTableKey: true, ColumnNameFingerprintIsComplete: true,
		BatchesLookups: true, MissingTableFormat: `relation "%s" does not exist`,
		StatisticsTables: `pg_toast*.*`,
		MaskedTables:     maskedTables,
		// The statistics of the system tables hold samples of the other columns here.
		CredentialColumns: `pg_catalog.pg_authid.rolpassword pg_catalog.pg_shadow.passwd *pg_user_mapping*.umoptions
			information_schema.user_mapping_options.option_value pg_catalog.pg_subscription.subconninfo pg_catalog.pg_dist_authinfo.authinfo
			pg_catalog.pg_statistic.stavalues* pg_catalog.pg_stats.most_common_vals pg_catalog.pg_stats.most_common_elems
			pg_catalog.pg_stats.*histogram_bounds`,
		SampleColumns: `pg_catalog.pg_statistic.stavalues* pg_catalog.pg_statistic_ext_data.stxdmcv pg_catalog.pg_statistic_ext_data.stxdexpr
			pg_catalog.pg_stats*.most_common_vals pg_catalog.pg_stats*.most_common_elems pg_catalog.pg_stats*.histogram_bounds
			pg_catalog.pg_stats*.range_*_histogram pg_catalog.pg_attribute.attmissingval`,
		DistributionColumns: `pg_catalog.pg_statistic.stawidth pg_catalog.pg_statistic.stadistinct pg_catalog.pg_statistic.stanumbers*
			pg_catalog.pg_statistic.stakind* pg_catalog.pg_statistic.staop* pg_catalog.pg_statistic.stacoll*
			pg_catalog.pg_statistic_ext_data.stxdndistinct pg_catalog.pg_statistic_ext_data.stxddependencies
			pg_catalog.pg_stats*.avg_width pg_catalog.pg_stats*.n_distinct pg_catalog.pg_stats*.*_freqs pg_catalog.pg_stats*.correlation
			pg_catalog.pg_stats*.elem_count_histogram pg_catalog.pg_stats*.range_empty_frac pg_catalog.pg_stats_ext.dependencies
			pg_catalog.pg_stats_ext.most_common_val_nulls pg_catalog.pg_stats_ext_exprs.null_frac`,
		Statistics: &engine.StatisticsRules{
			Relations: `pg_catalog.pg_stats pg_catalog.pg_stats_ext`,
			ListTablesQuery: `SELECT s.nspname,c.relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace s ON s.oid=c.relnamespace
WHERE c.relkind IN('r','p','m','f') AND c.oid>=16384 AND c.relpersistence<>'t' AND pg_catalog.has_schema_privilege(s.oid,'USAGE') ORDER BY c.oid`,
			BuildSource: buildStatisticsSource,
		},
		Structure: `information_schema.* pg_catalog.pg_am pg_catalog.pg_attrdef pg_catalog.pg_attribute pg_catalog.pg_class
			pg_catalog.pg_collation pg_catalog.pg_constraint pg_catalog.pg_database pg_catalog.pg_depend pg_catalog.pg_description
			pg_catalog.pg_enum pg_catalog.pg_extension pg_catalog.pg_index* pg_catalog.pg_inherits pg_catalog.pg_language
			pg_catalog.pg_locks pg_catalog.pg_matviews pg_catalog.pg_namespace pg_catalog.pg_partitioned_table pg_catalog.pg_polic*
			pg_catalog.pg_proc pg_catalog.pg_roles pg_catalog.pg_sequence* pg_catalog.pg_settings pg_catalog.pg_stat*_indexes
			pg_catalog.pg_stat*_tables pg_catalog.pg_stat_database pg_catalog.pg_tables* pg_catalog.pg_trigger pg_catalog.pg_type
			pg_catalog.pg_views`,
		Constant: `pg_timezone_*`,
		TableDataFunctions: `*_to_xml *_to_xml_and_xmlschema ts_stat ts_rewrite crosstab* connectby xpath_table get_raw_page *_page_items
			pg_dirtyread pg_get_wal_* pg_logical_slot_*`,
		ActivityFunctions: `current_query pg_stat_get_activity pg_stat_get_backend_activity pg_stat_statements* pg_stat_monitor*
			pg_prepared_statement pg_cursor pg_get_*_memory_contexts lo_get lo_open loread`,
		MetadataFunctions: `pg_get_* pg_stat_* pg_*relation* pg_table_* pg_indexes_size pg_index* pg_partition_* pg_describe_object
			pg_identify_object* pg_input_* pg_lock_status pg_sequence_* pg_basetype pg_column_is_updatable _pg_* *_to_xmlschema
			to_reg* *regclass* *regtype* *regproc* *regnamespace* *regoper* format_type has_*_privilege *obj_description
			col_description row_security_active record_in array_in domain_in enum_in *range_in currtid2 currval pg_typeof
			satisfies_hash_partition amvalidate *_validator pg_*_is_visible brin_* gin_clean_pending_list pg_nextoid
			pg_extension_config_dump pg_*_stats`,
	}
}

// buildStatisticsSource implements [engine.StatisticsRules.BuildSource]. A protected
// array of samples becomes {***}, and any other protected value NULL.
func buildStatisticsSource(statistics *engine.Relation, maskedColumns []string, unprotected []engine.TableColumns) string {
	var e Engine
	hasColumn := func(name string) bool {
		return slices.ContainsFunc(statistics.Columns, func(c engine.Attribute) bool { return c.Name == name })
	}
	described := "ARRAY[attname::text]"
	if hasColumn("attnames") {
		described = "attnames::text[]"
	}
	// A JSON object from table to columns is searched in logarithmic time.
	members := make([]string, len(unprotected))
	for i, table := range unprotected {
		key, _ := json.Marshal(strconv.Itoa(len(table.Table.Schema))+table.Table.String(), jsontext.AllowInvalidUTF8(true))
		columns, _ := json.Marshal(table.Columns, jsontext.AllowInvalidUTF8(true))
		members[i] = string(key) + ":" + string(columns)
	}
	isUnprotected := "(" + e.QuoteText("{"+strings.Join(members, ",")+"}") + "::jsonb->" +
		"pg_catalog.concat(pg_catalog.octet_length(schemaname::text),schemaname,'.',tablename))@>pg_catalog.to_jsonb(" + described + ")"
	if hasColumn("exprs") {
		isUnprotected += " AND exprs IS NULL"
	}

	var items []string
	for _, column := range statistics.Columns {
		name := e.QuoteName(column.Name)
		switch {
		case column.Hidden:
		case !slices.Contains(maskedColumns, column.Name):
			items = append(items, name)
		case column.Type == "anyarray" || column.Type == "text[]":
			items = append(items, "CASE WHEN is_unprotected THEN "+name+"::text::text[] ELSE ARRAY['"+engine.Hidden+"'] END AS "+name)
		default:
			items = append(items, "CASE WHEN is_unprotected THEN "+name+" END AS "+name)
		}
	}
	return "(SELECT " + strings.Join(items, ",") + " FROM (SELECT *," + isUnprotected + " AS is_unprotected FROM " + statistics.SQL + ") s)"
}

// BuildFingerprintQuery implements [engine.SQLBuilder].
func (Engine) BuildFingerprintQuery(expressions []string) string {
	const maxPerCall = 50 // a function takes 100 arguments, and a fingerprint is up to two
	var calls []string
	for some := range slices.Chunk(expressions, maxPerCall) {
		calls = append(calls, "pg_catalog.concat("+strings.Join(some, ",")+")")
	}
	return "SELECT " + strings.Join(calls, "||")
}

// BuildHash implements [engine.SQLBuilder].
func (Engine) BuildHash(value string, column engine.Attribute, key string) string {
	if !column.Binary {
		value = "pg_catalog.convert_to(" + value + "::text,'UTF8')"
	}
	return fmt.Sprintf("pg_catalog.substr(pg_catalog.encode(pg_catalog.sha256('%s'::bytea||%s),'hex'),1,%d)", key, value, engine.HashDigits)
}

// BuildStoredFunctionQuery implements [engine.Catalog]. A stored function can overload a
// built-in, pose as a column or stand behind an operator. One that an extension
// declares immutable reads no table.
func (e Engine) BuildStoredFunctionQuery(stmt *ast.Statement, unsure []ast.Column) string {
	var called, attributes, operators []string
	for _, function := range stmt.Functions {
		if !function.Allowed {
			called = append(called, function.Name.Last().Text)
		}
	}
	for _, column := range unsure {
		if column.Field || len(column.Name.Parts) > 1 {
			attributes = append(attributes, column.Name.Last().Text)
		}
	}
	for _, token := range stmt.Tokens {
		if token.Kind == lexer.Symbol && !slices.Contains(listBuiltInSymbols(), token.Key) {
			operators = append(operators, token.Key)
		}
	}
	if len(called)+len(attributes)+len(operators) == 0 {
		return ""
	}
	list := func(names []string) string {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		for i, name := range names {
			names[i] = e.QuoteText(name)
		}
		return "ANY(ARRAY[" + strings.Join(names, ",") + "]::name[])"
	}
	named := "proname=" + list(called) + " OR proname=" + list(attributes) + " AND pronargs>0 AND pronargs-pronargdefaults<2"
	if len(operators) > 0 {
		named += " OR p.oid=ANY(ARRAY(SELECT oprcode::pg_catalog.oid FROM pg_catalog.pg_operator WHERE oprname=" + list(operators) + "))"
	}
	// Objects that come with the server have lower numbers.
	return "pg_catalog.array_to_string(ARRAY(SELECT proname FROM pg_catalog.pg_proc p WHERE (" + named + ") AND p.oid>=16384 AND NOT(provolatile='i' AND " +
		"EXISTS(SELECT FROM pg_catalog.pg_depend WHERE classid=p.tableoid AND objid=p.oid AND deptype='e')) ORDER BY 1),pg_catalog.chr(10))"
}

func listBuiltInSymbols() []string {
	return []string{"(", ")", "[", "]", ",", ".", ":", "::", "*", "+", "-", "/", "=", "<", ">", "<=", ">=", "<>", "!=", "||"}
}
