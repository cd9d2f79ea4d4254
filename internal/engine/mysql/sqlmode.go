package mysql

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A lexicalMode is a member of sql_mode that changes how text is split into tokens.
type lexicalMode struct {
	name string
	// toggles are the lexical features in which it differs from the Descriptor's syntax.
	toggles lexer.Syntax
}

func listLexicalModes() []lexicalMode {
	return []lexicalMode{
		{"ANSI_QUOTES", lexer.DoubleQuotedStrings},
		{"NO_BACKSLASH_ESCAPES", lexer.BackslashEscapes},
		{"IGNORE_SPACE", lexer.SpacedCalls},
	}
}

// bracketSyntax is added by MariaDB's MSSQL mode.
const bracketSyntax = lexer.BracketNames | lexer.DoubledBrackets

// GetSyntax returns the lexical rules under a value of sql_mode, as the server
// reports it: with the members of each combination mode listed too.
func GetSyntax(sqlMode string) lexer.Syntax {
	syntax := mysqlDescriptor().SQLRules.Syntax
	modes := strings.Split(sqlMode, ",")
	for _, mode := range listLexicalModes() {
		if slices.Contains(modes, mode.name) {
			syntax ^= mode.toggles
		}
	}
	if slices.Contains(modes, "MSSQL") { // MySQL 5.7 has the mode but rejects brackets
		syntax |= bracketSyntax
	}
	return syntax
}

var syntaxDependentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["\\\[]|[\s\v/]\(`) })

// dependsOnSyntax reports whether sql may have other tokens under another sql_mode.
func dependsOnSyntax(sql string) bool { return syntaxDependentPattern().MatchString(sql) }

// getSQLMode returns the sql_mode under which the server reads sql by syntax.
//
// That is the login's own mode, except for an internal query, whose syntax is zero,
// and for a statement that was validated on a session with another mode.
func (s *server) getSQLMode(syntax lexer.Syntax, sql string) string {
	ownMode := s.variables["sql_mode"]
	if syntax != 0 && (syntax == GetSyntax(ownMode) || !dependsOnSyntax(sql)) {
		return ownMode
	}
	// The combination modes imply lexical ones, and some change what built-in functions return.
	removed := []string{"", "ANSI", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL", "EMPTY_STRING_IS_NULL"}
	var added []string
	for _, mode := range listLexicalModes() {
		removed = append(removed, mode.name)
		if syntax != 0 && (syntax ^ GetSyntax("")).Has(mode.toggles) {
			added = append(added, mode.name)
		}
	}
	if syntax.Has(bracketSyntax) {
		added = append(added, "MSSQL")
	}
	kept := slices.DeleteFunc(strings.Split(ownMode, ","), func(mode string) bool { return slices.Contains(removed, mode) })
	return strings.Join(append(kept, added...), ",")
}
