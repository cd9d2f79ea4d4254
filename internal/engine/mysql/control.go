package mysql

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// killTimeout bounds the wait for a server that does not respond.
const killTimeout = 3 * time.Second

var errSingleConnection = errors.New("the login is limited to one connection")

// An auxiliaryClient is a further connection of a session, started on first use.
// It is safe for concurrent use.
type auxiliaryClient struct {
	server *server
	start  func(context.Context) (*client, error)

	mu       sync.Mutex
	client   *client
	isClosed bool
}

// use calls run with a client, and once more if that client had lost its connection while idle.
func (a *auxiliaryClient) use(ctx context.Context, run func(*client) error) error {
	if a.server.isExclusive() {
		return errSingleConnection
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for !a.isClosed {
		wasRunning := a.client != nil
		if !wasRunning {
			var err error
			if a.client, err = a.start(ctx); err != nil {
				return err
			}
		}
		err := run(a.client)
		if !a.client.Usable() {
			a.client.Close()
			a.client = nil
		}
		if !wasRunning || !isFatal(err) {
			return err
		}
	}
	return context.Canceled
}

func (a *auxiliaryClient) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.isClosed = true
	if a.client != nil {
		a.client.Close()
		a.client = nil
	}
}

// A controlClient stops a session's statement, and checks whether it blocks other sessions.
type controlClient struct{ auxiliaryClient }

func newControlClient(l *launcher, s *server) *controlClient {
	return &controlClient{auxiliaryClient{server: s, start: func(ctx context.Context) (*client, error) {
		return l.start(ctx, nil, func(*client) error { return nil }) // the first script reports a failed login
	}}}
}

func (c *controlClient) queryRows(ctx context.Context, s *script) (rows [][]string, err error) {
	err = c.use(ctx, func(client *client) (err error) {
		rows, err = client.queryRows(ctx, s)
		return err
	})
	return rows, err
}

// newScript returns a script that fails unless it reaches the session's own server.
// Behind a load balancer, the session's id can belong to another user's connection.
func (c *controlClient) newScript() *script {
	script := newScript(c.server)
	if checksum := c.server.checksum; checksum != "" {
		script.add(buildAssertion(checksumExpression + "=" + encodeText(checksum)))
	}
	return script
}

// A killScope is what KILL stops.
type killScope string

const (
	killQuery killScope = "QUERY"
	// killConnection also stops a statement that was sent and has not started.
	killConnection killScope = "CONNECTION"
)

// kill stops the session's statement, and reports whether the server confirmed it.
// Ending the client would leave the statement running, and an interrupt is neither
// available everywhere nor confirmed.
func (c *controlClient) kill(scope killScope) bool {
	ctx, cancel := context.WithTimeout(context.Background(), killTimeout)
	defer cancel()
	script := c.newScript()
	script.add(fmt.Sprintf("KILL %s %d", scope, c.server.connectionID))
	script.addMarker()
	_, err := c.queryRows(ctx, script)
	return err == nil
}
