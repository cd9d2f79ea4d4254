package query

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
)

func TestStateCacheEvictsOnlyUnusedStates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache stateCache
		defer cache.close()
		acquire := func(poolSize int) *connectionState {
			state, err := cache.acquire(stateKey{poolSize: poolSize}, func() *connectionState {
				return newConnectionState(connection.Login{}, poolSize)
			})
			assert.NoError(t, err)
			return state
		}
		inUse := acquire(1)
		for poolSize := 2; poolSize < 3*maxUnusedStates; poolSize++ {
			cache.release(acquire(poolSize))
			time.Sleep(time.Second)
		}
		assert.Equal(t, len(cache.states), maxUnusedStates+2)

		time.Sleep(stateLifetime)
		assert.Equal(t, acquire(1) == inUse, true)
		assert.Equal(t, len(cache.states), 1)
	})
}
