package masking

import (
	"context"
	"fmt"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// checkStoredCalls refuses, under a strict policy, the stored functions that the
// statement or its views may call, unless allowFunctions lists them.
func (a *statementAnalysis) checkStoredCalls(ctx context.Context) error {
	queries := []string{a.buildStoredCallsQuery(a.stmt, a.accesses)}
	for _, e := range a.used {
		isRead := e.key.kind == viewTableEntry || e.access != nil && a.stmt.Kind != ast.Show && slices.Contains(a.accesses, e.access)
		if isRead && e.access != nil {
			queries = appendMissing(queries, e.access.storedCallsQueries...)
		}
	}
	for i, query := range queries {
		if query == "" {
			continue
		}
		e, err := a.getOrLoad(storedCallsEntry, query, func(e *entry) (bool, error) {
			fingerprint, err := a.evaluateFingerprint(ctx, query)
			e.fingerprints = []engine.Fingerprint{fingerprint}
			return true, err
		})
		if err != nil {
			return err
		}
		err = a.Policy.CheckStoredFunctions(e.fingerprints[0].Expected)
		if err != nil && i > 0 && a.Policy.IsViewsOnly() { // the function's name is a physical one
			return fault.New(fault.Policy, "a view calls a stored function, which could return protected data").
				WithHint("If it is safe, a person can list it under allowFunctions in %s.", policy.FileName)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// buildStoredCallsQuery returns an expression that lists the stored functions which stmt
// may call, or "" if there is no need to ask.
func (g *Enforcer) buildStoredCallsQuery(stmt *ast.Statement, accesses []*tableAccess) string {
	if !g.Policy.IsStrict() {
		return ""
	}
	return g.Engine.Catalog().BuildStoredFunctionQuery(stmt, listPossibleCalls(stmt, accesses))
}

// listPossibleCalls returns the names that are not certain to be a table's column, and so may be calls.
func listPossibleCalls(stmt *ast.Statement, accesses []*tableAccess) (possibleCalls []ast.Column) {
	// Each list has a tableAccess once, and nil for an item that is no table.
	byName, byBlock := map[string][]*tableAccess{}, make([][]*tableAccess, len(stmt.Blocks))
	for i, block := range stmt.Blocks {
		for _, item := range block.Items {
			var x *tableAccess
			if item.Table != ast.None {
				x = accesses[item.Table]
			}
			if name := item.Name.Text; !slices.Contains(byName[name], x) {
				byName[name] = append(byName[name], x)
			}
			if !slices.Contains(byBlock[i], x) {
				byBlock[i] = append(byBlock[i], x)
			}
		}
	}
	for _, column := range stmt.Columns {
		has := func(x *tableAccess) bool { return x != nil && x.hasColumn(column.Name.Last().Text) }
		var isColumn bool
		if parts := column.Name.Parts; len(parts) == 1 {
			isColumn = !column.Field && slices.ContainsFunc(byBlock[column.Block], has)
		} else if named := byName[parts[len(parts)-2].Text]; named != nil && byName[""] == nil {
			isColumn = !slices.ContainsFunc(named, func(x *tableAccess) bool { return !has(x) })
		}
		if !isColumn {
			possibleCalls = append(possibleCalls, column)
		}
	}
	return possibleCalls
}

// evaluateFingerprint returns an expression with its current value.
func (g *Enforcer) evaluateFingerprint(ctx context.Context, expression string) (engine.Fingerprint, error) {
	answer, err := g.DB(ctx, g.Engine.SQLBuilder().BuildFingerprintQuery([]string{expression}))
	if err != nil {
		return engine.Fingerprint{}, err
	}
	if len(answer.Rows) != 1 {
		return engine.Fingerprint{}, engine.NewProtocolError("the client", fmt.Sprintf("the stored function query returned %d rows, expected 1", len(answer.Rows)))
	}
	return engine.Fingerprint{SQL: expression, Expected: answer.Rows[0][0].Text}, nil
}
