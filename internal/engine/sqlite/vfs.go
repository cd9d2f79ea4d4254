package sqlite

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"
)

// maxTempBytes bounds the temporary files of all connections together.
const maxTempBytes = 512 << 20

// registerVFS registers the [readOnlyVFS] once, and returns its name.
var registerVFS = sync.OnceValue(func() string {
	const name = "dbcli"
	vfs.Register(name, &readOnlyVFS{VFS: vfs.Find("os")})
	return name
})

// A readOnlyVFS is the operating system's VFS, except that it never creates or
// deletes a file beside the database, and that it bounds temporary files.
type readOnlyVFS struct {
	vfs.VFS
	tempBytes atomic.Int64
}

// Delete implements [vfs.VFS]. SQLite calls it only for journal and WAL files.
func (*readOnlyVFS) Delete(string, bool) error { return nil }

// OpenFilename implements [vfs.VFSFilename].
func (v *readOnlyVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if flags&vfs.OPEN_WAL != 0 {
		return v.openWAL(name, flags)
	}
	file, flags, err := vfsutil.WrapOpenFilename(v.VFS, name, flags)
	switch {
	case err != nil:
		return nil, flags, err
	case name == nil:
		return &tempFile{File: file, totalBytes: &v.tempBytes}, flags, nil
	case flags&vfs.OPEN_MAIN_DB == 0:
		return file, flags, nil
	}
	lockProbe, _, err := vfsutil.WrapOpenFilename(v.VFS, name, flags)
	if err != nil {
		return nil, flags, errors.Join(err, file.Close())
	}
	return &databaseFile{File: file, lockProbe: lockProbe, path: name.String()}, flags, nil
}

// openWAL opens the -wal file read-only. If this process created it or the -shm
// file, an application that runs as another user could no longer write.
func (v *readOnlyVFS) openWAL(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	database, _ := vfsutil.UnwrapFile[*databaseFile](name.DatabaseFile()) // this VFS opened it
	database.isWAL = true
	if !database.hasPrivateIndex && !database.hasWALFiles() {
		database.needsPrivateIndex = true
		return nil, flags, sqlite3.CANTOPEN
	}
	flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	if _, err := os.Stat(name.String()); errors.Is(err, fs.ErrNotExist) {
		return &vfsutil.SliceFile{}, flags, nil
	}
	return vfsutil.WrapOpenFilename(v.VFS, name, flags)
}

// A databaseFile is the main file of one connection.
//
// A WAL database that no application has open has no -shm file. It is then read
// with a private WAL index in memory, which is valid until an application opens
// it. This connection's SHARED lock keeps that application from deleting its
// -wal and -shm files again, so their absence proves that nothing has changed.
type databaseFile struct {
	vfs.File
	lockProbe vfs.File // a second handle, for findWaiter
	path      string
	isLocked  atomic.Bool

	isWAL             bool
	hasPrivateIndex   bool
	needsPrivateIndex bool
}

func (f *databaseFile) hasWALFiles() bool {
	_, walErr := os.Stat(f.path + "-wal")
	_, shmErr := os.Stat(f.path + "-shm")
	return walErr == nil && shmErr == nil
}

// isIndexStale reports whether an application has opened the database since the private index was built.
func (f *databaseFile) isIndexStale() bool { return f.hasPrivateIndex && f.hasWALFiles() }

// Lock implements [vfs.File]. SQLite keeps a WAL index in memory only under an
// EXCLUSIVE lock, which is granted here without being taken.
func (f *databaseFile) Lock(level vfs.LockLevel) error {
	if f.hasPrivateIndex {
		level = vfs.LOCK_SHARED
	}
	err := f.File.Lock(level)
	if err == nil {
		f.isLocked.Store(true)
	}
	return err
}

// Unlock implements [vfs.File].
func (f *databaseFile) Unlock(level vfs.LockLevel) error {
	if level == vfs.LOCK_NONE {
		f.isLocked.Store(false)
	}
	return f.File.Unlock(level)
}

// SharedMemory implements [vfs.FileSharedMemory].
func (f *databaseFile) SharedMemory() vfs.SharedMemory { return vfsutil.WrapSharedMemory(f.File) }

// Close implements [vfs.File].
func (f *databaseFile) Close() error { return errors.Join(f.lockProbe.Close(), f.File.Close()) }

// A tempFile counts its size towards [maxTempBytes].
type tempFile struct {
	vfs.File
	size       int64
	totalBytes *atomic.Int64
}

// WriteAt implements [vfs.File].
func (f *tempFile) WriteAt(data []byte, offset int64) (int, error) {
	if growth := offset + int64(len(data)) - f.size; growth > 0 {
		f.size += growth
		if f.totalBytes.Add(growth) > maxTempBytes {
			return 0, sqlite3.FULL
		}
	}
	return f.File.WriteAt(data, offset)
}

// Close implements [vfs.File].
func (f *tempFile) Close() error {
	f.totalBytes.Add(-f.size)
	f.size = 0
	return f.File.Close()
}
