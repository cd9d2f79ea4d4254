package lexer

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// scanQuoted reads the string or quoted name that starts with c. It returns
// [End] if none does.
func (l *lexer) scanQuoted(c byte) Kind {
	backslashes := l.Has(BackslashEscapes)
	switch {
	case c == '\'', c == '"' && l.Has(DoubleQuotedStrings):
		return l.scanString(0, backslashes)
	case c == '"':
		return l.scanName(0, '"', !l.Has(PlainQuotedNames))
	case c == '`' && l.Has(BacktickNames):
		return l.scanName(0, '`', true)
	case c == '[' && l.Has(BracketNames):
		return l.scanName(0, ']', l.Has(DoubledBrackets))
	case l.peek(1) != '\'' && l.peek(2) != '\'' && l.peek(2) != '"', l.afterQualifyingDot():
		return End
	case l.at("E'") && l.Has(EscapeStrings):
		return l.scanString(1, true)
	case l.at("N'") && l.Has(NationalStrings):
		return l.scanString(1, backslashes)
	case l.at("X'") && l.Has(BinaryStrings), l.at("B'") && l.Has(BitStrings):
		return l.scanDigitString()
	case l.at("U&'") && l.Has(EscapeStrings):
		return l.scanString(2, false)
	case l.at(`U&"`) && l.Has(EscapeStrings):
		return l.scanName(2, '"', true)
	case (l.at("Q'") || l.at("NQ'")) && l.Has(AlternativeQuotes):
		return l.scanAlternativeQuote()
	}
	return End
}

// afterQualifyingDot reports whether MySQL reads a name here whatever follows:
// t.x'a' is the column x with an alias.
func (l *lexer) afterQualifyingDot() bool {
	return l.Has(DigitNames) && l.pos > 0 && l.text[l.pos-1] == '.'
}

// skipPast moves from an opening quote to just after the closing one.
func (l *lexer) skipPast(closing byte, doubled, backslashes bool) bool {
	for l.pos++; l.pos < len(l.text); l.pos++ {
		switch c := l.text[l.pos]; {
		case c == '\\' && backslashes, c == closing && doubled && l.peek(1) == closing:
			l.pos++
		case c == closing:
			l.pos++
			return true
		}
	}
	return false
}

func (l *lexer) scanName(prefix int, closing byte, doubled bool) Kind {
	l.pos += prefix
	if !l.skipPast(closing, doubled, false) {
		l.fail("a quoted name that is not closed")
	}
	return QuotedName
}

func (l *lexer) scanString(prefix int, backslashes bool) Kind {
	l.pos += prefix
	for more := true; more; more = l.continueString() {
		if !l.skipPast(l.peek(0), true, backslashes) {
			l.fail("a string that is not closed")
		}
	}
	return String
}

// scanDigitString reads x'1f' or b'01', in which nothing can be escaped.
func (l *lexer) scanDigitString() Kind {
	l.pos++
	for more := true; more; more = l.continueString() {
		l.pos++
		l.skipWhile(isHexDigit)
		if l.peek(0) != '\'' {
			l.fail("a malformed binary string")
			break
		}
		l.pos++
	}
	return String
}

// continueString moves to the quote with which PostgreSQL continues a string on
// a later line. The string keeps its prefix there, so the lexer must know.
func (l *lexer) continueString() bool {
	if !l.Has(EscapeStrings) {
		return false
	}
	end := l.pos
	for l.skipWhile(isSpace); l.at("--"); l.skipWhile(isSpace) {
		l.skipLineComment()
	}
	if l.peek(0) == '\'' && strings.ContainsAny(l.text[end:l.pos], "\r\n") {
		return true
	}
	l.pos = end
	return false
}

func (l *lexer) scanAlternativeQuote() Kind {
	l.pos += strings.IndexByte(l.text[l.pos:], '\'') + 1
	if c := l.peek(0); c <= ' ' || c == '\'' || c >= utf8.RuneSelf {
		l.fail("a q-quoted string with an unusual delimiter")
		return String
	}
	closing := l.text[l.pos]
	if i := strings.IndexByte("[{(<", closing); i >= 0 {
		closing = "]})>"[i]
	}
	l.pos++
	return l.scanUntil(string(closing) + "'")
}

func (l *lexer) scanDollar() Kind {
	l.pos++
	if isDigit(l.peek(0)) {
		l.skipWhile(isDigit) // a dot after them selects a field, as in $1.title
		if l.inName(l.peek(0)) {
			l.fail("a parameter with no space before the next word")
		}
		return Variable
	}
	l.skipWhile(func(c byte) bool { return isLetter(c) || isDigit(c) })
	if l.peek(0) != '$' {
		l.fail("a dollar sign that starts no string")
		return String
	}
	l.pos++
	return l.scanUntil(l.text[l.start:l.pos])
}

func (l *lexer) scanUntil(closing string) Kind {
	length := strings.Index(l.text[l.pos:], closing)
	if length < 0 {
		l.fail("a string that is not closed")
		return String
	}
	l.pos += length + len(closing)
	return String
}

// Unquote returns the name that the text of a [QuotedName] stands for, or of a
// [String] that is used as a name. It fails on a malformed Unicode escape.
func Unquote(quoted string) (name string, ok bool) {
	open := strings.IndexAny(quoted, "\"'`[")
	if open < 0 || open > len(quoted)-2 {
		return "", false
	}
	closing := quoted[len(quoted)-1:]
	name = quoted[open+1 : len(quoted)-1]
	if strings.Contains(name, closing) {
		name = strings.ReplaceAll(name, closing+closing, closing)
	}
	if open == len("U&") {
		return decodeUnicodeEscapes(name)
	}
	return name, true
}

func decodeUnicodeEscapes(text string) (string, bool) {
	var decoded strings.Builder
	for {
		plain, rest, found := strings.Cut(text, `\`)
		decoded.WriteString(plain)
		if !found {
			return decoded.String(), true
		}
		if text, found = strings.CutPrefix(rest, `\`); found {
			decoded.WriteByte('\\')
			continue
		}
		digits := 4
		if rest, found = strings.CutPrefix(rest, "+"); found {
			digits = 6
		}
		if len(rest) < digits {
			return "", false
		}
		code, err := strconv.ParseUint(rest[:digits], 16, 31)
		if err != nil || code == 0 || !utf8.ValidRune(rune(code)) {
			return "", false
		}
		decoded.WriteRune(rune(code))
		text = rest[digits:]
	}
}
