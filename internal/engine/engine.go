// Package engine is the contract between dbcli-mcp and a kind of database.
//
// An engine is one directory that implements [Engine], and one line in package
// all. Behaviour is a required method, so an omission does not compile. Data is
// in the [Descriptor], so an omission fails in [NewSet].
package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// An Engine holds all that dbcli-mcp knows about one kind of database. It has no state.
type Engine interface {
	// Describe returns the same Descriptor on every call. Callers must not modify it.
	Describe() *Descriptor
	ConnStringParser
	// ValidateConfig reports, without connecting, what is wrong with c.
	ValidateConfig(c Config) error
	// Connect starts a client and logs in. c has passed ValidateConfig, and its
	// password comes from env. ctx bounds the login only.
	Connect(ctx context.Context, c Config, env ConnectEnv) (Session, error)
	// CheckStatement runs the checks that need the server's catalog. It sends
	// nothing if the text of stmt is sufficient.
	CheckStatement(ctx context.Context, q CatalogQuerier, stmt *ast.Statement) error
	// StoredCode returns nil if the database cannot hold code that has side effects.
	StoredCode() storedcode.Catalog
	Catalog() Catalog
	SQLBuilder() SQLBuilder
}

// A Set is the engines that a program supports.
type Set []Engine

// NewSet registers engines. It fails if a descriptor is incomplete, or if two
// engines claim the same name.
func NewSet(engines ...Engine) (Set, error) {
	var names []string
	for _, e := range engines {
		d := e.Describe()
		if err := d.validate(); err != nil {
			return nil, fmt.Errorf("engine %q: %w", d.Type, err)
		}
		for _, name := range append([]string{d.Type}, d.Aliases...) {
			if slices.Contains(names, name) {
				return nil, fmt.Errorf("engine %q: the name %q is already registered", d.Type, name)
			}
			names = append(names, name)
		}
	}
	return engines, nil
}

// Lookup finds the engine for a dbType or an alias, in any letter case.
func (s Set) Lookup(dbType string) (Engine, error) {
	name := strings.ToLower(strings.TrimSpace(dbType))
	for _, e := range s {
		if d := e.Describe(); name == d.Type || slices.Contains(d.Aliases, name) {
			return e, nil
		}
	}
	return nil, fault.New(fault.BadArgument, "unknown dbType %.40q", dbType).
		WithHint("Use one of: %s.", strings.Join(s.Types(), ", "))
}

// Types lists the dbTypes.
func (s Set) Types() []string {
	types := make([]string, len(s))
	for i, e := range s {
		types[i] = e.Describe().Type
	}
	return types
}
