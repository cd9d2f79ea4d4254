package textfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

func TestByteOrderMarks(t *testing.T) {
	for _, data := range []string{"é=1", "\xef\xbb\xbfé=1", "\xff\xfe\xe9\x00=\x001\x00", "\xfe\xff\x00\xe9\x00=\x001"} {
		if text, err := textfile.Decode([]byte(data)); err != nil || string(text) != "é=1" {
			t.Errorf("%q: got %q, %v", data, text, err)
		}
	}
}

func TestReadRefusals(t *testing.T) {
	dir := t.TempDir()
	large := filepath.Join(dir, "large")
	if err := os.WriteFile(large, make([]byte, textfile.MaxSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, cause := range map[string]string{large: "larger than", dir: "not a regular file"} {
		if _, err := textfile.Read(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, expected %q", path, err, cause)
		}
	}
	if _, err := textfile.Read(filepath.Join(dir, "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a missing file", err)
	}
}
