package mssql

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

// The lexical rules are those of QUOTED_IDENTIFIER ON, which every session sets.
func newSQLRules() validator.Rules {
	return validator.Rules{
		Syntax: lexer.NestedComments | lexer.ReturnInDoubt | lexer.NationalStrings | lexer.BracketNames |
			lexer.DoubledBrackets | lexer.DollarNames | lexer.Money | lexer.HashNames | lexer.LetterNames | lexer.AtVariables | lexer.AtInNames,
		Features: parser.TrimsNames | parser.EmptyNameParts | parser.StringAliases | parser.AliasAssignment |
			parser.CallsMayBeTables | parser.Methods | parser.FourPartLinks | parser.AlwaysRecursive,
		Grammar:  queryGrammar,
		Reserved: reservedWords,
		Foreign: map[string]string{
			"LIMIT": "Write SELECT TOP (n).", "USING": "Write the join's condition with ON.", "NULLS": "Sort by CASE WHEN value IS NULL THEN 1 ELSE 0 END first.",
			"::": validator.InsteadOfColons, "ILIKE": validator.InsteadOfILike, "QUALIFY": validator.InsteadOfQualify,
		},
		KeyAliases:      "$identity $rowguid identitycol rowguidcol",
		Known:           knownFunctions,
		DeniedFunctions: deniedFunctions(),
		DeniedTables: []validator.Denial{
			{Reason: validator.ShowsCredentials + "; sys.sql_logins lists the logins", Names: "syslogins"},
			{Reason: validator.ShowsCredentials, Names: `sysxlgns syslnklgns sysowners sysoledbusers sysobjvalues
				sys.master_key_passwords sys.key_encryptions`},
		},
	}
}

// reservedWords must hold every word that can start a statement: T-SQL needs no
// semicolon, so one taken for a name would let a second statement through.
// Those that it does not reserve, such as THROW and RECEIVE, need the semicolon.
const reservedWords = `ADD ALTER ANY ASC AUTHORIZATION BACKUP BEGIN BREAK BROWSE BULK BY CASCADE CHECK CHECKPOINT
	CLOSE CLUSTERED COLLATE COLUMN COMMIT COMPUTE CONSTRAINT CONTINUE CREATE CROSS CURRENT CURSOR DATABASE DBCC
	DEALLOCATE DECLARE DEFAULT DELETE DENY DESC DISK DISTRIBUTED DROP DUMP END ERRLVL ESCAPE EXCEPT EXEC EXECUTE
	EXISTS EXIT EXTERNAL FETCH FILE FILLFACTOR FOR FOREIGN FULL FUNCTION GOTO GRANT HOLDLOCK IDENTITY IDENTITY_INSERT
	IF INDEX INNER INSERT INTERSECT JOIN KEY KILL LEFT LIKE LINENO LOAD MERGE NOCHECK NONCLUSTERED OF OFF OFFSETS OPEN
	OPTION OUTER OVER PERCENT PIVOT PLAN PRIMARY PRINT PROC PROCEDURE PUBLIC RAISERROR READ READTEXT RECONFIGURE
	REFERENCES REPLICATION RESTORE RESTRICT RETURN REVERT REVOKE RIGHT ROLLBACK ROWCOUNT RULE SAVE SCHEMA
	SECURITYAUDIT SET SETUSER SHUTDOWN SOME STATISTICS TABLESAMPLE TEXTSIZE TO TOP TRAN TRANSACTION TRIGGER TRUNCATE
	UNIQUE UNPIVOT UPDATE UPDATETEXT USE VALUES VARYING VIEW WAITFOR WHILE WRITETEXT`

const queryGrammar = `
statement = EXPLAIN refuseExplain | [;] [WITH namespaces ~{, | ident}] query
namespaces = XMLNAMESPACES ( {DEFAULT string | string AS ident},... )
cteHead = namespaces [,]
selectOptions += TOP {number | subquery | exprs} [PERCENT] [WITH TIES]
# FETCH alone would be a statement of its own.
queryTail = OFFSET expr {ROW | ROWS} [FETCH {FIRST | NEXT} expr {ROW | ROWS} ONLY] | FOR UPDATE refuseLock
	| FOR {BROWSE | READ ONLY | {XML | JSON} outputOption,...} | OPTION ( queryHint,... )
outputOption = {AUTO | EXPLICIT | TYPE | XMLDATA | INCLUDE_NULL_VALUES | WITHOUT_ARRAY_WRAPPER | BINARY BASE64}
	| {RAW | PATH | ROOT | XMLSCHEMA} [( string )] | ELEMENTS [XSINIL | ABSENT]
queryHint = {HASH | ORDER} GROUP | {CONCAT | HASH | MERGE} UNION | {LOOP | MERGE | HASH} JOIN | EXPAND VIEWS | FORCE ORDER
	| {FAST | MAXDOP | MAXRECURSION | QUERYTRACEON} number | {MAX_GRANT_PERCENT | MIN_GRANT_PERCENT} = number | LABEL = string
	| {KEEP | KEEPFIXED | ROBUST} PLAN | RECOMPILE | NO_PERFORMANCE_SPOOL | IGNORE_NONCLUSTERED_COLUMNSTORE_INDEX
	| OPTIMIZE FOR {UNKNOWN | ( {variable {UNKNOWN | = value}},... )} | PARAMETERIZATION {SIMPLE | FORCED}
	| USE HINT ( string,... ) | {FORCE | DISABLE} {EXTERNALPUSHDOWN | SCALEOUTEXECUTION}
	| TABLE HINT ( ident [{. ident}...] [{[,] tableHint}...] )

join = [INNER | CROSS | {LEFT | RIGHT | FULL} [OUTER]] [LOOP | HASH | MERGE | REMOTE] JOIN | {CROSS | OUTER} APPLY
fromItem = variable [. call] | '{' OJ joined '}'
beforeAlias = FOR SYSTEM_TIME {ALL | AS OF value | FROM value TO value | BETWEEN value AND value | CONTAINED IN exprs}
afterAlias = [WITH] ( {tableHint [,]}... ) | HOLDLOCK refuseLock
	| TABLESAMPLE [SYSTEM] ( expr [PERCENT | ROWS] ) [REPEATABLE exprs]
columnAliases = ~{( harmlessHint} ( {~lockHint ident},... )
tableHint = lockHint refuseLock | harmlessHint
lockHint = UPDLOCK | XLOCK | TABLOCK | TABLOCKX | HOLDLOCK | SERIALIZABLE | REPEATABLEREAD
harmlessHint = NOLOCK | READUNCOMMITTED | READCOMMITTED | READCOMMITTEDLOCK | READPAST | ROWLOCK | PAGLOCK | NOWAIT
	| SNAPSHOT | NOEXPAND | FORCESCAN | FORCESEEK [( {ident | number} names )] | SPATIAL_WINDOW_MAX_CELLS = number
	| INDEX [=] {( {ident | number},... ) | ident | number}
functionTail = WITH ( {ident type [COLLATE ident] [[NOT] NULL] [string] [AS JSON]},... )
reshape = PIVOT ( call FOR column IN names ) | UNPIVOT ( ident FOR ident IN ( column,... ) )

operand += {CURRENT_USER | SESSION_USER | SYSTEM_USER | USER} | NEXT VALUE FOR refuseSequence
	| '{' {FN call | {D | T | TS | GUID} string} '}' | {GEOGRAPHY | GEOMETRY | HIERARCHYID} :: call
infix += AT TIME ZONE | {< | > | !} = | {< | !} > | ! <
collation = ident
callTail += WITHIN GROUP ( GRAPH PATH )

# In FROM, what looks like a call may be a table and its hints.
argument = lockHint refuseLock | DEFAULT | expr
COUNT_BIG = * | arguments
CHECKSUM BINARY_CHECKSUM = star | arguments
TRY_CAST = expr AS type
PARSE TRY_PARSE = expr AS type [USING expr]
CONVERT TRY_CONVERT = type , expr,...
DATEADD DATEDIFF DATEDIFF_BIG DATENAME DATEPART DATETRUNC DATE_BUCKET = {ident | string} , expr,...
TRIM = trim
JSON_ARRAY JSON_ARRAYAGG JSON_VALUE JSON_QUERY = jsonCall
JSON_OBJECT JSON_OBJECTAGG = jsonObject
searched = {star | ( {star | expr},... ) | expr} , expr [, LANGUAGE expr] [, expr]
CONTAINS FREETEXT = searched
CONTAINSTABLE FREETEXTTABLE = tableArgument , searched
SEMANTICKEYPHRASETABLE SEMANTICSIMILARITYTABLE SEMANTICSIMILARITYDETAILSTABLE = tableArgument , {star | expr},...
PREDICT = MODEL = value , DATA = tableArgument AS ident [, RUNTIME = ident]
CHANGETABLE = {CHANGES | VERSION} tableArgument , expr,...
`
