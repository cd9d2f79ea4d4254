package sqlite

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// denyAccess makes every access to the memory fault.
func (m *linearMemory) denyAccess() {
	if !m.env.CanMapFiles() {
		return // before Windows 10 1803, the memory is on Go's heap
	}
	// One call cannot span two allocations, and it fails on a page that is not committed.
	const pageBytes = 64 << 10
	for page := range slices.Chunk(m.addressRange, pageBytes) {
		var previous uint32
		_ = windows.VirtualProtect(uintptr(unsafe.Pointer(&page[0])), uintptr(len(page)), windows.PAGE_NOACCESS, &previous)
	}
}

// findWriteLock finds none, since Windows cannot test a lock without taking it.
func findWriteLock(string, int64, int64) (pid int, isLocked bool) { return 0, false }
