package cli

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// The causes that change how a [Pool] handles an error.
var (
	// ErrLoginRefused marks credentials that a server rejected. Logins then back off.
	ErrLoginRefused = errors.New("login refused")
	// ErrConnectionLimit marks a login that failed because no more connections are
	// allowed. The call then waits for one of the pool's own clients.
	ErrConnectionLimit = errors.New("connection limit reached")
	// ErrStale marks a client whose connection ended before its statement started.
	// The call is then run on another client.
	ErrStale = errors.New("stale connection")
	// ErrUnresponsive marks a client that did not answer. The idle clients use the
	// same network path, so they are closed too.
	ErrUnresponsive = errors.New("unresponsive connection")
)

const (
	// maxQueuedPerClient bounds the calls that wait, for each client that may run.
	maxQueuedPerClient = 64
	// disconnectDelay is how long a server may still count a closed client's connection.
	disconnectDelay = time.Second
	// loginRetryInterval separates logins that fail on the connection limit during disconnectDelay.
	loginRetryInterval = 50 * time.Millisecond
)

// A Resource is a client that a [Pool] keeps warm.
type Resource interface {
	// Usable reports whether it can serve another call.
	Usable() bool
	// Close ends it, and returns when it has ended.
	Close()
}

// An ExclusiveResource is a [Resource] that may hold the only connection that its
// server or account allows. A pool then opens no second one, and closes it
// promptly when idle, so that the application can connect.
type ExclusiveResource interface {
	// IsExclusive is asked after each call.
	IsExclusive() bool
}

// A Pool lends warm clients for one connection. It starts them on demand and
// closes them when they have been idle.
type Pool[T Resource] struct {
	open      func(context.Context) (T, error)
	running   chan struct{} // holds a token for each running call
	admitted  chan struct{} // holds a token for each call, running or waiting
	loginLock chan struct{} // one login at a time, so that a wrong password is tried once
	backoff   loginBackoff  // guarded by loginLock
	lifetime  context.Context
	shutdown  context.CancelFunc
	clients   *clientSet[T]

	mu    sync.Mutex // orders calls.Add before calls.Wait
	calls sync.WaitGroup
}

// NewPool returns a pool of at most size clients, each created by open.
func NewPool[T Resource](size int, open func(context.Context) (T, error)) *Pool[T] {
	p := &Pool[T]{
		open:      open,
		running:   make(chan struct{}, size),
		admitted:  make(chan struct{}, size*(1+maxQueuedPerClient)),
		loginLock: make(chan struct{}, 1),
		clients:   &clientSet[T]{},
	}
	p.lifetime, p.shutdown = context.WithCancel(context.Background())
	return p
}

// Use calls use with a client, after waiting at most acquireTimeout for one. If
// use fails with [ErrStale] on a client that was idle, it is called again.
func (p *Pool[T]) Use(ctx context.Context, acquireTimeout time.Duration, use func(context.Context, T) error) error {
	if !p.beginCall() {
		return fault.New(fault.NoConnection, "the connection was closed").WithHint("Try again.")
	}
	defer p.calls.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.lifetime, cancel)()

	deadline := time.Now().Add(acquireTimeout)
	if err := p.acquireSlot(ctx, deadline); err != nil {
		return err
	}
	defer func() {
		<-p.running
		<-p.admitted
	}()
	for {
		client, wasIdle, err := p.acquireClient(ctx, deadline)
		if err != nil {
			return err
		}
		err = p.lend(ctx, client, use)
		if !wasIdle || !errors.Is(err, ErrStale) {
			return err
		}
	}
}

func (p *Pool[T]) lend(ctx context.Context, client T, use func(context.Context, T) error) error {
	isReusable := false // after a panic, the client may be in the middle of a response
	defer func() { p.clients.release(client, isReusable) }()
	err := use(ctx, client)
	isLost := errors.Is(err, ErrStale) || errors.Is(err, ErrUnresponsive)
	if isLost {
		p.clients.closeIdle()
	}
	isReusable = !isLost && client.Usable() && p.lifetime.Err() == nil
	return err
}

func (p *Pool[T]) beginCall() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lifetime.Err() != nil {
		return false
	}
	p.calls.Add(1)
	return true
}

func (p *Pool[T]) acquireSlot(ctx context.Context, deadline time.Time) error {
	select {
	case p.admitted <- struct{}{}:
	default:
		return p.newBusyError()
	}
	select {
	case p.running <- struct{}{}:
		return nil
	case <-time.After(time.Until(deadline)):
		<-p.admitted
		return p.newBusyError()
	case <-ctx.Done():
		<-p.admitted
		return ctx.Err()
	}
}

func (p *Pool[T]) newBusyError() error {
	return fault.New(fault.Busy, "this connection is already running %d queries, and others are waiting", cap(p.running)).
		WithHint("Try again when they end, or raise limits.maxConcurrent.")
}

// acquireClient takes an idle client or logs in. At the server's connection limit
// it waits for another call's client.
func (p *Pool[T]) acquireClient(ctx context.Context, deadline time.Time) (client T, wasIdle bool, err error) {
	for {
		var changed <-chan struct{}
		if client, wasIdle, changed = p.clients.takeIdle(); wasIdle {
			return client, true, nil
		}
		var loginLock chan struct{} // nil at the connection limit, and then never selected
		if !p.clients.isAtLimit() {
			loginLock = p.loginLock
		}
		var timeout <-chan time.Time // a login in progress has its own timeout
		if loginLock == nil {
			timeout = time.After(time.Until(deadline))
		}
		select {
		case loginLock <- struct{}{}:
			client, err = p.login(ctx)
			<-loginLock
			if !errors.Is(err, errWaitForClient) {
				return client, false, err
			}
		case <-changed:
		case <-timeout:
			return client, false, fault.New(fault.Busy, "the server allows this login no more connections, and the open ones are running other queries").
				WithHint("Try again when they end.")
		case <-ctx.Done():
			return client, false, ctx.Err()
		}
	}
}

var errWaitForClient = errors.New("wait for an open client")

// login opens a client. The caller holds loginLock.
func (p *Pool[T]) login(ctx context.Context) (client T, err error) {
	if p.clients.isAtLimit() { // the previous login found the limit
		return client, errWaitForClient
	}
	if err := p.backoff.check(); err != nil {
		return client, err
	}
	client, err = p.open(ctx)
	for errors.Is(err, ErrConnectionLimit) {
		if p.clients.recordLimit() {
			return client, errWaitForClient
		}
		if !p.clients.hasClosedWithin(disconnectDelay) || ctx.Err() != nil {
			break
		}
		time.Sleep(loginRetryInterval)
		client, err = p.open(ctx)
	}
	p.backoff.record(err)
	if err == nil {
		p.clients.add()
	}
	return client, err
}

// HasClients reports whether any client is open, whether idle or lent.
func (p *Pool[T]) HasClients() bool { return p.clients.countOpen() > 0 }

// Close stops the running calls and closes every client. It returns when they have ended.
func (p *Pool[T]) Close() {
	p.mu.Lock()
	p.shutdown()
	p.mu.Unlock()
	p.clients.closeIdle()
	p.calls.Wait()
	p.clients.closeAndWait()
}
