package masking

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const (
	// maxRelatedTables keeps a look-up's work on the server below the time of a round trip.
	maxRelatedTables = 16
	// maxFollowedReferrers skips the tables that refer to one that many refer to, such as users.
	maxFollowedReferrers = 8
)

// prefetchWithRelated reads requests, and in the same look-up the tables near them,
// which the next statements are likely to name.
func (a *statementAnalysis) prefetchWithRelated(ctx context.Context, requests []engine.RelationRequest) error {
	startTime, related := time.Now(), a.listRelatedTables(requests)
	if len(requests)+len(related) < 2 {
		return nil
	}
	resolver := a.getResolver()
	if err := resolver.prefetch(ctx, slices.Concat(requests, related)); err != nil {
		return err
	}
	offline := *a.Enforcer
	offline.DB = func(context.Context, string) (*result.Table, error) { return nil, errNotCached }
	for _, request := range related {
		// A table that needs another look-up is skipped. Each gets its own resolver, which that error may leave incomplete.
		own := offline.newAccessResolver()
		own.byRequest, own.byName = maps.Clone(resolver.byRequest), maps.Clone(resolver.byName)
		if x, err := own.resolveAccess(ctx, request.Name, nil, false); err == nil && x != nil {
			a.Cache.put(&entry{key: a.newTableKey(request.Name), loadedAt: startTime, access: x, fingerprints: x.fingerprints})
		}
	}
	return nil
}

func (g *Enforcer) newTableKey(name ast.Name) cacheKey {
	return cacheKey{g.Policy, tableEntry, formatNameKey(name)}
}

// listRelatedTables returns the uncached tables that are nearest to requests by the foreign
// keys of the cached schema, if there is one.
func (a *statementAnalysis) listRelatedTables(requests []engine.RelationRequest) (related []engine.RelationRequest) {
	a.Cache.mu.Lock()
	schema := a.Cache.schema
	a.Cache.mu.Unlock()
	if len(requests) == 0 || len(requests) > maxRelatedTables || !a.rules.BatchesLookups || schema.policy != a.Policy {
		return nil
	}
	byName := map[engine.RelationName]*engine.Table{}
	referrers := map[engine.RelationName][]*engine.Table{}
	isQueued := map[*engine.Table]bool{nil: true}
	var queue []*engine.Table
	for _, table := range schema.visible.Tables {
		if table.View { // reading a definition can wait for a migration's lock
			continue
		}
		byName[engine.RelationName{Schema: table.Schema, Name: table.Name}] = table
		for _, key := range table.ForeignKeys {
			target := engine.RelationName{Schema: key.TargetSchema, Name: key.TargetTable}
			referrers[target] = append(referrers[target], table)
		}
		if slices.ContainsFunc(requests, func(r engine.RelationRequest) bool { return strings.EqualFold(r.Name.Last().Text, table.Name) }) {
			queue = append(queue, table)
			isQueued[table] = true
		}
	}
	for i := 0; i < len(queue); i++ {
		var neighbors []*engine.Table
		for _, key := range queue[i].ForeignKeys {
			neighbors = append(neighbors, byName[engine.RelationName{Schema: key.TargetSchema, Name: key.TargetTable}])
		}
		if tables := referrers[engine.RelationName{Schema: queue[i].Schema, Name: queue[i].Name}]; len(tables) <= maxFollowedReferrers {
			neighbors = append(neighbors, tables...)
		}
		for _, table := range neighbors {
			if isQueued[table] {
				continue
			}
			queue = append(queue, table)
			isQueued[table] = true
			if name := buildShortestName(table); a.Cache.get(a.newTableKey(name)) == nil {
				related = append(related, engine.RelationRequest{Name: name})
			}
			if len(related) == maxRelatedTables {
				return related
			}
		}
	}
	return related
}

func buildShortestName(table *engine.Table) ast.Name {
	if table.InSearchPath {
		return buildName(table.Name)
	}
	return buildName(table.Schema, table.Name)
}
