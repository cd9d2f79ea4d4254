package storedcode

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// Reasons that several engines give for an opaque object.
const (
	RunsDynamicSQL = "runs dynamic SQL"
	CannotBeLexed  = "has a definition that cannot be split into tokens"
	IsUnreadable   = "has a definition that this login cannot read"
	IsInvisible    = "this login cannot see, if it exists"
)

// A Body is the text of a routine or view, reduced to its names. Procedural
// languages are not parsed, so Names may hold keywords, variables and aliases.
// It omits no call and no table.
type Body struct {
	Tokens  []lexer.Token
	Names   []BodyName
	Words   []string // see [Object]
	HasStar bool
}

// A BodyName is a dotted name in a [Body].
type BodyName struct {
	ast.Name
	First, Next int  // the indexes of its first token and of the token after it
	IsCall      bool // a parenthesis follows
	IsTable     bool // it is in the position of a table
	IsField     bool // a dot precedes
}

// Qualifier returns the part at distance before the last one, or "".
func (n BodyName) Qualifier(distance int) string {
	if distance >= len(n.Parts) {
		return ""
	}
	return n.Parts[len(n.Parts)-1-distance].Text
}

// A scope is the state of the scanner inside one pair of brackets.
type scope struct {
	isQuery bool // FROM starts a clause here, unlike in EXTRACT(x FROM y)
	inFrom  bool
	isWrite bool // a DELETE or MERGE, in which USING lists tables
}

type bodyScanner struct {
	*Body
	text         string
	fold         func(string) string
	scopes       []scope
	expectsTable bool
}

// ScanBody returns nil if text cannot be split into tokens with certainty. fold,
// if not nil, changes an unquoted name as the server does.
func ScanBody(text string, syntax lexer.Syntax, fold func(string) string) *Body {
	tokens, _, err := lexer.Split(syntax, text)
	if err != nil {
		return nil
	}
	s := bodyScanner{Body: &Body{Tokens: tokens}, text: text, fold: fold, scopes: []scope{{isQuery: true}}}
	for i := 0; i < len(tokens); {
		switch {
		case tokens[i].Kind == lexer.Symbol:
			s.scanSymbol(i)
			i++
		case s.scanClauseKeyword(i):
			i++
		case s.isName(i):
			name, ok := s.scanName(i)
			if !ok {
				return nil
			}
			s.Names = append(s.Names, name)
			i = name.Next
		default:
			s.expectsTable = false
			i++
		}
	}
	s.Words = sortUnique(s.Words)
	s.HasStar = s.HasStar || s.FindPhrase("NATURAL") != ""
	return s.Body
}

// Key returns the key of the token at index, or "" if there is none.
func (b *Body) Key(index int) string {
	if index < 0 || index >= len(b.Tokens) {
		return ""
	}
	return b.Tokens[index].Key
}

// HasKey reports whether the token at index has one of keys.
func (b *Body) HasKey(index int, keys ...string) bool { return slices.Contains(keys, b.Key(index)) }

// FindPhrase returns the first of phrases that occurs, unqualified, in the body.
// A phrase is token keys separated by spaces, in which ; also matches the end.
func (b *Body) FindPhrase(phrases ...string) string {
	for _, phrase := range phrases {
		keys := strings.Fields(phrase)
		for i := range len(b.Tokens) - len(keys) + 1 {
			if !b.IsQualified(i) && slices.EqualFunc(keys, b.Tokens[i:i+len(keys)], matchesKey) {
				return strings.TrimSuffix(phrase, " ;")
			}
		}
	}
	return ""
}

// ReturnsNoText reports whether a CREATE FUNCTION statement declares a boolean, a number or a time as its result.
func (b *Body) ReturnsNoText() bool {
	index := slices.IndexFunc(b.Tokens, func(token lexer.Token) bool { return token.Key == "RETURNS" })
	return b.Key(index-1) == ")" && IsNonTextType(b.Key(index+1))
}

// IsNonTextType reports whether a type's name, in upper case, is that of a boolean, a number or a time.
func IsNonTextType(name string) bool {
	const types = "BIGINT BIT DATE DATETIME DATETIME2 DECIMAL DOUBLE FLOAT INT MEDIUMINT MONEY NUMERIC REAL SMALLINT TIME TIMESTAMP TINYINT YEAR"
	return slices.Contains(strings.Fields(types), name)
}

// IsQualified reports whether a dot precedes the token at index, so that it is no keyword.
func (b *Body) IsQualified(index int) bool { return b.Key(index-1) == "." }

func matchesKey(key string, token lexer.Token) bool {
	return key == token.Key || key == ";" && token.Kind == lexer.End
}

func (s *bodyScanner) isName(index int) bool {
	return index < len(s.Tokens) && (s.Tokens[index].Kind == lexer.Word || s.Tokens[index].Kind == lexer.QuotedName)
}

func (s *bodyScanner) scanSymbol(index int) {
	current := &s.scopes[len(s.scopes)-1]
	expectedTable := s.expectsTable
	s.expectsTable = false
	switch key := s.Key(index); key {
	case "(", "[", "{":
		s.scopes = append(s.scopes, scope{isQuery: expectedTable, inFrom: expectedTable})
		s.expectsTable = expectedTable
	case ")", "]", "}":
		s.scopes = s.scopes[:max(1, len(s.scopes)-1)]
	case ",":
		s.expectsTable = current.inFrom
	case ".":
		s.expectsTable = expectedTable
	case ";":
		*current = scope{isQuery: true}
	default:
		s.Words = append(s.Words, key)
		isSelectItem := s.Key(index-1) == "." || s.Key(index-1) != "(" && s.HasKey(index+1, "FROM", "INTO", ",")
		s.HasStar = s.HasStar || key == "*" && isSelectItem
	}
}

// scanClauseKeyword tracks the FROM clause. Only words that every engine
// reserves may end it, since an alias must not hide the tables after it.
func (s *bodyScanner) scanClauseKeyword(index int) bool {
	current := &s.scopes[len(s.scopes)-1]
	switch key := s.Key(index); {
	case s.IsQualified(index):
		return false
	case key == "SELECT", key == "WHERE", s.HasKey(index, "GROUP", "ORDER") && s.Key(index+1) == "BY" && s.Key(index-1) != "FOR":
		current.isQuery = current.isQuery || key == "SELECT"
		current.inFrom, s.expectsTable = false, false
	case key == "FROM" && (!current.isQuery || s.Key(index-1) == "DISTINCT" && s.HasKey(index-2, "IS", "NOT")):
		s.expectsTable = false
	case key == "FROM", key == "JOIN", key == "USING" && current.isWrite:
		current.inFrom, s.expectsTable = true, true
	case key == "TABLE" && s.Key(index+1) != "(":
		s.expectsTable, s.HasStar = true, true
	default:
		return false
	}
	return true
}

func (s *bodyScanner) scanName(first int) (name BodyName, ok bool) {
	name = BodyName{First: first, IsTable: s.expectsTable, IsField: s.IsQualified(first)}
	for i := first; ; {
		part, ok := s.decodeIdentifier(s.Tokens[i])
		if !ok {
			return name, false
		}
		name.Parts = append(name.Parts, part)
		s.Words = append(s.Words, strings.ToLower(part.Text))
		name.Span, name.Next = lexer.Span{Start: s.Tokens[first].Start, End: s.Tokens[i].End}, i+1
		if s.Key(i+1) == "." && s.Key(i+2) == "." && s.isName(i+3) { // database..table
			name.Parts = append(name.Parts, ast.Ident{})
			i++
		}
		if s.Key(i+1) != "." || !s.isName(i+2) {
			break
		}
		i += 2
	}
	name.IsCall = s.Key(name.Next) == "("

	// Each of these words is a keyword on some engines, and a name on the others.
	current := &s.scopes[len(s.scopes)-1]
	current.isQuery = current.isQuery || s.HasKey(first, "UPDATE", "DELETE")
	current.isWrite = current.isWrite || s.HasKey(first, "DELETE", "MERGE")
	s.expectsTable = name.IsTable && s.HasKey(first, "ONLY", "LATERAL", "OJ") ||
		current.inFrom && s.HasKey(first, "STRAIGHT_JOIN", "APPLY") ||
		s.Key(first) == "UPDATE" || s.Key(first) == "INTO" && s.HasKey(first-1, "INSERT", "MERGE")
	return name, true
}

func (s *bodyScanner) decodeIdentifier(token lexer.Token) (identifier ast.Ident, ok bool) {
	text := s.text[token.Start:token.End]
	if token.Kind == lexer.QuotedName {
		text, ok = lexer.Unquote(text)
		return ast.Ident{Text: text, Quoted: true}, ok
	}
	if s.fold != nil {
		text = s.fold(text)
	}
	return ast.Ident{Text: text}, true
}
