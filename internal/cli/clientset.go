package cli

import (
	"slices"
	"sync"
	"time"
)

const (
	idleTimeout = 5 * time.Minute
	// scarceIdleTimeout applies while the server has no connection to spare. It is
	// long enough for the statements of one tool call to share a login.
	scarceIdleTimeout = 250 * time.Millisecond
	// limitLifetime is how long a connection limit is believed before another login is tried.
	limitLifetime = 30 * time.Second
)

// A clientSet tracks a pool's open clients: which are idle, when they expire,
// and how many the server allows.
type clientSet[T Resource] struct {
	mu          sync.Mutex
	idle        []idleClient[T] // least recently used first
	openCount   int             // idle, lent or closing
	limit       int             // the connections that the server allows, until limitExpiry
	limitExpiry time.Time
	isExclusive bool
	lastClosed  time.Time
	changed     chan struct{} // closed when a client becomes idle or has ended
	expiryTimer *time.Timer
	nextExpiry  time.Time // zero if expiryTimer is not running
	closing     sync.WaitGroup
}

type idleClient[T any] struct {
	client T
	since  time.Time
}

// add counts a new client, which is lent.
func (s *clientSet[T]) add() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.openCount++
}

func (s *clientSet[T]) countOpen() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.openCount
}

// takeIdle returns the most recently used client, so that spare ones expire. If
// there is none, changed is closed when it is worth asking again.
func (s *clientSet[T]) takeIdle() (client T, found bool, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 {
		last := len(s.idle) - 1
		client = s.idle[last].client
		s.idle = slices.Delete(s.idle, last, last+1)
		if client.Usable() {
			return client, true, nil
		}
		s.closeLocked(client)
	}
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return client, false, s.changed
}

// release takes back a lent client.
func (s *clientSet[T]) release(client T, isReusable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !isReusable {
		s.closeLocked(client)
		return
	}
	if exclusive, ok := any(client).(ExclusiveResource); ok {
		s.isExclusive = exclusive.IsExclusive()
	}
	s.idle = append(s.idle, idleClient[T]{client, time.Now()})
	s.scheduleExpiryLocked()
	s.notifyLocked()
}

// recordLimit notes that the server allows no more connections than are open. It
// reports whether any is.
func (s *clientSet[T]) recordLimit() (hasOpenClient bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit, s.limitExpiry = max(1, s.openCount), time.Now().Add(limitLifetime)
	s.scheduleExpiryLocked()
	return s.openCount > 0
}

func (s *clientSet[T]) isAtLimit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isExclusive && s.openCount > 0 || s.openCount >= s.limit && time.Now().Before(s.limitExpiry)
}

func (s *clientSet[T]) hasClosedWithin(duration time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastClosed) < duration
}

func (s *clientSet[T]) closeIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, idle := range s.idle {
		s.closeLocked(idle.client)
	}
	s.idle = nil
	if s.expiryTimer != nil {
		s.expiryTimer.Stop()
		s.nextExpiry = time.Time{}
	}
}

// closeAndWait closes every client. None may be lent.
func (s *clientSet[T]) closeAndWait() {
	s.closeIdle()
	s.closing.Wait()
}

func (s *clientSet[T]) closeExpired() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 && !time.Now().Before(s.getExpiryLocked()) {
		s.closeLocked(s.idle[0].client)
		s.idle = slices.Delete(s.idle, 0, 1)
	}
	s.nextExpiry = time.Time{}
	s.scheduleExpiryLocked()
}

// getExpiryLocked returns when the least recently used idle client expires.
func (s *clientSet[T]) getExpiryLocked() time.Time {
	since := s.idle[0].since
	if s.isExclusive || since.Before(s.limitExpiry) {
		return since.Add(scarceIdleTimeout)
	}
	return since.Add(idleTimeout)
}

func (s *clientSet[T]) scheduleExpiryLocked() {
	if len(s.idle) == 0 {
		return
	}
	expiry := s.getExpiryLocked()
	if !s.nextExpiry.IsZero() && !expiry.Before(s.nextExpiry) {
		return
	}
	s.nextExpiry = expiry
	if s.expiryTimer == nil {
		s.expiryTimer = time.AfterFunc(time.Until(expiry), s.closeExpired)
		return
	}
	s.expiryTimer.Reset(time.Until(expiry))
}

// closeLocked closes a client in the background, since a logout can take a second.
func (s *clientSet[T]) closeLocked(client T) {
	s.closing.Go(func() {
		client.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.openCount--
		s.lastClosed = time.Now()
		s.notifyLocked()
	})
}

func (s *clientSet[T]) notifyLocked() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
