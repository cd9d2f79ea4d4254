package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/statefile"
)

// maxFileBytes is far above settings, but Claude Code keeps history in its file.
const maxFileBytes = 64 << 20

// chooseFiles picks among a client's possible files: those that exist, and the first
// of each other directory that exists. Failing both, it picks the first.
func chooseFiles(files []string) []string {
	chosen := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !exists(file) })
	for _, file := range files {
		dir := filepath.Dir(file)
		if exists(dir) && !slices.ContainsFunc(chosen, func(other string) bool { return filepath.Dir(other) == dir }) {
			chosen = append(chosen, file)
		}
	}
	if len(chosen) == 0 {
		return files[:1]
	}
	return chosen
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A file is a client's settings file as it was read.
type file struct {
	target  string // with links followed, so that replacing it keeps them
	content []byte
	mode    fs.FileMode
}

// readFile treats a missing file as an empty one with the given mode.
func readFile(target string, mode fs.FileMode) (file, error) {
	info, err := os.Lstat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file{target: target, mode: mode}, nil
	case err != nil:
		return file{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		return file{}, errors.New("it is a symbolic link that leads nowhere")
	case !info.Mode().IsRegular():
		return file{}, errors.New("it is not a plain file")
	case info.Size() > maxFileBytes:
		return file{}, errors.New("it is larger than 64 MB")
	}
	content, err := os.ReadFile(target)
	return file{target: target, content: content, mode: info.Mode().Perm()}, err
}

// write takes no lock: the client would not honour it, and a lock file would be
// left in the user's project.
func (f file) write() error {
	if err := os.MkdirAll(filepath.Dir(f.target), 0o755); err != nil {
		return err
	}
	return statefile.Write(f.target, f.content, f.mode)
}
