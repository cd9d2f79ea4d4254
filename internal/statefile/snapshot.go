package statefile

import (
	"io/fs"
	"os"
	"time"
)

// A Snapshot detects, from one stat, that a file or directory has changed. The
// zero Snapshot matches nothing.
type Snapshot struct{ info fs.FileInfo }

// TakeSnapshot records info, which must be obtained before the content is read.
// It returns the zero Snapshot if the last write is so recent that another could
// leave the modification time unchanged.
func TakeSnapshot(info fs.FileInfo) Snapshot {
	resolution := 50 * time.Millisecond
	if info.ModTime().Nanosecond() == 0 {
		resolution = 2 * time.Second // FAT
	}
	if time.Since(info.ModTime()).Abs() <= resolution {
		return Snapshot{}
	}
	return Snapshot{info}
}

// Matches reports whether info shows the same file, unchanged.
func (s Snapshot) Matches(info fs.FileInfo) bool {
	return s.info != nil && os.SameFile(s.info, info) && s.info.Size() == info.Size() &&
		s.info.Mode() == info.Mode() && s.info.ModTime().Equal(info.ModTime())
}
