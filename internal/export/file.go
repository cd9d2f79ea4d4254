package export

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// partialPrefix starts the name of a file that is still being written.
const partialPrefix = ".dbcli-partial-"

// A File is the destination of one export. Its content is written under a
// temporary name, and gets the final name only in [File.Commit].
type File struct {
	root      *os.Root
	name      string
	format    Format
	overwrite bool

	partialName string
	partial     *os.File
}

// Create returns a File for a path that the user chose. It must be closed.
// Unless overwrite is set, an existing file is an error.
func Create(path string, overwrite bool) (*File, error) {
	format, err := DetectFormat(path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, newCreateError(err)
	}
	return createIn(root, filepath.Base(path), format, overwrite)
}

// createIn takes ownership of root.
func createIn(root *os.Root, name string, format Format, overwrite bool) (*File, error) {
	f := &File{root: root, name: name, format: format, overwrite: overwrite, partialName: partialPrefix + rand.Text()}
	if err := f.openPartial(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// openPartial reports an unusable destination before the query runs.
func (f *File) openPartial() error {
	info, err := f.root.Lstat(f.name)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return fault.New(fault.BadArgument, "%s exists and is not a regular file", f.GetPath()).WithHint("Choose another name.")
	case err == nil && !f.overwrite:
		return f.newExistsError()
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return newCreateError(err)
	}
	f.partial, err = f.root.OpenFile(f.partialName, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return newCreateError(err)
	}
	return nil
}

// GetPath returns the path that the file has after [File.Commit].
func (f *File) GetPath() string { return filepath.Join(f.root.Name(), f.name) }

func (f *File) getTitle() string { return strings.TrimSuffix(f.name, filepath.Ext(f.name)) }

// Commit gives the file its final name. Call it after [Run] has succeeded and the call is audited.
func (f *File) Commit() error {
	if err := f.partial.Close(); err != nil {
		return wrapWriteError(err)
	}
	if f.overwrite {
		return wrapWriteError(f.root.Rename(f.partialName, f.name))
	}
	// Unlike a rename, a hard link fails if the name has been taken since openPartial.
	err := f.root.Link(f.partialName, f.name)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = f.renameOverPlaceholder()
	}
	if errors.Is(err, fs.ErrExist) {
		return f.newExistsError()
	}
	return wrapWriteError(err)
}

// renameOverPlaceholder is for file systems without hard links, such as exFAT.
func (f *File) renameOverPlaceholder() error {
	placeholder, err := f.root.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = placeholder.Close() // nothing was written
	if err := f.root.Rename(f.partialName, f.name); err != nil {
		return errors.Join(err, f.root.Remove(f.name))
	}
	return nil
}

// Close removes the temporary file. f may be nil.
func (f *File) Close() {
	if f == nil {
		return
	}
	if f.partial != nil {
		_ = f.partial.Close()            // Commit has checked this for a file that is kept
		_ = f.root.Remove(f.partialName) // it is gone if it was renamed
	}
	_ = f.root.Close()
}

func (f *File) newExistsError() error {
	return fault.New(fault.BadArgument, "%s already exists", f.GetPath()).WithHint("Choose another name. In a terminal, --overwrite replaces the file.")
}

func newCreateError(err error) error {
	return fault.New(fault.BadArgument, "the export cannot be created: %w", err).WithHint("Check that the directory exists and is writable.")
}

func wrapWriteError(err error) error {
	if _, hasCode := errors.AsType[*fault.Error](err); hasCode || err == nil {
		return err
	}
	return fault.New(fault.Internal, "the export cannot be written").WithDetail("%v", err).WithHint("Free some disk space, and try again.")
}
