//go:build unix

package sqlite

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// denyAccess makes every access to the memory fault.
func (m *linearMemory) denyAccess() {
	_ = unix.Mprotect(m.addressRange, unix.PROT_NONE) // the watchdog calls again
}

// findWriteLock reports whether a byte range of the file at path is write-locked,
// and by which process. A lock of an open file description has no process id.
func findWriteLock(path string, offset, length int64) (pid int, isLocked bool) {
	// Elsewhere the library uses per-process locks, which closing this file would release.
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		return 0, false
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: length}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return 0, false
	}
	return int(lock.Pid), true
}
