package connstr

import (
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A Parser caches parsed connection strings, since every query needs its
// connection's again. It is safe for concurrent use.
type Parser struct {
	Engines engine.Set

	mu    sync.Mutex
	cache map[[2]string]parseResult // by text and dbType
}

type parseResult struct {
	connection Parsed
	err        error
}

// ParseAs is the function [ParseAs].
func (r *Parser) ParseAs(text, dbType string) (Parsed, error) {
	const maxCacheEntries = 256
	r.mu.Lock()
	defer r.mu.Unlock()
	key := [2]string{text, dbType}
	if cache, ok := r.cache[key]; ok {
		return cache.connection, cache.err
	}
	c, err := ParseAs(r.Engines, text, dbType)
	if r.cache == nil || len(r.cache) == maxCacheEntries {
		r.cache = map[[2]string]parseResult{}
	}
	// Which file a string means can depend on the files that exist.
	if len(text) <= MaxLength && (err != nil || c.Host != "") {
		r.cache[key] = parseResult{c, err}
	}
	return c, err
}
