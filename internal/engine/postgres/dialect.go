package postgres

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
)

// lexicalSyntax is that of standard_conforming_strings=on and UTF8, which every session sets.
const lexicalSyntax = lexer.NestedComments | lexer.ReturnEndsComment | lexer.EscapeStrings | lexer.DollarStrings |
	lexer.BinaryStrings | lexer.BitStrings | lexer.NationalStrings | lexer.CustomOperators

func newSQLRules() validator.Rules {
	return validator.Rules{
		Syntax: lexicalSyntax,
		Features: parser.FoldsToLower | parser.ClipsNames | parser.AnyWordLabels | parser.BareLabels |
			parser.TypedLiterals | parser.AttributeCalls | parser.ForwardCTEs,
		Grammar:         queryGrammar,
		Reserved:        reservedWords,
		Foreign:         map[string]string{"TOP": "End the query with LIMIT n.", "`": "Quote names with double quotes.", "QUALIFY": validator.InsteadOfQualify},
		Known:           knownFunctions,
		SystemSchema:    "pg_catalog",
		DeniedFunctions: deniedFunctions(),
		DeniedTables: []validator.Denial{
			{Reason: validator.ShowsCredentials, Names: "pg_toast.pg_toast_*"},
			{Reason: validator.ReachesFiles, Names: `pg_catalog.pg_hba_file_rules pg_catalog.pg_ident_file_mappings
				pg_catalog.pg_file_settings`},
		},
	}
}

const reservedWords = `ANALYSE ANALYZE ANY ARRAY ASC ASYMMETRIC BOTH CAST CHECK COLLATE COLUMN CONSTRAINT CREATE CROSS
	DEFAULT DEFERRABLE DESC DO END EXCEPT FETCH FOR FOREIGN FULL GRANT ILIKE INITIALLY INNER INTERSECT ISNULL JOIN LATERAL
	LEADING LEFT LIKE LIMIT NATURAL NOTNULL OFFSET ONLY OUTER OVERLAPS PLACING PRIMARY REFERENCES RETURNING RIGHT SIMILAR
	SOME SYMMETRIC TABLESAMPLE TO TRAILING UNIQUE USING VARIADIC WINDOW`

const queryGrammar = `
statement += EXPLAIN [( explainOption,... ) | [analyze] [VERBOSE]] explained
	| SHOW markShow {TIME ZONE | TRANSACTION ISOLATION LEVEL | SESSION AUTHORIZATION | label [{. label}...]}
analyze = {ANALYZE | ANALYSE} markAnalyze
explainOption = {ANALYZE | ANALYSE} {FALSE | OFF} | {analyze | explainSetting} [label | number | string]
explainSetting = VERBOSE | COSTS | SETTINGS | GENERIC_PLAN | BUFFERS | SERIALIZE | WAL | TIMING | SUMMARY | MEMORY | FORMAT

selectOptions += DISTINCT ON exprs
direction = [ASC | DESC | USING anyOperator] [NULLS {FIRST | LAST}]
queryTail += LIMIT {ALL | expr} | FOR READ ONLY

only = ONLY
beforeAlias = *
afterAlias = TABLESAMPLE {{SYSTEM | BERNOULLI} exprs | call} [REPEATABLE exprs]
fromItem = ROWS FROM ( {call [AS definitions]},... )
maybeFunction = USER | CURRENT_USER | SESSION_USER | SYSTEM_USER | CURRENT_ROLE | CURRENT_CATALOG | CURRENT_SCHEMA
	| CURRENT_DATE | CURRENT_TIME | CURRENT_TIMESTAMP | LOCALTIME | LOCALTIMESTAMP
functionTail = [WITH ORDINALITY] [AS definitions]
definitions columnAliases = ( {ident [type [COLLATE collation]]},... )

anyOperator = operator | OPERATOR ( [ident .] operator )
prefix += OPERATOR ( [ident .] operator )
operand += TRUE | FALSE | {CURRENT_USER | CURRENT_ROLE | CURRENT_CATALOG | SESSION_USER | USER}
	| {CURRENT_SCHEMA | LOCALTIME | LOCALTIMESTAMP} ~(
	| {ANY | SOME | ALL} {subquery | exprs} | ARRAY {subquery | elements} | ROW ( [expr,...] )
	| INTERVAL [( number )] string [intervalUnits] | COLLATION FOR exprs
	| {TIME | TIMESTAMP} [( number )] {WITH | WITHOUT} TIME ZONE string
	| {DOUBLE PRECISION | {CHARACTER | CHAR | BIT} VARYING [( number )]} string
elements = '[' [{elements | expr},...] ']'
selector = :: type | '[' [expr] [: [expr]] ']' | UESCAPE string
infix += [NOT] {ILIKE | SIMILAR TO} | OVERLAPS | AT TIME ZONE | OPERATOR ( [ident .] operator )
postfix += ISNULL | NOTNULL | AT LOCAL | [NOT] BETWEEN {SYMMETRIC | ASYMMETRIC} predicate AND value
	| IS [NOT] {DOCUMENT | [NFC | NFD | NFKC | NFKD] NORMALIZED
		| JSON [VALUE | ARRAY | OBJECT | SCALAR] [{WITH | WITHOUT} UNIQUE [KEYS]]}
typeTail += '[' [number] ']' | ARRAY | intervalUnits

arguments += *
argument = [VARIADIC] [label {=> | :=}] expr
TREAT = expr AS type
TRIM = trim
EXTRACT = extract
SUBSTRING OVERLAY = argument,... [{{FROM | FOR | PLACING | SIMILAR} expr}...]
NORMALIZE = expr [, {NFC | NFD | NFKC | NFKD}]
JSON JSON_SCALAR JSON_SERIALIZE JSON_ARRAYAGG JSON_EXISTS JSON_QUERY JSON_VALUE = jsonCall
JSON_ARRAY = ~( query jsonOptions | jsonCall
JSON_OBJECT JSON_OBJECTAGG = jsonObject
JSON_TABLE = jsonTable
XMLELEMENT XMLPI = NAME label [, expr,...]
XMLATTRIBUTES XMLFOREST = xmlNamed
XMLEXISTS = expr xmlPassing
XMLPARSE = {DOCUMENT | CONTENT} expr [{PRESERVE | STRIP} WHITESPACE]
XMLROOT = expr , VERSION {NO VALUE | expr} [, STANDALONE {YES | NO [VALUE]}]
XMLSERIALIZE = {DOCUMENT | CONTENT} expr AS type [[NO] INDENT]
XMLTABLE = xmlTable
`
