package masking

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A tableAccess is a relation with its masks and its access decision. It is immutable once resolved.
type tableAccess struct {
	*engine.Relation
	masks []policy.Mask // one for each column
	// labels are the columns' names in a logical view, and otherwise nil.
	labels []string
	// refusal says why no row may be read. Its message names no other relation.
	refusal error
	// hasCredentialName is set when a column has a credential's name, whatever its type.
	hasCredentialName bool
	handling          handling // of secrets, by a view
	// readsUnlisted is set when its plan may name a table that the rules hide.
	readsUnlisted bool
	// foldsNames is set when a column matches only its exact spelling.
	foldsNames bool
	// isOpaque is set when columns are masked because a view's definition is unknown.
	isOpaque bool
	// isReplaced is set when SQL is a subquery that masks by itself, and must replace the name.
	isReplaced bool

	// These cover it and every relation under it.
	fingerprints       []engine.Fingerprint
	storedCallsQueries []string // see [Enforcer.buildStoredCallsQuery]
}

// errHidden is matched by the refusal of a relation whose existence must not be revealed.
var errHidden = errors.New("hidden")

func (x *tableAccess) hasMasks() bool {
	return slices.ContainsFunc(x.masks, func(m policy.Mask) bool { return m != policy.MaskNone })
}

// getLabel returns the name by which queries know a column.
func (x *tableAccess) getLabel(column int) string {
	if x.labels != nil {
		return x.labels[column]
	}
	return x.Columns[column].Name
}

// findColumn returns the index of a column, preferring the exact spelling, or -1.
func (x *tableAccess) findColumn(name string) (found int) {
	found = -1
	for i := range x.Columns {
		if label := x.getLabel(i); label == name {
			return i
		} else if strings.EqualFold(label, name) {
			found = i
		}
	}
	return found
}

func (x *tableAccess) getNames() []engine.RelationName {
	return append([]engine.RelationName{x.RelationName}, x.InheritanceRelations...)
}

// An accessResolver decides the access to relations, from the rules and from the access
// to the relations that they depend on. It serves one analysis.
type accessResolver struct {
	*Enforcer
	relationFinder
	rules    engine.MaskingRules
	resolved map[resolutionKey]*tableAccess

	credentialNames map[string]bool
	targets         map[*engine.Relation]ownMasks // of foreign keys
}

type resolutionKey struct {
	requestKey
	skipAllowList bool
}

func (g *Enforcer) newAccessResolver() *accessResolver {
	return &accessResolver{
		Enforcer: g, rules: g.Engine.Describe().Masking, resolved: map[resolutionKey]*tableAccess{},
		enforcer: g, byRequest: map[requestKey]*engine.Relation{}, byName: map[engine.RelationName]*engine.Relation{},
		definitions:     map[*engine.Relation]*ast.Statement{},
		credentialNames: map[string]bool{}, targets: map[*engine.Relation]ownMasks{},
	}
}

// newAccess returns the access to a copy of r, with no masks.
func (s *accessResolver) newAccess(r *engine.Relation) *tableAccess {
	return &tableAccess{Relation: new(*r), masks: make([]policy.Mask, len(r.Columns)), foldsNames: s.rules.Fold != nil, readsUnlisted: r.HasRLSSubquery}
}

// resolveAccess returns nil if name refers to nothing. parentView is the view whose
// definition holds the name. If skipAllowList is true, tables.allow is not checked. If
// parentView is also nil, neither is tables.block.
func (s *accessResolver) resolveAccess(ctx context.Context, name ast.Name, parentView *engine.Relation, skipAllowList bool) (*tableAccess, error) {
	request := engine.RelationRequest{Name: name, In: parentView}
	key := resolutionKey{newRequestKey(request), skipAllowList}
	if x, isResolved := s.resolved[key]; isResolved {
		return x, nil
	}
	r, err := s.findRelation(ctx, request)
	if err != nil || r == nil {
		return nil, err
	}
	s.resolved[key] = nil // a cycle of views then ends as a missing table does
	x := s.newAccess(r)
	if !r.System {
		x.fingerprints = []engine.Fingerprint{r.Fingerprint}
	}
	if !skipAllowList || parentView != nil {
		x.refusal = s.checkTableRules(x, name, skipAllowList)
	}
	if x.refusal == nil && r.Derived && !r.System {
		err = s.resolveDependencies(ctx, x, s.parseDefinition(r), skipAllowList || s.Policy.IsAllowedByName(s.rules, r.RelationName))
	}
	if err == nil {
		err = s.applyColumnRules(ctx, x)
	}
	if err != nil {
		delete(s.resolved, key)
		return nil, err
	}
	s.resolved[key] = x
	return x, nil
}

// checkTableRules returns the refusal of x, which was written as name, or nil.
func (s *accessResolver) checkTableRules(x *tableAccess, name ast.Name, skipAllowList bool) error {
	if x.System {
		return s.checkSystemRelation(x.Relation)
	}
	isBlocked := slices.ContainsFunc(x.getNames(), func(related engine.RelationName) bool { return s.Policy.IsBlocked(s.rules, related) })
	isAllowed := !s.Policy.HasAllowList() || x.Database == "" && s.Policy.IsAllowed(s.rules, x.RelationName)
	if isBlocked || !isAllowed && !skipAllowList {
		return newHiddenError(name.Last().Text) // not a synonym's target
	}
	return nil
}

func newHiddenError(name string) error {
	return fault.New(fault.Policy, "the policy does not allow reading %.100q", name).WithCause(errHidden).
		WithHint("getSchema lists the tables that it allows.")
}
