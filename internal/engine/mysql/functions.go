package mysql

import "github.com/dbcli-mcp/dbcli-mcp/internal/validator"

func deniedFunctions() []validator.Denial {
	return []validator.Denial{
		{Reason: validator.ReachesFiles, Names: `load_file des_encrypt des_decrypt audit_log_read* binlog_gtid_pos`},
		{Reason: validator.ReachesNetwork, Names: `spider_*_sql spider_copy_tables spider_ping_table
			spider_flush_table_mon_cache`},
		{Reason: validator.TakesLocks, Names: `get_lock release_lock release_all_locks service_get_*_locks
			service_release_locks version_tokens_*`},
		{Reason: validator.Waits, Names: `sleep benchmark master_pos_wait source_pos_wait master_gtid_wait
			wait_for_executed_gtid_set wait_until_sql_thread_after_gtids wsrep_sync_wait_upto_gtid`},
		{Reason: validator.RunsText, Names: `sys_exec sys_eval`},
		{Reason: validator.ShowsCredentials, Names: `keyring_* sys_get`},
		{Reason: validator.ChangesState, Names: `nextval setval last_insert_id sys_set group_replication_*
			asynchronous_connection_failover_*`},
	}
}

// spaceSensitiveFunctions are built-ins only when the parenthesis follows at once.
const spaceSensitiveFunctions = `adddate bit_and bit_or bit_xor cast count cume_dist curdate curtime date_add date_sub
	decode dense_rank extract first_value group_concat json_arrayagg json_objectagg lag lead lpad max median mid
	min now nth_value ntile percent_rank percentile_cont percentile_disc position rank rpad session_user
	st_collect std stddev stddev_pop stddev_samp subdate substr substring sum sysdate system_user trim trim_oracle
	var_pop var_samp variance`

// sharedFunctions are the harmless built-ins of both MySQL and MariaDB.
const sharedFunctions = `abs acos adddate addtime aes_decrypt aes_encrypt ascii asin atan atan2 avg bin bit_and
	bit_count bit_length bit_or bit_xor cast ceil ceiling char char_length character_length charset coalesce
	coercibility collation compress concat concat_ws connection_id conv convert convert_tz cos cot count crc32
	cume_dist curdate current_date current_role current_time current_timestamp current_user curtime database date
	date_add date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear default degrees dense_rank elt
	exp export_set extract extractvalue field find_in_set first_value floor format found_rows from_base64 from_days
	from_unixtime geometrycollection get_format greatest group_concat hex hour if ifnull inet6_aton inet6_ntoa
	inet_aton inet_ntoa insert instr is_free_lock is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 is_used_lock isnull
	json_array json_array_append json_array_insert json_arrayagg json_contains json_contains_path json_depth
	json_extract json_insert json_keys json_length json_merge json_merge_patch json_merge_preserve json_object
	json_objectagg json_overlaps json_pretty json_quote json_remove json_replace json_search json_set json_table
	json_type json_unquote json_valid json_value lag last_day last_value lcase lead least left length linestring ln
	localtime localtimestamp locate log log10 log2 lower lpad ltrim make_set makedate maketime max mbrcontains
	mbrdisjoint mbrequals mbrintersects mbroverlaps mbrtouches mbrwithin md5 microsecond mid min minute mod month
	monthname multilinestring multipoint multipolygon name_const now nth_value ntile nullif oct octet_length ord
	percent_rank period_add period_diff pi point polygon position pow power quarter quote radians rand random_bytes
	rank regexp_instr regexp_replace regexp_substr repeat replace reverse right round row_count row_number rpad rtrim
	schema sec_to_time second session_user sha sha1 sha2 sign sin soundex space sqrt st_area st_asbinary st_asgeojson
	st_astext st_aswkb st_aswkt st_buffer st_centroid st_contains st_convexhull st_crosses st_difference st_dimension
	st_disjoint st_distance st_distance_sphere st_endpoint st_envelope st_equals st_exteriorring st_geomcollfromtext
	st_geomcollfromwkb st_geometryn st_geometrytype st_geomfromgeojson st_geomfromtext st_geomfromwkb st_interiorringn
	st_intersection st_intersects st_isclosed st_isempty st_issimple st_length st_linefromtext st_linefromwkb
	st_mlinefromtext st_mlinefromwkb st_mpointfromtext st_mpointfromwkb st_mpolyfromtext st_mpolyfromwkb
	st_numgeometries st_numinteriorrings st_numpoints st_overlaps st_pointfromtext st_pointfromwkb st_pointn
	st_polyfromtext st_polyfromwkb st_srid st_startpoint st_symdifference st_touches st_union st_within st_x st_y std
	stddev stddev_pop stddev_samp str_to_date strcmp subdate substr substring substring_index subtime sum sysdate
	system_user tan time time_format time_to_sec timediff timestamp timestampadd timestampdiff to_base64 to_days
	to_seconds trim truncate ucase uncompress uncompressed_length unhex unix_timestamp updatexml upper user utc_date
	utc_time utc_timestamp uuid uuid_short var_pop var_samp variance version week weekday weekofyear weight_string
	year yearweek`

// mysqlFunctions are MySQL's alone.
const mysqlFunctions = `any_value bin_to_uuid format_bytes format_pico_time from_vector geomcollection grouping
	gtid_subset gtid_subtract icu_version is_uuid json_schema_valid json_schema_validation_report json_storage_free
	json_storage_size mbrcoveredby mbrcovers ps_current_thread_id ps_thread_id regexp_like rollup st_buffer_strategy
	st_collect st_frechetdistance st_geohash st_hausdorffdistance st_isvalid st_latfromgeohash st_latitude
	st_lineinterpolatepoint st_lineinterpolatepoints st_longfromgeohash st_longitude st_makeenvelope
	st_pointatdistance st_pointfromgeohash st_simplify st_swapxy st_transform st_validate statement_digest
	statement_digest_text string_to_vector to_vector uuid_to_bin vector_dim vector_to_string`

// mariaFunctions are MariaDB's alone.
const mariaFunctions = `add_months astext chr column_add column_check column_create column_delete column_exists
	column_get column_json column_list crc32c decode decode_oracle encode geomfromtext glength json_compact
	json_detailed json_equals json_exists json_loose json_normalize json_query lengthb median natural_sort_key nvl
	nvl2 percentile_cont percentile_disc rownum sformat sys_guid to_char x y`
