package query

import (
	"context"
	"errors"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
)

// serverTimeoutGrace lets the server's own timeout fire first, which keeps the
// client usable. Our deadline is for a frozen client or a silent network.
const serverTimeoutGrace = 500 * time.Millisecond

// A connectionState is the client pool and the caches of one connection.
type connectionState struct {
	pool       *cli.Pool[engine.Session]
	connector  *connection.Connector
	catalog    *catalog.Cache
	relations  masking.Cache
	storedCode storedcode.Cache

	// These belong to stateCache.
	callCount int
	lastUsed  time.Time
}

func newConnectionState(login connection.Login, poolSize int) *connectionState {
	s := &connectionState{catalog: catalog.NewCache()}
	s.pool = cli.NewPool(poolSize, func(ctx context.Context) (engine.Session, error) {
		session, err := s.connector.Connect(ctx)
		return session, fault.MarkPrivate(err)
	})
	s.connector = login.NewConnector(s.pool.HasClients)
	return s
}

// close ends the clients before their tunnel, through which they stop their queries.
func (s *connectionState) close() {
	s.pool.Close()
	s.connector.Close()
}

// Execute runs req on a pooled client.
func (s *connectionState) Execute(ctx context.Context, req engine.Request, sink result.RowSink) (outcome engine.Outcome, err error) {
	err = s.pool.Use(ctx, req.Timeout, func(ctx context.Context, session engine.Session) (err error) {
		bounded, cancel := context.WithTimeout(ctx, req.Timeout+serverTimeoutGrace)
		defer cancel()
		outcome, err = session.Run(bounded, req, sink)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return fault.From(engine.NewTimeoutError(req.Timeout)).WithCause(cli.ErrUnresponsive)
		}
		return err
	})
	return outcome, err
}
