package sqlite

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
)

// CheckStatement implements [engine.Engine]. The embedded engine has no
// functions but its own.
func (Engine) CheckStatement(context.Context, engine.CatalogQuerier, *ast.Statement) error {
	return nil
}

// StoredCode implements [engine.Engine]. A view can call only the built-in functions.
func (Engine) StoredCode() storedcode.Catalog { return nil }

func newSQLRules() validator.Rules {
	return validator.Rules{
		Syntax: lexer.BinaryStrings | lexer.BacktickNames | lexer.BracketNames | lexer.NamedParameters,
		Features: parser.StringAliases | parser.StringNames | parser.InTable | parser.CallsMayBeTables |
			parser.AlwaysRecursive | parser.ForwardCTEs | parser.CTEsIgnoreCase,
		Grammar:     queryGrammar,
		Reserved:    reservedWords,
		ClauseWords: "INDEXED",
		Foreign: map[string]string{
			"PRAGMA": "Only pragmas that describe the schema or report a value run, and the latter take no value, as in PRAGMA user_version.",
			"TOP":    "End the query with LIMIT n.", "ILIKE": "Use LIKE, which ignores the case of ASCII letters.",
			"QUALIFY": validator.InsteadOfQualify,
		},
		KeyAliases:      "rowid oid _rowid_",
		JoinStyle:       ast.CommonColumnsInPlace,
		Known:           knownFunctions,
		DeniedFunctions: deniedFunctions(),
		DeniedTables:    deniedTables(),
	}
}

const reservedWords = `ALTER COLLATE COMMIT CREATE DELETE DROP ESCAPE EXCEPT EXISTS INDEX INSERT INTERSECT ISNULL JOIN
	LIMIT NOTNULL RETURNING SET UPDATE USING VALUES`

const queryGrammar = `
statement += EXPLAIN [QUERY PLAN] explained
	| PRAGMA [MAIN .] {tablePragma ( described ) | {INDEX_INFO | INDEX_XINFO} ( {ident | string} ) | reportPragma ~{= | (}} markShow
tablePragma = TABLE_INFO | TABLE_XINFO | INDEX_LIST | FOREIGN_KEY_LIST | FOREIGN_KEY_CHECK | TABLE_LIST
# With an argument, most of these would change the value.
reportPragma = TABLE_LIST | FOREIGN_KEY_CHECK | APPLICATION_ID | AUTO_VACUUM | COLLATION_LIST | COMPILE_OPTIONS | DATA_VERSION
	| ENCODING | FREELIST_COUNT | FUNCTION_LIST | JOURNAL_MODE | MODULE_LIST | PAGE_COUNT | PAGE_SIZE | PRAGMA_LIST
	| SCHEMA_VERSION | USER_VERSION
queryTail += LIMIT expr [{, | OFFSET} expr]
join = [{NATURAL | LEFT | RIGHT | FULL | OUTER | INNER | CROSS}...] JOIN
afterAlias = INDEXED BY ident | NOT INDEXED
columnAliases = never

infix += [NOT] {GLOB | REGEXP | MATCH} | IS [NOT] ~DISTINCT
postfix = ISNULL | NOTNULL | NOT NULL | [NOT] BETWEEN predicate AND value | COLLATE collation
operand += {TRUE | FALSE} ~{. | (}
typeTail += ident
arguments += *
`
