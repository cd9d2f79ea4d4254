//nolint:staticcheck // roots are deprecated, but several IDEs name their project in no other way
package mcpserver

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"
)

const (
	// firstRootsTimeout is how long calls wait for a client that has never listed
	// its roots. Some declare the capability and then fail, or never respond.
	firstRootsTimeout = 2 * time.Second
	listRootsTimeout  = 30 * time.Second
	rootsInputKey     = "roots"
	// exclusiveWeight is the whole capacity of rootsFollower.rootsLock.
	exclusiveWeight = 1 << 30
)

var errRootsUnknown = errors.New("the client did not list its roots, so the project is unknown; try again, or start dbcli-mcp with --project")

// A ProjectSelector chooses the project from the directories that a client has open.
type ProjectSelector interface {
	// WantsRoots reports whether roots would decide the project.
	WantsRoots() bool
	SetRoots(directories []string)
}

// FollowRoots runs each call in the project that the client has open. It is for a
// server whose one client runs on this machine, as the same user.
//
// A client that notifies of changes is asked at its first call and after each
// notification. Any other client is asked at every call.
func FollowRoots(server *mcp.Server, selector ProjectSelector) {
	f := &rootsFollower{selector: selector, rootsLock: semaphore.NewWeighted(exclusiveWeight)}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			var roots *mcp.ListRootsResult
			var err error
			switch call := req.(type) {
			case *mcp.RootsListChangedRequest:
				f.invalidateListing()
			case *mcp.ListToolsRequest:
				// Without roots, the list is that of the current project, and a later call corrects it.
				if !isSessionless(call) { // that protocol cannot ask for input here
					roots, _ = f.getRoots(ctx, call, nil)
				}
			case *mcp.CallToolRequest:
				roots, err = f.getRoots(ctx, call, call.Params.InputResponses)
				if errors.Is(err, errInputRequired) {
					return &mcp.CallToolResult{InputRequests: newRootsRequest()}, nil
				}
			case *mcp.ReadResourceRequest:
				roots, err = f.getRoots(ctx, call, call.Params.InputResponses)
				if errors.Is(err, errInputRequired) {
					return &mcp.ReadResourceResult{InputRequests: newRootsRequest(), CacheScope: privateCacheScope}, nil
				}
			}
			if err != nil {
				return nil, err
			}
			if roots != nil {
				if err := f.lockRoots(ctx, listDirectories(roots)); err != nil {
					return nil, err
				}
				defer f.rootsLock.Release(1)
			}
			return next(ctx, method, req)
		}
	})
}

// errInputRequired means that a sessionless client must repeat its call with its roots.
var errInputRequired = errors.New("input required")

func newRootsRequest() mcp.InputRequestMap {
	return mcp.InputRequestMap{rootsInputKey: &mcp.ListRootsParams{}}
}

type rootsFollower struct {
	selector ProjectSelector

	// rootsLock is a readers-writer lock that honours a context. Each call holds it
	// shared, so the project cannot change under a running call.
	rootsLock   *semaphore.Weighted
	directories []string

	mu           sync.Mutex
	firstAskedAt time.Time
	hasResponded bool
	listing      *rootsListing // the latest roots/list request, or nil
}

// A rootsListing is one roots/list request. result is set before done is closed, unless it failed.
type rootsListing struct {
	done   chan struct{}
	result *mcp.ListRootsResult
}

type clientRequest interface {
	mcp.Request
	ClientCapabilities() *mcp.ClientCapabilities
}

// getRoots returns nil if the project does not depend on the client's roots.
func (f *rootsFollower) getRoots(ctx context.Context, req clientRequest, responses mcp.InputResponseMap) (*mcp.ListRootsResult, error) {
	capabilities := req.ClientCapabilities()
	if capabilities == nil || capabilities.RootsV2 == nil || !f.selector.WantsRoots() {
		return nil, nil
	}
	if isSessionless(req) {
		return f.readInputResponse(responses)
	}
	listing, timeout := f.getListing(ctx, req.GetSession().(*mcp.ServerSession), capabilities.RootsV2.ListChanged)
	select {
	case <-listing.done:
	case <-time.After(timeout):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if listing.result == nil && f.hasResponded { // the previous roots may be stale
		return nil, errRootsUnknown
	}
	return listing.result, nil
}

func (f *rootsFollower) readInputResponse(responses mcp.InputResponseMap) (*mcp.ListRootsResult, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if roots, ok := responses[rootsInputKey].(*mcp.ListRootsResult); ok {
		f.hasResponded = true
		return roots, nil
	}
	switch {
	case responses == nil:
		return nil, errInputRequired
	case f.hasResponded:
		return nil, errRootsUnknown
	default: // the client repeated its call, but has no roots to give
		return nil, nil
	}
}

// getTimeout returns how long a call may wait for roots. f.mu must be held.
func (f *rootsFollower) getTimeout() time.Duration {
	if f.hasResponded {
		return listRootsTimeout
	}
	if f.firstAskedAt.IsZero() {
		f.firstAskedAt = time.Now()
	}
	return firstRootsTimeout - time.Since(f.firstAskedAt)
}

// getListing returns the current request, or starts one. A response that is too
// late for one call still serves the next.
func (f *rootsFollower) getListing(ctx context.Context, session *mcp.ServerSession, notifiesChanges bool) (*rootsListing, time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.listing != nil {
		return f.listing, f.getTimeout()
	}
	listing := &rootsListing{done: make(chan struct{})}
	f.listing = listing
	go func() {
		defer close(listing.done)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listRootsTimeout)
		defer cancel()
		result, err := session.ListRoots(ctx, nil)
		f.mu.Lock()
		defer f.mu.Unlock()
		if err == nil {
			listing.result, f.hasResponded = result, true
		}
		if f.listing == listing && f.hasResponded && (err != nil || !notifiesChanges) {
			f.listing = nil
		}
	}()
	return listing, f.getTimeout()
}

func (f *rootsFollower) invalidateListing() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listing = nil
	f.firstAskedAt = time.Time{}
}

// lockRoots returns with rootsLock held shared and the selector set to
// directories. A change waits for the calls that run in the previous project.
func (f *rootsFollower) lockRoots(ctx context.Context, directories []string) error {
	if err := f.rootsLock.Acquire(ctx, 1); err != nil {
		return err
	}
	if slices.Equal(f.directories, directories) {
		return nil
	}
	f.rootsLock.Release(1)
	if err := f.rootsLock.Acquire(ctx, exclusiveWeight); err != nil {
		return err
	}
	f.directories = directories
	f.selector.SetRoots(directories)
	f.rootsLock.Release(exclusiveWeight - 1)
	return nil
}
