package scanner

import (
	"slices"
	"strings"
)

// A language is a programming language in which projects write settings.
type language int

const (
	python language = iota
	javascript
	php
	ruby
	elixir
)

// tokens are source code without comments. A dotted name is one token. In Python, a
// newline with the indentation after it starts each logical line.
type tokens []string

const unknownString = `"` + unknownValue + `"`

func tokenize(text string, lang language) tokens {
	var t tokens
	bracketDepth := 0
	for text != "" {
		token, length := readToken(text, lang)
		text = text[length:]
		switch {
		case token == "":
			continue
		case isOpeningBracket(token):
			bracketDepth++
		case isClosingBracket(token):
			bracketDepth = max(0, bracketDepth-1)
		case token[0] == '\n' && lang == elixir:
			token = "\n"
		case token[0] == '\n' && (lang != python || bracketDepth > 0):
			continue
		}
		t = append(t, token)
	}
	return t
}

// readToken returns the first token of text and its length. A comment or a space is an empty token.
func readToken(text string, lang language) (token string, length int) {
	hasSlashComments := lang == javascript || lang == php
	switch first := text[0]; {
	case first == ' ', first == '\t':
		return "", 1
	case strings.HasPrefix(text, "\\\n"):
		return "", 2
	case lang == php && strings.HasPrefix(text, "<?php"):
		return "", len("<?php")
	case first == '\n':
		length = len(text) - len(strings.TrimLeft(text[1:], " \t"))
	case first == '#' && lang != javascript, hasSlashComments && strings.HasPrefix(text, "//"):
		comment, _, _ := strings.Cut(text, "\n")
		return "", len(comment)
	case hasSlashComments && strings.HasPrefix(text, "/*"):
		_, rest, _ := strings.Cut(text[2:], "*/")
		return "", len(text) - len(rest)
	case !hasSlashComments && (strings.HasPrefix(text, `"""`) || strings.HasPrefix(text, "'''")):
		_, rest, _ := strings.Cut(text[3:], text[:3])
		return unknownString, len(text) - len(rest)
	case isQuote(first):
		return readString(text, first == '"' && (lang == ruby || lang == elixir))
	case isNameByte(first):
		for length < len(text) && (isNameByte(text[length]) || lang != php && text[length] == '.' && isName(text[length+1:])) {
			length++
		}
		if lang == elixir && strings.HasPrefix(text[length:], ":") {
			length++
		}
	default:
		length = 1
		for _, operator := range []string{"===", "!==", "...", "==", "!=", "=>", "||", "&&", "??", "?:", "?.", "**", "::"} {
			if strings.HasPrefix(text, operator) {
				return operator, len(operator)
			}
		}
	}
	return text[:length], length
}

// readString ends an unclosed string at its line, since its quote may be part of a regular expression.
// If hasInterpolation is true, a quote inside #{} does not end the string.
func readString(text string, hasInterpolation bool) (token string, length int) {
	isInCode := false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case hasInterpolation && strings.HasPrefix(text[i:], "#{"), c == '}':
			isInCode = c != '}'
		case c == text[0] && !isInCode:
			return text[:i+1], i + 1
		case c == '\n' && text[0] != '`':
			return unknownString, i
		}
	}
	return unknownString, len(text)
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func isNameByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func isName(token string) bool           { return token != "" && isNameByte(token[0]) }
func isString(token string) bool         { return len(token) > 1 && isQuote(token[0]) }
func isOpeningBracket(token string) bool { return token == "(" || token == "[" || token == "{" }
func isClosingBracket(token string) bool { return token == ")" || token == "]" || token == "}" }

func unquote(token string) string {
	if !isString(token) {
		return token
	}
	text := token[1 : len(token)-1]
	if !strings.Contains(text, `\`) {
		return text
	}
	return strings.NewReplacer(`\\`, `\`, `\`+token[:1], token[:1], `\$`, `$`).Replace(text)
}

// cut splits t at the first of the separators that is outside brackets. A bracket
// that closes one opened before t always ends the first part.
func (t tokens) cut(separators ...string) (before, after tokens, found bool) {
	depth := 0
	for i, token := range t {
		switch {
		case depth == 0 && slices.Contains(separators, token):
			return t[:i], t[i+1:], true
		case isOpeningBracket(token):
			depth++
		case isClosingBracket(token):
			if depth--; depth < 0 {
				return t[:i], t[i+1:], false
			}
		}
	}
	return t, nil, false
}
