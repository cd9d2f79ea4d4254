package masking

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

const (
	maxCacheEntries = 4096 // for one connection
	// maxEntryAge bounds the age of what no fingerprint covers, such as a change to the
	// target of a foreign key.
	maxEntryAge = 5 * time.Minute
	// maxTablesPerStatement counts different tables. SQLite can concatenate no more fingerprints.
	maxTablesPerStatement = 900
)

// A Cache holds the catalog facts of one connection. The zero Cache is empty. It is
// safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*entry
	schema  visibleSchema
}

type cacheKey struct {
	policy *policy.Policy
	kind   entryKind
	name   string
}

type entryKind int

const (
	tableEntry        entryKind = iota
	viewTableEntry              // the table behind a logical view
	routineTableEntry           // a table that a stored function reads
	rowTypeEntry                // a type that may be a table's
	storedCallsEntry            // the stored functions that a statement may call
)

// An entry is the result of a look-up, and the fingerprints that confirm it.
type entry struct {
	key          cacheKey
	loadedAt     time.Time
	access       *tableAccess
	fingerprints []engine.Fingerprint
	// needsFullFingerprint is set once the column name fingerprint has failed on fresh
	// facts, as it does for a login that may read only some columns.
	needsFullFingerprint atomic.Bool
	// fullyCheckedAge is the entry's age when its full fingerprints were last sent.
	fullyCheckedAge atomic.Int64
}

func (e *entry) isExpired() bool { return time.Since(e.loadedAt) > maxEntryAge }

func (c *Cache) get(key cacheKey) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil && !e.isExpired() {
		return e
	}
	return nil
}

func (c *Cache) put(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) >= maxCacheEntries {
		maps.DeleteFunc(c.entries, func(key cacheKey, old *entry) bool { return old.isExpired() || key.policy != e.key.policy })
	}
	if c.entries == nil || len(c.entries) >= maxCacheEntries {
		c.entries = map[cacheKey]*entry{}
	}
	c.entries[e.key] = e
}

func (c *Cache) evict(entries ...*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range entries {
		if c.entries[e.key] == e {
			delete(c.entries, e.key)
		}
	}
}

// getOrLoad returns an entry, and records that the statement depends on it. load fills
// in a new one; if it returns isCacheable=false, the entry is not cached.
func (a *statementAnalysis) getOrLoad(kind entryKind, name string, load func(*entry) (isCacheable bool, err error)) (*entry, error) {
	key := cacheKey{a.Policy, kind, name}
	if i := slices.IndexFunc(a.used, func(e *entry) bool { return e.key == key }); i >= 0 {
		return a.used[i], nil
	}
	if len(a.used) == maxTablesPerStatement {
		return nil, newTooManyTablesError()
	}
	e := a.Cache.get(key)
	if e == nil {
		e = &entry{key: key, loadedAt: time.Now()}
		isCacheable, err := load(e)
		if err != nil {
			return nil, err
		}
		a.loaded = append(a.loaded, e)
		if isCacheable {
			a.Cache.put(e)
		}
	}
	a.used = append(a.used, e)
	return e, nil
}

func newTooManyTablesError() error {
	return fault.New(fault.TooLarge, "the statement names more than %d tables", maxTablesPerStatement).WithHint("Split it into several.")
}

// getParent returns the relation in which names of this kind are resolved, or nil. A
// function, like a view, may read from a schema that the login itself cannot use.
func (k entryKind) getParent() *engine.Relation {
	if k == routineTableEntry {
		return &engine.Relation{}
	}
	return nil
}

// prefetchTables reads the names that are not cached in one look-up.
func (a *statementAnalysis) prefetchTables(ctx context.Context, kind entryKind, names []ast.Name) error {
	var requests []engine.RelationRequest
	isRequested := map[string]bool{}
	for _, name := range names {
		if key := formatNameKey(name); !isRequested[key] && a.Cache.get(cacheKey{a.Policy, kind, key}) == nil {
			isRequested[key] = true
			requests = append(requests, engine.RelationRequest{Name: name, In: kind.getParent()})
		}
	}
	switch {
	case len(requests) > maxTablesPerStatement:
		return newTooManyTablesError()
	case kind == tableEntry:
		return a.prefetchWithRelated(ctx, requests)
	case len(requests) < 2:
		return nil
	}
	return a.getResolver().prefetch(ctx, requests)
}

// lookUpTable returns nil if name refers to nothing. tables.allow and tables.block do not
// apply to a viewTableEntry.
func (a *statementAnalysis) lookUpTable(ctx context.Context, kind entryKind, name ast.Name) (*tableAccess, error) {
	e, err := a.getOrLoad(kind, formatNameKey(name), func(e *entry) (_ bool, err error) {
		e.access, err = a.getResolver().resolveAccess(ctx, name, kind.getParent(), kind == viewTableEntry)
		if e.access != nil {
			e.fingerprints = e.access.fingerprints
		}
		return e.access != nil, err
	})
	if err != nil {
		return nil, err
	}
	return e.access, nil
}

func formatNameKey(name ast.Name) string {
	if len(name.Parts) == 1 {
		return name.Last().Text
	}
	var joined strings.Builder
	for _, part := range name.Parts {
		joined.WriteString(part.Text + "\x00")
	}
	return joined.String()
}

// buildName makes a name of the parts that are not empty.
func buildName(parts ...string) (name ast.Name) {
	for _, text := range parts {
		if text != "" {
			name.Parts = append(name.Parts, ast.Ident{Text: text, Quoted: true})
		}
	}
	return name
}
