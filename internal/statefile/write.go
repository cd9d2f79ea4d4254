package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// A File is the new content of a path.
type File struct {
	Path string
	Data []byte
	Perm fs.FileMode
}

// Write replaces a file in one step: a reader sees all of the old content or all
// of the new. A symbolic link at path is replaced, not followed.
func Write(path string, data []byte, perm fs.FileMode) error {
	return WriteAll(File{path, data, perm})
}

// WriteAll is [Write] for files that must agree: after an error, none has changed.
// All data is on disk before the first rename, so that undoing one needs no free space.
func WriteAll(files ...File) error {
	temporaries := make([]string, len(files))
	backups := make([]string, len(files)) // empty for a file that does not exist yet
	defer func() {
		for _, path := range slices.Concat(temporaries, backups) {
			if path != "" {
				_ = os.Remove(path) // it is gone if it was renamed
			}
		}
	}()
	for i, file := range files {
		var err error
		if temporaries[i], err = writeTemporary(file); err != nil {
			return err
		}
		if i < len(files)-1 {
			if backups[i], err = writeBackup(file); err != nil {
				return err
			}
		}
	}
	for i, file := range files {
		if err := rename(temporaries[i], file.Path); err != nil {
			return errors.Join(err, restore(files[:i], backups))
		}
	}
	return nil
}

func restore(files []File, backups []string) (err error) {
	for i, file := range files {
		if backups[i] == "" {
			err = errors.Join(err, os.Remove(file.Path))
		} else {
			err = errors.Join(err, rename(backups[i], file.Path))
		}
	}
	return err
}

func writeBackup(file File) (path string, err error) {
	file.Data, err = os.ReadFile(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return writeTemporary(file)
}

// writeTemporary also returns the path after an error, if the file was created.
func writeTemporary(file File) (path string, err error) {
	temporary, err := os.CreateTemp(filepath.Dir(file.Path), filepath.Base(file.Path)+".*.tmp")
	if err != nil {
		return "", err
	}
	_, err = temporary.Write(file.Data)
	return temporary.Name(), errors.Join(err, temporary.Chmod(file.Perm), temporary.Sync(), temporary.Close())
}

// rename retries on Windows, where a file cannot be replaced while another
// process is reading it.
func rename(from, to string) error {
	err := os.Rename(from, to)
	for attempt := 0; err != nil && runtime.GOOS == "windows" && attempt < 50; attempt++ {
		time.Sleep(20 * time.Millisecond)
		err = os.Rename(from, to)
	}
	return err
}
