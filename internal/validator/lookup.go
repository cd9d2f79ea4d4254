package validator

import "github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"

// FindFunctionDenial returns the reason for which the deny list refuses a
// function's unqualified name, or "".
func (d *Dialect) FindFunctionDenial(name string) string {
	return findDenialReason(d.deniedFunctions, "", name)
}

// FindTableDenial returns the reason for which the deny list refuses a table, or "".
func (d *Dialect) FindTableDenial(schema, name string) string {
	return findDenialReason(d.deniedTables, schema, name)
}

// IsKnownFunction reports whether name is on the list of harmless built-ins.
func (d *Dialect) IsKnownFunction(name string) bool {
	return d.parser.IsKnownFunction(lexer.Upper(name))
}

func findDenialReason(list []deniedName, schema, name string) string {
	if denied := findDenied(list, Skeleton(schema), Skeleton(name)); denied != nil {
		return denied.reason
	}
	return ""
}
