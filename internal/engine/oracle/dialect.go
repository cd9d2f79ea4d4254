package oracle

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

func newSQLRules() validator.Rules {
	const fetchFirst = "End the query with FETCH FIRST n ROWS ONLY."
	return validator.Rules{
		Syntax: lexer.ReturnInDoubt | lexer.NationalStrings | lexer.AlternativeQuotes | lexer.PlainQuotedNames |
			lexer.HashNames | lexer.LetterNames | lexer.FloatSuffixes | lexer.DotLines,
		Features: parser.FoldsToUpper | parser.Methods | parser.BareCalls |
			parser.OnlyKnownCalls | parser.AlwaysRecursive,
		Grammar:     queryGrammar,
		Reserved:    reservedWords,
		ClauseWords: "MATCH_RECOGNIZE MODEL OFFSET PARTITION PIVOT QUALIFY UNPIVOT",
		Foreign: map[string]string{
			"LIMIT": fetchFirst, "TOP": fetchFirst, "::": validator.InsteadOfColons, "ILIKE": validator.InsteadOfILike,
		},
		KeyAliases:      "object_value sys_nc_rowinfo$",
		Known:           knownFunctions,
		OneRowTable:     "dual",
		SystemSchema:    "sys",
		DeniedFunctions: deniedFunctions(),
		DeniedHints:     "WITH_PLSQL",
		CheckTree:       checkArguments,
		DeniedTables: []validator.Denial{
			{Reason: validator.ShowsCredentials, Names: `user$ user_history$ link$ default_pwd$ scheduler$_credential
				cdb_local_adminauth$ xs$verifiers ku$_*user*_view ku$_role_view ku$_*dblink_view ku$_psw_hist* exu*usr* exu*lnk*
				exu*rol* exu8phs user_db_links _base_user`},
			{Reason: validator.ReachesFiles, Names: "x$* v$diag_trace_file_contents gv$diag_trace_file_contents v_$diag_trace_file_contents gv_$diag_trace_file_contents"},
		},
	}
}

const reservedWords = `ALTER ANY ASC BY CONNECT CREATE DEFAULT DELETE DESC DROP EXISTS FOR GRANT INSERT INTERSECT LIKE
	LOCK MINUS OF PRIOR REVOKE SET START TO UNIQUE UPDATE VALUES`

const queryGrammar = `
statement += EXPLAIN refuseExplain
cteHead = {FUNCTION | PROCEDURE} ~{AS | (} refuseCode
setOperator += MINUS [ALL]
selectOptions += UNIQUE
selectTail += hierarchy
afterGroupBy += hierarchy | groupBy | model | QUALIFY expr
hierarchy = START WITH expr | CONNECT BY [NOCYCLE] expr
orderBy = ORDER [SIBLINGS] BY {item [direction]},...
queryTail += WITH {READ ONLY | CHECK OPTION}
	| FETCH {APPROX | APPROXIMATE | EXACT} {FIRST | NEXT} expr {ROW | ROWS} ONLY [WITH TARGET ACCURACY number [PERCENT]]

join += {CROSS | OUTER} APPLY
only = ONLY ~~(
fromItem = {TABLE | THE} {subquery | exprs} [( + )]
beforeAlias = @ refuseLink | {PARTITION | SUBPARTITION} {names | FOR exprs} | SAMPLE [BLOCK] exprs [SEED exprs]
	| AS OF {SCN | TIMESTAMP | PERIOD FOR ident} predicate
	| VERSIONS [PERIOD FOR ident] BETWEEN [SCN | TIMESTAMP] predicate AND predicate
reshape = PIVOT [XML] ( named FOR columns IN {subquery | ( {ANY | expr [[AS] ident]},... )} )
	| UNPIVOT [{INCLUDE | EXCLUDE} NULLS] ( columns FOR columns IN ( {columns [AS value]},... ) )
	| PARTITION BY exprs | MATCH_RECOGNIZE ( recognition )
named = {expr [AS ident | alias]},...
columns = column | ( column,... )
recognition = [PARTITION BY expr,...] [sorting] [MEASURES named]
	[ONE ROW PER MATCH | ALL ROWS PER MATCH [{SHOW | OMIT} EMPTY MATCHES | WITH UNMATCHED ROWS]]
	[AFTER MATCH SKIP {TO NEXT ROW | PAST LAST ROW | TO [FIRST | LAST] ident}]
	PATTERN rowPattern [SUBSET {rowName = names},...] DEFINE {rowName AS expr},...
rowPattern = ( [{rowPattern | rowName | operator | variable | number | , | '{' | '}'}...] )
model = MODEL [modelOption...] [RETURN {UPDATED | ALL} ROWS] [{REFERENCE rowName ON subquery modelColumns}...]
	[MAIN rowName] modelColumns [RULES] [UPDATE | UPSERT [ALL]] [{AUTOMATIC | SEQUENTIAL} ORDER]
	[ITERATE ( number ) [UNTIL value]] ( [{[UPDATE | UPSERT [ALL]] value [sorting] = expr},...] )
modelColumns = [PARTITION BY ( named )] DIMENSION BY ( named ) MEASURES ( named ) [modelOption...]
modelOption = {IGNORE | KEEP} NAV | UNIQUE {DIMENSION | SINGLE REFERENCE}
cell = ANY | * | FOR columns {IN value | [LIKE value] FROM expr TO expr {INCREMENT | DECREMENT} expr} | expr

prefix += PRIOR | CONNECT_BY_ROOT | {RUNNING | FINAL} ~~{ident (}
operand += SYSTIMESTAMP [( number )] | {SYSDATE | USER | UID | ROWNUM | LEVEL | ROWID} | : {label | number}
	| {DATE | TIMESTAMP} string | INTERVAL {string | number} intervalUnits
	| {ANY | SOME | ALL} {subquery | exprs}
	| {CURSOR | MULTISET} subquery | NEW ~~{ident (} call
selector = ( + ) | '[' {cell [TO expr]},... ']' | @ refuseLink
infix += [NOT] {LIKEC | LIKE2 | LIKE4 | {MEMBER | SUBMULTISET} OF} | AT TIME ZONE | OVERLAPS
	| MULTISET {UNION | INTERSECT | EXCEPT} [ALL | DISTINCT] | {< | > | ! | ^} = | < > | '|' '|' | < ->
postfix += AT LOCAL | DAY [( number )] TO SECOND [( number )] | YEAR [( number )] TO MONTH
	| IS [NOT] {NAN | INFINITE | EMPTY | A SET | PRESENT | ANY | OF [TYPE] ( {[ONLY] type},... )
		| JSON [STRICT | LAX | ( {STRICT | LAX} )] [{WITH | WITHOUT} UNIQUE KEYS]}
typeTail += intervalUnits | RAW

arguments = [ALL | DISTINCT | UNIQUE] [{argument [conversion]},...] [sorting] [nullTreatment] [overflow]
argument = [label =>] expr
conversion = DEFAULT expr ON CONVERSION ERROR | USING {CHAR_CS | NCHAR_CS} | DETERMINISTIC
overflow = ON OVERFLOW {ERROR | TRUNCATE [string] [{WITH | WITHOUT} COUNT]}
callTail += KEEP ( DENSE_RANK {FIRST | LAST} sorting ) | FROM {FIRST | LAST} ~~{[nullTreatment] OVER (}
CAST TREAT VALIDATE_CONVERSION XMLCAST = expr AS [REF] type [conversion] [, expr,...]
APPROX_COUNT = * | arguments
APPROX_RANK = [PARTITION BY expr,...] sorting
TRIM = trim
EXTRACT = ident FROM expr | arguments
jsonOption += PRETTY | ASCII | STRICT | TRUNCATE | {ALLOW | DISALLOW} SCALARS
JSON JSON_SCALAR JSON_SERIALIZE JSON_ARRAY JSON_ARRAYAGG JSON_EXISTS JSON_QUERY JSON_VALUE JSON_MERGEPATCH = jsonCall
JSON_OBJECT JSON_OBJECTAGG = {star | [KEY ~{, | ) | VALUE | :}] expr [{: | VALUE | IS} jsonValue]},... jsonOptions
JSON_TABLE = jsonValue [, expr] jsonOptions {jsonColumns | COLUMNS jsonColumn,...} jsonOptions
VECTOR_DISTANCE = expr , expr [, {COSINE | DOT | EUCLIDEAN | EUCLIDEAN_SQUARED | MANHATTAN | HAMMING | JACCARD}]
jsonColumn = NESTED [PATH] string jsonColumns
	| ident {FOR ORDINALITY | [~{PATH | FORMAT | EXISTS} type] [EXISTS] jsonOptions [PATH string] jsonOptions}
XMLELEMENT = [ENTITYESCAPING | NOENTITYESCAPING] {EVALNAME expr | NAME ident | ident} [, named]
XMLATTRIBUTES XMLFOREST XMLCOLATTVAL = {expr [AS EVALNAME expr | AS label | alias]},...
XMLPARSE = {DOCUMENT | CONTENT} expr [WELLFORMED]
XMLPI = {EVALNAME expr | NAME ident | ident} [, expr]
XMLROOT = expr , VERSION {NO VALUE | expr} [, STANDALONE {YES | NO [VALUE]}]
XMLSERIALIZE = {DOCUMENT | CONTENT} expr [AS type] [ENCODING string] [VERSION string] [NO INDENT | INDENT [SIZE = number]]
	[{HIDE | SHOW} DEFAULTS]
XMLQUERY XMLEXISTS = expr [xmlPassing] [RETURNING CONTENT] [NULL ON EMPTY]
XMLTABLE = xmlTable
`
