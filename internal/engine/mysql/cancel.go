package mysql

import (
	"context"
	"time"
)

// drainTimeout is how long unneeded rows are discarded before the next step is
// taken to stop them. Most results end sooner, and need no second login.
const drainTimeout = 150 * time.Millisecond

// A resultCanceler stops a statement whose remaining rows are not needed.
type resultCanceler struct {
	session *session
	timer   *time.Timer
	drained chan struct{}
	done    chan struct{}
}

func (c *resultCanceler) start() {
	c.drained = make(chan struct{})
	c.done = make(chan struct{})
	c.timer = time.AfterFunc(drainTimeout, c.stopStatement)
}

func (c *resultCanceler) stopStatement() {
	defer close(c.done)
	if c.session.control.kill(killQuery) {
		select {
		case <-c.drained:
			return
		case <-time.After(drainTimeout): // within a join, MariaDB may send many rows before it checks
		}
	}
	c.session.Kill() // the server stops when it cannot send a row
}

// finish ensures that no KILL can reach the next statement: it waits for the
// server to confirm the KILL, and then runs a script that absorbs it.
func (c *resultCanceler) finish(ctx context.Context) {
	if c.timer == nil || c.timer.Stop() {
		return
	}
	close(c.drained)
	<-c.done
	s := c.session
	if !s.Usable() {
		return
	}
	script := newScript(s.server)
	script.end()
	if _, err := s.queryRows(ctx, script); err != nil {
		s.MarkBroken()
	}
}

// abort ends the connection on the server, and so its statement, whether or not that has started.
func (s *session) abort() {
	s.stopLockWatch() // it may be using the control client
	if !s.control.kill(killConnection) && !s.server.isExclusive() && s.launcher.capabilities.Signals {
		_ = s.Interrupt() // the client may still reach the server; if not, the server's timeout applies
		return
	}
	s.Kill()
}
