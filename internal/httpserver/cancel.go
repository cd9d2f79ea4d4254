package httpserver

import (
	"context"
	"errors"
	"slices"
	"sync"
)

var errCancelledByClient = errors.New("cancelled by the client")

// A requestKey is how a cancellation names a request. It need not be unique.
type requestKey struct{ session, id string }

type activeRequest struct {
	key    requestKey
	cancel context.CancelCauseFunc
}

// activeRequests are one caller's MCP requests in progress.
type activeRequests struct {
	mu       sync.Mutex
	requests []*activeRequest
}

// register returns a context that [activeRequests.cancel] ends with errCancelledByClient.
func (a *activeRequests) register(ctx context.Context, key requestKey) (_ context.Context, unregister func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	request := &activeRequest{key, cancel}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests = append(a.requests, request)
	return ctx, func() {
		cancel(nil)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.requests = slices.DeleteFunc(a.requests, func(other *activeRequest) bool { return other == request })
	}
}

// cancel ends the request with key, unless several have that key.
func (a *activeRequests) cancel(key requestKey) {
	a.mu.Lock()
	defer a.mu.Unlock()
	matches := slices.DeleteFunc(slices.Clone(a.requests), func(r *activeRequest) bool { return r.key != key })
	if len(matches) == 1 {
		matches[0].cancel(errCancelledByClient)
	}
}
