package mysql

import (
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// The error log shows the first root password, and the general log any other.
const maskedTables engine.NameList = `information_schema.column_statistics information_schema.innodb_locks mysql.column_stats
	mysql.slow_log performance_schema.data_locks performance_schema.events_statements_history*
	performance_schema.events_statements_summary_by_digest mysql.user mysql.global_priv mysql.slave_master_info mysql.spider_tables
	mysql.servers mysql.password_history mysql.general_log performance_schema.error_log`

func newMaskingRules() engine.MaskingRules {
	return engine.MaskingRules{
		CaseSensitive: true, PlansQuoteRows: true, BatchesLookups: true,
		LookupOpensViews: true, // MariaDB evaluates some constant calls to find a column's type
		StatisticsTables: `information_schema.innodb_ft_index_* information_schema.query_cache_info performance_schema.user_variables_by_thread`,
		MaskedTables:     maskedTables,
		CredentialColumns: `mysql.user.password mysql.user.authentication_string mysql.user.user_attributes mysql.global_priv.priv
			mysql.slave_master_info.user_password mysql.spider_tables.password mysql.servers.password mysql.servers.options
			mysql.password_history.password mysql.general_log.argument performance_schema.error_log.data`,
		SampleColumns: `information_schema.column_statistics.histogram mysql.column_stats.m*_value mysql.column_stats.histogram *.lock_data
			mysql.slow_log.sql_text performance_schema.events_statements_history*.*sql_text
			performance_schema.events_statements_history*.message_text *.query_sample_text`,
		DistributionColumns: `mysql.column_stats.avg_* mysql.column_stats.hist_size`,
		Structure: `information_schema.character_sets information_schema.check_constraints information_schema.collation*
			information_schema.columns information_schema.engines information_schema.events information_schema.key_column_usage
			information_schema.parameters information_schema.partitions information_schema.referential_constraints
			information_schema.routines information_schema.schemata information_schema.statistics information_schema.table*
			information_schema.triggers information_schema.view* information_schema.*_privileges`,
		ActivityFunctions: `show:processlist show:engine show:warnings show:errors show:replica show:slave`,
		MetadataFunctions: `show:tables show:table show:create show:triggers show:events show:databases show:schemas show:function
			show:procedure show:*_statistics show:package`,
	}
}

// BuildFingerprintQuery implements [engine.SQLBuilder]. MySQL 5.7 would type the concatenation as binary.
func (Engine) BuildFingerprintQuery(expressions []string) string {
	return "SELECT CONVERT(CONCAT(" + strings.Join(expressions, ",") + ") USING utf8mb4) p"
}

// BuildHash implements [engine.SQLBuilder].
func (Engine) BuildHash(value string, column engine.Attribute, key string) string {
	// Under MariaDB's ORACLE mode, CONCAT skips a NULL.
	isNull := "ISNULL(" + value + ")"
	if column.Type == "float" {
		value += "+0e0" // as text it has just six digits
	}
	if !column.Binary {
		value = "CONVERT(" + value + " USING utf8mb4)"
	}
	return fmt.Sprintf("IF(%s,NULL,LEFT(SHA2(CONCAT('%s',%s),256),%d))", isNull, key, value, engine.HashDigits)
}

// BuildStoredFunctionQuery implements [engine.Catalog].
func (e Engine) BuildStoredFunctionQuery(stmt *ast.Statement, _ []ast.Column) string {
	return engine.UnknownCalls(e, stmt)
}
