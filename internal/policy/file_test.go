package policy

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	firstHalf    = "version: 1\n"
	strictPolicy = firstHalf + "tables: {block: [payroll]}\n"
)

// writeSettled writes a file in dir that was last modified an hour ago.
func writeSettled(t *testing.T, dir, name, text string) string {
	t.Helper()
	path, modified := filepath.Join(dir, name), time.Now().Add(-time.Hour)
	assert.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644), os.Chtimes(path, modified, modified)))
	return path
}

func mustLoad(t *testing.T, store *Store, dir string) *Policy {
	t.Helper()
	p, err := store.Load(dir)
	assert.NoError(t, err)
	return p
}

func TestPolicyStaysInForceWhileFileIsMissing(t *testing.T) {
	store, dir := &Store{}, t.TempDir()
	assert.Equal(t, mustLoad(t, store, dir).IsStrict(), false)
	path := writeSettled(t, dir, FileName, strictPolicy)
	assert.Equal(t, len(mustLoad(t, store, dir).GetWarnings()), 0)

	assert.NoError(t, os.RemoveAll(filepath.Dir(path)))
	retained := mustLoad(t, store, dir)
	assert.Equal(t, retained.IsStrict(), true)
	assert.Contains(t, retained.GetWarnings()[0], "is missing")
	assert.Equal(t, mustLoad(t, &Store{}, dir).IsStrict(), false)

	writeSettled(t, dir, FileName, firstHalf)
	assert.Equal(t, mustLoad(t, store, dir).IsStrict(), false)
}

func TestInvalidPolicyStaysAnErrorWhileFileIsMissing(t *testing.T) {
	store, dir := &Store{}, t.TempDir()
	path := writeSettled(t, dir, FileName, "")
	_, err := store.Load(dir)
	assert.ErrorCode(t, err, fault.Policy, "it is empty")
	assert.NoError(t, os.Remove(path))
	_, err = store.Load(dir)
	assert.ErrorCode(t, err, fault.Policy, "it is missing", "restart")
}

func TestReplacingFileNeverWeakensPolicy(t *testing.T) {
	t.Parallel()
	store, dir := &Store{}, t.TempDir()
	path := writeSettled(t, dir, FileName, strictPolicy)
	mustLoad(t, store, dir)

	const replacementCount = 30
	done := make(chan struct{})
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		defer close(done)
		for range replacementCount {
			// The file is missing, empty and half written in turn.
			for _, step := range []func() error{
				func() error { return os.Rename(path, path+"~") },
				func() error { return os.WriteFile(path, nil, 0o644) },
				func() error { return os.WriteFile(path, []byte(firstHalf), 0o644) },
				func() error { return os.WriteFile(path, []byte(strictPolicy), 0o644) },
			} {
				_ = step() // Windows cannot rename a file that is being read
				time.Sleep(time.Millisecond)
			}
		}
	})
	for {
		if p, err := store.Load(dir); err == nil && !p.IsStrict() {
			t.Fatal("a policy with no rules was loaded")
		}
		select {
		case <-done:
			assert.Equal(t, mustLoad(t, store, dir).IsStrict(), true)
			return
		default:
		}
	}
}

func TestRemovedRuleAppliesToNextCall(t *testing.T) {
	t.Parallel()
	store, dir := &Store{}, t.TempDir()
	path := writeSettled(t, dir, FileName, strictPolicy)
	mustLoad(t, store, dir)
	assert.NoError(t, os.WriteFile(path, []byte(firstHalf), 0o644))
	assert.Equal(t, mustLoad(t, store, dir).IsStrict(), false)
}

func TestMisplacedFileIsAnError(t *testing.T) {
	for _, name := range []string{
		"dbcli.policy.yaml", ".dbcli.policy.yml", ".mcp/dbcli.policy.yml", ".mcp/dbcli-policy.yaml", ".mcp/dbcli-mcp.policy.yaml",
		".mcp/dbcli.policy.yaml.txt", ".mcp/dbcli.policy.json",
	} {
		dir := t.TempDir()
		writeSettled(t, dir, name, strictPolicy)
		_, err := (&Store{}).Load(dir)
		assert.ErrorCode(t, err, fault.Policy, name+" is not read", "move it to "+FileName)
	}
	dir := t.TempDir()
	for _, name := range []string{"policy.yaml", "dbcli.policy.example.yaml", FileName + "~", FileName + ".bak", FileName} {
		writeSettled(t, dir, name, strictPolicy)
		mustLoad(t, &Store{}, dir)
	}
}
