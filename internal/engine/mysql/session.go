package mysql

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A session is the client that runs statements, and the clients that assist it.
type session struct {
	*client
	launcher  *launcher
	server    *server
	dialect   *validator.Dialect
	control   *controlClient
	describer *describeClient
	// cancelLockCheck ends the latest check for blocked sessions.
	cancelLockCheck atomic.Pointer[context.CancelFunc]
}

// Connect implements [engine.Engine].
func (e Engine) Connect(ctx context.Context, c engine.Config, env engine.ConnectEnv) (engine.Session, error) {
	l, err := newLauncher(e.Describe(), c, env)
	if err != nil {
		return nil, err
	}
	s := &session{launcher: l, dialect: e.Describe().Dialect()}
	if err := s.logIn(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *session) logIn(ctx context.Context) error {
	client, server, err := s.launcher.logIn(ctx)
	if err != nil {
		return err
	}
	s.client = client
	s.server = server
	s.control = newControlClient(s.launcher, server)
	s.describer = newDescribeClient(s.launcher, server)
	return nil
}

// restoreClient logs in again if the last result was stopped by ending the client.
func (s *session) restoreClient(ctx context.Context) error {
	if s.Usable() {
		return nil
	}
	s.Close()
	return s.logIn(ctx)
}

// Run implements [engine.Session].
func (s *session) Run(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	first := newExecution(s, req, sink)
	if first.needsSizeProbe() {
		probe := newExecution(s, req, sink)
		probe.isSizeProbe = true
		if outcome, err := probe.run(ctx); err != nil {
			return outcome, err
		}
		if err := s.restoreClient(ctx); err != nil {
			return engine.Outcome{}, err
		}
	}
	outcome, err := first.run(ctx)
	if err != nil || !first.needsNullFlags() {
		return outcome, err
	}
	if err := s.restoreClient(ctx); err != nil {
		return outcome, err
	}
	second := newExecution(s, req, sink)
	second.useNullFlags(first)
	outcome, err = second.run(ctx)
	if serverErr, ok := errors.AsType[*engine.SQLError](err); ok && second.phase == phaseExecute {
		return outcome, &engine.SQLError{
			Message: serverErr.Message,
			Hint: "This client prints a binary NULL like an empty value, so the query was run again as a subquery. " +
				"If that caused the error, give each column a distinct alias, or select HEX(column).",
		}
	}
	return outcome, err
}

// GetSyntax implements [engine.SyntaxReporter].
func (s *session) GetSyntax() lexer.Syntax { return GetSyntax(s.server.variables["sql_mode"]) }

// IsExclusive implements [cli.ExclusiveResource].
func (s *session) IsExclusive() bool { return s.server.isExclusive() }

// Close implements [cli.Resource].
func (s *session) Close() {
	s.stopLockWatch()
	s.client.Close()
	s.control.close()
	s.describer.close()
}
