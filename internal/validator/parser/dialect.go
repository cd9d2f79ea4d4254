package parser

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A Feature is a way in which an engine reads names that its grammar cannot express.
type Feature uint32

// The features.
const (
	FoldsToLower      Feature = 1 << iota // unquoted names
	FoldsToUpper                          // unquoted names
	ClipsNames                            // names end after 63 bytes
	TrimsNames                            // final spaces in a name are ignored
	EmptyNameParts                        // db..table
	StringAliases                         // SELECT a 'b'
	StringNames                           // FROM 'table', and 'table'.'column'
	AnyWordLabels                         // a reserved word is a name after a dot or AS
	BareLabels                            // and as an output's alias without AS
	TypedLiterals                         // any type name may precede a string
	AliasAssignment                       // SELECT alias = value
	InTable                               // x IN t
	CallsMayBeTables                      // FROM t(...) can read a table t
	Methods                               // column.method(...)
	AttributeCalls                        // (x).f and t.f can call f(x) and f(t)
	BareCalls                             // package.f calls f, with no parentheses
	OnlyKnownCalls                        // other functions could commit, so they are refused
	FourPartLinks                         // server.db.schema.table reaches another server
	AlwaysRecursive                       // a CTE sees itself without RECURSIVE
	ForwardCTEs                           // a recursive WITH shows each CTE the later ones
	NestedCTEsInDoubt                     // the CTEs of a nested WITH may not see those of outer ones
	CTEsIgnoreCase                        // CTE names match in any ASCII letter case
)

// Rules are one engine's SQL, as data. Lists are separated by white space and
// ignore letter case.
type Rules struct {
	Syntax   lexer.Syntax
	Features Feature
	// Grammar adds to and replaces the rules of the standard grammar. Package
	// grammar describes the notation, and standard.go the rules to replace.
	Grammar string

	// JoinStyle is the column order of NATURAL and USING joins.
	JoinStyle ast.JoinStyle

	// Reserved words are never unquoted names. ClauseWords are names, but not
	// aliases without AS where a clause could start.
	Reserved, ClauseWords string
	// Foreign tells, for a word or symbol of other engines' SQL, what to write instead.
	Foreign map[string]string
	// KeyAliases are the names that stand for a table's key column.
	KeyAliases string

	// OneRowTable has no columns but those in Known, so with BareCalls any other
	// name that is selected from it is a call.
	OneRowTable string

	// Known lists the harmless built-in functions, which may be qualified with
	// SystemSchema. An entry that starts with a dot is a method or a field.
	Known, SystemSchema string
	// SpaceSensitiveFunctions lists the built-ins that a space before the parenthesis turns into
	// calls of stored functions.
	SpaceSensitiveFunctions string
}

// A Dialect holds one engine's rules, ready for use. It is safe for concurrent use.
type Dialect struct {
	syntax       lexer.Syntax
	features     Feature
	joinStyle    ast.JoinStyle
	rules        rules
	words        map[string]wordClass // by upper-case text
	systemSchema string
	oneRowTable  string
	foreign      map[string]string
}

type wordClass uint8

const (
	reservedWord wordClass = 1 << iota
	clauseWord
	keyAlias
	knownFunction
	spaceSensitiveFunction
	aggregateFunction
)

// NewDialect compiles rules. It panics if their grammar is malformed.
func NewDialect(r Rules) *Dialect {
	d := &Dialect{
		syntax:       r.Syntax,
		features:     r.Features,
		joinStyle:    r.JoinStyle,
		rules:        compileRules(r.Grammar),
		words:        make(map[string]wordClass, len(r.Known)/8),
		systemSchema: lexer.Upper(r.SystemSchema),
		oneRowTable:  lexer.Upper(r.OneRowTable),
		foreign:      r.Foreign,
	}
	d.classify(standardReserved+" "+r.Reserved, reservedWord)
	d.classify(standardClauseWords+" "+r.ClauseWords, clauseWord)
	d.classify(r.KeyAliases, keyAlias)
	d.classify(r.Known, knownFunction)
	d.classify(r.SpaceSensitiveFunctions, spaceSensitiveFunction)
	d.classify(aggregateFunctions, aggregateFunction)
	return d
}

// WithSyntax returns a copy of d that has other lexical rules.
func (d *Dialect) WithSyntax(syntax lexer.Syntax) *Dialect {
	variant := *d
	variant.syntax = syntax
	return &variant
}

func (d *Dialect) classify(words string, class wordClass) {
	for word := range strings.FieldsSeq(lexer.Upper(words)) {
		d.words[word] |= class
	}
}

func (d *Dialect) has(features Feature) bool { return d.features&features != 0 }

// IsKnownFunction reports whether [Rules.Known] lists name, which must be in upper case.
func (d *Dialect) IsKnownFunction(name string) bool { return d.words[name]&knownFunction != 0 }
