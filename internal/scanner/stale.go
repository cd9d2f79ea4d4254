package scanner

import (
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

// A watch records a file's text or a directory's listing.
type watch struct {
	name     string
	exists   bool
	snapshot statefile.Snapshot
	digest   uint32
}

// newWatch takes a nil info for a file that does not exist.
func newWatch(name string, info fs.FileInfo, content []byte) watch {
	if info == nil {
		return watch{name: name}
	}
	return watch{name, true, statefile.TakeSnapshot(info), crc32.ChecksumIEEE(content)}
}

// IsStale reports whether a file that was read has changed, or a settings file has
// come or gone near the root. It usually costs one stat for each, and is safe
// for concurrent use.
func (r *Report) IsStale() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, w := range r.watches {
		info, err := os.Stat(filepath.Join(r.root, w.name))
		switch {
		case !w.exists && (err != nil || !r.containsFile(w.name)):
			continue
		case !w.exists, err != nil:
			return true
		case w.snapshot.Matches(info):
			continue
		}
		// An editor's swap file changes a directory's time too, and is no reason to scan again.
		now := newWatch(w.name, info, r.readContent(w.name, info))
		if now.digest != w.digest {
			return true
		}
		r.watches[i] = now
	}
	return r.cancelled
}

// containsFile reports whether name leads to a file inside the root.
func (r *Report) containsFile(name string) bool {
	dir, err := os.OpenRoot(r.root)
	if err != nil {
		return false
	}
	defer dir.Close()
	_, err = dir.Stat(name)
	return err == nil
}

// readContent returns nothing for what cannot be read, as the scan saw it.
func (r *Report) readContent(name string, info fs.FileInfo) []byte {
	if info.IsDir() {
		l, _ := list(r.root, name)
		return l.bytes()
	}
	data, _ := readIn(r.root, name)
	return data
}

func readIn(root, name string) ([]byte, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return textfile.ReadIn(dir, name)
}
