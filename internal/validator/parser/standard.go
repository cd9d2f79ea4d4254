package parser

// standardReserved are reserved by every engine, or as good as.
const standardReserved = `ALL AND AS BETWEEN CASE DISTINCT ELSE FROM GROUP HAVING IN INTO IS NOT NULL ON OR ORDER
	SELECT TABLE THEN UNION WHEN WHERE WITH`

// standardClauseWords can follow a table or a value, so they are not taken for its alias.
const standardClauseWords = `CROSS EXCEPT FETCH FOR FULL INNER INTERSECT JOIN LEFT NATURAL OUTER RIGHT USING WINDOW`

// aggregateFunctions lists the built-in aggregates of all engines.
const aggregateFunctions = `ANY_VALUE APPROX_COUNT_DISTINCT ARRAY_AGG AVG BIT_AND BIT_OR BIT_XOR BOOL_AND BOOL_OR
	CHECKSUM_AGG COLLECT CORR COUNT COUNT_BIG COVAR_POP COVAR_SAMP EVERY GROUP_CONCAT JSON_AGG JSON_ARRAYAGG
	JSON_GROUP_ARRAY JSON_GROUP_OBJECT JSON_OBJECT_AGG JSON_OBJECTAGG JSONB_AGG JSONB_GROUP_ARRAY JSONB_GROUP_OBJECT
	JSONB_OBJECT_AGG LISTAGG MAX MEDIAN MIN RANGE_AGG REGR_AVGX REGR_AVGY REGR_COUNT REGR_INTERCEPT REGR_R2 REGR_SLOPE
	REGR_SXX REGR_SXY REGR_SYY STD STDDEV STDDEV_POP STDDEV_SAMP STDEV STDEVP STRING_AGG SUM TOTAL VAR VAR_POP VAR_SAMP
	VARIANCE VARP XMLAGG`

// standardGrammar is what the engines share, in the notation of package grammar.
//
// The parser calls the rules listed in [rules]. A rule whose name is in upper
// case reads the arguments of that function. The primitives are:
//
//	ident, label, alias   a name that refers to no data: unreserved; after AS or a dot; without AS
//	string, number, variable, operator, never
//	expr, predicate, value   an expression; one without AND and OR; one operand
//	item                  an expression that is a whole entry of GROUP BY or ORDER BY
//	sortKey               an entry of the ORDER BY of an aggregate or a window
//	column, star, call, type, subquery, query, joined   what they say, recorded in the Statement
//	rowName               a name that can qualify columns
//	tableArgument, described, database, explained   the targets of functions, SHOW and EXPLAIN
//	mark..., refuse...    set the kind of statement; refuse the phrase read so far
//
// A pattern must never read as a keyword, or as an ident, what some server
// could take for a table, a column or a function. That is why a form which not
// every engine has is either an engine's own, or follows a complete expression.
const standardGrammar = `
statement = query

cteHead = never
cteOptions = [names] AS [[NOT] MATERIALIZED]
cteTail = SEARCH {DEPTH | BREADTH} FIRST BY {ident [direction]},... SET ident
	| CYCLE ident,... {RESTRICT | SET ident [TO value DEFAULT value] [USING ident]}
names = ( label,... )
exprs = ( expr,... )
setOperator = {UNION | INTERSECT | EXCEPT} [ALL | DISTINCT]
values = VALUES {[ROW] ( [expr,...] )},...
orderBy = ORDER BY {item [direction]},...
sorting = ORDER BY {sortKey [direction]},...
direction = [ASC | DESC] [NULLS {FIRST | LAST}]
queryTail = OFFSET expr [ROW | ROWS]
	| FETCH {FIRST | NEXT} [~{ROW | ROWS} expr [PERCENT]] {ROW | ROWS} {ONLY | WITH TIES}
	| FOR {UPDATE | SHARE | NO KEY UPDATE | KEY SHARE} refuseLock

selectOptions = ALL | DISTINCT
selectTail = WHERE expr
groupBy = GROUP BY [ALL | DISTINCT] grouping,... [WITH {ROLLUP | CUBE}]
grouping = GROUPING SETS ( grouping,... ) | item [ASC | DESC]
afterGroupBy = HAVING expr | WINDOW {ident AS window},...
window = ( [~{PARTITION | ROWS | RANGE | GROUPS} ident] [PARTITION BY expr,...] [sorting] [frame] )
frame = {ROWS | RANGE | GROUPS} {BETWEEN bound AND bound | bound} [EXCLUDE {CURRENT ROW | GROUP | TIES | NO OTHERS}]
bound = CURRENT ROW | {UNBOUNDED | predicate} {PRECEDING | FOLLOWING}

join = [NATURAL] [INNER | CROSS | {LEFT | RIGHT | FULL} [OUTER]] JOIN
fromItem maybeFunction only beforeAlias afterAlias reshape functionTail = never
columnAliases = names

or = OR
prefix = NOT | + | - | '~'
operand = NULL | CURRENT_DATE ~( | CURRENT_TIME ~( | CURRENT_TIMESTAMP ~( | {EXISTS | ANY | SOME | ALL} subquery
infix = IS [NOT] DISTINCT FROM | [NOT] {LIKE | IN} | ESCAPE | operator
postfix = IS [NOT] {NULL | TRUE | FALSE | UNKNOWN} | [NOT] BETWEEN predicate AND value | COLLATE collation
collation = {label | string} [. label]
selector = never

arguments = [ALL | DISTINCT] [argument,...] [sorting] [nullTreatment]
argument = expr
nullTreatment = {IGNORE | RESPECT} NULLS
callTail = WITHIN GROUP ( sorting ) | FILTER ( WHERE expr ) | nullTreatment | OVER {window | alias}
COUNT = * | arguments
CAST = expr AS type

typeTail = ( {[-] number [CHAR | BYTE] | ident | string | *},... ) | PRECISION | VARYING | CHARACTER | CHAR
	| {WITH | WITHOUT} [LOCAL] TIME ZONE
intervalUnit = {YEAR | MONTH | DAY | HOUR | MINUTE | SECOND} [( number,... )]
intervalUnits = intervalUnit [TO intervalUnit]
trim = [BOTH | LEADING | TRAILING] [FROM] expr,... [FROM expr,...]
extract = {label | string} FROM expr

# SQL/JSON and SQL/XML, for the engines that name these rules.
jsonValue = expr [FORMAT JSON [ENCODING ident]]
jsonFallback = ERROR | NULL | TRUE | FALSE | UNKNOWN | EMPTY [ARRAY | OBJECT] | DEFAULT expr
jsonOption = RETURNING type | FORMAT JSON [ENCODING ident] | {NULL | ABSENT} ON NULL
	| {WITH | WITHOUT} {UNIQUE [KEYS] | [CONDITIONAL | UNCONDITIONAL] [ARRAY] WRAPPER}
	| {KEEP | OMIT} QUOTES [ON SCALAR STRING] | jsonFallback ON {ERROR | EMPTY | MISMATCH}
	| PASSING {jsonValue AS label},... | sorting
jsonOptions = [jsonOption...]
jsonOnlyOptions = RETURNING | {NULL | ABSENT} ON
jsonCall = [~jsonOnlyOptions [ALL | DISTINCT] jsonValue,...] jsonOptions
jsonObject = [~jsonOnlyOptions {expr [{: | VALUE} jsonValue]},...] jsonOptions
jsonTable = jsonValue [, expr [AS ident]] jsonOptions jsonColumns jsonOptions
jsonColumns = COLUMNS ( jsonColumn,... )
jsonColumn = NESTED [PATH] string [AS ident] jsonColumns
	| ident {FOR ORDINALITY | type [EXISTS] jsonOptions [PATH string] jsonOptions}
xmlNamed = {expr [AS label]},...
xmlPassing = PASSING [BY {REF | VALUE}] xmlNamed [BY {REF | VALUE}]
xmlTable = [XMLNAMESPACES ( {DEFAULT string | expr AS label},... ) ,] expr [xmlPassing] [RETURNING SEQUENCE BY REF]
	[COLUMNS {ident {FOR ORDINALITY | type [{PATH value | DEFAULT value | [NOT] NULL}...]}},...]
`
