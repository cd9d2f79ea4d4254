package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const (
	// isEvaluatedOnOpen selects the routines that MariaDB may call when it opens a view,
	// to find the type of a column such as ROUND(x, f()).
	isEvaluatedOnOpen = "VERSION() LIKE '%MariaDB%' AND routine_type='FUNCTION' AND is_deterministic='YES'"

	evaluatedFunctionsSQL = "SELECT routine_schema,routine_name FROM information_schema.routines WHERE " + isEvaluatedOnOpen +
		" AND NOT(routine_schema IN('mysql','sys') AND " + isServerDefiner + ")"
	viewDefinitionsSQL = "SELECT table_schema,table_name,LOWER(view_definition) FROM information_schema.views WHERE NOT(" + isServerView + ")"
)

// ExcludeUnsafeViews implements [engine.UnsafeViewFilter].
func (e Engine) ExcludeUnsafeViews(ctx context.Context, db engine.CatalogQuerier, sql string) (string, error) {
	const (
		tablesSource  = "information_schema.tables WHERE table_schema = DATABASE()"
		columnsSource = "information_schema.columns WHERE table_schema = DATABASE()"
	)
	if !strings.Contains(sql, tablesSource) && !strings.Contains(sql, columnsSource) {
		return sql, nil
	}
	exclusion, err := e.buildUnsafeViewExclusion(ctx, db)
	return strings.NewReplacer(tablesSource, tablesSource+exclusion, columnsSource, columnsSource+exclusion).Replace(sql), err
}

// buildUnsafeViewExclusion returns conditions, each starting with AND, that keep a query on
// information_schema from opening a view that could call a harmful function. The names are
// literals, since the server applies no subquery before it opens a view.
func (e Engine) buildUnsafeViewExclusion(ctx context.Context, db engine.CatalogQuerier) (string, error) {
	functions, err := db(ctx, evaluatedFunctionsSQL)
	if engine.IsServerError(err) { // no function loads until an upgraded server's mysql.proc is repaired
		return "", nil
	}
	if err != nil || len(functions.Rows) == 0 {
		return "", err
	}
	views, err := db(ctx, viewDefinitionsSQL)
	if err != nil {
		return "", err
	}
	// An unsafe fragment is text that makes a definition unsafe. The server quotes every name in a definition.
	unsafeFragments, err := e.listHarmfulCalls(ctx, db, functions, views)
	if err != nil {
		return "", err
	}
	var exclusion strings.Builder
	isExcluded := make([]bool, len(views.Rows))
	for i := 0; i < len(unsafeFragments); i++ {
		for viewIndex, view := range views.Rows {
			if isExcluded[viewIndex] || !strings.Contains(view[2].Text, unsafeFragments[i]) {
				continue
			}
			isExcluded[viewIndex] = true
			schema, name := view[0].Text, view[1].Text
			unsafeFragments = append(unsafeFragments, strings.ToLower(engine.Qualify(e, schema, name)))
			exclusion.WriteString(" AND (table_schema <> " + e.QuoteText(schema) + " OR table_name <> " + e.QuoteText(name) + ")")
		}
	}
	return exclusion.String(), nil
}

// listHarmfulCalls returns the start of a call, in lower case, of each harmful function that a view calls.
func (e Engine) listHarmfulCalls(ctx context.Context, db engine.CatalogQuerier, functions, views *result.Table) (calls []string, err error) {
	checker := storedcode.Checker{Catalog: e.StoredCode(), Query: db, Cache: &storedcode.Cache{}}
	for _, function := range functions.Rows {
		call := strings.ToLower(e.QuoteName(function[1].Text)) + "("
		if !slices.ContainsFunc(views.Rows, func(view []result.Cell) bool { return strings.Contains(view[2].Text, call) }) {
			continue
		}
		name := ast.Name{Parts: []ast.Ident{{Text: function[0].Text}, {Text: function[1].Text}}}
		stmt := &ast.Statement{Functions: []ast.Function{{Name: name}}}
		err := checker.Run(ctx, []*ast.Statement{stmt}, func(*storedcode.Verdict) error { return nil })
		if fault.Is(err, fault.FunctionNotAllowed) || fault.Is(err, fault.TooLarge) || engine.IsServerError(err) {
			calls = append(calls, call)
		} else if err != nil {
			return nil, err
		}
	}
	return calls, nil
}
