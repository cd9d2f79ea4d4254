package storedcode

import "sync"

const maxCacheEntries = 16_384

// A Cache holds the entries of one connection. The zero Cache is empty. It is
// safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	entries map[Key]*Entry
}

func (c *Cache) get(key Key) *Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key]
}

func (c *Cache) put(key Key, entry *Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxCacheEntries {
		c.entries = map[Key]*Entry{}
	}
	c.entries[key] = entry
}
