package diagnostics

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

const (
	ellipsis         = "…"
	noStatement      = "(no statement text)"
	hiddenStatement  = "(statement hidden by the policy)"
	maxStatementSize = 16 << 10 // bytes that are tokenized
)

// Each word in these lists has a space on both sides.
const (
	// dataStatements quote every value. Others, such as SET and CREATE USER, accept a bare word as one.
	dataStatements = " ( SELECT WITH INSERT UPDATE DELETE MERGE REPLACE VALUES TABLE CALL COPY LOCK TRUNCATE VACUUM ANALYZE" +
		" REINDEX REFRESH OPTIMIZE DROP BEGIN START COMMIT ROLLBACK EXPLAIN "
	// dataObjects are those of CREATE and ALTER for which the same holds.
	dataObjects = " TABLE INDEX UNIQUE VIEW MATERIALIZED "
	// bareValueKeywords can precede an unquoted value anywhere in a batch.
	bareValueKeywords = " IDENTIFIED EXEC EXECUTE "
	// keywords are shown even if the policy hides tables.
	keywords = dataStatements + dataObjects + "ADD ALL ALTER AND ANY AS ASC AVG BETWEEN BY CASE CAST COALESCE COLUMN CONFLICT COUNT CREATE CROSS" +
		" DESC DISTINCT DO ELSE END EXCEPT EXCLUSIVE EXISTS FALSE FETCH FIRST FOR FROM FULL GROUP HAVING ILIKE IN INNER INTERSECT INTO IS JOIN LEFT" +
		" LIKE LIMIT LOWER MAX MIN MODE NOT NOW NULL OFFSET ON ONLY OR ORDER OUTER OVER PARTITION RETURNING RIGHT ROWS SET SHARE SUM THEN TOP" +
		" TRUE UNION UPPER USING WHEN WHERE "
)

func isListed(list, key string) bool { return key != "" && strings.Contains(list, " "+key+" ") }

// A nameFilter says which identifiers of a statement may be shown.
type nameFilter interface {
	HidesTables() bool
	// IsHiddenName reports whether name could be that of a hidden table.
	IsHiddenName(name string) bool
	// IsVisibleName reports whether name is that of a visible schema, table or column.
	IsVisibleName(name string) bool
}

func (d *diagnosis) redactStatement(sql string) string {
	syntax := d.db.Engine.Describe().SQLRules.Syntax | d.rules.StatementSyntax
	return d.db.MaskText(redactStatement(syntax, d.tables, sql))
}

// redactStatement returns another session's SQL with no comments, and with a placeholder
// for each literal. It ends with an ellipsis where the rest cannot be read with certainty.
func redactStatement(syntax lexer.Syntax, names nameFilter, sql string) string {
	tokens, isComplete := splitReadablePrefix(syntax, sql)
	if names.HidesTables() && slices.ContainsFunc(tokens, func(t lexer.Token) bool { return isName(t) && names.IsHiddenName(getName(sql, t)) }) {
		return hiddenStatement
	}
	if count := countSafeTokens(sql, tokens); count < len(tokens) {
		tokens, isComplete = tokens[:count], false
	}
	if len(tokens) == 0 {
		return noStatement
	}
	parameterCount := findLastParameter(sql, tokens)
	var text strings.Builder
	for i, token := range tokens {
		if i > 0 && tokens[i-1].End < token.Start {
			text.WriteByte(' ')
		}
		switch {
		case isLiteral(sql, tokens, i) && syntax.Has(lexer.DollarStrings):
			parameterCount++
			text.WriteString("$" + strconv.Itoa(parameterCount))
		case isLiteral(sql, tokens, i):
			text.WriteByte('?')
		case names.HidesTables() && isName(token) && !isListed(keywords, token.Key) && !names.IsVisibleName(getName(sql, token)):
			text.WriteByte('_') // it may name a table that the login cannot list
		default:
			text.WriteString(sql[token.Start:token.End])
		}
	}
	if !isComplete {
		text.WriteString(" " + ellipsis)
	}
	return text.String()
}

// splitReadablePrefix returns the tokens before the first lexical error. Servers
// truncate long statements, often inside a string.
func splitReadablePrefix(syntax lexer.Syntax, sql string) (tokens []lexer.Token, isComplete bool) {
	const maxAttempts = 4 // an invalid byte, inside a string, after a bad number
	prefix := sql[:min(len(sql), maxStatementSize)]
	for range maxAttempts {
		tokens, _, err := lexer.Split(syntax, prefix)
		if err == nil {
			return tokens[:len(tokens)-1], len(prefix) == len(sql)
		}
		prefix = prefix[:max(err.Offset, 0)]
	}
	return nil, false
}

// countSafeTokens returns how many leading tokens are certain to hold no value but in a literal.
func countSafeTokens(sql string, tokens []lexer.Token) int {
	for i, token := range tokens {
		text := sql[token.Start:token.End]
		isFirst := i == 0 || tokens[i-1].Key == ";"
		definesData := (token.Key == "CREATE" || token.Key == "ALTER") && i+1 < len(tokens) && isListed(dataObjects, tokens[i+1].Key)
		switch {
		case strings.Contains(text, `\'`) || strings.Contains(text, `\"`):
			return i // where it ends depends on a setting of the other session
		case isListed(bareValueKeywords, token.Key), isFirst && !definesData && !isListed(dataStatements, token.Key):
			return i + 1
		}
	}
	return len(tokens)
}

func isLiteral(sql string, tokens []lexer.Token, index int) bool {
	token := tokens[index]
	text := sql[token.Start:token.End]
	switch token.Kind {
	case lexer.String:
		return true
	case lexer.Number:
		return !isOrdinal(tokens, index)
	case lexer.Variable:
		return strings.ContainsAny(text, "'\"`")
	case lexer.Word:
		isOperand := index == 0 || tokens[index-1].Key != "IS" && tokens[index-1].Key != "NOT"
		return '0' <= text[0] && text[0] <= '9' || isOperand && (token.Key == "TRUE" || token.Key == "FALSE")
	default:
		return false
	}
}

// isOrdinal reports whether a number is a column's position, as in GROUP BY 1, 2.
func isOrdinal(tokens []lexer.Token, index int) bool {
	const maxDigits, maxOrdinals = 2, 20
	if index+1 < len(tokens) && tokens[index+1].Kind == lexer.Symbol && !isListed(" , ) ; ", tokens[index+1].Key) {
		return false
	}
	for range maxOrdinals {
		if index < 2 || tokens[index].Kind != lexer.Number || tokens[index].End-tokens[index].Start > maxDigits {
			return false
		}
		if tokens[index-1].Key != "," {
			return tokens[index-1].Key == "BY" && isListed(" GROUP ORDER ", tokens[index-2].Key)
		}
		index -= 2
	}
	return false
}

// findLastParameter returns the highest n of any $n.
func findLastParameter(sql string, tokens []lexer.Token) (last int) {
	for _, token := range tokens {
		if token.Kind == lexer.Variable {
			number, _ := strconv.ParseUint(sql[token.Start+1:token.End], 10, 16) // zero for a named one
			last = max(last, int(number))
		}
	}
	return last
}

func isName(token lexer.Token) bool {
	return token.Kind == lexer.Word || token.Kind == lexer.QuotedName
}

func getName(sql string, token lexer.Token) string {
	name := sql[token.Start:token.End]
	if token.Kind == lexer.QuotedName {
		name, _ = lexer.Unquote(name) // an empty name is not visible
	}
	return name
}
