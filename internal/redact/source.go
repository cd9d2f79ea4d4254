package redact

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A Source tells a [Sink] what the statement says about a result.
type Source struct {
	// CountAliases is true for each alias, in lower case, that only counts have.
	CountAliases map[string]bool
	// FiltersByCredentialName is set if the statement selects rows by a credential's
	// name, as in WHERE name = 'smtp_password'.
	FiltersByCredentialName bool
	// CredentialIndexes are the output columns whose expression reads a credential
	// by name, as in data->>'password'. A negative index counts from the end.
	CredentialIndexes []int
	// HasTokenAlias is set if the statement itself names a column "token". That is an
	// ordinary word for a piece of text or a currency, so the name alone masks nothing.
	HasTokenAlias bool
}

// NewSource reads stmt.
func NewSource(stmt *ast.Statement) Source {
	countAliases := findCountAliases(stmt)
	_, hasTokenAlias := countAliases["token"]
	return Source{
		CountAliases:            countAliases,
		FiltersByCredentialName: slices.ContainsFunc(stmt.Exprs, func(e *ast.Expr) bool { return isCredentialFilter(stmt, e) }),
		HasTokenAlias:           hasTokenAlias,
		CredentialIndexes:       findCredentialIndexes(stmt),
	}
}

// findCountAliases returns every alias, and whether only counts have it, as in count(password) AS password.
func findCountAliases(stmt *ast.Statement) map[string]bool {
	aliases := map[string]bool{}
	for _, block := range stmt.Blocks {
		for _, item := range block.Select {
			if name := strings.ToLower(item.Alias.Text); name != "" {
				wasCount, isKnown := aliases[name]
				aliases[name] = isCount(item.Expr) && (wasCount || !isKnown)
			}
		}
	}
	return aliases
}

func isCount(e *ast.Expr) bool {
	return e.Kind == ast.FunctionCall && containsField("COUNT COUNT_BIG SUM AVG", e.Call.BuiltIn)
}

// isCredentialFilter matches name = 'smtp_password', and the same with LIKE or IN.
func isCredentialFilter(stmt *ast.Statement, e *ast.Expr) bool {
	if e.Kind != ast.Comparison && e.Kind != ast.In || !containsField("= IN LIKE ILIKE", e.Operator) || e.Operands[0].Kind != ast.ColumnRef {
		return false
	}
	column := stmt.Columns[e.Operands[0].Index].Name.Last().Text
	return endsInWord(nameColumnWords, column) &&
		slices.ContainsFunc(e.Operands[1:], func(operand *ast.Expr) bool { return isCredentialLiteral(stmt, operand) })
}

func isCredentialLiteral(stmt *ast.Statement, e *ast.Expr) bool {
	value, isString := stmt.StringValue(e)
	return isString && len(value) <= maxNameLength && !strings.Contains(value, " ") && IsCredentialName(value)
}

func findCredentialIndexes(stmt *ast.Statement) (indexes []int) {
	if stmt.Kind != ast.QueryStatement {
		return nil
	}
	isStar := func(item ast.SelectItem) bool { return item.Expr.Kind == ast.StarRef }
	for _, term := range stmt.Query.Terms {
		if term.Block == ast.None {
			continue
		}
		items := stmt.Blocks[term.Block].Select
		firstStar := slices.IndexFunc(items, isStar)
		for i, item := range items {
			switch {
			case !readsCredentialByName(stmt, item.Expr):
			case firstStar < 0 || i < firstStar:
				indexes = append(indexes, i)
			default:
				indexes = append(indexes, i-len(items))
			}
		}
	}
	return indexes
}

// readsCredentialByName matches data->>'password', current_setting('app.secret') and @@report_password.
func readsCredentialByName(stmt *ast.Statement, item *ast.Expr) (found bool) {
	const accessors = `CURRENT_SETTING JSON_EXTRACT JSON_VALUE JSON_QUERY JSON_EXTRACT_PATH JSON_EXTRACT_PATH_TEXT
		JSONB_EXTRACT JSONB_EXTRACT_PATH JSONB_EXTRACT_PATH_TEXT JSONB_PATH_QUERY JSONB_PATH_QUERY_FIRST`
	item.Walk(func(e *ast.Expr) bool {
		isAccessor := e.Kind == ast.Operation && containsField("-> ->> #> #>> [", e.Operator) ||
			e.Kind == ast.FunctionCall && containsField(accessors, e.Call.BuiltIn)
		switch {
		case isAccessor && slices.ContainsFunc(e.Operands, func(operand *ast.Expr) bool { return isCredentialLiteral(stmt, operand) }):
			found = true
		case e.Kind == ast.Placeholder && IsCredentialName(stmt.Text(e.Span)):
			found = true
		}
		// A condition or a count yields no part of the value.
		return !isCount(e) && e.Kind != ast.Comparison && e.Kind != ast.IsNull && e.Kind != ast.In
	})
	return found
}
