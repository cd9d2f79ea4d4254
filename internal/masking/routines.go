package masking

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// checkRoutineReads refuses a stored function that could return a masked column. A function
// reads the real tables, and can give their values any name.
func (a *statementAnalysis) checkRoutineReads(ctx context.Context) error {
	var names []ast.Name
	for _, read := range a.RoutineReads {
		names = append(names, read.Tables...)
	}
	if err := a.prefetchTables(ctx, routineTableEntry, names); err != nil {
		return err
	}
	for _, read := range a.RoutineReads {
		column, err := a.findProtectedRead(ctx, read)
		if err != nil {
			return err
		}
		isUnknown := read.Opaque != "" && a.Policy.MasksCredentials()
		var problem string
		switch {
		case column != "" && a.Policy.HidesTables():
			problem = "a function reads protected data, and could return it unmasked"
		case column != "":
			problem = fmt.Sprintf("the function %.100q reads %.200s, and could return it unmasked", read.Routine, column)
		case isUnknown && !read.ReturnsNoText && a.Policy.HidesTables():
			problem = "a function could return any column unmasked"
		case isUnknown && !read.ReturnsNoText:
			problem = fmt.Sprintf("the function %.100q could return any column unmasked, since it or code that it uses %s", read.Routine, read.Opaque)
		default:
			if err := a.recordMessageRisk(ctx, read, isUnknown); err != nil {
				return err
			}
			continue
		}
		return fault.New(fault.Policy, "%s", problem).WithCause(policy.ErrStoredFunction).
			WithHint("Select from the tables themselves. If the function is safe, a person can list it under allowFunctions in %s.", policy.FileName)
	}
	return nil
}

// recordMessageRisk sets routinesReadSecrets for a routine whose result cannot hold a masked
// value, but whose errors and warnings can. isUnknown is true if it may read any column.
func (a *statementAnalysis) recordMessageRisk(ctx context.Context, read storedcode.RoutineRead, isUnknown bool) error {
	if !read.ReturnsNoText {
		return nil
	}
	read.ReturnsNoText = false
	column, err := a.findProtectedRead(ctx, read)
	a.routinesReadSecrets = a.routinesReadSecrets || isUnknown || column != ""
	return err
}

// findProtectedRead returns the protected column or relation that a routine could return, or "".
func (a *statementAnalysis) findProtectedRead(ctx context.Context, read storedcode.RoutineRead) (string, error) {
	code := codeSummary{identifiers: read.Identifiers, hasStar: read.HasStar, returnsNoText: read.ReturnsNoText}
	hasUnknownTable := read.IsIncomplete
	for _, table := range read.Tables {
		sources, err := a.lookUpRoutineTable(ctx, read, table)
		if err != nil {
			return "", err
		}
		hasUnknownTable = hasUnknownTable || len(sources) == 0
		for _, source := range sources {
			if column := code.findMaskedRead(source); column != "" {
				return source.Name + "." + column, nil
			}
			if source.refusal != nil && !a.Policy.IsStrict() && !read.ReturnsNoText { // a strict policy has judged the call itself
				return source.Name, nil
			}
		}
	}
	// The routine may use another search path, or a table that the catalog hides from this login.
	if hasUnknownTable && len(read.Tables) > 0 && !read.ReturnsNoText && a.Policy.MasksCredentials() {
		if i := slices.IndexFunc(read.Identifiers, redact.IsCredentialName); i >= 0 && !a.Policy.HasColumnRule(read.Identifiers[i]) {
			return read.Identifiers[i], nil
		}
	}
	return "", nil
}

// lookUpRoutineTable returns what a name in a routine's body may refer to: a relation in
// the session's search path, and one in the routine's own schema.
func (a *statementAnalysis) lookUpRoutineTable(ctx context.Context, read storedcode.RoutineRead, table ast.Name) (sources []*tableAccess, err error) {
	candidates := []ast.Name{table}
	routineSchema, _, isQualified := strings.Cut(read.Routine, ".")
	if len(table.Parts) == 1 && isQualified {
		candidates = append(candidates, buildName(routineSchema, table.Last().Text))
	}
	for _, name := range candidates {
		x, err := a.lookUpTable(ctx, routineTableEntry, name)
		if err != nil && !engine.IsServerError(err) {
			return nil, err
		}
		if x == nil {
			continue
		}
		sources = append(sources, x)
		if x.Schema == routineSchema {
			break
		}
	}
	return sources, nil
}
