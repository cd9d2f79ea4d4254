package sqlite

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

var errTimeout = errors.New("Request.Timeout has passed")

// getMessage returns SQLite's own message, without the library's prefix.
func getMessage(err error) string {
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")
}

func newOpenError(path, cause string) error {
	return fault.New(fault.ConnectFailed, "cannot open %s: %s", path, cause).
		WithHint("Check that the path, which starts at the project's root, names a readable SQLite file that is not encrypted.")
}

// convertError turns the library's error for req into the engine contract's.
func (s *session) convertError(err error, req engine.Request) error {
	_, isLibraryError := errors.AsType[sqlite3.ErrorCode](err)
	switch {
	case errors.Is(err, errTimeout):
		return engine.NewTimeoutError(req.Timeout)
	case errors.Is(err, errOutOfMemory):
		return fault.New(fault.TooLarge, "the query needs more than SQLite's limit of %d MB of memory", largeHeapBytes>>20).
			WithHint("Select fewer or smaller values. SQLite loads each value whole, but octet_length(column) measures one without loading it.")
	case !isLibraryError:
		return err
	case errors.Is(err, sqlite3.FULL):
		return fault.New(fault.TooLarge, "the query needs more than %d MB of temporary files, or their disk is full", maxTempBytes>>20).
			WithHint("Sort or group fewer rows or columns, or add a LIMIT.")
	case errors.Is(err, sqlite3.BUSY):
		return engine.NewLockWaitError(describeLockOwner(s.path))
	case errors.Is(err, sqlite3.NOTADB), errors.Is(err, sqlite3.CANTOPEN):
		return newOpenError(s.path, getMessage(err))
	}
	return newSQLError(err, req.SQL)
}

func newSQLError(err error, sql string) *engine.SQLError {
	sqlErr := &engine.SQLError{Message: getMessage(err)}
	if located, ok := errors.AsType[*sqlite3.Error](err); ok && located.SQL() != "" && strings.HasSuffix(sql, located.SQL()) {
		sqlErr.Position = len(sql) - len(located.SQL()) + 1
	}
	if name, ok := strings.CutPrefix(sqlErr.Message, "no such table: "); ok {
		sqlErr.Missing, sqlErr.Name = engine.MissingTable, name
	}
	if name, ok := strings.CutPrefix(sqlErr.Message, "no such column: "); ok {
		name, _, _ = strings.Cut(name, " - should this be")
		sqlErr.Missing, sqlErr.Name = engine.MissingColumn, strings.Trim(name, `"`)
	}
	return sqlErr
}
