package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// parseNormalized parses sql, which may be in the form that a server's statement
// statistics or another driver give it. It returns nil if sql does not parse.
func parseNormalized(dialect *validator.Dialect, rules engine.PlanRules, sql string) *ast.Statement {
	isPlannable := func(stmt *ast.Statement) bool {
		return rules.PlaceholderPrefix == "?" ||
			!slices.ContainsFunc(stmt.Tokens, func(t lexer.Token) bool { return t.Kind == lexer.Variable && stmt.SQL[t.Start] == '?' })
	}
	stmt, err := validator.ParseSyntax(dialect, sql)
	if err == nil && isPlannable(stmt) && (!rules.HasDigests || !strings.Contains(sql, " ( ")) {
		return stmt
	}
	for _, listEdits := range []func(string, []lexer.Token, engine.PlanRules) []edit{listStatisticsEdits, listPlaceholderEdits} {
		tokens, err := validator.Tokens(dialect, sql)
		if err != nil {
			return nil
		}
		sql = applyEdits(sql, ast.Span{End: len(sql)}, listEdits(sql, tokens, rules))
		if normalized, err := validator.ParseSyntax(dialect, sql); err == nil && isPlannable(normalized) {
			return normalized
		}
	}
	return stmt
}

// listStatisticsEdits undoes the notations of statement statistics that are not SQL.
func listStatisticsEdits(sql string, tokens []lexer.Token, rules engine.PlanRules) (edits []edit) {
	matches := func(index int, keys ...string) bool {
		return slices.EqualFunc(tokens[index:min(index+len(keys), len(tokens))], keys, func(t lexer.Token, key string) bool { return t.Key == key })
	}
	for i := 0; i+1 < len(tokens); i++ {
		token, next := tokens[i], tokens[i+1]
		switch {
		case i == 0 && token.Key == "(" && next.Kind == lexer.Variable: // SQL Server: (@p1 int)SELECT
			i = findClosingParenthesis(tokens)
			edits = append(edits, edit{ast.Span{End: tokens[i].End}, ""})
		case matches(i, ".", ".", "."): // MySQL: IN (...)
			i += 2
			edits = append(edits, edit{ast.Span{Start: token.Start, End: tokens[i].End}, "?"})
		case rules.HasDigests && token.Kind == lexer.Word && strings.HasPrefix(sql[token.End:], " ( "): // MySQL: COUNT ( * )
			edits = append(edits, edit{ast.Span{Start: token.End, End: next.Start}, ""})
		case token.Key == "TOP" && next.Kind == lexer.Variable:
			i++
			edits = append(edits, edit{next.Span, "(" + sql[next.Start:next.End] + ")"})
		case (next.Kind == lexer.Variable || next.Key == "?") && isLiteralPrefix(token.Key, rules): // DATE $1
			i++
			edits = append(edits, edit{ast.Span{Start: token.Start, End: next.End}, "CAST(" + sql[next.Start:next.End] + " AS " + token.Key + ")"})
		case rules.PlaceholderPrefix == "$" && matches(i, "EXTRACT", "(") && i+3 < len(tokens) && tokens[i+2].Kind == lexer.Variable && matches(i+3, "FROM"):
			i += 3
			edits = append(edits, edit{ast.Span{Start: token.Start, End: tokens[i].End}, "date_part(" + sql[tokens[i-1].Start:tokens[i-1].End] + ","})
		}
	}
	return edits
}

// isLiteralPrefix reports whether a word and a placeholder stand for a typed literal.
func isLiteralPrefix(key string, rules engine.PlanRules) bool {
	return slices.Contains([]string{"DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ"}, key) && !rules.HasDigests ||
		key == "INTERVAL" && rules.PlaceholderPrefix == "$" // the others have a unit after the value
}

// findClosingParenthesis returns the index of the token that closes tokens[0], or of the last token.
func findClosingParenthesis(tokens []lexer.Token) int {
	depth := 0
	for i, token := range tokens {
		switch token.Key {
		case "(":
			depth++
		case ")":
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(tokens) - 1
}

// listPlaceholderEdits respells each ? and :name as the engine's own placeholder.
func listPlaceholderEdits(sql string, tokens []lexer.Token, rules engine.PlanRules) (edits []edit) {
	for i := 0; i+1 < len(tokens); i++ {
		span, next := tokens[i].Span, tokens[i+1]
		switch text := sql[span.Start:span.End]; {
		case tokens[i].Kind == lexer.Symbol && strings.HasSuffix(text, "?"): // =? is one operator on PostgreSQL
			span.Start = span.End - 1
		case text == ":" && next.Start == span.End && (next.Kind == lexer.Word || next.Kind == lexer.Number):
			span.End = next.End
			i++
		case tokens[i].Kind != lexer.Variable || !isPlaceholder(text, rules):
			continue
		}
		spelling := rules.PlaceholderPrefix
		if spelling != "?" {
			spelling += strconv.Itoa(len(edits) + 1)
		}
		edits = append(edits, edit{span, " " + spelling + " "})
	}
	return edits
}

// isPlaceholder tells a placeholder from a variable that has a value, such as MySQL's @name.
func isPlaceholder(text string, rules engine.PlanRules) bool {
	return !rules.NeedsValues || text[0] == '?' || text[0] == rules.PlaceholderPrefix[0] && !strings.HasPrefix(text, "@@")
}

// listPlaceholders returns the spans of the placeholders in stmt, in the order of the text.
func listPlaceholders(stmt *ast.Statement, rules engine.PlanRules) (spans []ast.Span) {
	for _, token := range stmt.Tokens { // those in LIMIT are not expressions
		if token.Kind == lexer.Variable && isPlaceholder(stmt.Text(token.Span), rules) {
			spans = append(spans, token.Span)
		}
	}
	for _, expr := range stmt.Exprs {
		if expr.Kind == ast.Placeholder && stmt.SQL[expr.Start] == ':' {
			spans = append(spans, expr.Span)
		}
	}
	slices.SortFunc(spans, func(a, b ast.Span) int { return a.Start - b.Start })
	return slices.Compact(spans)
}
