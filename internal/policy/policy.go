// Package policy reads a project's policy file and matches its rules against
// names: masks, table rules, logical views, functions and connections. It parses
// no SQL and reaches no database; package masking applies the rules.
package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// FileName is the policy file's path within a project.
const FileName = ".mcp/dbcli.policy.yaml"

// A Policy is one project's rules. It is immutable. The zero Policy is that of a
// project with no file: it masks credentials and nothing else.
type Policy struct {
	isFileMissing   bool
	showCredentials bool
	allow, block    []tablePattern // a nil allow has no effect; an empty one allows nothing
	descriptions    []description
	masks           []maskRule
	viewsOnly       bool
	views           []*View

	functions []string
	// awaited is set instead of functions while they wait for approval.
	awaited    []string
	unapproved error

	connections     []string // nil for all
	forbidsCreating bool
	forbidsExports  bool
}

// GetWarnings returns what each result must say about the policy itself.
func (p *Policy) GetWarnings() []string {
	if !p.isFileMissing {
		return nil
	}
	return []string{FileName + " is missing, so its last version stays in force until dbcli-mcp restarts"}
}

// HidesTables reports whether the existence of some tables must not be revealed.
func (p *Policy) HidesTables() bool { return p.allow != nil || len(p.block) > 0 || p.viewsOnly }

// HasProtections reports whether any table or column can be hidden or masked.
func (p *Policy) HasProtections() bool { return !p.showCredentials || p.IsStrict() }

// IsStrict reports whether a rule hides a table or masks a column. Objects that cannot
// be analyzed are then refused. Otherwise ordinary work needs no configuration.
func (p *Policy) IsStrict() bool {
	return p.HidesTables() || slices.ContainsFunc(p.masks, func(r maskRule) bool { return r.mask != MaskNone })
}

// IsFunctionAllowed reports whether allowFunctions lists name, with or without its schema.
func (p *Policy) IsFunctionAllowed(name engine.RelationName) bool {
	return slices.ContainsFunc(p.functions, func(allowed string) bool {
		return strings.EqualFold(allowed, name.Name) || strings.EqualFold(allowed, name.String())
	})
}

// AllowFunctions returns the functions that the policy allows, once a person has approved them.
func (p *Policy) AllowFunctions() []string { return p.functions }

// Unapproved returns the refusal of allowFunctions while it waits for approval, or nil.
func (p *Policy) Unapproved() error { return p.unapproved }

// ErrStoredFunction is matched by a refusal that allowFunctions can lift.
var ErrStoredFunction = errors.New("a stored function")

// CheckStoredFunctions refuses the first name in list, which has one per line,
// that allowFunctions does not allow in every schema.
func (p *Policy) CheckStoredFunctions(list string) error {
	for name := range strings.SplitSeq(list, "\n") {
		if name != "" && !slices.ContainsFunc(p.functions, func(allowed string) bool { return strings.EqualFold(allowed, name) }) {
			return fault.New(fault.Policy, "%.100q may be a stored function, which could return protected data", name).WithCause(ErrStoredFunction).
				WithHint("Leave the call out. If it is safe, a person can list it under allowFunctions in %s.", FileName)
		}
	}
	return nil
}

// Explain replaces the refusal of a function that allowFunctions lists with the request for approval.
func (p *Policy) Explain(err error) error {
	if p.unapproved == nil || !fault.Is(err, fault.FunctionNotAllowed) && !errors.Is(err, ErrStoredFunction) {
		return err
	}
	message := strings.ToLower(err.Error())
	if slices.ContainsFunc(p.awaited, func(name string) bool {
		return strings.Contains(message, strings.ToLower(strings.Trim(name[strings.LastIndexByte(name, '.')+1:], "\"`[]")))
	}) {
		return p.unapproved
	}
	return err
}

// CheckConnection refuses a connection that the model may not use. One that the
// user chose with --url or --demo is always allowed.
func (p *Policy) CheckConnection(id string, origin connection.Origin) error {
	switch {
	case origin == connection.OriginTemporary:
		return p.CheckCreating()
	case origin == connection.OriginFlag || origin == connection.OriginDemo || p.connections == nil:
		return nil
	case slices.ContainsFunc(p.connections, func(allowed string) bool { return words.MatchGlob(allowed, id) }):
		return nil
	}
	return fault.New(fault.Policy, "the policy does not allow the connection %.60q", id).
		WithHint("listConnections shows those that it allows. A person can change connections.allow in %s.", FileName)
}

// LimitsConnections reports whether some connections are not to be known of.
func (p *Policy) LimitsConnections() bool { return p.connections != nil }

// CheckCreating refuses if the model may not make or change connections.
func (p *Policy) CheckCreating() error {
	if !p.forbidsCreating {
		return nil
	}
	return fault.New(fault.Policy, "the policy allows no connection to be made or changed").
		WithHint("Use one from listConnections. A person can set connections.temporary in %s.", FileName)
}

// ErrExportsDisabled is matched by the refusal of [Policy.CheckExport].
var ErrExportsDisabled = errors.New("exports are disabled")

// CheckExport refuses if results may not be written to files.
func (p *Policy) CheckExport() error {
	if !p.forbidsExports {
		return nil
	}
	return fault.New(fault.Policy, "the policy allows no exports").WithCause(ErrExportsDisabled).
		WithHint("Filter, aggregate or page the query. A person can set exports in %s.", FileName)
}
