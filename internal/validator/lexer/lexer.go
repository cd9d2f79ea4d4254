package lexer

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Split returns the tokens of text, the last of kind [End], and the spans of
// its optimizer hints, which are the comments that start with a plus sign.
func Split(syntax Syntax, text string) (tokens []Token, hints []Span, err *Error) {
	if err := checkEncoding(text); err != nil {
		return nil, nil, err
	}
	l := lexer{Syntax: syntax, text: text, upper: Upper(text), tokens: make([]Token, 0, min(len(text)/3, 512)+4)}
	for l.skipBlanks(); l.err == nil && l.pos < len(text); l.skipBlanks() {
		l.start = l.pos
		kind := l.scan() // moves start and pos, so it must run before they are read
		token := Token{Kind: kind, Start: l.start, End: min(l.pos, len(text))}
		// To MySQL, the order of order.id is a name.
		if token.Kind == Symbol || token.Kind == Word && (!l.Has(DigitNames) || l.peek(0) != '.' || !l.inName(l.peek(1))) {
			token.Key = l.upper[token.Start:token.End]
		}
		l.tokens = append(l.tokens, token)
	}
	if l.err != nil {
		return nil, nil, l.err
	}
	return append(l.tokens, Token{Span: Span{len(text), len(text)}}), l.hints, nil
}

func checkEncoding(text string) *Error {
	if i := strings.IndexByte(text, 0); i >= 0 {
		return &Error{Offset: i, Problem: "a NUL character"}
	}
	if !utf8.ValidString(text) {
		return &Error{Offset: strings.IndexRune(text, utf8.RuneError), Problem: "a byte that is not UTF-8"}
	}
	return nil
}

type lexer struct {
	Syntax
	text, upper string
	start, pos  int // of the token being read, and of its next byte
	tokens      []Token
	hints       []Span
	err         *Error
}

// peek returns a byte ahead, in upper case, or zero past the end.
func (l *lexer) peek(ahead int) byte {
	if l.pos+ahead < len(l.upper) {
		return l.upper[l.pos+ahead]
	}
	return 0
}

func (l *lexer) at(prefix string) bool { return strings.HasPrefix(l.upper[l.pos:], prefix) }

func (l *lexer) skipWhile(accept func(byte) bool) {
	for accept(l.peek(0)) {
		l.pos++
	}
}

func (l *lexer) fail(problem string) {
	if l.err == nil {
		l.err = &Error{Offset: l.start, Problem: problem}
	}
	l.pos = len(l.text)
}

func (l *lexer) scan() Kind {
	c := l.peek(0)
	if kind := l.scanQuoted(c); kind != End {
		return kind
	}
	switch {
	case l.Has(Money) && l.skipCurrencySign():
		return l.scanNumber()
	case isDigit(c) && l.Has(DigitNames) && l.digitsStartName():
		return l.scanWord()
	case isDigit(c), c == '.' && isDigit(l.peek(1)) && !l.dotQualifies():
		return l.scanNumber()
	case isLetter(c), c == '$' && l.Has(DollarNames), c == '#' && l.Has(HashNames):
		return l.scanWord()
	case c == '@' && l.Has(AtVariables):
		return l.scanVariable()
	case c == '$' && l.Has(DollarStrings):
		return l.scanDollar()
	case c == '?' && !l.Has(CustomOperators), l.Has(NamedParameters) && strings.IndexByte(":$#@", c) >= 0:
		return l.scanParameter()
	}
	return l.scanSymbol()
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isHexDigit(c byte) bool { return isDigit(c) || 'A' <= c && c <= 'F' }
func isLetter(c byte) bool   { return 'A' <= c && c <= 'Z' || c == '_' || c >= utf8.RuneSelf }
func isSpace(c byte) bool    { return c == ' ' || '\t' <= c && c <= '\r' }

func (l *lexer) inName(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '$' || c == '#' && l.Has(HashNames) || c == '@' && l.Has(AtInNames)
}

func (l *lexer) scanWord() Kind {
	for c := l.peek(0); l.inName(c); c = l.peek(0) {
		if c < utf8.RuneSelf {
			l.pos++
			continue
		}
		r, size := utf8.DecodeRuneInString(l.text[l.pos:])
		switch {
		case r == '\uFEFF':
			l.start = l.pos
			l.fail("a byte order mark (U+FEFF)")
		case l.Has(LetterNames) && !isNameRune(r):
			l.start = l.pos
			l.fail(fmt.Sprintf("the character %U outside quotes", r))
		default:
			l.pos += size
		}
	}
	return Word
}

// isNameRune leaves out the full-width forms of ASCII, which a server may read
// as the keywords that they look like.
func isNameRune(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && (r < 0xFF00 || r > 0xFF5F)
}

func (l *lexer) scanVariable() Kind {
	l.pos++
	if l.peek(0) == '@' {
		l.pos++
	}
	if !l.Has(QuotedVariables) {
		l.scanWord()
		return Variable
	}
	if c := l.peek(0); c == '\'' || c == '"' || c == '`' {
		l.scanQuoted(c)
	} else {
		l.skipWhile(func(c byte) bool { return l.inName(c) || c == '.' })
	}
	return Variable
}

func (l *lexer) scanParameter() Kind {
	l.pos++
	if l.text[l.start] == '?' {
		l.skipWhile(isDigit)
		return Variable
	}
	l.scanWord()
	// SQLite takes $name(anything) and $name::more as one token, quotes included.
	if l.pos == l.start+1 || l.peek(0) == '(' || l.peek(0) == ':' {
		l.fail("a malformed parameter")
	}
	return Variable
}

const operatorCharacters = "+-*/<>=~!@#%^&|`?"

func (l *lexer) scanSymbol() Kind {
	c := l.peek(0)
	switch {
	case c == '.' && l.Has(DotLines) && l.aloneOnLine():
		l.fail("a line with only a dot, which is a command of the client")
	case strings.IndexByte("(),.;[]{}", c) >= 0:
		l.pos++
	case l.at("::"), l.at(":="):
		l.pos += 2
	case c == ':':
		l.pos++
	case strings.IndexByte(operatorCharacters, c) < 0:
		l.fail(fmt.Sprintf("the character %q outside quotes", c))
	case l.Has(CustomOperators):
		l.scanCustomOperator()
	default:
		l.pos += l.operatorLength()
	}
	return Symbol
}

func (l *lexer) aloneOnLine() bool {
	const blanks = " \t\r"
	return strings.HasSuffix(strings.TrimRight(l.text[:l.pos], blanks), "\n") &&
		strings.HasPrefix(strings.TrimLeft(l.text[l.pos+1:], blanks), "\n")
}

func (l *lexer) operatorLength() int {
	for _, operator := range [...]string{"<=>", "->>", "->", "<=", ">=", "<>", "!=", "^=", "==", "=>", "!<", "!>", "<<", ">>", "||", "&&"} {
		if l.at(operator) {
			return len(operator)
		}
	}
	return 1
}

// scanCustomOperator follows PostgreSQL: an operator stops before a comment,
// and one made of standard characters alone leaves its final signs to the operand.
func (l *lexer) scanCustomOperator() {
	const longest = 63
	for l.pos++; strings.IndexByte(operatorCharacters, l.peek(0)) >= 0 && !l.at("--") && !l.at("/*"); l.pos++ {
		if l.pos-l.start >= longest {
			l.fail("an operator that is too long")
			return
		}
	}
	if operator := l.text[l.start:l.pos]; !strings.ContainsAny(operator, "~!@#%^&|`?") {
		l.pos = l.start + max(1, len(strings.TrimRight(operator, "+-")))
	}
}
