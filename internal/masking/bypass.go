package masking

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// These complete "it ...".
const (
	showsValues     = "can show values from protected tables"
	showsStatements = "can show other statements, or data that no rule covers"
	showsNames      = "can show tables that the policy hides"
)

func newBypassError(name, reason string) *fault.Error {
	return fault.New(fault.Policy, "the policy does not allow %.100q: it %s", name, reason).
		WithHint("Query the tables themselves; getSchema, describeTable and columnStats describe them.")
}

// checkSystemRelation returns the refusal of one of the server's own relations, or nil.
func (s *accessResolver) checkSystemRelation(r *engine.Relation) error {
	name := r.String()
	isMasked := s.rules.MaskedTables.Contains(name)
	switch {
	case isMasked && len(r.Columns) == 0: // no mask can be applied
		return newBypassError(r.Name, showsValues)
	case !s.Policy.HasProtections() || s.rules.Constant.Contains(r.Name):
		return nil
	case s.rules.StatisticsTables.Contains(name):
		return newBypassError(r.Name, showsValues)
	case s.Policy.HidesTables():
		return newBypassError(r.Name, showsNames)
	case s.Policy.IsStrict() && !isMasked && !s.rules.Structure.Contains(name):
		return newBypassError(r.Name, showsStatements)
	}
	return nil
}

// checkBypassAccess refuses the functions, types, variables and kinds of SHOW that bypass the table rules.
func (g *Enforcer) checkBypassAccess(stmt *ast.Statement) error {
	if !g.Policy.HasProtections() {
		return nil
	}
	rules := g.Engine.Describe().Masking
	var first error
	check := func(prefix, name string, at int) {
		reason := ""
		switch {
		case first != nil:
		case rules.TableDataFunctions.Contains(prefix + name):
			reason = showsValues
		case g.Policy.IsStrict() && (rules.ActivityFunctions.Contains(prefix+name) || prefix == "@"):
			reason = showsStatements
		case g.Policy.HidesTables() && rules.MetadataFunctions.Contains(prefix+name):
			reason = showsNames
		}
		if reason != "" {
			refusal := newBypassError(name, reason)
			first = validator.Refuse(fault.Policy, stmt.SQL, at, "%w", refusal).WithHint("%s", refusal.Hint)
		}
	}
	for _, function := range stmt.Functions {
		for _, part := range function.Name.Parts {
			check("", part.Text, function.Name.Start)
		}
	}
	functions := listFunctionItems(stmt)
	for _, column := range stmt.Columns { // in (x).f, and in q.f where q is a function in FROM, f may be a call
		if parts := column.Name.Parts; column.Field || len(parts) > 1 && (functions[""] || functions[parts[len(parts)-2].Text]) {
			check("", column.Name.Last().Text, column.Name.Start)
		}
	}
	for _, name := range stmt.Types {
		check("", name.Last().Text, name.Start)
	}
	const showWords = 4
	for i, token := range stmt.Tokens {
		text := stmt.SQL[token.Start:token.End]
		switch {
		case token.Kind == lexer.Variable && text[0] == '@' && !strings.HasPrefix(text, "@@"): // a session may keep its SQL in one
			check("@", text, token.Start)
		case stmt.Kind == ast.Show && i < showWords && token.Kind == lexer.Word &&
			!slices.ContainsFunc(stmt.Tables, func(t ast.Table) bool { return t.Name.Start <= token.Start && token.End <= t.Name.End }):
			check("show:", text, token.Start)
		}
	}
	return first
}

// listFunctionItems returns the names of the functions in FROM. One with no name may take any.
func listFunctionItems(stmt *ast.Statement) (names map[string]bool) {
	names = map[string]bool{}
	for _, block := range stmt.Blocks {
		for _, item := range block.Items {
			if item.Function {
				names[item.Name.Text] = true
			}
		}
	}
	return names
}

// checkRowTypes refuses a hidden table's type, which would show the names of its columns.
func (a *statementAnalysis) checkRowTypes(ctx context.Context) error {
	if !a.rules.RowTypes || !a.Policy.HidesTables() {
		return nil
	}
	types := slices.Clone(a.stmt.Types)
	addCast := func(name ast.Name) { // the array type _t is also a function, _t(x) and (x)._t
		if strings.HasPrefix(name.Last().Text, "_") {
			types = append(types, name)
		}
	}
	for _, function := range a.stmt.Functions {
		addCast(function.Name)
	}
	for _, column := range a.stmt.Columns {
		if parts := column.Name.Parts; column.Field || column.MayCall {
			addCast(ast.Name{Parts: parts[len(parts)-1:], Span: column.Name.Span})
		}
	}
	for _, name := range types {
		_, schema, last := engine.NameParts(name)
		for _, element := range slices.Compact([]string{last, strings.TrimPrefix(last, "_")}) {
			table := buildName(schema, element)
			e, err := a.getOrLoad(rowTypeEntry, formatNameKey(table), func(e *entry) (_ bool, err error) {
				if element != "" {
					e.access, err = a.getResolver().resolveAccess(ctx, table, nil, false)
				}
				return true, err
			})
			if err == nil && e.access != nil && (a.Policy.IsViewsOnly() || errors.Is(e.access.refusal, errHidden)) {
				err = newBypassError(last, showsNames)
			}
			if err != nil {
				return a.withPosition(err, name)
			}
		}
	}
	return nil
}
