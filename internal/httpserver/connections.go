package httpserver

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// maxConnections bounds the memory of idle connections where the descriptor limit does not.
const maxConnections = 4096

// A connectionLimiter bounds the open TCP connections. At the limit it closes one
// that is running no call, so idle connections cannot lock out a new caller.
type connectionLimiter struct {
	capacity int

	mu      sync.Mutex
	entries map[net.Conn]*connectionEntry
	// The connections that may be closed, oldest first. Elements are *connectionEntry.
	anonymous     list.List // have never completed an authenticated request
	idle          list.List // are between authenticated requests
	evictionCount uint64
}

type connectionEntry struct {
	conn    net.Conn
	queue   *list.List // nil while the connection is running a call
	element *list.Element
}

func (e *connectionEntry) moveTo(queue *list.List) {
	if e.queue != nil {
		e.queue.Remove(e.element)
	}
	e.queue = queue
	if queue != nil {
		e.element = queue.PushBack(e)
	}
}

func newConnectionLimiter(capacity int) *connectionLimiter {
	return &connectionLimiter{capacity: capacity, entries: map[net.Conn]*connectionEntry{}}
}

type connectionKey struct{}

// attach makes server report its connections to l.
func (l *connectionLimiter) attach(server *http.Server) {
	server.ConnState = l.trackState
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, conn)
	}
}

func (l *connectionLimiter) trackState(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.entries[conn]
	switch {
	case state == http.StateNew:
		entry = &connectionEntry{conn: conn}
		entry.moveTo(&l.anonymous)
		l.entries[conn] = entry
		if len(l.entries) > l.capacity {
			l.evictOldest()
		}
	case entry == nil: // it was evicted
	case state == http.StateClosed || state == http.StateHijacked:
		entry.moveTo(nil)
		delete(l.entries, conn)
	case state == http.StateIdle && entry.queue == nil:
		entry.moveTo(&l.idle)
	}
}

// evictOldest leaves a quarter of the capacity to new connections, which need
// time to send their credentials. It may close the one that was just accepted.
func (l *connectionLimiter) evictOldest() {
	queue := &l.anonymous
	if l.anonymous.Len() <= l.capacity/4 && l.idle.Len() > 0 {
		queue = &l.idle
	}
	entry := queue.Front().Value.(*connectionEntry)
	entry.moveTo(nil)
	delete(l.entries, entry.conn)
	l.evictionCount++
	conn := entry.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // closing a TLS connection writes, and so may block
	}
	_ = conn.Close() // it may be closed already
}

// markBusy exempts a request's connection from eviction until its response is sent.
func (l *connectionLimiter) markBusy(ctx context.Context) {
	conn, _ := ctx.Value(connectionKey{}).(net.Conn)
	l.mu.Lock()
	defer l.mu.Unlock()
	if entry := l.entries[conn]; entry != nil {
		entry.moveTo(nil)
	}
}

func (l *connectionLimiter) getCounts() (openCount int, evictionCount uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries), l.evictionCount
}
