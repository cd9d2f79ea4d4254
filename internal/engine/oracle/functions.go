package oracle

import "github.com/dbcli-mcp/dbcli-mcp/internal/validator"

// deniedFunctions gives the reason for well-known packages. Whatever else is not
// in knownFunctions is refused too.
func deniedFunctions() []validator.Denial {
	return []validator.Denial{
		{Reason: validator.ReachesNetwork, Names: `utl_http utl_tcp utl_smtp utl_mail utl_inaddr dbms_ldap
			httpuritype urifactory`},
		{Reason: validator.ReachesFiles, Names: `utl_file bfilename`},
		{Reason: validator.RunsText, Names: `dbms_xmlgen dbms_xmlquery dbms_sql dbms_java dburitype xdburitype`},
		{Reason: "can fetch the URLs that its text names", Names: `xmltype xmlparse`},
		{Reason: validator.ShowsCredentials + "; describeTable describes a table", Names: `dbms_metadata`},
		{Reason: validator.ChangesState, Names: `dbms_pipe dbms_lock dbms_session dbms_scheduler dbms_job
			dbms_alert`},
	}
}

// knownFunctions are the harmless built-ins. XQuery can read any table or URL, so
// checkArguments restricts XMLQUERY, XMLTABLE and XMLEXISTS. DBMS_XPLAN.DISPLAY and
// DISPLAY_PLAN are absent because they put their arguments into dynamic SQL.
const knownFunctions = `.boolean .count .date .double .extract .getclobval .getnumberval .getstringval .length
	.lower .number .size .string .timestamp .type .upper abs acos add_months any_value approx_count
	approx_count_distinct approx_median approx_percentile approx_rank approx_sum ascii asciistr asin atan atan2 avg
	bin_to_num binary_double_infinity binary_double_nan binary_float_infinity binary_float_nan bit_and_agg bit_or_agg
	bit_xor_agg bitand boolean_and_agg boolean_or_agg cardinality cast catsearch ceil chartorowid checksum chr
	classifier coalesce collation collect compose concat connect_by_iscycle connect_by_isleaf contains convert corr
	corr_k corr_s cos cosh cosine_distance count covar_pop covar_samp cube cume_dist current_timestamp cv
	dbms_lob.compare dbms_lob.getlength dbms_lob.instr dbms_lob.substr dbms_random.normal dbms_random.random
	dbms_random.string dbms_random.value dbtimezone decode decompose dense_rank dummy dump empty_blob empty_clob
	existsnode exp extract extractvalue false first first_value floor from_tz from_vector greatest group_id grouping
	grouping_id hamming_distance hextoraw initcap inner_product instr instr2 instr4 instrb instrc json json_array
	json_arrayagg json_dataguide json_equal json_exists json_mergepatch json_object json_objectagg json_query
	json_scalar json_serialize json_table json_textcontains json_value kurtosis_pop kurtosis_samp l1_distance
	l2_distance lag last last_day last_value lead least length length2 length4 lengthb lengthc listagg ln lnnvl
	localtimestamp log lower lpad ltrim match_number max median min mod months_between nanvl nchr new_time next
	next_day nls_charset_id nls_charset_name nls_collation_id nls_collation_name nls_initcap nls_lower nls_upper
	nlssort nth_value ntile nullif numtodsinterval numtoyminterval nvl nvl2 odcidatelist odcinumberlist
	odcivarchar2list ora_database_name ora_hash ora_invoking_user ora_rowscn percent_rank percentile_cont
	percentile_disc power powermultiset powermultiset_by_cardinality presentnnv presentv prev previous rank
	ratio_to_report rawtohex rawtonhex regexp_count regexp_instr regexp_like regexp_replace regexp_substr regr_avgx
	regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy remainder replace reverse rollup
	round row_number rowidtochar rowidtonchar rpad rtrim scn_to_timestamp score sdo_anyinteract sdo_contains sdo_filter
	sdo_geom.sdo_area sdo_geom.sdo_centroid sdo_geom.sdo_distance sdo_geom.sdo_length sdo_geometry sdo_inside sdo_nn
	sdo_nn_distance sdo_point_type sdo_relate sdo_util.to_geojson sdo_util.to_wktgeometry sdo_within_distance
	sessiontimezone set sign sin sinh skewness_pop skewness_samp soundex sqrt standard_hash stats_binomial_test
	stats_crosstab stats_f_test stats_ks_test stats_mode stats_mw_test stats_one_way_anova stats_t_test_indep
	stats_t_test_indepu stats_t_test_one stats_t_test_paired stats_wsr_test stddev stddev_pop stddev_samp substr
	substr2 substr4 substrb substrc sum sys_connect_by_path sys_context sys_extract_utc sys_guid sys_typeid sys_xmlagg
	sys_xmlgen tan tanh timestamp_to_scn to_binary_double to_binary_float to_blob to_boolean to_char to_clob to_date
	to_dsinterval to_multi_byte to_nchar to_nclob to_number to_single_byte to_timestamp to_timestamp_tz
	to_utc_timestamp_tz to_vector to_yminterval translate treat trim true trunc tz_offset unistr upper userenv
	utl_encode.base64_decode utl_encode.base64_encode utl_match.edit_distance utl_match.edit_distance_similarity
	utl_match.jaro_winkler utl_match.jaro_winkler_similarity utl_raw.cast_to_raw utl_raw.cast_to_varchar2
	utl_raw.length utl_raw.substr validate_conversion value var_pop var_samp variance vector_dimension_count
	vector_dims vector_distance vector_norm vector_serialize vsize width_bucket xmlagg xmlattributes xmlcast xmlcdata
	xmlcolattval xmlcomment xmlconcat xmlelement xmlforest xmlpi xmlroot xmlsequence xmlserialize
	xmlexists xmlquery xmltable dbms_xplan.display_awr dbms_xplan.display_cursor dbms_rowid.rowid_block_number
	dbms_rowid.rowid_create dbms_rowid.rowid_object dbms_rowid.rowid_relative_fno dbms_rowid.rowid_row_number
	dbms_rowid.rowid_to_absolute_fno dbms_rowid.rowid_to_extended dbms_rowid.rowid_to_restricted dbms_rowid.rowid_type
	dbms_rowid.rowid_verify utl_raw.bit_and utl_raw.bit_complement utl_raw.bit_or utl_raw.bit_xor
	utl_raw.cast_from_binary_double utl_raw.cast_from_binary_float utl_raw.cast_from_binary_integer utl_raw.cast_from_number
	utl_raw.cast_to_binary_double utl_raw.cast_to_binary_float utl_raw.cast_to_binary_integer utl_raw.cast_to_number
	utl_raw.cast_to_nvarchar2 utl_raw.compare utl_raw.concat utl_raw.convert utl_raw.overlay utl_raw.reverse
	utl_i18n.raw_to_char utl_i18n.raw_to_nchar utl_i18n.string_to_raw utl_i18n.escape_reference utl_i18n.unescape_reference
	utl_url.escape utl_url.unescape dbms_utility.data_block_address_block dbms_utility.data_block_address_file
	dbms_utility.get_hash_value dbms_utility.get_time dbms_crypto.hash dbms_flashback.get_system_change_number`
