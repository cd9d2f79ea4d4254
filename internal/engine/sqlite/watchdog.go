package sqlite

import (
	"context"
	"errors"
	"runtime/debug"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// interruptTimeout is how long SQLite may take to react to an interrupt, before
// its memory is protected.
const interruptTimeout = 200 * time.Millisecond

var errOutOfMemory = errors.New("out of memory")

// runWithWatchdog calls run, and stops it when ctx ends or a writer waits for
// the connection's lock. The error is then the cause of that.
func (c *connection) runWithWatchdog(ctx context.Context, run func() error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	runDone, isProtected := make(chan struct{}), make(chan bool)
	go func() { isProtected <- c.watch(ctx, cancel, runDone) }()

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			c.isBroken = true
			err = convertPanic(value)
		}
		close(runDone)
		if <-isProtected {
			c.isBroken = true
		}
		// A lock wait that reached the deadline is still a lock wait.
		isLockTimeout := errors.Is(err, sqlite3.BUSY) && !errors.Is(ctx.Err(), context.Canceled)
		if err != nil && ctx.Err() != nil && !isLockTimeout {
			err = context.Cause(ctx)
		}
	}()
	c.SetInterrupt(ctx)
	return run()
}

// watch returns when runDone is closed, and reports whether it protected the memory.
func (c *connection) watch(ctx context.Context, cancel context.CancelCauseFunc, runDone <-chan struct{}) (isProtected bool) {
	for ctx.Err() == nil {
		select {
		case <-runDone:
			return false
		case <-ctx.Done():
		case <-time.After(engine.BlockerCheckInterval):
			if waiter := c.file.findWaiter(); waiter != "" {
				cancel(engine.NewYieldError(waiter))
			}
		}
	}
	for {
		select {
		case <-runDone:
			return isProtected
		case <-time.After(interruptTimeout):
			// This repeats because the memory may have grown during the previous call.
			c.memory.denyAccess()
			isProtected = true
		}
	}
}

// convertPanic returns the error for a panic, which is how the library reports a failed allocation.
func convertPanic(value any) error {
	if err, ok := value.(error); ok && strings.HasSuffix(err.Error(), errOutOfMemory.Error()) {
		return errOutOfMemory
	}
	return fault.New(fault.Internal, "the SQLite library failed: %v", value).WithHint("The SQL is not at fault. Report this as a bug.")
}
