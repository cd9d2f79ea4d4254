package cli

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A fakeServer counts the clients that a pool opens and closes.
type fakeServer struct {
	*Pool[*fakeClient]
	openCount, closeCount atomic.Int64
	loginCount            atomic.Int64
	refusesLogin          bool
	isExclusive           bool
	maxConnections        int64
}

type fakeClient struct{ server *fakeServer }

func (*fakeClient) Usable() bool        { return true }
func (c *fakeClient) Close()            { c.server.closeCount.Add(1) }
func (c *fakeClient) IsExclusive() bool { return c.server.isExclusive }

func newFakeServer(t *testing.T, poolSize int) *fakeServer {
	s := &fakeServer{maxConnections: 100}
	s.Pool = NewPool(poolSize, func(context.Context) (*fakeClient, error) {
		s.loginCount.Add(1)
		switch {
		case s.refusesLogin:
			return nil, ErrLoginRefused
		case s.openCount.Load()-s.closeCount.Load() >= s.maxConnections:
			return nil, ErrConnectionLimit
		}
		s.openCount.Add(1)
		return &fakeClient{server: s}, nil
	})
	t.Cleanup(s.Close)
	return s
}

func (s *fakeServer) assertCounts(t *testing.T, opened, closed int64) {
	t.Helper()
	synctest.Wait()
	assert.Equal(t, [2]int64{s.openCount.Load(), s.closeCount.Load()}, [2]int64{opened, closed})
}

// runParallelCalls runs calls of one second each, all at once.
func (s *fakeServer) runParallelCalls(t *testing.T, callCount int) {
	t.Helper()
	errs := make([]error, callCount)
	var calls sync.WaitGroup
	for i := range errs {
		calls.Go(func() {
			errs[i] = s.Use(t.Context(), time.Minute, func(context.Context, *fakeClient) error {
				time.Sleep(time.Second)
				return nil
			})
		})
	}
	calls.Wait()
	assert.NoError(t, errors.Join(errs...))
}

func returnError(err error) func(context.Context, *fakeClient) error {
	return func(context.Context, *fakeClient) error { return err }
}

func TestPoolOpensOnDemandAndClosesIdleClients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer(t, 2)
		s.assertCounts(t, 0, 0)
		for range 3 {
			assert.NoError(t, s.Use(t.Context(), time.Second, returnError(nil)))
			time.Sleep(idleTimeout - time.Second)
		}
		s.assertCounts(t, 1, 0)
		time.Sleep(time.Second)
		s.assertCounts(t, 1, 1)
	})
}

func TestPoolRetriesOnlyStaleIdleClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer(t, 1)
		assert.Equal(t, errors.Is(s.Use(t.Context(), time.Second, returnError(ErrStale)), ErrStale), true)
		s.assertCounts(t, 1, 1)

		assert.NoError(t, s.Use(t.Context(), time.Second, returnError(nil)))
		assert.ErrorCode(t, s.Use(t.Context(), time.Second, returnError(fault.New(fault.ConnectFailed, "terminated"))), fault.ConnectFailed)
		s.assertCounts(t, 2, 1)

		assert.Equal(t, errors.Is(s.Use(t.Context(), time.Second, returnError(ErrStale)), ErrStale), true)
		s.assertCounts(t, 3, 3)
	})
}

func TestPoolClosesIdleClientsWhenOneIsUnresponsive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer(t, 5)
		s.runParallelCalls(t, 5)
		s.assertCounts(t, 5, 0)
		assert.Equal(t, errors.Is(s.Use(t.Context(), time.Second, returnError(ErrUnresponsive)), ErrUnresponsive), true)
		s.assertCounts(t, 5, 5)
	})
}

func TestPoolQueuesAtConnectionLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer(t, 5)
		s.maxConnections = 2
		s.runParallelCalls(t, 5)
		assert.Equal(t, s.loginCount.Load(), 3)
		time.Sleep(scarceIdleTimeout)
		s.assertCounts(t, 2, 2)

		s.maxConnections = 0
		assert.Equal(t, errors.Is(s.Use(t.Context(), time.Second, returnError(nil)), ErrConnectionLimit), true)
	})
}

func TestPoolSharesAndReleasesExclusiveClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer(t, 5)
		s.isExclusive = true
		assert.NoError(t, s.Use(t.Context(), time.Second, returnError(nil)))
		s.runParallelCalls(t, 5)
		s.assertCounts(t, 1, 0)
		time.Sleep(scarceIdleTimeout)
		s.assertCounts(t, 1, 1)
	})
}

func TestPoolBacksOffAfterRefusedLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFakeServer(t, 1)
		s.refusesLogin = true
		for range 200 {
			assert.Equal(t, errors.Is(s.Use(t.Context(), time.Second, returnError(nil)), ErrLoginRefused), true)
			time.Sleep(time.Second)
		}
		assert.Equal(t, s.loginCount.Load(), 3) // at 0, 30 and 90 seconds
	})
}

func TestPoolReturnsBusyAndCloseCancelsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, callError := newFakeServer(t, 1), make(chan error, 1)
		go func() {
			callError <- s.Use(t.Context(), time.Second, func(ctx context.Context, _ *fakeClient) error {
				<-ctx.Done()
				return ctx.Err()
			})
		}()
		s.assertCounts(t, 1, 0)
		assert.ErrorCode(t, s.Use(t.Context(), time.Second, returnError(nil)), fault.Busy)
		s.Close()
		s.assertCounts(t, 1, 1)
		assert.Equal(t, errors.Is(<-callError, context.Canceled), true)
		assert.ErrorCode(t, s.Use(t.Context(), time.Second, returnError(nil)), fault.NoConnection)
	})
}
