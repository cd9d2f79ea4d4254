package sqlite

import "github.com/dbcli-mcp/dbcli-mcp/internal/validator"

func deniedFunctions() []validator.Denial {
	return []validator.Denial{
		{Reason: validator.ReachesFiles, Names: `readfile writefile lsmode fsdir zipfile edit sqlite_dbpage
			sqlite_dbdata`},
		{Reason: validator.RunsText, Names: `load_extension fts3_tokenizer eval`},
		{Reason: validator.ChangesState, Names: `sqlite_log optimize`},
	}
}

// deniedTables refuses every pragma but those in knownFunctions.
func deniedTables() []validator.Denial {
	return []validator.Denial{
		{Reason: "shows the raw pages of the file", Names: "sqlite_dbpage sqlite_dbdata"},
		{Reason: validator.ReachesFiles, Names: "fsdir zipfile"},
		{Reason: "is not among the pragmas that only read the schema", Names: "pragma_*"},
	}
}

// knownFunctions are the harmless built-ins.
const knownFunctions = `abs acos acosh asin asinh atan atan2 atanh avg bm25 cast ceil ceiling changes char coalesce
	concat concat_ws cos cosh count cume_dist date datetime degrees dense_rank exp first_value floor format
	generate_series glob group_concat hex if ifnull iif instr json json_array json_array_length json_each
	json_error_position json_extract json_group_array json_group_object json_insert json_object json_patch json_pretty
	json_quote json_remove json_replace json_set json_tree json_type json_valid jsonb jsonb_array jsonb_each
	jsonb_extract jsonb_group_array jsonb_group_object jsonb_insert jsonb_object jsonb_patch jsonb_remove
	jsonb_replace jsonb_set jsonb_tree julianday lag last_insert_rowid last_value lead length like likelihood likely
	ln log log10 log2 lower ltrim max median min mod nth_value ntile nullif octet_length percent_rank percentile
	percentile_cont percentile_disc pi pow power pragma_collation_list pragma_compile_options pragma_data_version
	pragma_foreign_key_check pragma_foreign_key_list pragma_function_list pragma_index_info pragma_index_list
	pragma_index_xinfo pragma_module_list pragma_page_count pragma_pragma_list pragma_table_info pragma_table_list
	pragma_application_id pragma_auto_vacuum pragma_encoding pragma_freelist_count pragma_journal_mode pragma_page_size
	pragma_schema_version pragma_user_version pragma_table_xinfo printf quote radians random randomblob rank replace round row_number rtrim sign sin sinh
	soundex sqlite_compileoption_get sqlite_compileoption_used sqlite_source_id sqlite_version sqrt strftime
	string_agg substr substring sum tan tanh time timediff total total_changes trim trunc typeof unhex unicode unistr
	unistr_quote unixepoch unlikely upper zeroblob`
