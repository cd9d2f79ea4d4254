package catalog

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// maxSchemaAge bounds the age of what a version does not cover, such as row
// estimates and what a role may see.
const maxSchemaAge = 5 * time.Minute

// A Cache keeps one connection's schema. It is safe for concurrent use.
type Cache struct {
	loading *semaphore.Weighted
	loaded  atomic.Pointer[loadedSchema]
	indexed atomic.Pointer[indexedSchema]
}

type loadedSchema struct {
	schema   *engine.Schema
	version  engine.SchemaVersion // from before the load, so that a change during it is noticed
	loadedAt time.Time
}

type indexedSchema struct {
	schema  *engine.Schema
	catalog *Catalog
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	c := &Cache{loading: semaphore.NewWeighted(1)}
	c.loaded.Store(&loadedSchema{})
	return c
}

// Schema returns the schema as it is now: the same pointer, while it has not changed.
func (c *Cache) Schema(ctx context.Context, e engine.Catalog, db engine.CatalogQuerier) (*engine.Schema, error) {
	requestTime, last := time.Now(), c.loaded.Load()
	if versioned, ok := e.(engine.VersionedCatalog); ok && last.schema == nil {
		return c.loadFirst(ctx, versioned, db)
	}
	version, err := e.GetSchemaVersion(ctx, db, last.version)
	if engine.IsServerError(err) {
		version = engine.SchemaVersion{} // a login that may not read the version loads every time
	} else if err != nil {
		return nil, err
	}
	isCurrent := func(l *loadedSchema) bool {
		return l.loadedAt.After(requestTime) || version.Schema != 0 && version.Schema == l.version.Schema && requestTime.Sub(l.loadedAt) < maxSchemaAge
	}
	if isCurrent(last) {
		c.loaded.CompareAndSwap(last, &loadedSchema{last.schema, version, last.loadedAt})
		return last.schema, nil
	}

	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loading.Release(1)
	if last = c.loaded.Load(); isCurrent(last) { // another caller has loaded it meanwhile
		return last.schema, nil
	}
	startTime := time.Now()
	schema, err := e.LoadSchema(ctx, db)
	if err != nil {
		return nil, err
	}
	c.loaded.Store(&loadedSchema{schema, version, startTime})
	return schema, nil
}

// GetCachedSchema returns the last schema without checking its version, or nil if there is no recent one.
func (c *Cache) GetCachedSchema() *engine.Schema {
	if last := c.loaded.Load(); time.Since(last.loadedAt) < maxSchemaAge {
		return last.schema
	}
	return nil
}

// loadFirst fills an empty cache, which has no version to compare.
func (c *Cache) loadFirst(ctx context.Context, e engine.VersionedCatalog, db engine.CatalogQuerier) (*engine.Schema, error) {
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.loading.Release(1)
	if last := c.loaded.Load(); last.schema != nil { // a concurrent caller has loaded it
		return last.schema, nil
	}
	startTime := time.Now()
	schema, version, err := e.LoadVersionedSchema(ctx, db)
	if err != nil {
		return nil, err
	}
	c.loaded.Store(&loadedSchema{schema, version, startTime})
	return schema, nil
}

// Catalog is [New], memoized for the latest schema.
func (c *Cache) Catalog(e engine.Engine, schema *engine.Schema) *Catalog {
	if last := c.indexed.Load(); last != nil && last.schema == schema {
		return last.catalog
	}
	catalog := New(e, schema)
	c.indexed.Store(&indexedSchema{schema, catalog})
	return catalog
}
