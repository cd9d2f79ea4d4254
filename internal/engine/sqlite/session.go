package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A query first runs with smallHeapBytes. One that needs more runs again with
// largeHeapBytes, but only one at a time in the whole process.
const (
	smallHeapBytes = 32 << 20
	largeHeapBytes = 256 << 20 // also the size of the library's linear memory
)

var getLargeHeapSemaphore = sync.OnceValue(func() *semaphore.Weighted { return semaphore.NewWeighted(1) })

// A session reads one file. It opens and closes its connection as needed.
type session struct {
	path    string
	info    fs.FileInfo
	options engine.OptionMap

	mu        sync.Mutex // excludes idleTimer
	conn      *connection
	idleTimer *time.Timer
}

// ValidateConfig implements [engine.Engine].
func (e Engine) ValidateConfig(c engine.Config) error {
	if c.Database == "" {
		return fault.New(fault.BadArgument, "no SQLite file is named").WithHint("Give its path as the database.")
	}
	return c.ValidateCommon(e.Describe())
}

// Connect implements [engine.Engine]. It does not read the file: waiting for a
// lock and loading the schema count towards the first query's timeout.
func (Engine) Connect(_ context.Context, c engine.Config, _ engine.ConnectEnv) (engine.Session, error) {
	info, err := os.Stat(c.Database)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, newOpenError(c.Database, pathErr.Err.Error())
	}
	if !info.Mode().IsRegular() { // opening a pipe would block
		return nil, newOpenError(c.Database, "not a regular file")
	}
	conn, err := openConnection(c.Database, false)
	if err != nil {
		return nil, newOpenError(c.Database, getMessage(err))
	}
	return &session{path: c.Database, info: info, options: c.Options.Engine, conn: conn}, nil
}

// Usable implements [engine.Session]. Developers often delete and recreate the
// file, and an open connection would keep reading the old one.
func (s *session) Usable() bool {
	info, err := os.Stat(s.path)
	return err == nil && os.SameFile(info, s.info)
}

// Close implements [engine.Session].
func (s *session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeConnection()
}

func (s *session) closeConnection() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// Run implements [engine.Session].
func (s *session) Run(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idleTimer != nil {
		s.idleTimer.Stop()
	}
	ctx, cancel := context.WithTimeoutCause(ctx, req.Timeout, errTimeout)
	defer cancel()

	outcome, err := s.runWithHeap(ctx, req, sink, smallHeapBytes)
	if errors.Is(err, errOutOfMemory) {
		outcome, err = s.runWithLargeHeap(ctx, req, sink)
	}
	if s.conn != nil && (s.conn.file.isWAL || s.conn.file.hasPrivateIndex) {
		// An idle WAL connection keeps a SHARED lock, which blocks an application that
		// needs the file to itself. A large schema is kept for longer.
		s.idleTimer = time.AfterFunc(time.Second+20*s.conn.schemaLoadTime, s.Close)
	}
	err = s.convertError(err, req)
	if fault.Is(err, fault.Timeout) && req.Timeout <= engine.LockTimeout { // it may have passed during a wait for a lock
		if pid, isLocked := findWriteLock(s.path, pendingByte, 1); isLocked {
			err = engine.NewLockWaitError(describeProcess(pid))
		}
	}
	return outcome, err
}

func (s *session) runWithLargeHeap(ctx context.Context, req engine.Request, sink result.RowSink) (engine.Outcome, error) {
	if getLargeHeapSemaphore().Acquire(ctx, 1) != nil {
		return engine.Outcome{}, context.Cause(ctx)
	}
	defer getLargeHeapSemaphore().Release(1)
	defer s.closeConnection() // linear memory never shrinks
	return s.runWithHeap(ctx, req, sink, largeHeapBytes)
}

// runWithHeap runs req, and runs it again on a new connection if the kind of WAL
// index has to change (see [databaseFile]).
func (s *session) runWithHeap(ctx context.Context, req engine.Request, sink result.RowSink, heapBytes int64) (outcome engine.Outcome, err error) {
	if s.conn != nil && s.conn.file.isIndexStale() {
		s.closeConnection()
	}
	const maxAttempts = 10
	needsPrivateIndex := false
	for range maxAttempts {
		if s.conn == nil {
			s.conn, err = openConnection(s.path, needsPrivateIndex)
			if err != nil {
				return engine.Outcome{}, newOpenError(s.path, getMessage(err))
			}
		}
		conn := s.conn
		outcome = engine.Outcome{}
		err = conn.runWithWatchdog(ctx, func() (err error) {
			if err := conn.configure(s.options, heapBytes); err != nil {
				return err
			}
			outcome, err = conn.runRequest(req, sink)
			return err
		})
		if errors.Is(err, errTimeout) && !conn.isConfigured {
			err = fault.New(fault.Timeout, "the file's schema did not load within %v", req.Timeout).
				WithHint("The query is not at fault: tens of thousands of tables take that long. Raise limits.timeoutSeconds.")
		}
		needsPrivateIndex = conn.file.needsPrivateIndex
		needsRetry := needsPrivateIndex || conn.file.isIndexStale()
		if needsRetry || conn.isBroken || !conn.isConfigured {
			s.closeConnection()
		}
		if !needsRetry {
			return outcome, err
		}
	}
	return engine.Outcome{}, fault.New(fault.Busy, "the application opened and closed the database during each of %d attempts to read it", maxAttempts).
		WithHint("The query itself is not at fault. Try again.")
}
