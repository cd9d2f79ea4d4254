// Package statefile writes the small files that dbcli-mcp keeps, so that
// neither a crash nor a second process can lose what they hold.
package statefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Dir returns the user's own directory for approvals and keys, which may not exist
// yet. DBCLI_STATE_DIR moves it. A relative setting is ignored, since it would
// lead into the project.
func Dir(getenv func(string) string) (string, error) {
	const name = "dbcli-mcp"
	candidates := [][2]string{{"DBCLI_STATE_DIR", ""}, {"XDG_STATE_HOME", name}}
	switch runtime.GOOS {
	case "windows":
		candidates = append(candidates, [2]string{"LOCALAPPDATA", name})
	case "darwin":
		candidates = append(candidates, [2]string{"HOME", "Library/Application Support/" + name})
	default:
		candidates = append(candidates, [2]string{"HOME", ".local/state/" + name})
	}
	for _, candidate := range candidates {
		if base := getenv(candidate[0]); filepath.IsAbs(base) {
			return filepath.Join(base, candidate[1]), nil
		}
	}
	return "", fault.New(fault.BadArgument, "this user has no home directory to keep state in").
		WithHint("Set DBCLI_STATE_DIR to an absolute path outside the project.")
}

// Update replaces a file by what change makes of it, holding the file's lock
// from the read to the write. old is nil if there is no file. If change fails or
// changes nothing, nothing is written.
func Update(ctx context.Context, path string, perm fs.FileMode, change func(old []byte) ([]byte, error)) error {
	unlock, err := Lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	data, err := change(bytes.Clone(old))
	if err != nil || bytes.Equal(data, old) {
		return err
	}
	return Write(path, data, perm)
}

// Lock waits until no other process or goroutine holds the lock of path. The
// lock is the file path + ".lock", which stays behind.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	// Opening a link would create a file wherever it points.
	if info, err := os.Lstat(lock.Path()); err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.BadArgument, "%s is not a plain file", lock.Path()).WithHint("Delete it.")
	}
	wait, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(wait, 5*time.Millisecond); err != nil {
		if wait.Err() != nil && ctx.Err() == nil {
			return nil, fault.New(fault.Busy, "another process is writing %s", path).WithHint("Try again.")
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil // the lock ends with the process in any case
}
