package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

// A file that is half written can be valid YAML, so new content counts only once
// the file has been unmodified for a while.
const (
	settleTime = 100 * time.Millisecond
	// removalSettleTime applies to content that lacks a line of the previous content.
	removalSettleTime = 2 * time.Second
	// renameSettleTime is how long a new process waits for a file to return to its directory.
	renameSettleTime = 30 * time.Millisecond
	settleTimeout    = 5 * time.Second
	pollInterval     = 10 * time.Millisecond
)

// A policyFile tracks the policy file of the project in dir.
type policyFile struct {
	dir string
	// lookalikes lists, for dir and for the file's directory, the names that resemble FileName.
	lookalikes [2]statefile.Cache[[]string]

	mu         sync.Mutex
	wasChecked bool
	wasSeen    bool
	snapshot   statefile.Snapshot
	text       []byte   // the last settled content, or nil
	current    *version // made from text; nil if err is set
	retained   *version // current, as it applies while the file is missing
	err        error
}

// read returns nil if the project has never had a policy file.
func (f *policyFile) read() (*version, error) {
	if err := f.checkLookalikes(); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(settleTimeout)
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		v, isSettled, err := f.readOnce()
		if isSettled || err != nil {
			f.wasChecked = true
			return v, err
		}
		if time.Now().After(deadline) {
			return nil, fault.New(fault.Policy, "%s kept changing for %v", FileName, settleTimeout).WithHint("Try again when it has been saved.")
		}
		time.Sleep(pollInterval)
	}
}

func (f *policyFile) readOnce() (v *version, isSettled bool, err error) {
	path := filepath.Join(f.dir, FileName)
	before, err := os.Stat(path)
	if isAbsent(err) {
		return f.handleMissing(path)
	}
	f.wasSeen = true
	if err != nil {
		return nil, true, newFileError(err)
	}
	if f.snapshot.Matches(before) {
		return f.current, true, f.err
	}
	snapshot := statefile.TakeSnapshot(before)
	text, err := readInProject(f.dir)
	after, statErr := os.Stat(path)
	switch {
	case isAbsent(err) || statErr != nil || !os.SameFile(before, after):
		return nil, false, nil //nolint:nilerr // the file is being replaced, so the caller tries again
	case err != nil:
		return nil, true, newFileError(err)
	case f.text != nil && bytes.Equal(text, f.text):
		// The content is already in force.
	case time.Since(after.ModTime()).Abs() < getSettleTime(f.text, text):
		return nil, false, nil
	default:
		var p *Policy
		p, f.err = Parse(text)
		f.text, f.current, f.retained = append([]byte{}, text...), nil, nil
		if f.err == nil {
			f.current = newVersion(f.dir, p)
		}
	}
	f.snapshot = snapshot
	return f.current, true, f.err
}

func (f *policyFile) handleMissing(path string) (v *version, isSettled bool, err error) {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode()&fs.ModeSymlink == 0 { // it has just returned
			return nil, false, nil
		}
		return nil, true, newFileError(errors.New("it is a link whose target does not exist"))
	}
	switch {
	case f.current != nil:
		if f.retained == nil {
			missing := *f.current.approved
			missing.isFileMissing = true
			f.retained = newVersion(f.dir, &missing)
		}
		return f.retained, true, nil
	case f.wasSeen:
		return nil, true, newFileError(errors.New("it is missing, and its last version could not be read")).
			WithHint("A person must restore the file, or restart dbcli-mcp to go on without one.")
	case f.wasChecked:
		return nil, true, nil
	}
	parent, err := os.Stat(filepath.Dir(path))
	if err == nil && time.Since(parent.ModTime()).Abs() < renameSettleTime {
		return nil, false, nil
	}
	_, err = os.Lstat(path)
	return nil, isAbsent(err), nil
}

func getSettleTime(previous, text []byte) time.Duration {
	hasLine := map[string]bool{}
	for line := range bytes.Lines(text) {
		hasLine[string(bytes.TrimSpace(line))] = true
	}
	for line := range bytes.Lines(previous) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' && !hasLine[string(line)] {
			return removalSettleTime
		}
	}
	return settleTime
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// readInProject follows no link out of the project, since an error would quote the file.
func readInProject(dir string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return textfile.ReadIn(root, FileName)
}

// checkLookalikes rejects a policy file under another name or in the project's root,
// whose author would believe that it is in force.
func (f *policyFile) checkLookalikes() error {
	for i, subdir := range []string{".", filepath.Dir(FileName)} {
		dir := filepath.Join(f.dir, subdir)
		// A directory that cannot be listed is no reason to stop.
		names, _ := f.lookalikes[i].Get(dir, func() ([]string, error) { return listLookalikes(dir) })
		for _, name := range names {
			relative := filepath.ToSlash(filepath.Join(subdir, name))
			if relative != FileName && !isSameFile(filepath.Join(dir, name), filepath.Join(f.dir, FileName)) {
				return newFileError(fmt.Errorf("%s is not read, since it has another name or directory", relative)).
					WithHint("A person must move it to %s, or delete it. No query runs until then.", FileName)
			}
		}
	}
	return nil
}

func listLookalikes(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		parts := strings.FieldsFunc(strings.ToLower(entry.Name()), func(r rune) bool { return strings.ContainsRune("._- ", r) })
		parts = slices.DeleteFunc(parts, func(part string) bool {
			return slices.Contains([]string{"mcp", "yaml", "yml", "json", "toml", "txt"}, part)
		})
		if joined := strings.Join(parts, ""); (joined == "dbclipolicy" || joined == "dbclipolicies") && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func isSameFile(path, otherPath string) bool {
	info, err := os.Stat(path)
	other, otherErr := os.Stat(otherPath)
	return err == nil && otherErr == nil && os.SameFile(info, other)
}
