package storedcode

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A Checker checks statements on one connection.
type Checker struct {
	Catalog        Catalog // nil if the engine has no stored code
	Query          Querier
	Cache          *Cache
	AllowFunctions []string
	HidesRelations bool // a refusal names no table or view, since the policy may hide it
}

// A Verdict permits a statement to run, provided that Precondition is true.
type Verdict struct {
	// Precondition is a SQL condition that the server must evaluate before the
	// statement. It is empty if the statement names nothing that can hold code.
	Precondition string
	// Relations are the tables and views that the statement names, except those known not to exist.
	Relations    []Key
	RoutineReads []RoutineRead

	checker         *Checker
	stmts           []*ast.Statement
	nonZeroVersions []KeyVersion
	assumedKinds    []Kind
}

var errChanged = errors.New("the views or routines keep changing")

// Run calls run with the verdict on stmts, or refuses them. The first statement
// is the user's, and the others are those that it expands to. If run fails with
// an error from [Verdict.Recheck] that reports a change, it is called again.
func (c *Checker) Run(ctx context.Context, stmts []*ast.Statement, run func(*Verdict) error) error {
	const maxAttempts = 4
	var err error
	for range maxAttempts {
		var verdict *Verdict
		if verdict, err = c.checkCached(ctx, stmts); err != nil {
			return err
		}
		if err = run(verdict); !errors.Is(err, errChanged) {
			return err
		}
	}
	return err
}

// Check returns the verdict on stmts from the server's current catalog.
func (c *Checker) Check(ctx context.Context, stmts []*ast.Statement) (*Verdict, error) {
	return c.newTraversal(stmts, false).buildVerdict(ctx)
}

func (c *Checker) checkCached(ctx context.Context, stmts []*ast.Statement) (*Verdict, error) {
	t := c.newTraversal(stmts, true)
	verdict, err := t.buildVerdict(ctx)
	// No precondition runs after a refusal, so only a look-up can confirm it.
	if t.hasCacheHit && fault.Is(err, fault.FunctionNotAllowed) || errors.Is(err, errChanged) {
		return c.Check(ctx, stmts)
	}
	return verdict, err
}

// Recheck reloads the catalog after the server rejected the statement, which is
// how a false precondition appears. It returns nil if the verdict still holds.
func (v *Verdict) Recheck(ctx context.Context) error {
	if v.Precondition == "" {
		return nil
	}
	current, err := v.checker.Check(ctx, v.stmts)
	if err != nil || slices.Equal(current.nonZeroVersions, v.nonZeroVersions) {
		return err
	}
	return newChangedError()
}

// RecheckAssumed is [Verdict.Recheck] for a caller that has learnt that keys of some
// kinds hold code. It does nothing unless the verdict assumed such a key to be empty.
func (v *Verdict) RecheckAssumed(ctx context.Context, kinds []Kind) error {
	if !slices.ContainsFunc(kinds, func(kind Kind) bool { return slices.Contains(v.assumedKinds, kind) }) {
		return nil
	}
	v.assumedKinds = nil
	return v.Recheck(ctx)
}

func newChangedError() error {
	return fault.New(fault.Busy, "%w", errChanged).WithHint("Try again when the migration has ended.")
}

func (t *traversal) buildVerdict(ctx context.Context) (*Verdict, error) {
	verdict := &Verdict{checker: t.Checker, stmts: t.stmts}
	if t.Catalog == nil {
		return verdict, nil
	}
	if err := t.traverse(ctx); err != nil {
		return nil, err
	}
	if t.hasStaleReference {
		return nil, newChangedError()
	}
	verdict.assumedKinds = t.assumedKinds
	versions := make([]KeyVersion, 0, len(t.entries))
	for key, entry := range t.entries {
		versions = append(versions, KeyVersion{key, entry.Version})
	}
	slices.SortFunc(versions, func(a, b KeyVersion) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Database, b.Database), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	for _, v := range versions {
		if v.Kind == Relation && v.Version >= 0 {
			verdict.Relations = append(verdict.Relations, v.Key)
		}
	}
	if len(versions) > 0 {
		verdict.Precondition = t.Catalog.BuildPrecondition(versions)
	}
	verdict.nonZeroVersions = slices.DeleteFunc(versions, func(v KeyVersion) bool { return v.Version == 0 })
	verdict.RoutineReads = t.listRoutineReads()
	return verdict, nil
}
