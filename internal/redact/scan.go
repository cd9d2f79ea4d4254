package redact

import "strings"

// readNameBefore returns the identifier that ends before text[end], skipping one
// space and a closing quote.
func readNameBefore(text string, end int) (name string, start int) {
	for _, skipped := range []string{" ", "\"'`", `\`} {
		if end > 0 && strings.IndexByte(skipped, text[end-1]) >= 0 {
			end--
		}
	}
	start = end
	for start > 0 && end-start < maxNameLength && isNameByte(text[start-1]) {
		start--
	}
	for start < end && (text[start] == '-' || text[start] == '.') { // as in --password=x
		start++
	}
	return text[start:end], start
}

// readQuoted returns the content of the string literal at text[start]. The
// literal may itself be inside another, as \"x\" or ”x”, and may be truncated.
func readQuoted(text string, start int) (content match, isQuoted bool) {
	if strings.HasPrefix(text[start:], "N'") || strings.HasPrefix(text[start:], "E'") {
		start++
	}
	rest := text[start:]
	for _, quote := range []string{`\"`, `''`} {
		isEmptyLiteral := quote == `''` && (len(rest) == len(quote) || len(rest) > len(quote) && strings.IndexByte(" ,;)'\r\n", rest[len(quote)]) >= 0)
		if strings.HasPrefix(rest, quote) && !isEmptyLiteral {
			value, _, _ := strings.Cut(rest[len(quote):], quote)
			return match{start: start + len(quote), end: start + len(quote) + len(value)}, true
		}
	}
	if rest == "" || rest[0] != '"' && rest[0] != '\'' {
		return match{}, false
	}
	return match{start: start + 1, end: findClosingQuote(text, start)}, true
}

// findClosingQuote returns the index of the quote that closes the one at
// text[open], or len(text). It skips backslash escapes and doubled single quotes.
func findClosingQuote(text string, open int) int {
	quote := text[open]
	for i := open + 1; i < len(text); i++ {
		switch {
		case text[i] == '\\', quote == '\'' && i > open+1 && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] == quote:
			return i
		}
	}
	return len(text)
}

// findJSONValueEnd returns the end of the number, literal, array or object at text[start].
func findJSONValueEnd(text string, start int) int {
	if !strings.HasPrefix(text[start:], "{") && !strings.HasPrefix(text[start:], "[") {
		return findAny(text, start, ",}] \t\r\n")
	}
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '"':
			if text[i-1] != '\\' {
				i = findClosingQuote(text, i)
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// findAny returns the index of the first of chars from start on, or len(text).
func findAny(text string, start int, chars string) int {
	if offset := strings.IndexAny(text[start:], chars); offset >= 0 {
		return start + offset
	}
	return len(text)
}

func skipSpaces(text string, start int) int {
	return len(text) - len(strings.TrimLeft(text[start:], " "))
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isNameByte(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '_' || c == '-' || c == '.'
}

func isLowerCase(text string) bool { return text == strings.ToLower(text) }

// isIdentifier reports whether text is a name such as app.jwt_secret or mail/smtp/password.
func isIdentifier(text string) bool {
	for _, c := range []byte(text) {
		if !isNameByte(c) && c != '/' && c != ':' && c != '@' {
			return false
		}
	}
	return text != "" && len(text) <= maxNameLength
}
