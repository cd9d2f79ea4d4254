package postgres

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// maxTokenColumn is the last column at which a token starts. libpq reports an
// error's position only as a caret under the line, and drops the start of the
// line if the caret is past column 50.
const maxTokenColumn = 48

// An encodedSQL is SQL rebuilt from its tokens so that psql can only pass it on.
//
// It has no comment, semicolon, psql variable, dollar quote or control
// character other than LF, and its parentheses are balanced. A backslash occurs
// only in a numeric escape inside quotes. psql and the server therefore read the
// same tokens under every setting, and the text cannot leave enclosing parentheses.
type encodedSQL struct {
	text      string
	lineCount int
	tokens    []lexer.Token   // of the source, without the final End
	positions []tokenPosition // parallel to tokens
	// hasPlainBackslash is set if the source has a backslash in a string that
	// depends on standard_conforming_strings.
	hasPlainBackslash bool
}

// A tokenPosition is a zero-based position in [encodedSQL.text].
type tokenPosition struct{ line, column int }

// encodeSQL returns a [*engine.SQLError] if source is not one lexically complete statement.
func encodeSQL(source string) (encodedSQL, error) {
	tokens, _, lexErr := lexer.Split(descriptor().SQLRules.Syntax, source)
	if lexErr != nil {
		return encodedSQL{}, newSyntaxError(lexErr.Problem, lexErr.Offset)
	}
	tokens = tokens[:len(tokens)-1]
	if err := checkNesting(tokens); err != nil {
		return encodedSQL{}, err
	}
	encoded := encodedSQL{lineCount: 1, tokens: tokens, positions: make([]tokenPosition, len(tokens))}
	var text strings.Builder
	text.Grow(len(source) + len(source)/8)
	lineStart, isLineASCII := 0, true
	for i, token := range tokens {
		original := source[token.Start:token.End]
		spelling, err := encodeToken(source, tokens[i:])
		if err != nil {
			return encodedSQL{}, err
		}
		if i > 0 {
			previous := tokens[i-1]
			if previous.Kind == lexer.String && token.Kind == lexer.String {
				text.WriteString("/**/") // a line break alone would concatenate them
			}
			needsSpace := previous.End < token.Start || previous.Key == ":" || spelling != original
			// The caret counts display columns, which equal bytes only for ASCII.
			isLineFull := text.Len()-lineStart >= maxTokenColumn || !isLineASCII
			switch {
			case isLineFull && (needsSpace || previous.Kind == lexer.Symbol && token.Kind != lexer.Symbol && previous.Key != "."):
				text.WriteByte('\n')
				encoded.lineCount++
				lineStart, isLineASCII = text.Len(), true
			case needsSpace:
				text.WriteByte(' ')
			}
		}
		encoded.positions[i] = tokenPosition{line: encoded.lineCount - 1, column: text.Len() - lineStart}
		text.WriteString(spelling)
		isLineASCII = isLineASCII && !strings.ContainsFunc(spelling, func(r rune) bool { return r > '~' })
		if original[0] == '\'' && strings.Contains(original, `\`) {
			encoded.hasPlainBackslash = true
		}
	}
	encoded.text = text.String()
	return encoded, nil
}

func checkNesting(tokens []lexer.Token) error {
	var openOffsets []int
	for _, token := range tokens {
		switch token.Key {
		case ";":
			return newSyntaxError("a semicolon inside the statement", token.Start)
		case "(":
			openOffsets = append(openOffsets, token.Start)
		case ")":
			if len(openOffsets) == 0 {
				return newSyntaxError("a closing parenthesis that has no opening one", token.Start)
			}
			openOffsets = openOffsets[:len(openOffsets)-1]
		}
	}
	if len(openOffsets) > 0 {
		return newSyntaxError("a parenthesis that is not closed", openOffsets[0])
	}
	return nil
}

func newSyntaxError(problem string, offset int) error {
	return &engine.SQLError{Message: "syntax error: " + problem, Position: offset + 1}
}

// findSourcePosition returns the [engine.SQLError.Position] of the token that
// starts at position, or zero if none does.
func (e encodedSQL) findSourcePosition(position tokenPosition) int {
	for i, candidate := range e.positions {
		if candidate == position {
			return e.tokens[i].Start + 1
		}
	}
	return 0
}

// buildActivityComment returns a comment with the start of the statement.
// pg_stat_activity keeps 1,024 bytes of a message, which the setup would otherwise fill.
func (e encodedSQL) buildActivityComment() string {
	const maxBytes = 500
	excerpt := strings.ToValidUTF8(e.text[:min(len(e.text), maxBytes)], "")
	return "/* " + strings.Map(func(r rune) rune {
		if r == '/' || r == '\\' || r == '\n' {
			return ' '
		}
		return r
	}, excerpt) + " */"
}
