package statefile

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// A Cache keeps what was made of one file until the file changes, at the cost
// of one stat a use. The zero Cache is empty. It is safe for concurrent use.
type Cache[T any] struct {
	mu       sync.Mutex
	snapshot Snapshot
	value    T
}

// Get returns what load makes of the file at path, or the zero T if there is no
// such file. Errors are not kept.
func (c *Cache[T]) Get(path string, load func() (T, error)) (T, error) {
	var zero T
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return zero, nil
	} else if err != nil {
		return zero, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.snapshot.Matches(info) {
		return c.value, nil
	}
	snapshot := TakeSnapshot(info)
	value, err := load()
	if err != nil {
		c.snapshot = Snapshot{}
		return zero, err
	}
	c.snapshot, c.value = snapshot, value
	return value, nil
}
