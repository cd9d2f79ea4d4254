package statefile_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

func TestUpdatesAtOnceAreAllKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "state")
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			if err := statefile.Update(t.Context(), path, 0o600, func(old []byte) ([]byte, error) { return append(old, 'x'), nil }); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	info, err := os.Stat(path)
	assert.NoError(t, err)
	if info.Size() != 20 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("size %d and mode %v, expected 20 and 0600", info.Size(), info.Mode())
	}
	if left, _ := filepath.Glob(path + ".*.tmp"); left != nil {
		t.Errorf("drafts were left: %v", left)
	}
}

func TestFailedUpdateChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	assert.NoError(t, statefile.Write(path, []byte("kept"), 0o600))
	refused := errors.New("refused")
	err := statefile.Update(t.Context(), path, 0o600, func([]byte) ([]byte, error) { return nil, refused })
	if data, _ := os.ReadFile(path); !errors.Is(err, refused) || string(data) != "kept" {
		t.Errorf("got %v and %q", err, data)
	}
}

func TestLockWaitsAndGivesUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	unlock, err := statefile.Lock(t.Context(), path)
	assert.NoError(t, err)
	defer unlock()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	if _, err := statefile.Lock(ctx, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a second lock gave %v", err)
	}
}

func TestLockFollowsNoLink(t *testing.T) {
	path, elsewhere := filepath.Join(t.TempDir(), "state"), filepath.Join(t.TempDir(), "made")
	if err := os.Symlink(elsewhere, path+".lock"); err != nil {
		t.Skip(err)
	}
	_, err := statefile.Lock(t.Context(), path)
	if _, absent := os.Stat(elsewhere); err == nil || absent == nil {
		t.Errorf("Lock gave %v, and the link's target %v", err, absent)
	}
}

func TestDirIsNeverRelative(t *testing.T) {
	home := t.TempDir()
	env := map[string]string{"DBCLI_STATE_DIR": ".", "XDG_STATE_HOME": "state", "HOME": home, "LOCALAPPDATA": home}
	if dir, err := statefile.Dir(func(name string) string { return env[name] }); err != nil || !statefile.IsWithin(home, dir) {
		t.Errorf("got %q, %v", dir, err)
	}
	if dir, err := statefile.Dir(func(string) string { return "" }); err == nil {
		t.Errorf("got %q with no home", dir)
	}
}

func TestCacheLoadsOnlyAfterAChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	var cache statefile.Cache[string]
	loads := 0
	expect := func(expected string) {
		t.Helper()
		actual, err := cache.Get(path, func() (string, error) {
			loads++
			data, err := os.ReadFile(path)
			return string(data), err
		})
		if actual != expected || err != nil {
			t.Fatalf("got %q, %v; expected %q", actual, err, expected)
		}
	}
	expect("")
	for _, text := range []string{"a", "b", "c"} { // one size, and often one time
		assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		expect(text)
	}
	assert.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	loads = 0
	expect("c")
	expect("c")
	if loads != 1 {
		t.Errorf("an old file was loaded %d times", loads)
	}
	assert.NoError(t, os.Remove(path))
	expect("")
}

func TestWriteAllRestoresEarlierFilesOnFailure(t *testing.T) {
	dir := t.TempDir()
	existing, created, blocked := filepath.Join(dir, "existing"), filepath.Join(dir, "created"), filepath.Join(dir, "blocked")
	assert.NoError(t, statefile.Write(existing, []byte("old"), 0o600))
	assert.NoError(t, os.MkdirAll(filepath.Join(blocked, "child"), 0o700))
	var files []statefile.File
	for _, path := range []string{existing, created, blocked} {
		files = append(files, statefile.File{Path: path, Data: []byte("new"), Perm: 0o600})
	}
	assert.ErrorCode(t, statefile.ToUserError(statefile.WriteAll(files...), "Retry."), fault.BadArgument, "blocked")
	data, err := os.ReadFile(existing)
	assert.NoError(t, err)
	assert.Equal(t, string(data), "old")
	entries, err := os.ReadDir(dir)
	assert.NoError(t, err)
	assert.Equal(t, len(entries), 2)
}
