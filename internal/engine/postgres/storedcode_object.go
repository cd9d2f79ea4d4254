package postgres

import (
	"encoding/hex"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// codeFacts holds the facts of a [codeRow]. Each type of object sets its own.
type codeFacts struct {
	Function                               *functionFacts
	Definer                                string
	Settings                               []string
	Body                                   string // in hex
	IsParsed                               bool   // the body is BEGIN ATOMIC or RETURN, which is stored as a tree
	InSearchPath, AcceptsValue, AcceptsRow bool
	ReturnsNoText, IsImmutable             bool

	RunsProgram, IsExtensionView bool
	IsPrivileged                 bool
	Trigger                      implicitTrigger
}

type functionFacts struct {
	IsBuiltIn, IsExtension, IsVolatile, IsTrustedLanguage bool
	Language, Symbol, Library                             string
}

// A treeReference is a function, relation or type in a parse tree.
type treeReference struct {
	Kind, ID, Schema, Name string
	IsBuiltIn              bool
	Function               *functionFacts
}

func (row *codeRow) buildObject() *storedcode.Object {
	facts := &row.Facts
	object := &storedcode.Object{
		Type: *row.Type, Schema: row.Schema, Name: row.Name, ID: row.ID,
		InSearchPath: facts.InSearchPath, Definer: facts.Definer, ReturnsNoText: facts.ReturnsNoText,
	}
	for _, reference := range row.References {
		addTreeReference(object, reference, facts.IsExtensionView)
	}
	switch {
	case facts.RunsProgram:
		object.Hazard = "runs a program on the server"
	case facts.IsPrivileged:
		object.Hazard = "may lock tables, signal other sessions or reach files"
	case facts.Function != nil:
		describeFunction(object, facts)
	}
	return object
}

// addTreeReference decides built-in and C functions at once, which keeps them out of the precondition.
func addTreeReference(object *storedcode.Object, found treeReference, inExtensionView bool) {
	reference := storedcode.Reference{Schema: found.Schema, Name: found.Name}
	switch found.Kind {
	case "relation":
		reference.Key = storedcode.Key{Kind: storedcode.RelationID, Name: found.ID}
		if found.IsBuiltIn {
			reference.IsSystem, reference.Hazard = true, descriptor().Dialect().FindTableDenial(found.Schema, found.Name)
		}
	case "function":
		facts := *found.Function
		reference.Key, reference.ID = storedcode.Key{Kind: storedcode.Routine, Name: found.Name}, found.ID
		object.Words = append(object.Words, strings.ToLower(found.Name))
		// An extension's view is its interface for reading, whatever its functions declare.
		facts.IsVolatile = facts.IsVolatile && !inExtensionView
		if object.Type == storedcode.TableDefinition {
			if facts.IsVolatile && facts.Language == "c" {
				return
			}
			reference.Form = storedcode.PlanTimeCall
		}
		if facts.IsBuiltIn || facts.Language == "c" {
			if reference.Hazard = facts.findHazard(found.Name); reference.Hazard == "" {
				return
			}
		}
	default:
		object.Words = append(object.Words, strings.ToLower(found.Name))
		return
	}
	object.References = append(object.References, reference)
}

var harmlessNames = sync.OnceValue(func() []string {
	return slices.Sorted(strings.FieldsSeq(knownFunctions + " " + harmlessVolatile))
})

// findHazard returns why a function may not run, whatever its body holds. Only
// the server and its extensions are believed when they declare a function stable.
func (f functionFacts) findHazard(name string) string {
	dialect := descriptor().Dialect()
	if reason := dialect.FindFunctionDenial(name); reason != "" {
		return reason
	}
	_, isHarmless := slices.BinarySearch(harmlessNames(), name)
	switch {
	case f.IsBuiltIn, f.Language == "c" && f.IsExtension:
		library := strings.TrimSuffix(path.Base(f.Library), path.Ext(f.Library))
		for _, alias := range []string{f.Symbol, library} {
			if reason := dialect.FindFunctionDenial(alias); reason != "" && !isHarmless {
				return reason
			}
		}
		if f.IsVolatile && !isHarmless {
			return "is volatile native code, whose effects a read-only transaction does not contain"
		}
	case f.Language == "c":
		return "is native code outside an extension, whose effects a read-only transaction does not contain"
	case !f.IsTrustedLanguage && f.Language != "internal":
		return "is written in the untrusted language " + f.Language
	}
	return ""
}

func describeFunction(object *storedcode.Object, facts *codeFacts) {
	function := facts.Function
	object.Forms = storedcode.Call
	// The planner evaluates immutable functions, including those in a SQL function that it inlines.
	if facts.IsImmutable || function.Language == "sql" {
		object.Forms |= storedcode.PlanTimeCall
	}
	if facts.AcceptsValue {
		object.Forms |= storedcode.ValueAttribute
	}
	if facts.AcceptsValue && facts.AcceptsRow {
		object.Forms |= storedcode.RowAttribute
	}
	object.Hazard = function.findHazard(object.Name)
	switch {
	case object.Hazard != "":
	case function.IsBuiltIn, function.Language == "c", function.Language == "internal":
		if len(object.References) == 0 {
			object.Type = storedcode.Alias // it reads no table
		}
	case function.Language == "sql", function.Language == "plpgsql":
		text, _ := hex.DecodeString(facts.Body) // the server encoded it
		scanFunctionBody(object, strings.ToValidUTF8(string(text), "\uFFFD"), facts.IsParsed)
	default:
		object.Opaque = "is written in " + function.Language
	}
	for _, setting := range facts.Settings {
		name, value, _ := strings.Cut(lexer.Lower(setting), "=")
		if isProtectedSetting(name) && value != "on" && value != "true" {
			object.Hazard = "sets " + name
		}
	}
}

// isProtectedSetting reports whether turning a setting off would end the
// read-only mode, or change where the strings in other bodies end.
func isProtectedSetting(name string) bool {
	return name == "transaction_read_only" || name == "standard_conforming_strings"
}

// scanFunctionBody adds what a body in SQL or PL/pgSQL refers to. The references
// of a parsed body come from its tree, so only its words are taken.
func scanFunctionBody(object *storedcode.Object, text string, isParsed bool) {
	body := storedcode.ScanBody(text, lexicalSyntax, lexer.Lower)
	if body == nil || body.FindPhrase("UESCAPE") != "" {
		object.Opaque = storedcode.CannotBeLexed
		return
	}
	// PL/pgSQL converts values on assignment, with no cast in the text.
	object.Words = append(append(object.Words, "::"), body.Words...)
	object.HasStar = body.HasStar || usesWholeRows(body)
	if isParsed {
		return
	}
	dialect := descriptor().Dialect()
	for _, name := range body.Names {
		schema, last := name.Qualifier(1), name.Last().Text
		switch {
		case name.IsCall:
			reference := newRoutineReference(schema, last, storedcode.Call)
			reference.Hazard = dialect.FindFunctionDenial(last)
			object.References = append(object.References, reference)
		case name.IsField, len(name.Parts) > 1:
			// In a chain such as (x).f.g, every part after the first may be a call.
			for i, part := range name.Parts {
				if i > 0 || name.IsField {
					object.References = append(object.References, newRoutineReference("", part.Text, storedcode.ValueAttribute))
				}
			}
		}
		if name.IsTable {
			object.References = append(object.References, storedcode.Reference{
				Key: storedcode.Key{Kind: storedcode.NestedRelation, Name: last}, Schema: schema, Name: last,
			})
		}
	}
	for i := range body.Tokens {
		switch command := findCommand(body, i); command {
		case "":
		case "EXECUTE", "DO":
			object.Opaque = storedcode.RunsDynamicSQL
		default:
			object.Hazard = "runs " + command + ", a command that a read-only transaction does not contain"
		}
	}
	if slices.ContainsFunc(body.Words, isProtectedSetting) {
		object.Hazard = "can change a setting that the read-only mode depends on"
	}
}

// usesWholeRows reports whether a body uses a table or its alias as a value, or renames its columns.
func usesWholeRows(body *storedcode.Body) bool {
	const clauseWords = "CROSS END EXCEPT FETCH FOR FULL HAVING INNER INTERSECT INTO LEFT LIMIT LOOP OFFSET ON RIGHT SET UNION USING VALUES WINDOW"
	isRow := map[string]bool{}
	aliasIndex := -1 // of the token at which the last table's alias would be
	var values []string
	for _, name := range body.Names {
		switch {
		case name.IsTable:
			isRow[name.Last().Text], aliasIndex = true, name.Next
		case name.First == aliasIndex && body.Key(name.First) == "AS":
			aliasIndex++
		case name.First == aliasIndex && !body.HasKey(name.First, strings.Fields(clauseWords)...):
			if name.IsCall {
				return true
			}
			isRow[name.Last().Text] = true
		case body.Key(name.Next) == "AS" && body.Key(name.Next+1) == "(":
			// It declares a CTE.
		case len(name.Parts) == 1 && !name.IsCall && body.Key(name.Next) != "%": // as in t%ROWTYPE
			values = append(values, name.Last().Text)
		}
	}
	return slices.ContainsFunc(values, func(value string) bool { return isRow[value] })
}

// findCommand returns the command that starts at a token, if it runs dynamic SQL
// or has effects in a read-only transaction. The server itself stops DML and DDL.
func findCommand(body *storedcode.Body, index int) string {
	key := body.Key(index)
	// Most commands' names are not reserved, and may be variables or columns.
	isOperand := body.HasKey(index+1, ":=", "=", ".", "[", ",", ")", "::", "||", "END", "WHEN", "ELSE")
	startsStatement := index == 0 || body.HasKey(index-1, ";", "BEGIN", "THEN", "ELSE", "LOOP")
	switch {
	case body.IsQualified(index), isOperand:
		return ""
	case key == "EXECUTE":
		return key
	case !startsStatement:
		return ""
	case key == "LOAD" && body.Tokens[index+1].Kind == lexer.String, key == "ALTER" && body.Key(index+1) == "SYSTEM":
		return strings.TrimSpace(key + " " + body.Key(index+1))
	case body.HasKey(index, "DO", "COPY", "LOCK", "CHECKPOINT", "ANALYZE", "ANALYSE", "VACUUM", "CLUSTER", "REINDEX", "REPACK", "PREPARE", "DEALLOCATE", "DISCARD"):
		return key
	}
	return ""
}
