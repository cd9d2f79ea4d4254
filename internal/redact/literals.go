package redact

import (
	"regexp"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A LiteralMasker masks the literals in stored SQL that could be a credential or a value of
// a masked column. A routine's body need not be valid SQL, so it does not use the lexer.
type LiteralMasker struct {
	Syntax         lexer.Syntax
	IsMaskedColumn func(name string) bool
}

const (
	otherTokens = `|--[^\n]*|/\*.*?\*/|"[^"]*"|\x60[^\x60]*\x60|[\pL\pN_]+|[;,()]`
	// clauseKeywords end the part of a statement in which a protected name affects literals.
	clauseKeywords = "and or select from where join on having begin"
)

var (
	getStandardTokens = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)\b[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'` + otherTokens)
	})
	getBackslashTokens = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)'(?:[^'\\]|\\.|'')*'|#[^\n]*` + otherTokens)
	})
)

// MaskExpression masks every literal of expression if that, or the name of what it defines, is protected.
func (m LiteralMasker) MaskExpression(name, expression string) string {
	return m.maskClause(expression, m.findTokens(expression), m.IsMaskedColumn(name))
}

// MaskStatements masks the literals in each clause of sql that has a protected name.
func (m LiteralMasker) MaskStatements(sql string) string {
	var masked strings.Builder
	clauseStart, depth, isInBetween := 0, 0, false
	flush := func(end int) {
		clause := sql[clauseStart:end]
		masked.WriteString(m.maskClause(clause, m.findTokens(clause), false))
		clauseStart, depth = end, 0
	}
	for _, span := range m.findTokens(sql) {
		switch token := strings.ToLower(sql[span[0]:span[1]]); {
		case token == "(":
			depth++
		case token == ")":
			depth--
		case token == "between":
			isInBetween = true
		case token == "and" && isInBetween:
			isInBetween = false
		case token == ";", token == "," && depth <= 0, containsField(clauseKeywords, token):
			flush(span[0])
		}
	}
	flush(len(sql))
	return masked.String()
}

func (m LiteralMasker) findTokens(sql string) [][]int {
	if m.Syntax.Has(lexer.BackslashEscapes) {
		return getBackslashTokens().FindAllStringIndex(sql, -1)
	}
	return getStandardTokens().FindAllStringIndex(sql, -1)
}

func (m LiteralMasker) maskClause(clause string, tokens [][]int, isProtected bool) string {
	const minMaskedDigits = 4 // a shorter number is a length or a flag
	for _, span := range tokens {
		isProtected = isProtected || m.isProtectedName(clause[span[0]:span[1]])
	}
	var masked strings.Builder
	copied := 0
	for _, span := range tokens {
		token := clause[span[0]:span[1]]
		isString := strings.HasSuffix(token, "'") && strings.ContainsAny(token[:1], "'eE") || token[0] == '"' && m.Syntax.Has(lexer.DoubleQuotedStrings)
		isNumber := len(token) >= minMaskedDigits && strings.Trim(token, "0123456789") == ""
		isSecret := isProtected && (isString && len(token) > len("''") || isNumber)
		isProtected = isProtected || isString && isKeyName(token) // its value follows
		if isSecret || isString && hasAuthorizationValue(token) {
			masked.WriteString(clause[copied:span[0]] + "'" + Mask + "'")
			copied = span[1]
		}
	}
	return masked.String() + clause[copied:]
}

// isProtectedName matches a masked column, a credential's name, and the functions that take a key.
func (m LiteralMasker) isProtectedName(token string) bool {
	name := strings.Trim(token, "\"`")
	if len(name) > maxNameLength*2 || strings.ContainsAny(token[:1], "'-/#") { // a string or a comment
		return false
	}
	lower := strings.ToLower(name)
	return m.IsMaskedColumn(name) || IsCredentialName(name) || strings.Contains(lower, "crypt") || lower == "hmac" || lower == "authorization"
}

// isKeyName matches a literal such as 'api_key', which names a credential in JSON or in a settings table.
func isKeyName(token string) bool {
	name := strings.Trim(token, "'")
	return isIdentifier(name) && (IsCredentialName(name) || strings.EqualFold(name, "authorization"))
}

// hasAuthorizationValue matches an HTTP header with a token, as webhook triggers hold.
func hasAuthorizationValue(literal string) bool {
	_, token, isBearer := strings.Cut(literal, "Bearer ")
	return isBearer && len(token) > len("%s'") || strings.Contains(literal, "eyJhbGci")
}
