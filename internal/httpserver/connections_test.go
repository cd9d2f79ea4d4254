package httpserver

import (
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
)

type fakeConn struct {
	net.Conn
	isClosed bool
}

func (c *fakeConn) Close() error {
	c.isClosed = true
	return nil
}

func TestEvictionOrder(t *testing.T) {
	limiter := newConnectionLimiter(8)
	accept := func() *fakeConn {
		conn := &fakeConn{}
		limiter.trackState(conn, http.StateNew)
		return conn
	}
	acceptBusy := func() *fakeConn {
		conn := accept()
		limiter.markBusy(context.WithValue(t.Context(), connectionKey{}, conn))
		return conn
	}
	busy, idle, anonymous := acceptBusy(), acceptBusy(), accept()
	limiter.trackState(idle, http.StateIdle)
	getClosed := func() []bool { return []bool{busy.isClosed, idle.isClosed, anonymous.isClosed} }
	for range 100 {
		accept()
	}
	assert.Equal(t, getClosed(), []bool{false, false, true})
	for range 100 {
		acceptBusy()
	}
	assert.Equal(t, getClosed(), []bool{false, true, true})
	assert.Equal(t, accept().isClosed, true) // every other connection is running a call
	limiter.trackState(busy, http.StateClosed)
	assert.Equal(t, accept().isClosed, false)
}
