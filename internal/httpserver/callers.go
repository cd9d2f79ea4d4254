package httpserver

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/dbcli-mcp/dbcli-mcp/internal/access"
	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/mcpserver"
)

const (
	maxCallers = 10_000
	// callerIdleTimeout is how long an idle caller keeps an active profile and
	// temporary connections, with their passwords.
	callerIdleTimeout = 24 * time.Hour
	// queueLengthPerSlot bounds the requests that wait, for each call that may run.
	queueLengthPerSlot = 64
	queueTimeout       = 30 * time.Second
	// maxRateDelay is how long a request over the rate is held rather than refused.
	maxRateDelay = 100 * time.Millisecond
)

// A caller is what the server keeps of one identity between requests.
type caller struct {
	scope          *access.Scope
	getMCPServer   func() *mcp.Server
	rateLimiter    *rate.Limiter
	callSlots      chan struct{} // holds a token for each running call
	activeRequests activeRequests
	uploadBudget   *semaphore.Weighted

	// callerTable.mu guards these.
	requestCount int
	lastSeen     time.Time
}

func (s *Server) newCaller(identity auth.Identity) *caller {
	settings := s.settings
	granted := func() ([]string, error) {
		grant, err := settings.Authenticator.GetGrant(identity)
		if err != nil {
			return nil, err
		}
		return grant.Profiles, nil
	}
	scope := &access.Scope{
		Caller: identity.Name, Version: settings.Scope.Version, Engines: settings.Scope.Engines, Clients: settings.Scope.Clients, Queries: settings.Scope.Queries,
		Connections: connection.NewRemoteRegistry(settings.Connections, granted, settings.TemporaryHosts),
		ObserveCall: s.metrics.observeCall,
		Remote: &access.Remote{
			TemporaryHosts: settings.TemporaryHosts, Log: settings.Log, Audit: settings.Audit,
			GetIdentity: func() (string, []string) {
				grant, _ := settings.Authenticator.GetGrant(identity) // a failure means no organisations
				return string(identity.Mode), grant.Organisations
			},
		},
	}
	return &caller{
		scope:        scope,
		rateLimiter:  rate.NewLimiter(rate.Limit(settings.Limits.PerSecond), settings.Limits.PerSecond),
		callSlots:    make(chan struct{}, settings.Limits.Concurrent),
		uploadBudget: newUploadBudget(settings.Limits, maxLargeBodiesPerCaller),
		getMCPServer: sync.OnceValue(func() *mcp.Server {
			server := mcpserver.New(scope, s.tools, settings.ProtocolLog)
			server.AddReceivingMiddleware(applyRequestLimits)
			return server
		}),
	}
}

// waitForRateLimit delays a request briefly, or rejects it, if the caller exceeds --rate.
func (c *caller) waitForRateLimit(ctx context.Context) error {
	if c.rateLimiter.Allow() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxRateDelay)
	defer cancel()
	if c.rateLimiter.Wait(ctx) != nil {
		return fault.New(fault.Busy, "you sent more than %d requests a second", c.rateLimiter.Burst()).WithHint("Slow down, or ask the operator to raise --rate.")
	}
	return nil
}

// acquireCallSlot waits until fewer than the caller's limit of calls are running.
func (c *caller) acquireCallSlot(ctx context.Context) *fault.Error {
	select {
	case c.callSlots <- struct{}{}:
		return nil
	case <-time.After(queueTimeout):
		return c.newBusyError()
	case <-ctx.Done():
		return fault.From(ctx.Err())
	}
}

func (c *caller) releaseCallSlot() { <-c.callSlots }

func (c *caller) newBusyError() *fault.Error {
	return fault.New(fault.Busy, "you are already running %d calls, and others are waiting", cap(c.callSlots)).
		WithHint("Try again when they end, or ask the operator to raise --max-concurrent.")
}

// A callerTable holds the callers that were seen within callerIdleTimeout.
type callerTable struct {
	mu        sync.Mutex
	callers   map[auth.Identity]*caller
	lastSweep time.Time
}

// acquire counts one request of identity, until release.
func (t *callerTable) acquire(identity auth.Identity, newCaller func(auth.Identity) *caller) (*caller, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.removeIdleCallers()
	c := t.callers[identity]
	if c == nil {
		if len(t.callers) >= maxCallers {
			return nil, fault.New(fault.Busy, "this server has had %d callers within a day", maxCallers).WithHint("Ask the operator for another replica.")
		}
		if t.callers == nil {
			t.callers = map[auth.Identity]*caller{}
		}
		c = newCaller(identity)
		t.callers[identity] = c
	}
	if c.requestCount/(1+queueLengthPerSlot) >= cap(c.callSlots) {
		return nil, c.newBusyError()
	}
	c.requestCount++
	return c, nil
}

func (t *callerTable) release(c *caller) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.requestCount--
	c.lastSeen = time.Now()
}

// removeIdleCallers drops the temporary connections and the active profile of idle callers.
func (t *callerTable) removeIdleCallers() {
	if time.Since(t.lastSweep) < time.Minute {
		return
	}
	t.lastSweep = time.Now()
	for identity, c := range t.callers {
		if c.requestCount == 0 && time.Since(c.lastSeen) > callerIdleTimeout {
			delete(t.callers, identity)
		}
	}
}
