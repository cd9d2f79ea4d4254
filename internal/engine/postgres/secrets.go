package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// secretSettingsQuery lists the settings that hold a credential and meet a
// condition. Its arguments are an alias and that condition.
const secretSettingsQuery = `SELECT name, setting, reset_val FROM pg_catalog.pg_settings %s WHERE (%s) AND vartype = 'string'
AND (name ~ 'passphrase|password$|secret' AND setting <> ''
  OR pg_catalog.concat_ws(' ', setting, reset_val) ~* '(password|passphrase|secret\w*)\s*=|://[^/\s]*:[^/\s]*@')`

// plainColumns are the columns of pg_settings that show no value.
const plainColumns = "name unit category short_desc extra_desc context vartype source sourcefile sourceline pending_restart"

// A settingsAccess is the rows of pg_settings that a part of a statement may read.
type settingsAccess struct {
	offset       int
	alias, where string
}

// CheckStatement implements [engine.Engine]. It refuses a statement that could show
// a password in a setting, such as primary_conninfo, in a form that is not masked.
func (e Engine) CheckStatement(ctx context.Context, db engine.CatalogQuerier, stmt *ast.Statement) error {
	for _, access := range append(listTableAccesses(stmt), e.listSettingAccesses(stmt)...) {
		found, err := db(ctx, fmt.Sprintf(secretSettingsQuery, access.alias, access.where))
		if err != nil {
			return err
		}
		for _, row := range found.Rows {
			if !isMaskedInReply(stmt, row) {
				return validator.Refuse(fault.NotReadOnly, stmt.SQL, access.offset, "this could show %.100s, which holds credentials on this server", row[0].Text).
					WithHint("Select the values unchanged beside their names, or pick other settings by name, as in " +
						"current_setting('work_mem') or SELECT * FROM pg_settings WHERE name LIKE '%%mem%%' with no other table.")
			}
		}
	}
	return nil
}

// listTableAccesses returns one access, or none, for the view pg_settings.
func listTableAccesses(stmt *ast.Statement) []settingsAccess {
	index := slices.IndexFunc(stmt.Tables, func(table ast.Table) bool { return table.Name.Last().Text == "pg_settings" })
	if index < 0 {
		return nil
	}
	table := stmt.Tables[index]
	access := settingsAccess{offset: table.Name.Start, where: "true"}
	// With another table or block, the server may test a value before the row's name, and quote it in an error.
	if isAlone := len(stmt.Blocks) == 2 && len(stmt.Blocks[1].Items) == 1; isAlone && !table.ColumnAliases {
		if len(stmt.Stars) == 0 && !slices.ContainsFunc(stmt.Columns, func(c ast.Column) bool { return !isPlainColumn(c) }) {
			return nil
		}
		if where := findPlainCondition(stmt, table); where != "" {
			access.alias, access.where = stmt.Text(table.AliasSpan), where
		}
	}
	return []settingsAccess{access}
}

// isPlainColumn holds whatever the table's alias is, since a column's name comes before a row's.
func isPlainColumn(column ast.Column) bool {
	return !column.Field && len(column.Name.Parts) <= 2 && slices.Contains(strings.Fields(plainColumns), column.Name.Last().Text)
}

// findPlainCondition returns the WHERE clause that follows table, if it is all that
// filters the rows and only compares plain columns with constants. It then picks
// the same rows in a look-up.
func findPlainCondition(stmt *ast.Statement, table ast.Table) string {
	const (
		words   = "AND OR NOT IN IS NULL TRUE FALSE LIKE ILIKE ANY ARRAY BETWEEN"
		symbols = "( ) [ ] , . - = <> != < > <= >= ~ ~* !~ !~*"
	)
	start, end := table.Tail.End, stmt.Blocks[table.Block].End
	within := func(span ast.Span) bool { return start <= span.Start && span.Start < end }
	inColumn := map[int]bool{} // the first and last token of each
	for _, column := range stmt.Columns {
		if within(column.Name.Span) && !isPlainColumn(column) {
			return ""
		}
		inColumn[column.Name.Start], inColumn[column.Name.End] = true, true
	}
	if slices.ContainsFunc(stmt.Functions, func(f ast.Function) bool { return within(f.Name.Span) }) {
		return ""
	}
	tokens := slices.DeleteFunc(slices.Clone(stmt.Tokens), func(t lexer.Token) bool { return !within(t.Span) })
	if len(tokens) == 0 || tokens[0].Key != "WHERE" {
		return ""
	}
	allowed := strings.Fields(words + " " + symbols)
	for _, t := range tokens[1:] {
		named := (t.Kind == lexer.Word || t.Kind == lexer.QuotedName) && (inColumn[t.Start] || inColumn[t.End])
		if !named && t.Kind != lexer.String && t.Kind != lexer.Number && !slices.Contains(allowed, t.Key) {
			return ""
		}
	}
	return stmt.SQL[tokens[0].End:end]
}

// listSettingAccesses returns one access, or none, for SHOW and the functions that read settings.
func (e Engine) listSettingAccesses(stmt *ast.Statement) []settingsAccess {
	var names []string
	offset, all := ast.None, false
	// An empty name may be any. Of the server's own settings, which have no dot, few are free text.
	addName := func(name string, start int) {
		name = lexer.Lower(name)
		if name == "" || strings.Contains(name, ".") || strings.HasSuffix(name, "conninfo") || strings.HasSuffix(name, "command") {
			names, offset, all = append(names, e.QuoteText(name)), start, all || name == ""
		}
	}
	if stmt.Kind == ast.Show {
		name := stmt.SQL[stmt.Tokens[1].Start:]
		if stmt.Tokens[1].Key == "ALL" || len(stmt.Tokens) > 2 && stmt.Tokens[2].Key == "." || stmt.Tokens[1].Kind != lexer.Word {
			name = ""
		}
		addName(name, stmt.Tokens[0].Start)
	}
	for _, function := range stmt.Functions {
		if readsSettings(function.Name) {
			addName(getFirstArgument(stmt, function.Name), function.Name.Start)
		}
	}
	for _, column := range stmt.Columns {
		if readsSettings(column.Name) {
			addName("", column.Name.Start)
		}
	}
	switch {
	case all:
		return []settingsAccess{{offset: offset, where: "true"}}
	case names != nil:
		return []settingsAccess{{offset: offset, where: "pg_catalog.lower(name) IN (" + strings.Join(names, ", ") + ")"}}
	}
	return nil
}

func readsSettings(name ast.Name) bool {
	return name.Last().Text == "current_setting" || name.Last().Text == "pg_show_all_settings"
}

// getFirstArgument returns the text of a call's first argument if that is one string with no escapes, or else "".
func getFirstArgument(stmt *ast.Statement, function ast.Name) string {
	open, _ := slices.BinarySearchFunc(stmt.Tokens, function.End, func(t lexer.Token, offset int) int { return t.Start - offset })
	argument := stmt.Tokens[open+1]
	text := stmt.SQL[argument.Start:argument.End]
	if text[0] != '\'' || strings.Count(text, "'") != 2 || stmt.Tokens[open+2].Key != ")" && stmt.Tokens[open+2].Key != "," {
		return ""
	}
	return strings.Trim(text, "'")
}
