package masking

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// resolveDependencies carries the masks and refusals of the tables under a database view
// up to the view. If skipAllowList is true, tables.allow is not checked for those tables,
// and a definition that cannot be analyzed is trusted.
func (s *accessResolver) resolveDependencies(ctx context.Context, x *tableAccess, definition *ast.Statement, skipAllowList bool) error {
	if definition == nil {
		return s.resolveOpaqueView(ctx, x, skipAllowList)
	}
	sources := make([]*tableAccess, len(definition.Tables))
	for i, table := range definition.Tables {
		source, err := s.resolveAccess(ctx, table.Name, x.Relation, skipAllowList)
		if err != nil && !engine.IsServerError(err) {
			return err
		}
		if source == nil {
			if !table.MaybeCTE && table.Form != ast.Called {
				s.markUntraceable(x, skipAllowList)
				sources[i] = s.guessSource(definition, table)
			}
			continue
		}
		sources[i] = source
		x.addDependency(source)
		switch {
		case errors.Is(source.refusal, errHidden):
			x.refusal = newHiddenError(x.Name)
			return nil
		case source.refusal != nil:
			x.refusal = newDependencyError(x.Name)
		case source.readsUnlisted || !source.System && !s.Policy.IsAllowed(s.rules, source.RelationName):
			x.readsUnlisted = true
		}
	}
	if x.refusal == nil && s.checkBypassAccess(definition) != nil {
		x.refusal = newDependencyError(x.Name)
	}
	if x.refusal == nil {
		x.refusal = s.carryMasks(x, definition, sources)
	}
	if query := s.buildStoredCallsQuery(definition, sources); query != "" && !skipAllowList {
		x.storedCallsQueries = appendMissing(x.storedCallsQueries, query)
	}
	return nil
}

// addDependency makes the view x depend on all that source depends on.
func (x *tableAccess) addDependency(source *tableAccess) {
	x.fingerprints = appendMissing(x.fingerprints, source.fingerprints...)
	x.storedCallsQueries = appendMissing(x.storedCallsQueries, source.storedCallsQueries...)
	x.IsRowFiltered = x.IsRowFiltered || source.IsRowFiltered
	x.isOpaque = x.isOpaque || source.isOpaque
}

func appendMissing[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// markUntraceable records that the source of some of x's rows is unknown. A strict policy refuses that.
func (s *accessResolver) markUntraceable(x *tableAccess, isTrusted bool) {
	x.readsUnlisted = true
	if s.Policy.IsStrict() && !isTrusted && x.refusal == nil {
		x.refusal = fault.New(fault.Policy, "it cannot be seen where the rows of %.100q come from", x.Name).
			WithHint("Read the tables themselves. A person can let the login read its definition (GRANT SHOW VIEW, or VIEW DEFINITION on SQL Server) "+
				"or, if it is safe, put its name in tables.allow in %s.", policy.FileName)
	}
}

// guessSource describes a table that the catalog hides from this login by the columns
// that definition names, so that their names still decide their masks.
func (s *accessResolver) guessSource(definition *ast.Statement, table ast.Table) *tableAccess {
	_, schema, name := engine.NameParts(table.Name)
	x := s.newAccess(&engine.Relation{Schema: schema, Name: name})
	for _, column := range definition.Columns {
		parts, columnName := column.Name.Parts, column.Name.Last().Text
		if len(parts) > 1 && !slices.Contains([]string{name, table.Alias.Text}, parts[len(parts)-2].Text) || x.findColumn(columnName) >= 0 {
			continue
		}
		x.masks = append(x.masks, s.getUnlistedMask(x, columnName))
		x.Columns = append(x.Columns, engine.Attribute{Name: columnName})
	}
	return x
}

// resolveOpaqueView handles a relation whose definition is unknown or cannot be parsed.
// A foreign table keeps the masks of its own column names. A view may rename a
// credential, so each column that could hold one is masked.
func (s *accessResolver) resolveOpaqueView(ctx context.Context, x *tableAccess, isTrusted bool) (err error) {
	s.markUntraceable(x, isTrusted)
	if x.refusal != nil || isTrusted || !s.Policy.MasksCredentials() || s.Policy.IsFunctionAllowed(x.RelationName) {
		return nil //nolint:nilerr // a refusal is part of the access, not a failure to resolve it
	}
	x.isOpaque = x.IsDefinitionDenied
	if x.Definition != "" {
		if x.isOpaque, err = s.mayReadMaskedColumn(ctx, x); err != nil {
			return err
		}
	}
	for i, column := range x.Columns {
		if x.isOpaque && !column.Hidden && classifyType(column.Type) == anyValue {
			x.masks[i] = policy.MaskWithheld
		}
	}
	return nil
}

// mayReadMaskedColumn scans the tokens of a definition that cannot be parsed.
func (s *accessResolver) mayReadMaskedColumn(ctx context.Context, x *tableAccess) (bool, error) {
	tokens, err := validator.Tokens(s.Engine.Describe().Dialect(), x.Definition)
	if err != nil {
		return true, nil //nolint:nilerr // a definition with no tokens may read anything
	}
	var code codeSummary
	for i, token := range tokens {
		previous := ""
		if i > 0 {
			previous = tokens[i-1].Key
		}
		code.hasStar = code.hasStar || token.Key == "*" && slices.Contains([]string{"SELECT", "DISTINCT", "ALL", ",", "."}, previous)
		name, isName := getIdentifier(x.Definition, token)
		if !isName {
			continue
		}
		if s.rules.Fold != nil && name == x.Definition[token.Start:token.End] {
			name = s.rules.Fold(name)
		}
		code.identifiers = append(code.identifiers, name)
		table := buildName(name)
		if previous == "." && len(code.identifiers) > 1 {
			table = buildName(code.identifiers[len(code.identifiers)-2], name)
		}
		code.tables = append(code.tables, table)
	}
	requests := make([]engine.RelationRequest, len(code.tables))
	for i, name := range code.tables {
		requests[i] = engine.RelationRequest{Name: name, In: x.Relation}
	}
	if err := s.prefetch(ctx, requests); err != nil {
		return false, err
	}
	mayRead := false
	for _, name := range code.tables {
		source, err := s.resolveAccess(ctx, name, x.Relation, false)
		if err != nil && !engine.IsServerError(err) {
			return false, err
		}
		if source != nil {
			x.addDependency(source)
			mayRead = mayRead || source.refusal != nil || code.findMaskedRead(source) != ""
		}
	}
	return mayRead, nil
}

// A codeSummary is what is known of SQL that has no syntax tree.
type codeSummary struct {
	tables        []ast.Name // the names that may be tables
	identifiers   []string
	hasStar       bool // it may use columns without naming them
	returnsNoText bool // it can return only a number, a flag or a time
}

// findMaskedRead returns the name of a masked column of source that the code may return, or "".
func (c codeSummary) findMaskedRead(source *tableAccess) string {
	for i, column := range source.Columns {
		if source.masks[i] == policy.MaskNone || c.returnsNoText && classifyType(column.Type) == anyValue {
			continue
		}
		if c.hasStar || slices.ContainsFunc(c.identifiers, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
			return column.Name
		}
	}
	return ""
}

func newDependencyError(name string) error {
	return fault.New(fault.Policy, "the rows of %.100q depend on protected data in a way that no mask can cover", name).
		WithHint("Read the tables themselves.")
}

func formatOpaqueViewWarning(name string) string {
	return fmt.Sprintf("the text columns of %.100q are masked because a view's definition cannot be read, and it could rename a credential; "+
		"a login that may read definitions (GRANT SHOW VIEW, or VIEW DEFINITION on SQL Server) sees them", name)
}
