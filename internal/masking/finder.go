package masking

import (
	"context"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// maxRequestsPerLookup bounds the size of one catalog query and of its result.
const maxRequestsPerLookup = 250

// A relationFinder reads relations from the catalog in batches, and remembers them
// for the length of one statement's analysis.
type relationFinder struct {
	enforcer    *Enforcer
	byRequest   map[requestKey]*engine.Relation // nil for a name that refers to nothing
	byName      map[engine.RelationName]*engine.Relation
	definitions map[*engine.Relation]*ast.Statement // nil for one that cannot be parsed
}

// A requestKey holds all that the result of an [engine.RelationRequest] depends on.
type requestKey struct {
	name                      string
	isInView                  bool
	database, schema, definer string
}

func newRequestKey(request engine.RelationRequest) requestKey {
	key := requestKey{name: formatNameKey(request.Name)}
	if in := request.In; in != nil {
		key.isInView, key.database, key.schema, key.definer = true, in.Database, in.Schema, in.Definer
	}
	return key
}

// prefetch reads the requested relations, and those under the views among them, with
// one look-up for each level of views. A name that the server rejects fails its whole
// batch; findRelation then reports the error for that name alone.
func (f *relationFinder) prefetch(ctx context.Context, requests []engine.RelationRequest) error {
	for len(requests) > 0 {
		isPending := map[requestKey]bool{}
		var pending []engine.RelationRequest
		for _, request := range requests {
			key := newRequestKey(request)
			if _, isKnown := f.byRequest[key]; !isKnown && !isPending[key] {
				isPending[key] = true
				pending = append(pending, request)
			}
		}
		requests = nil
		for batch := range slices.Chunk(pending, maxRequestsPerLookup) {
			relations, err := f.load(ctx, batch)
			if err != nil && !engine.IsServerError(err) {
				return err
			}
			for _, r := range relations {
				requests = append(requests, f.listSources(r)...)
			}
		}
	}
	return nil
}

// findRelation returns nil if the requested name refers to nothing.
func (f *relationFinder) findRelation(ctx context.Context, request engine.RelationRequest) (*engine.Relation, error) {
	if r, isKnown := f.byRequest[newRequestKey(request)]; isKnown {
		return r, nil
	}
	relations, err := f.load(ctx, []engine.RelationRequest{request})
	if err != nil {
		return nil, err
	}
	return relations[0], f.prefetch(ctx, f.listSources(relations[0]))
}

func (f *relationFinder) load(ctx context.Context, requests []engine.RelationRequest) ([]*engine.Relation, error) {
	relations, err := f.enforcer.Engine.Catalog().FindRelations(ctx, f.enforcer.DB, requests)
	if err != nil {
		return nil, err
	}
	for i, r := range relations {
		f.byRequest[newRequestKey(requests[i])] = r
		if r != nil && r.Database == "" {
			f.byName[r.RelationName] = r
		}
		if r != nil && f.enforcer.OnLookup != nil {
			f.enforcer.OnLookup(r)
		}
	}
	return relations, nil
}

// listSources returns the names in the definition of r, which may be nil.
func (f *relationFinder) listSources(r *engine.Relation) (requests []engine.RelationRequest) {
	if r == nil || r.System || f.parseDefinition(r) == nil {
		return nil
	}
	for _, table := range f.parseDefinition(r).Tables {
		requests = append(requests, engine.RelationRequest{Name: table.Name, In: r})
	}
	return requests
}

// parseDefinition returns nil if r has no definition that the validator accepts.
func (f *relationFinder) parseDefinition(r *engine.Relation) *ast.Statement {
	definition, isKnown := f.definitions[r]
	if !isKnown && r.Definition != "" {
		definition, _ = validator.Parse(f.enforcer.Engine.Describe().Dialect(), r.Definition, f.enforcer.Policy.AllowFunctions())
		f.definitions[r] = definition
	}
	return definition
}
