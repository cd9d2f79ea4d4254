package query

import (
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	// stateLifetime is as long as the longest login back-off, which eviction would reset.
	stateLifetime = time.Hour
	// maxUnusedStates bounds what edited settings and temporary connections leave behind.
	maxUnusedStates = 64
)

// A stateKey holds all that a pool depends on, so an edited setting gets a new pool.
type stateKey struct {
	connection connection.PoolKey
	poolSize   int
}

// A stateCache keeps the state of recently used connections.
type stateCache struct {
	mu       sync.Mutex
	states   map[stateKey]*connectionState
	isClosed bool
	evicting sync.WaitGroup
}

// acquire returns the state for key, which is not evicted until it is released.
func (c *stateCache) acquire(key stateKey, create func() *connectionState) (*connectionState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed {
		return nil, fault.New(fault.NoConnection, "dbcli-mcp is shutting down")
	}
	state := c.states[key]
	if state == nil {
		if c.states == nil {
			c.states = map[stateKey]*connectionState{}
		}
		state = create()
		c.states[key] = state
	}
	state.callCount++
	c.evictLocked()
	return state, nil
}

func (c *stateCache) release(state *connectionState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state.callCount--
	state.lastUsed = time.Now()
}

// evictLocked drops the expired states, and the least recently used one if there are too many.
func (c *stateCache) evictLocked() {
	var oldest stateKey
	unusedCount := 0
	for key, state := range c.states {
		switch {
		case state.callCount > 0:
		case time.Since(state.lastUsed) > stateLifetime:
			c.removeLocked(key, &c.evicting)
		default:
			if unusedCount == 0 || state.lastUsed.Before(c.states[oldest].lastUsed) {
				oldest = key
			}
			unusedCount++
		}
	}
	if unusedCount > maxUnusedStates {
		c.removeLocked(oldest, &c.evicting)
	}
}

func (c *stateCache) removeLocked(key stateKey, closing *sync.WaitGroup) {
	closing.Go(c.states[key].close)
	delete(c.states, key)
}

// closeMatching drops the states whose key matches, and waits until their clients have ended.
func (c *stateCache) closeMatching(matches func(stateKey) bool) {
	var closing sync.WaitGroup
	c.mu.Lock()
	for key := range c.states {
		if matches(key) {
			c.removeLocked(key, &closing)
		}
	}
	c.mu.Unlock()
	closing.Wait()
}

func (c *stateCache) close() {
	c.mu.Lock()
	c.isClosed = true
	c.mu.Unlock()
	c.closeMatching(func(stateKey) bool { return true })
	c.evicting.Wait()
}
