package storedcode

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A fakeCatalog holds functions of the schema app. A statement's SQL is the name that it calls.
type fakeCatalog struct {
	objects   map[string]*Object
	version   int64
	loadCount int
}

func newCall(name string) Reference {
	return Reference{Key: Key{Kind: Routine, Name: name}, Name: name}
}

func (c *fakeCatalog) addFunction(name string, references ...Reference) *Object {
	c.objects[name] = &Object{Type: Function, Schema: "app", Name: name, References: references}
	return c.objects[name]
}

func (*fakeCatalog) DescribeStatement(stmt *ast.Statement) *Object {
	return &Object{References: []Reference{newCall(stmt.SQL)}}
}

func (c *fakeCatalog) Load(_ context.Context, _ Querier, keys []Key) ([]Entry, error) {
	c.loadCount++
	entries := make([]Entry, len(keys))
	for i, key := range keys {
		if object := c.objects[key.Name]; object != nil {
			entries[i] = Entry{Objects: []*Object{object}, Version: c.version}
		}
	}
	return entries, nil
}

func (*fakeCatalog) BuildPrecondition(versions []KeyVersion) string { return fmt.Sprint(versions) }

func newFakeChecker() (*fakeCatalog, *Checker) {
	catalog := &fakeCatalog{objects: map[string]*Object{}, version: 1}
	return catalog, &Checker{Catalog: catalog, Cache: &Cache{}}
}

func newStatements(name string) []*ast.Statement { return []*ast.Statement{{SQL: name}} }

func TestAllowFunctionsEndsTheChainAtAnyLink(t *testing.T) {
	catalog, checker := newFakeChecker()
	catalog.addFunction("outer", newCall("inner"))
	catalog.addFunction("inner", newCall("outer"), Reference{Name: "kill", Hazard: "signals"})
	for allowed, passes := range map[string]bool{"outer": true, "INNER": true, "app.inner": true, "kill": true, "other.inner": false} {
		checker.AllowFunctions = []string{allowed}
		err := checker.Run(t.Context(), newStatements("outer"), func(*Verdict) error { return nil })
		if passes {
			assert.NoError(t, err)
		} else {
			assert.ErrorCode(t, err, fault.FunctionNotAllowed, `function "app.outer" -> function "app.inner" -> "kill", which signals`)
		}
	}
}

func TestRunRetriesOnlyAfterAChange(t *testing.T) {
	for changeCount, expectedRuns := range map[int]int{0: 1, 1: 2, 100: 4} {
		catalog, checker := newFakeChecker()
		catalog.addFunction("f")
		runCount := 0
		err := checker.Run(t.Context(), newStatements("f"), func(verdict *Verdict) error {
			if runCount++; runCount <= changeCount {
				catalog.version++
			}
			return verdict.Recheck(t.Context())
		})
		assert.Equal(t, runCount, expectedRuns)
		assert.Equal(t, fault.Is(err, fault.Busy), changeCount == 100)
	}
}

func TestRoutineReadsAreTransitive(t *testing.T) {
	catalog, checker := newFakeChecker()
	catalog.addFunction("outer", newCall("inner")).Words = []string{"b"}
	inner := catalog.addFunction("inner", Reference{Key: Key{Kind: NestedRelation, Name: "users"}, Name: "users"})
	inner.Words, inner.HasStar = []string{"a", "b"}, true
	verdict, err := checker.Check(t.Context(), newStatements("outer"))
	assert.NoError(t, err)
	assert.Equal(t, verdict.RoutineReads, []RoutineRead{{Routine: "app.outer", Tables: []ast.Name{newName("", "users")}, Identifiers: []string{"a", "b"}, HasStar: true}})
}

func TestDeepNestingIsRefused(t *testing.T) {
	catalog, checker := newFakeChecker()
	for i := range 2 * maxDepth {
		catalog.addFunction(strconv.Itoa(i), newCall(strconv.Itoa(i+1)))
	}
	_, err := checker.Check(t.Context(), newStatements("0"))
	assert.ErrorCode(t, err, fault.TooLarge)
	assert.Equal(t, catalog.loadCount, maxDepth+1)
}
