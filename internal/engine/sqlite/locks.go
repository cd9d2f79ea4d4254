package sqlite

import (
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3/vfs"
)

// The offsets of locks, which the file format fixes.
const (
	pendingByte, lockPageBytes = 0x40000000, 512 // in the database file
	walWriteByte               = 120             // in the -shm file
	walCheckpointByte          = 121
)

// describeLockOwner names the process that holds a write lock on the database at path.
func describeLockOwner(path string) string {
	pid, _ := findWriteLock(path, pendingByte, lockPageBytes)
	return describeProcess(pid)
}

func describeProcess(pid int) string {
	if pid <= 0 {
		return "another connection to the file"
	}
	return fmt.Sprintf("process %d", pid)
}

// findWaiter describes a connection that waits for readers, or returns "". It may
// be called from another goroutine.
func (f *databaseFile) findWaiter() string {
	if f.probeWaiter() == "" {
		return ""
	}
	// The same locks are also taken briefly, as when a WAL connection closes.
	time.Sleep(100 * time.Millisecond)
	return f.probeWaiter()
}

func (f *databaseFile) probeWaiter() string {
	if !f.isLocked.Load() {
		return ""
	}
	// With a rollback journal, a waiting writer holds PENDING, which refuses new readers.
	err := f.lockProbe.Lock(vfs.LOCK_SHARED)
	_ = f.lockProbe.Unlock(vfs.LOCK_NONE) // closing the handle also unlocks it
	if err != nil {
		return describeLockOwner(f.path)
	}
	// A FULL, RESTART or TRUNCATE checkpoint blocks all writers while it waits for readers.
	pid, isCheckpointing := findWriteLock(f.path+"-shm", walCheckpointByte, 1)
	writerPID, isWriting := findWriteLock(f.path+"-shm", walWriteByte, 1)
	if isCheckpointing && isWriting && pid == writerPID {
		return "a checkpoint by " + describeProcess(pid)
	}
	return ""
}
