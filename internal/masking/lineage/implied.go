package lineage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// getImpliedName returns the name that the server gives item, or "" if item has an alias.
// declaredName is the name of the column that item selects, if it is a column.
func (a *analyzer) getImpliedName(item ast.SelectItem, declaredName string) string {
	e := item.Expr
	switch {
	case item.Alias.Text != "":
		return ""
	case e.Kind == ast.ColumnRef && a.KeepsDeclaredNames && declaredName != "":
		return declaredName
	case e.Kind == ast.ColumnRef:
		return a.stmt.Columns[e.Index].Name.Last().Text
	case a.RowTypes:
		name, _ := a.derivePostgresName(e)
		return cmp.Or(name, "?column?")
	}
	if text, isString := a.stmt.StringValue(e); isString && text != "" && !a.KeepsDeclaredNames && !a.FoldsNames { // MySQL omits the quotes
		return text
	}
	return a.stmt.Text(item.ExprSpan)
}

// derivePostgresName returns the name that PostgreSQL gives a common kind of expression,
// or "". A name that is a fallback gives way to that of an enclosing cast or CASE.
func (a *analyzer) derivePostgresName(e *ast.Expr) (name string, isFallback bool) {
	a.charge(1)
	switch e.Kind {
	case ast.ColumnRef, ast.Field:
		return a.stmt.Columns[e.Index].Name.Last().Text, false
	case ast.Literal: // as in interval '1 day'
		if first := a.stmt.TokensIn(e.Span)[0]; first.Kind == lexer.Word && !slices.Contains([]string{"NULL", "TRUE", "FALSE"}, first.Key) {
			return getPostgresTypeName(strings.ToLower(first.Key)), first.End < e.End
		}
	case ast.FunctionCall:
		if e.Call.BuiltIn == "TRIM" {
			return cmp.Or(map[string]string{"LEADING": "ltrim", "TRAILING": "rtrim"}[a.stmt.TokensIn(e.Span)[2].Key], "btrim"), false
		}
		return e.Call.Name.Last().Text, false
	case ast.Cast:
		if name, isFallback := a.derivePostgresName(e.Operands[0]); !isFallback {
			return name, false
		}
		return getPostgresTypeName(a.stmt.Types[e.Index].Last().Text), true
	case ast.Case:
		if hasElse := len(e.Operands)%2 == 1; hasElse {
			if name, isFallback := a.derivePostgresName(e.Operands[len(e.Operands)-1]); !isFallback {
				return name, false
			}
		}
		return "case", true
	case ast.Exists:
		return "exists", false
	case ast.Row:
		return "row", false
	case ast.Subquery:
		if block := e.Query.Terms[0].Block; block != ast.None && len(a.stmt.Blocks[block].Select) == 1 {
			item := a.stmt.Blocks[block].Select[0]
			name, _ := a.derivePostgresName(item.Expr)
			return cmp.Or(item.Alias.Text, name), false
		}
	case ast.Operation:
		if tokens := a.stmt.TokensIn(e.Span); len(tokens) == 1 && tokens[0].Kind == lexer.Word { // as in current_date
			return strings.ToLower(tokens[0].Key), false
		}
		switch e.Operator {
		case "ARRAY", "CASE":
			return strings.ToLower(e.Operator), e.Operator == "CASE"
		case "AT":
			return "timezone", false
		case "COLLATE", "[":
			return a.derivePostgresName(e.Operands[0])
		}
	}
	return "", true
}

// getPostgresTypeName returns the catalog's name for a type that the grammar spells otherwise.
func getPostgresTypeName(written string) string {
	switch written {
	case "smallint":
		return "int2"
	case "int", "integer":
		return "int4"
	case "bigint":
		return "int8"
	case "real":
		return "float4"
	case "float", "double":
		return "float8"
	case "decimal":
		return "numeric"
	case "boolean":
		return "bool"
	}
	return written
}
