package postgres

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// needsEscape reports whether r may not reach psql as it is. A backslash starts a
// client command. On Windows psql changes CR, and ends its input at Ctrl-Z.
func needsEscape(r rune) bool { return r == '\\' || r < ' ' || r == 0x7f }

// encodeToken returns an equivalent of tokens[0] that has no dollar quote and
// no character for which [needsEscape] is true, except in numeric escapes.
func encodeToken(source string, tokens []lexer.Token) (string, error) {
	token := tokens[0]
	text := source[token.Start:token.End]
	if token.Kind != lexer.String && token.Kind != lexer.QuotedName {
		return text, nil
	}
	if text[0] == '$' {
		tagLength := strings.IndexByte(text[1:], '$') + 2
		return encodeText(text[tagLength : len(text)-tagLength]), nil
	}
	if !strings.ContainsFunc(text, needsEscape) {
		return text, nil
	}
	prefixLength := strings.IndexAny(text, `'"`)
	prefix, quote := lexer.Upper(text[:prefixLength]), text[prefixLength:prefixLength+1]
	segments := splitSegments(text[prefixLength:], prefix == "E")
	body := strings.Join(segments, "")
	escape, hasEscapeClause := findUnicodeEscape(source, tokens[1:])
	switch {
	case hasEscapeClause && (prefix != "U&" || escape == ""):
		return "", newSyntaxError("UESCAPE needs a U& string or name before it, and one character in plain quotes after it", token.Start)
	case prefix == "E":
		return encodeEscapeString(segments, token.Start)
	case prefix == "U&":
		if escape == `\` && strings.Contains(unicodeEscapePattern().ReplaceAllString(body, ""), `\`) {
			return "", newSyntaxError("an invalid Unicode escape", token.Start)
		}
		return encodeUnicode(body, quote, escape, escape == `\`), nil
	case quote == `"`:
		return encodeUnicode(body, quote, `\`, false), nil
	case prefix == "N":
		return "NCHAR " + encodeText(body), nil
	case prefix != "": // X and B strings hold only digits
		return prefix + quote + body + quote, nil
	}
	return encodeText(body), nil
}

// splitSegments returns the content of each quoted segment of a token, with
// doubled quotes made single. A string has several if it continues on later lines.
func splitSegments(quoted string, hasBackslashEscapes bool) []string {
	var segments []string
	var segment []byte
	quote, isInside := quoted[0], false
	for i := 0; i < len(quoted); i++ {
		switch b := quoted[i]; {
		case !isInside && b == '-':
			i += strings.IndexAny(quoted[i:], "\r\n") // the lexer has checked that a segment follows
		case !isInside:
			isInside = b == quote
		case b == '\\' && hasBackslashEscapes:
			segment = append(segment, b, quoted[i+1])
			i++
		case b != quote:
			segment = append(segment, b)
		case i+1 < len(quoted) && quoted[i+1] == quote:
			segment = append(segment, b)
			i++
		default:
			segments = append(segments, string(segment))
			segment, isInside = segment[:0], false
		}
	}
	return segments
}

// encodeText returns an E string for text.
func encodeText(text string) string { return string(appendEncoded([]byte("E'"), text)) + "'" }

// appendEncoded leaves only words and arithmetic readable, so that psql could
// find no quote, command or variable in the result even outside a string.
func appendEncoded(literal []byte, text string) []byte {
	for _, b := range []byte(text) {
		// An escape stands for a byte in the server's encoding, so it is used for ASCII only.
		if b >= utf8.RuneSelf || 'a' <= b|0x20 && b|0x20 <= 'z' || strings.IndexByte(" 0123456789_.,()*+=<>", b) >= 0 {
			literal = append(literal, b)
		} else {
			literal = appendByteEscape(literal, b)
		}
	}
	return literal
}

func appendByteEscape(literal []byte, b byte) []byte {
	const digits = "0123456789abcdef"
	return append(literal, '\\', 'x', digits[b>>4], digits[b&15])
}

var (
	backslashEscapePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(?:[0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
	})
	unicodeEscapePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\\(?:\\|[[:xdigit:]]{4}|\+[[:xdigit:]]{6})`)
	})
)

// encodeEscapeString rewrites every escape of an E string as a numeric one.
func encodeEscapeString(segments []string, offset int) (string, error) {
	literal := []byte("E'")
	for _, rest := range segments {
		for rest != "" {
			text, afterBackslash, found := strings.Cut(rest, `\`)
			literal = appendEncoded(literal, text)
			if !found {
				break
			}
			escape := backslashEscapePattern().FindString(afterBackslash)
			rest = afterBackslash[len(escape):]
			switch kind := escape[0]; {
			case escape == "u" || escape == "U":
				return "", newSyntaxError("an invalid Unicode escape", offset)
			case kind == 'u' || kind == 'U':
				literal = append(append(literal, '\\'), escape...)
			case kind == 'x' && len(escape) > 1:
				value, _ := strconv.ParseUint(escape[1:], 16, 8) // the pattern admits only digits
				literal = appendByteEscape(literal, byte(value))
			case '0' <= kind && kind <= '7':
				value, _ := strconv.ParseUint(escape, 8, 16)
				literal = appendByteEscape(literal, byte(value)) // the server also keeps the low byte
			case strings.IndexByte("bfnrt", kind) >= 0:
				literal = appendByteEscape(literal, "\b\f\n\r\t"[strings.IndexByte("bfnrt", kind)])
			case kind == 'v':
				// It is a vertical tab from PostgreSQL 17, and the letter v before. \v is no psql command.
				literal = append(literal, `\v`...)
			default:
				literal = appendEncoded(literal, escape)
			}
		}
	}
	return string(literal) + "'", nil
}

// findUnicodeEscape returns the escape character for the token that precedes tokens.
// It is empty if the UESCAPE clause has any other form than 'c'.
func findUnicodeEscape(source string, tokens []lexer.Token) (escape string, hasClause bool) {
	if len(tokens) < 2 || tokens[0].Key != "UESCAPE" || tokens[1].Kind != lexer.String {
		return `\`, false
	}
	literal := source[tokens[1].Start:tokens[1].End]
	if len(literal) != len("'c'") || literal[0] != '\'' || literal[1] != '\\' && needsEscape(rune(literal[1])) {
		return "", true
	}
	return literal[1:2], true
}

// encodeUnicode returns body as a U& string or name. If keepsBackslashes is true,
// each backslash in body already starts a valid escape.
func encodeUnicode(body, quote, escape string, keepsBackslashes bool) string {
	if keepsBackslashes {
		body = strings.ReplaceAll(body, `\\`, `\005C`)
	}
	var encoded strings.Builder
	for _, r := range body {
		if string(r) == quote || needsEscape(r) && (r != '\\' || !keepsBackslashes) {
			fmt.Fprintf(&encoded, "%s%04X", escape, r)
		} else {
			encoded.WriteRune(r)
		}
	}
	return "U&" + quote + encoded.String() + quote
}
