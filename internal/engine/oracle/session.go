package oracle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A session is one sqlplus, logged in.
type session struct {
	*cli.Process
	connector     *connector
	tag           string // random; labels the session on the server, and starts our markers
	exchangeCount int
	lastExchange  time.Time
}

// maxIdleTime is how long a session is used without first testing its connection.
// sqlplus reports a connection that was dropped while idle as it does one dropped
// during a query, which must not run again.
const maxIdleTime = time.Minute

var isoDatePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'\d{4}-\d\d-\d\d[ ']`) })

// Run implements [engine.Session].
func (s *session) Run(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	if err := validateRequest(req); err != nil {
		return engine.Outcome{}, err
	}
	if err := s.pingIfIdle(ctx); err != nil {
		return engine.Outcome{}, err
	}
	// Oracle has no timeout that a session can set for itself.
	runCtx, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	outcome, err := s.runWithRetries(runCtx, req, sink)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return outcome, engine.NewTimeoutError(req.Timeout)
	}
	if failure, ok := errors.AsType[*queryFailure](err); ok {
		err = s.convertFailure(failure, req.SQL)
	}
	return outcome, err
}

func (s *session) pingIfIdle(ctx context.Context) error {
	if time.Since(s.lastExchange) < maxIdleTime {
		return nil
	}
	printed, err := s.runSilentScript(ctx, pingBlock+"/\n")
	if len(printed) > 0 || cli.IsClientExit(err) {
		s.MarkBroken()
		return engine.NewStaleConnectionError(cmp.Or(printed.String(), "sqlplus ended"))
	}
	return err
}

func (s *session) runWithRetries(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	outcome, err := s.runBlock(ctx, req, false, sink)

	// For a few seconds after DDL on a table, read-only transactions cannot read it.
	const retryDelay, maxAttempts = 500 * time.Millisecond, 12
	for attempt := 1; attempt < maxAttempts && hasFailureCode(err, "ORA-01466"); attempt++ {
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
		}
		outcome, err = s.runBlock(ctx, req, false, sink)
	}

	// Dates are returned as ISO text, which callers then compare them with. Setting that
	// format for every query would change TO_CHAR(d), and views that rely on the default.
	if hasFailureCode(err, dateFormatCodes) && isoDatePattern().MatchString(req.SQL) {
		defer s.MarkBroken() // the formats stay set
		outcome, err = s.runBlock(ctx, req, true, sink)
		outcome.Warnings = append(outcome.Warnings, "The query failed with the session's own date formats, and was run again with YYYY-MM-DD HH24:MI:SS. "+
			"Write DATE '2024-01-31' or TIMESTAMP '2024-01-31 23:59:00' to avoid that.")
	}
	return outcome, err
}

func (s *session) runBlock(ctx context.Context, req engine.Request, useISODates bool, sink result.RowSink) (engine.Outcome, error) {
	d := decoder{req: req, sink: sink}
	var printed errorLines // about the block itself, which catches the query's errors
	var hasOtherOutput bool
	err := s.exchange(ctx, buildQueryBlock(req, useISODates)+"/\n", s.stopStatement, func(line []byte) error {
		if words, ok := bytes.CutPrefix(line, []byte("~")); !ok {
			hasOtherOutput = true
			printed.add(string(line))
		} else if !d.decodeLine(words) {
			return engine.NewProtocolError("sqlplus", "a line of the result is malformed")
		}
		return nil
	})
	switch {
	case err != nil && !cli.IsClientExit(err):
	case d.lineCount == 0 && len(printed) > 0 && printed[:1].hasCode(notConnectedCodes):
		err = engine.NewStaleConnectionError(printed.String())
	case printed.hasCode(connectionLostCodes) || printed.hasCode(notConnectedCodes):
		err = engine.NewConnectionLostError(printed.String())
	case err != nil:
		err = engine.NewConnectionLostError("sqlplus ended")
	case len(printed) > 0:
		err = s.newBlockError(printed)
	case hasOtherOutput || d.state != stateEnded || d.failure == nil && d.outcome.HasFingerprint != (req.FingerprintQuery != ""):
		err = engine.NewProtocolError("sqlplus", "expected one complete result")
	default:
		return d.finish()
	}
	s.MarkBroken() // the block may not have reached its ROLLBACK
	return d.outcome, err
}

// runSilentScript runs a script that prints nothing but errors.
func (s *session) runSilentScript(ctx context.Context, script string) (printed errorLines, err error) {
	err = s.exchange(ctx, script, s.Kill, func(line []byte) error {
		printed.add(string(line))
		return nil
	})
	return printed, err
}

// exchange sends script, and passes each line of the output that is not blank to handle.
func (s *session) exchange(ctx context.Context, script string, stop func(), handle func(line []byte) error) error {
	defer func() { s.lastExchange = time.Now() }()
	s.exchangeCount++
	marker := s.tag + strconv.Itoa(s.exchangeCount)
	return s.Exchange(ctx, []byte(script+"PROMPT "+marker+"\n"), func() error {
		for {
			const maxOutputLineBytes = 4096 // more than LINESIZE
			line, size, err := s.Out.Until('\n', maxOutputLineBytes)
			if err != nil {
				return err
			}
			if size > maxOutputLineBytes {
				return engine.NewProtocolError("sqlplus", "a line is too long")
			}
			line = bytes.TrimSpace(line)
			if string(line) == marker {
				return nil
			}
			if len(line) > 0 {
				if err := handle(line); err != nil {
					return err
				}
			}
		}
	}, stop)
}

// stopStatement ends the running statement. Ctrl-C makes sqlplus cancel it, but cannot
// be sent on Windows or into a container. There a second login kills the session, if it
// has the privilege; otherwise the block ends itself at its deadline, between rows.
func (s *session) stopStatement() {
	if s.connector.env.Launcher.Capabilities().Signals && s.Interrupt() == nil {
		return
	}
	defer s.Kill()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if control, err := s.connector.connect(ctx); err == nil {
		_, _ = control.runSilentScript(ctx, buildKillBlock(s.tag)+"/\n") // there is no other way
		control.Close()
	}
}
