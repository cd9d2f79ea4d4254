package mssql

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func TestShortQueryOpensNoControlConnection(t *testing.T) {
	f := newFixture(t)
	f.checkLocks = func(*printer) {}
	s := f.openSession().(*session)
	assert.Equal(t, s.canConnectControl(), true)
	assert.Equal(t, s.startLockMonitor(t.Context(), nil)(), "")
	logins, _ := f.getLog()
	assert.Equal(t, len(logins), 1)
}

func TestQueryYieldsToWaiter(t *testing.T) {
	t.Parallel()
	f, nextPacket := newFixture(t), make(chan byte, 1)
	f.run = func(p *printer, _ []string) {
		kind, _ := p.receive()
		nextPacket <- kind
	}
	f.checkLocks = func(p *printer) {
		p.printRecord(locksRecord, formatText("77"), "-")
		p.printDone()
	}
	_, err := engine.Collect(t.Context(), f.openSession(), enginetest.Request("SELECT 1"))
	assert.ErrorCode(t, err, fault.Busy, "session 77 was waiting")
	assert.Equal(t, receive(t, nextPacket), byte(0)) // the connection was closed
}

func TestLockTimeoutNamesBlocker(t *testing.T) {
	t.Parallel()
	for canSeeRequests, expected := range map[bool]string{true: "held by session 66", false: "VIEW SERVER STATE"} {
		f, checks := newFixture(t), make(chan struct{}, 100)
		f.run = func(p *printer, _ []string) {
			if canSeeRequests { // the second check shows that the first was read
				<-checks
				<-checks
			}
			p.printError(lockTimeout, "Lock request time out period exceeded.")
		}
		if canSeeRequests {
			f.checkLocks = func(p *printer) {
				p.printRecord(locksRecord, "-", formatText("66"))
				p.printDone()
				checks <- struct{}{}
			}
		}
		session := f.openSession()
		_, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT 1"))
		assert.ErrorCode(t, err, fault.Busy, expected)
		assert.Equal(t, session.Usable(), true)
		_, batches := f.getLog()
		assert.Contains(t, batches[0], "SET LOCK_TIMEOUT 3000;")
	}
}

func TestCancelInContainerKillsServerSession(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := newFixture(t)
	f.checkLocks = func(p *printer) { p.printDone() }
	f.run = func(*printer, []string) { cancel() }
	session := enginetest.Open(t, Engine{}, f.getConfig(), enginetest.FakeContainerLauncher{Launcher: f.newLauncher()})
	_, err := engine.Collect(ctx, session, enginetest.Request("SELECT 1"))
	assert.Equal(t, errors.Is(err, context.Canceled), true)
	_, batches := f.getLog()
	assert.Contains(t, strings.Join(batches, ""), "= '2024-02-29T13:14:15.997') KILL 51;")
}
