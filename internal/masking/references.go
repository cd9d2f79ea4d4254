package masking

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
)

// A columnName identifies a column within a database.
type columnName struct {
	table  engine.RelationName
	column string
}

// A keyPath leads from a column of one table, along foreign keys, to target.
type keyPath struct {
	index  int // of the first column in its table
	target columnName
}

// inheritReferencedMasks gives each column of a foreign key the masks of the columns that
// it references, directly or not, since it holds their values. The other direction would
// mask a whole lookup table because of one column that refers to it.
func (s *accessResolver) inheritReferencedMasks(ctx context.Context, x *tableAccess, isExempt []bool) error {
	if !s.Policy.HasProtections() || len(x.ForeignKeys) == 0 {
		return nil
	}
	var pending []keyPath // those whose target has yet to be read
	isVisited := map[keyPath]bool{}
	follow := func(index int, from *tableAccess, fromIndex int) {
		for _, key := range from.ForeignKeys {
			for i, name := range key.Columns {
				path := keyPath{index, columnName{key.Target, key.TargetColumns[i]}}
				if isVisited[path] || from.findColumn(name) != fromIndex {
					continue
				}
				isVisited[path] = true
				typeName := x.Columns[index].Type
				mask, _ := s.getMaskByName([]engine.RelationName{key.Target}, engine.Attribute{Name: path.target.column, Type: typeName})
				x.masks[index] = combineMasks(x.masks[index], mask)
				// Without rules, a chain of numeric keys is not worth a round trip.
				if !key.IsTargetPlain && (s.Policy.IsStrict() || classifyType(typeName) == anyValue) {
					pending = append(pending, path)
				}
			}
		}
	}
	for _, key := range x.ForeignKeys {
		for _, name := range key.Columns {
			if index := x.findColumn(name); index >= 0 && !isExempt[index] {
				follow(index, x, index)
			}
		}
	}

	for len(pending) > 0 {
		level := pending
		pending = nil
		var requests []engine.RelationRequest
		for _, path := range level {
			if s.getKnownTarget(x, path.target.table) == nil {
				requests = append(requests, newTargetRequest(x, path.target.table))
			}
		}
		if err := s.prefetch(ctx, requests); err != nil {
			return err
		}
		for _, path := range level {
			r := s.getKnownTarget(x, path.target.table)
			if r == nil { // the catalog hides it from this login
				continue
			}
			target := s.getOwnMasks(r)
			if i := target.findColumn(path.target.column); i >= 0 && !target.isExempt[i] {
				x.masks[path.index] = combineMasks(x.masks[path.index], target.masks[i])
				follow(path.index, target.tableAccess, i)
			}
		}
	}
	return nil
}

func newTargetRequest(x *tableAccess, target engine.RelationName) engine.RelationRequest {
	return engine.RelationRequest{Name: buildName(target.Schema, target.Name), In: x.Relation}
}

// getKnownTarget returns a table that x's keys lead to if it has been read, or else nil.
func (s *accessResolver) getKnownTarget(x *tableAccess, target engine.RelationName) *engine.Relation {
	if r := s.byName[target]; r != nil && x.Database == "" {
		return r
	}
	return s.byRequest[newRequestKey(newTargetRequest(x, target))]
}

// ownMasks are the masks of a table before any is inherited along a foreign key.
type ownMasks struct {
	*tableAccess
	isExempt []bool
}

func (s *accessResolver) getOwnMasks(r *engine.Relation) ownMasks {
	own, isKnown := s.targets[r]
	if !isKnown {
		own.tableAccess = s.newAccess(r)
		own.isExempt = s.applyMasksByName(own.tableAccess)
		s.maskComputedColumns(own.tableAccess, own.isExempt)
		s.targets[r] = own
	}
	return own
}

// combineMasks returns the stricter mask, but a rule that says hash overrides the default.
func combineMasks(a, b policy.Mask) policy.Mask {
	if min(a, b) == policy.MaskHash && max(a, b) == policy.MaskCredential {
		return policy.MaskHash
	}
	return max(a, b)
}
