package mysql

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
)

// CheckStatement implements [engine.Engine]. No check needs the catalog, apart from that of stored code.
func (Engine) CheckStatement(context.Context, engine.CatalogQuerier, *ast.Statement) error {
	return nil
}

// Either kind of connection may reach either kind of server, so the two
// dialects refuse the same things and differ only in the functions they know.
//
// newSQLRules has the lexical rules of utf8mb4 without ANSI_QUOTES,
// NO_BACKSLASH_ESCAPES or a mode that imitates another engine, as in every session.
func newSQLRules(ownFunctions string) validator.Rules {
	return validator.Rules{
		Syntax: lexer.HashComments | lexer.SpacedDashComments | lexer.ExecutableComments | lexer.BackslashEscapes |
			lexer.DoubleQuotedStrings | lexer.BinaryStrings | lexer.BitStrings | lexer.NationalStrings | lexer.BacktickNames |
			lexer.DigitNames | lexer.DollarNames | lexer.AtVariables | lexer.QuotedVariables,
		Features:    parser.StringAliases | parser.AnyWordLabels | parser.NestedCTEsInDoubt,
		Grammar:     queryGrammar + showGrammar,
		Reserved:    reservedWords,
		ClauseWords: "LATERAL OFFSET TABLESAMPLE",
		Foreign: map[string]string{
			"FULL": "Write a LEFT JOIN, UNION ALL, and a RIGHT JOIN that keeps the rows with no match.", "TOP": "End the query with LIMIT n.",
			"NULLS": "Sort by value IS NULL first.", "::": validator.InsteadOfColons, "ILIKE": validator.InsteadOfILike,
			"QUALIFY": validator.InsteadOfQualify,
		},
		KeyAliases:              "_rowid",
		JoinStyle:               ast.OuterOperandFirst,
		Known:                   sharedFunctions + " " + ownFunctions,
		SpaceSensitiveFunctions: spaceSensitiveFunctions,
		DeniedFunctions:         deniedFunctions(),
		DeniedHints:             "MAX_EXECUTION_TIME SET_VAR RESOURCE_GROUP",
		DeniedTables: []validator.Denial{
			// It shows the first root password. Masks cover it where it is named without its schema.
			{Reason: validator.ShowsCredentials, Names: "performance_schema.error_log", Qualified: true},
		},
	}
}

const reservedWords = `ALTER ANALYZE ASC BINARY BOTH BY CALL COLLATE CREATE CROSS DEFAULT DELETE DESC DESCRIBE
	DISTINCTROW DIV DROP EXISTS EXPLAIN FOR FORCE GRANT HIGH_PRIORITY IGNORE INDEX INNER INSERT INTERVAL JOIN KEY KILL
	LEADING LEFT LIKE LIMIT LOAD LOCK MOD NATURAL OUTER PARTITION PROCEDURE REGEXP REPLACE RIGHT RLIKE SET SHOW
	SQL_BIG_RESULT SQL_CALC_FOUND_ROWS SQL_SMALL_RESULT STRAIGHT_JOIN TO TRAILING UPDATE USE USING VALUES XOR`

const queryGrammar = `
selectOptions += DISTINCTROW | HIGH_PRIORITY | STRAIGHT_JOIN | SQL_SMALL_RESULT | SQL_BIG_RESULT | SQL_CALC_FOUND_ROWS
	| {SQL_BUFFER_RESULT | SQL_CACHE | SQL_NO_CACHE} ~{, | FROM | .}
orderBy = ORDER BY {item [direction]},... [WITH ROLLUP]
queryTail += LIMIT [count [, count]] [OFFSET count] [ROWS EXAMINED count]
	| LOCK IN SHARE MODE refuseLock | PROCEDURE refuseCode
count = number | variable

# The server would take the FULL of t FULL JOIN u for an alias, and run an inner join.
join = [NATURAL] [INNER | CROSS | {LEFT | RIGHT} [OUTER]] JOIN | STRAIGHT_JOIN
fromItem = DUAL | '{' OJ joined '}'
beforeAlias = PARTITION names | FOR SYSTEM_TIME {ALL | AS OF moment | BETWEEN moment AND moment | FROM moment TO moment}
moment = [TRANSACTION | TIMESTAMP ~{string | (}] predicate
afterAlias = {USE | FORCE | IGNORE} {INDEX | KEY} [FOR {JOIN | ORDER BY | GROUP BY}] ( [label,...] )
	| TABLESAMPLE {SYSTEM | BERNOULLI} ( number )

or += XOR | '||'
prefix += BINARY | !
operand += TRUE | FALSE | {CURRENT_USER | LOCALTIME | LOCALTIMESTAMP | UTC_DATE | UTC_TIME | UTC_TIMESTAMP} ~(
	| {DATE | TIME | TIMESTAMP} string | charset {string | number} | ROW exprs
	| INTERVAL predicate [unit] | '{' ident expr '}'
	| MATCH {( column,... ) | column,...} AGAINST ( value [{operator value}...] [searchMode] )
	| string string... | NEXT VALUE FOR refuseSequence
searchMode = IN BOOLEAN MODE | [IN NATURAL LANGUAGE MODE] [WITH QUERY EXPANSION]
charset = _ASCII | _BINARY | _LATIN1 | _LATIN2 | _UTF8 | _UTF8MB3 | _UTF8MB4 | _UTF16 | _UTF32 | _UCS2 | _CP1250
	| _CP1251 | _BIG5 | _GBK | _SJIS | _UJIS | _EUCKR | _GB18030 | _GB2312 | _CP932 | _KOI8R | _UTF16LE
unit = MICROSECOND | SECOND | MINUTE | HOUR | DAY | WEEK | MONTH | QUARTER | YEAR | SECOND_MICROSECOND
	| MINUTE_MICROSECOND | MINUTE_SECOND | HOUR_MICROSECOND | HOUR_SECOND | HOUR_MINUTE | DAY_MICROSECOND | DAY_SECOND
	| DAY_MINUTE | DAY_HOUR | YEAR_MONTH | SQL_TSI_SECOND | SQL_TSI_MINUTE | SQL_TSI_HOUR | SQL_TSI_DAY | SQL_TSI_WEEK
	| SQL_TSI_MONTH | SQL_TSI_QUARTER | SQL_TSI_YEAR
selector = := refuseAssignment
infix += [NOT] {REGEXP | RLIKE} | SOUNDS LIKE | DIV | MOD | MEMBER {OF | ~~(}
typeTail += INTEGER | INT | SIGNED | UNSIGNED | ARRAY | BINARY | ASCII | UNICODE | {CHARACTER SET | CHARSET | COLLATE} collation

callTail += FROM {FIRST | LAST} ~~{[nullTreatment] OVER (}
CAST = expr [AT TIME ZONE [INTERVAL] string] AS type
CONVERT = expr {, type | USING collation}
CHAR = expr,... [USING collation]
TRIM = trim
EXTRACT = extract
SUBSTRING SUBSTR MID = expr,... [FROM expr [FOR expr]]
TIMESTAMPADD TIMESTAMPDIFF = unit , expr,...
GET_FORMAT = {DATE | TIME | DATETIME | TIMESTAMP} , expr
GROUP_CONCAT JSON_ARRAYAGG = [DISTINCT] expr,... [sorting] [SEPARATOR {string | number}] [LIMIT count [{, | OFFSET} count]]
WEIGHT_STRING COLUMN_GET COLUMN_CREATE COLUMN_ADD = {expr [AS type]},...
JSON_VALUE = jsonCall
JSON_TABLE = jsonTable
`

// showGrammar lists the forms that only read. It leaves out those that print
// password hashes (CREATE USER, MariaDB's GRANTS, CREATE SERVER) or log files.
const showGrammar = `
statement += {EXPLAIN | DESCRIBE | DESC} {[explainOption...] explained | described markShow [ident | string]}
	| ANALYZE [FORMAT = {label | string}] ~TABLE markAnalyze explained
	| SHOW {GRANTS | CREATE {USER | SERVER} | {BINLOG | RELAYLOG} EVENTS} refuseCredentials
	| SHOW shown markShow [LIKE string | WHERE expr] [LIMIT count [{, | OFFSET} count]]
explainOption = ANALYZE markAnalyze | {EXTENDED | PARTITIONS} ~~{SELECT | WITH | (} | FORMAT = {label | string}
shown = [EXTENDED] [FULL] {COLUMNS | FIELDS | INDEX | INDEXES | KEYS} {FROM | IN} described [{FROM | IN} database]
	| {[EXTENDED] [FULL] {TABLES | TRIGGERS} | TABLE STATUS | OPEN TABLES | EVENTS} [{FROM | IN} ident]
	| CREATE {TABLE | VIEW | SEQUENCE} described
	| CREATE {DATABASE | SCHEMA | FUNCTION | PROCEDURE | TRIGGER | EVENT} [IF NOT EXISTS] ident [. label]
	| [GLOBAL | SESSION | LOCAL] {VARIABLES | STATUS} | {FUNCTION | PROCEDURE | PACKAGE} STATUS | [FULL] PROCESSLIST
	| DATABASES | SCHEMAS | {CHARACTER | CHAR} SET | CHARSET | COLLATION | [STORAGE] ENGINES | PLUGINS | PRIVILEGES
	| ENGINE ident {STATUS | MUTEX} | [COUNT ( * )] {WARNINGS | ERRORS}
	| {BINARY | MASTER} LOGS | {BINARY LOG | BINLOG | MASTER} STATUS | REPLICAS
	| {REPLICA | SLAVE} STATUS [FOR CHANNEL string] | TABLE_STATISTICS | INDEX_STATISTICS | USER_STATISTICS
`
