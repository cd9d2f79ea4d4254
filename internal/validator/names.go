package validator

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/parser"
)

// A nameChecker applies a dialect's deny lists to the names in one statement.
// It implements [parser.NameChecker].
type nameChecker struct {
	*Dialect
	sql            string
	allowFunctions []string
}

func (c *nameChecker) IsAllowed(name ast.Name) bool { return IsFunctionAllowed(c.allowFunctions, name) }

// IsFunctionAllowed reports whether an entry of allowFunctions names a function.
func IsFunctionAllowed(allowFunctions []string, name ast.Name) bool {
	return slices.ContainsFunc(allowFunctions, func(entry string) bool {
		expected := strings.Split(entry, ".")
		return len(expected) <= len(name.Parts) &&
			slices.EqualFunc(expected, name.Parts[len(name.Parts)-len(expected):], func(text string, part ast.Ident) bool {
				return strings.EqualFold(strings.Trim(text, "\"`[] "), part.Text)
			})
	})
}

func (c *nameChecker) IsDeniedFunction(word string) bool {
	return findDenied(c.deniedFunctions, "", word) != nil
}

// CheckFunction refuses a function on the deny list, whatever its schema.
func (c *nameChecker) CheckFunction(name ast.Name) *fault.Error {
	parts := name.Parts
	if !c.has(parser.BareCalls) { // the engine has no packages
		parts = parts[len(parts)-1:]
	}
	for _, part := range parts {
		if denied := findDenied(c.deniedFunctions, "", Skeleton(part.Text)); denied != nil {
			return RefuseFunction(c.sql, name, denied.reason)
		}
	}
	return nil
}

func (c *nameChecker) CheckUnknownCall(name ast.Name) *fault.Error {
	if err := c.CheckFunction(name); err != nil || !c.has(parser.OnlyKnownCalls) {
		return err
	}
	return RefuseFunction(c.sql, name, "is not among the harmless built-ins, and a stored function can commit changes")
}

func (c *nameChecker) CheckTable(table ast.Table) *fault.Error {
	if table.Form == ast.Described { // shows no rows
		return nil
	}
	parts, schema := table.Name.Parts, ""
	if len(parts) > 1 {
		schema = Skeleton(parts[len(parts)-2].Text)
	}
	name := Skeleton(table.Name.Last().Text)
	if c.has(parser.CallsMayBeTables) && c.parser.IsKnownFunction(name) { // such as SQLite's harmless pragmas
		return nil
	}
	if denied := findDenied(c.deniedTables, schema, name); denied != nil {
		return RefuseTable(c.sql, table.Name, denied.reason)
	}
	return nil
}

// RefuseFunction is the error for a call in sql. reason completes "it ...".
func RefuseFunction(sql string, name ast.Name, reason string) *fault.Error {
	return Refuse(fault.FunctionNotAllowed, sql, name.Start, "the function %.100q is not allowed: it %s", name.String(), reason).
		WithHint("Leave the call out. If it is safe, a person can list it under allowFunctions in .mcp/dbcli.policy.yaml.")
}

// RefuseTable is the error for a system table in sql. reason completes "it ...".
func RefuseTable(sql string, name ast.Name, reason string) *fault.Error {
	return Refuse(fault.NotReadOnly, sql, name.Start, "%.100q may not be read: it %s", name.String(), reason).
		WithHint("Leave it out. If you mean a table of your own with this name, put its schema before it.")
}
