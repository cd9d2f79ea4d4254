package validator

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
)

// Rules are one engine's SQL, as data. Lists are separated by white space and
// ignore letter case.
type Rules struct {
	parser.Rules

	// DeniedFunctions match any part of a function's name, and DeniedTables are
	// name or schema.name; the latter matches the name unqualified too.
	DeniedFunctions, DeniedTables []Denial
	// DeniedHints are the words that an optimizer hint must not hold.
	DeniedHints string
	// CheckTree, if set, refuses what names alone cannot decide, such as an argument.
	CheckTree func(*ast.Statement) error
}

// A Denial refuses names, in which * stands for any text, for one reason.
type Denial struct {
	Reason string // completes "it ...", as in "reads files on the server"
	Names  string
	// Qualified limits a denial of tables to references that name the schema.
	Qualified bool
}

// Reasons that several engines share.
const (
	ReachesFiles     = "reaches files on the server"
	ReachesNetwork   = "reaches other servers"
	ReachesSessions  = "acts on other connections"
	TakesLocks       = "takes or releases locks"
	ChangesState     = "changes settings or state that a rollback does not restore"
	Waits            = "only waits or burns time"
	RunsText         = "runs SQL or a program that cannot be checked"
	ShowsCredentials = "reveals password hashes or stored credentials"
)

// Next steps for [Rules.Foreign] that several engines share.
const (
	InsteadOfQualify = "Select the window function in a subquery, and filter on it outside."
	InsteadOfColons  = "Write CAST(value AS type)."
	InsteadOfILike   = "Write LOWER(value) LIKE 'pattern'."
)

// A Dialect holds one engine's compiled rules. It is safe for concurrent use.
type Dialect struct {
	parser          *parser.Dialect
	syntax          lexer.Syntax
	features        parser.Feature
	deniedFunctions []deniedName
	deniedTables    []deniedName
	deniedHints     []string
	checkTree       func(*ast.Statement) error
}

// NewDialect compiles rules. It panics if their grammar is malformed.
func NewDialect(rules Rules) *Dialect {
	return &Dialect{
		parser:          parser.NewDialect(rules.Rules),
		syntax:          rules.Syntax,
		features:        rules.Features,
		deniedFunctions: compileDenials(rules.DeniedFunctions),
		deniedTables:    compileDenials(rules.DeniedTables),
		deniedHints:     strings.Fields(lexer.Upper(rules.DeniedHints)),
		checkTree:       rules.CheckTree,
	}
}

func (d *Dialect) has(features parser.Feature) bool { return d.features&features != 0 }
