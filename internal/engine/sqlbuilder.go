package engine

import "strings"

// A SQLBuilder writes SQL fragments in an engine's dialect.
type SQLBuilder interface {
	// QuoteName returns one part of a name, quoted so that it can mean nothing else.
	QuoteName(name string) string
	// QuoteText returns an expression whose value is exactly text.
	QuoteText(text string) string
	// IsPlainName reports whether name means itself when written without quotes.
	IsPlainName(name string) bool
	// BuildLimitedSelect returns "SELECT rest", limited to rowCount rows, as a query
	// that may also stand in FROM.
	BuildLimitedSelect(rowCount int, rest string) string
	// BuildSampleClause returns the text after a table's name that selects about percent
	// of its pages, the same ones each time. It is empty if the engine has no such clause.
	BuildSampleClause(percent float64) string
	// BuildTextCast converts a value of a type that cannot be compared to one that can.
	BuildTextCast(value string) string
	// BuildFingerprintQuery returns a query for the concatenation of the SQL of some [Fingerprint]s.
	BuildFingerprintQuery(expressions []string) string
	// BuildHash returns an expression for the first [HashDigits] hex digits of the
	// SHA-256 of key and value, or NULL if value is. key holds letters and digits.
	BuildHash(value string, column Attribute, key string) string
}

// Qualify quotes a dotted name, omitting empty parts.
func Qualify(builder SQLBuilder, parts ...string) string {
	var quoted []string
	for _, part := range parts {
		if part != "" {
			quoted = append(quoted, builder.QuoteName(part))
		}
	}
	return strings.Join(quoted, ".")
}

// Enclose puts text between two delimiters and doubles the closing one inside
// it, which is how SQL quotes names and strings.
func Enclose(open, text, closing string) string {
	return open + strings.ReplaceAll(text, closing, closing+closing) + closing
}

// CutQuoted undoes [Enclose] for the name that text starts with. The first byte
// of text is the opening quote or bracket.
func CutQuoted(text string) (name, rest string, closed bool) {
	closing := strings.Replace(text[:1], "[", "]", 1)
	var unquoted strings.Builder
	for rest = text[1:]; ; rest = rest[1:] {
		var piece string
		piece, rest, closed = strings.Cut(rest, closing)
		unquoted.WriteString(piece)
		if !strings.HasPrefix(rest, closing) {
			return unquoted.String(), rest, closed
		}
		unquoted.WriteString(closing)
	}
}
