// Package storedcode refuses statements that can reach harmful code stored in
// the database: views, routines, row-security policies, operators and casts.
//
// An engine's [Catalog] resolves names to objects and reports what each object
// refers to. This package follows those references, caches them, and builds the
// precondition with which the server confirms the cache before a statement runs.
package storedcode

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A Querier runs an internal catalog query, and returns every row.
type Querier = func(ctx context.Context, sql string) (*result.Table, error)

// A Catalog reads one engine's stored code.
type Catalog interface {
	// DescribeStatement returns what stmt refers to directly.
	DescribeStatement(stmt *ast.Statement) *Object
	// Load returns the entry of each key, in the same order. An entry's version
	// must be read no later than its objects.
	Load(ctx context.Context, query Querier, keys []Key) ([]Entry, error)
	// BuildPrecondition returns a SQL condition that is true while every key has
	// its version. versions is sorted, and not empty.
	BuildPrecondition(versions []KeyVersion) string
}

// A Kind is the namespace of a [Key].
type Kind int

// The kinds of key. An engine uses those that it needs.
const (
	Relation       Kind = iota // a table or view, as the statement would resolve it
	NestedRelation             // the same, named in a routine's body
	RelationID                 // the same, by the catalog's identifier
	Routine
	NativeRoutine // a function that the server loads from a library
	Identifier    // a name that may be a column, or a call without parentheses
	Implicit      // all code that runs without being named, such as casts
	Privileges    // what a role could do with arbitrary SQL; the login's Name is empty
)

// A Key is the unit of look-up and caching.
type Key struct {
	Kind                   Kind
	Database, Schema, Name string
}

// A KeyVersion is a key with the version of its entry.
type KeyVersion struct {
	Key
	Version int64
}

// An Entry is the catalog's answer for a [Key]. It is immutable once loaded.
type Entry struct {
	Objects []*Object
	// Version is a checksum of Objects. It is zero for a plain table, and for a
	// name that no user-defined code has. For a [Relation], it is negative only if none exists.
	Version int64
	// IsMissing is set if the login sees no object of this name.
	IsMissing     bool
	HintIfMissing string
	// IsAbsent is set if no such object exists, as opposed to being hidden from the login.
	IsAbsent bool
	// SelectApplicable, if set, makes Objects conditional. It returns those that
	// code with the given usage can run, and is called only if one is harmful.
	SelectApplicable func(ctx context.Context, query Querier, usage Usage) ([]*Object, error)
}

// A Usage lists the names in all the code that a statement reaches.
type Usage struct {
	Words     []string // see [Object]
	Relations []string
}

// A Form is a set of syntactic ways to refer to a routine.
type Form uint8

// The forms of a reference.
const (
	Call           Form = 1 << iota // f(x)
	ValueAttribute                  // (x).f
	RowAttribute                    // t.f
	PlanTimeCall                    // a call that is never executed, but that the planner may evaluate
)

// A Reference is one use of a name.
type Reference struct {
	Key Key
	// Schema and Name are matched against allowFunctions, and shown in a refusal.
	// If Key has no schema, Schema also selects among the entry's objects.
	Schema, Name string
	// ID, Form and NeedsSearchPath, where set, select among the entry's objects.
	ID              string
	Form            Form
	NeedsSearchPath bool
	// Hazard, if set, refuses the reference with no look-up. It completes "which ...".
	Hazard string
	// IfMissing, if set, makes a missing entry count as opaque code. It completes "which ...".
	IfMissing string
	// IsUsuallyEmpty lets the check assume version zero instead of loading the
	// entry. The precondition verifies the assumption.
	IsUsuallyEmpty bool
	// IsSystem marks one of the server's own relations. It is only listed in a [RoutineRead].
	IsSystem bool
	// IsDescribed marks a relation that is opened but not read, so that only a [PlanTimeCall] can run.
	IsDescribed bool
	// Offset is the byte offset in the statement, for a direct reference.
	Offset int
}

// An ObjectType names a kind of object in a refusal.
type ObjectType string

// The object types that the traversal distinguishes. Engines may use others.
const (
	Alias    ObjectType = "" // only resolves a name, and is not shown
	View     ObjectType = "view"
	Function ObjectType = "function"
	Policy   ObjectType = "row-security policy"
	// TableDefinition is an expression of a table's index, statistics, check, default or partition key.
	TableDefinition ObjectType = "table definition"
)

// An Object is one piece of stored code.
type Object struct {
	Type             ObjectType
	Schema, Name, ID string
	Forms            Form // the forms that can refer to it
	InSearchPath     bool
	// Hazard, if set, is why no login may run the object. Opaque, if set, is why
	// References is incomplete, so that only a role with no harmful privilege may
	// run it. Both complete "which ...".
	Hazard, Opaque string
	// Hint, if set, is the next step after a refusal that Hazard or Opaque caused.
	Hint string
	// Definer, if set, is the name of the Privileges key of the role that it runs as.
	Definer       string
	References    []Reference
	Words         []string // its identifiers and operators, in lower case
	HasStar       bool     // it selects all columns of some table
	ReturnsNoText bool     // its result is a boolean, a number or a time
}

func (r Reference) matches(o *Object) bool {
	switch {
	case r.Form != 0 && r.Form&o.Forms == 0, r.NeedsSearchPath && !o.InSearchPath:
		return false
	case r.ID != "":
		return r.ID == o.ID
	}
	return r.Schema == "" || r.Key.Schema != "" || r.Schema == o.Schema
}

func (r Reference) isRelation() bool {
	return r.Key.Kind == Relation || r.Key.Kind == NestedRelation || r.Key.Kind == RelationID
}

// SumVersions returns the names and the total version of the keys of one kind.
func SumVersions(versions []KeyVersion, kind Kind) (names []string, total int64) {
	for _, v := range versions {
		if v.Kind == kind {
			names = append(names, v.Name)
			total += v.Version
		}
	}
	return names, total
}
