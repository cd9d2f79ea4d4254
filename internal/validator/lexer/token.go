// Package lexer splits SQL into tokens exactly where a server would.
//
// Where versions of a server disagree, or its behaviour is not known, the text
// is refused: a token that ends in another place could hide a statement.
package lexer

import (
	"strings"
	"unicode/utf8"
)

// A Kind is the class of a token.
type Kind uint8

// The kinds of token. Comments and white space yield none.
const (
	End        Kind = iota // after the last token
	Word                   // a keyword or an unquoted name
	QuotedName             // with its quotes
	String                 // with its prefix and quotes
	Number
	Variable // @name, @@name, or a parameter such as $1 or ?
	Symbol   // an operator or punctuation
)

// A Span is a range of bytes in a text.
type Span struct{ Start, End int }

// A Token is one unit of SQL.
type Token struct {
	Span
	// Key is a Symbol's text, or in ASCII upper case a Word's that could be a
	// keyword. Otherwise it is empty.
	Key  string
	Kind Kind
}

// A Syntax is the set of lexical features that an engine has.
type Syntax uint32

// The lexical features. Every engine has 'strings', "names", -- and /* */.
const (
	NestedComments      Syntax = 1 << iota
	HashComments               // # to the end of the line
	SpacedDashComments         // -- starts a comment only before white space
	ReturnEndsComment          // a carriage return ends a line comment
	ReturnInDoubt              // it may or may not, so a lone one there is refused
	ExecutableComments         // the server runs /*! */ and /*M! */
	BackslashEscapes           // in every string
	DoubleQuotedStrings        // "text" is a string, not a name
	EscapeStrings              // E'\n', U&'\0041', U&"\0041", and strings continued on a new line
	DollarStrings              // $tag$text$tag$, and the parameter $1
	AlternativeQuotes          // q'[text]'
	BinaryStrings              // x'1f'
	BitStrings                 // b'01'
	NationalStrings            // n'text'
	BacktickNames              // `name`
	BracketNames               // [name]
	DoubledBrackets            // ]] within [name]
	PlainQuotedNames           // "" within "name" ends it
	DigitNames                 // a name may start with a digit
	DollarNames                // a name may start with $
	Money                      // $1.50 is a number
	HashNames                  // # is a letter
	LetterNames                // beyond ASCII only letters make names; the rest may be white space
	AtVariables                // @name and @@name
	AtInNames                  // @ is a letter after the first
	QuotedVariables            // @'name' and @a.b
	NamedParameters            // :name, $name, #name and ?1
	FloatSuffixes              // 1.5f and 1d
	DotLines                   // a line that holds only a dot is a command of the client
	CustomOperators            // any run of operator characters is one operator
	SpacedCalls                // white space may follow the name of any built-in function
)

// Has reports whether s has any of the features.
func (s Syntax) Has(features Syntax) bool { return s&features != 0 }

// An Error is a place where the text cannot be split with certainty.
type Error struct {
	Offset  int
	Problem string
	// Executable is set for a comment that the server would run.
	Executable bool
}

func (e *Error) Error() string { return e.Problem }

// Position returns the line and column of a byte offset. Both start at 1, and
// the column counts characters.
func Position(text string, offset int) (line, column int) {
	before := text[:min(max(offset, 0), len(text))]
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	return strings.Count(before, "\n") + 1, utf8.RuneCountInString(lastLine) + 1
}

// Upper changes ASCII letters alone, as servers do to find keywords.
func Upper(text string) string { return shiftCase(text, 'a', 'z') }

// Lower changes ASCII letters alone.
func Lower(text string) string { return shiftCase(text, 'A', 'Z') }

func shiftCase(text string, first, last byte) string {
	var shifted []byte
	for i := range len(text) {
		if c := text[i]; first <= c && c <= last {
			if shifted == nil {
				shifted = []byte(text)
			}
			shifted[i] = c ^ 0x20
		}
	}
	if shifted == nil {
		return text
	}
	return string(shifted)
}
