package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func TestFileNames(t *testing.T) {
	for _, c := range []struct{ name, format, expected string }{
		{"sales", "", "sales.csv"}, {"sales v1.2", "XLSX", "sales v1.2.xlsx"}, {"größe.JSONL", "", "größe.JSONL"},
	} {
		name, _, err := buildFileName(c.name, c.format)
		assert.NoError(t, err)
		assert.Equal(t, name, c.expected)
	}
	for _, name := range []string{"../a", "a/b", `a\b`, "/a", ".gitignore", "-a", "a:b", "a\n", "a\u202e", "a.html", strings.Repeat("a", 121)} {
		_, _, err := buildFileName(name, "csv")
		assert.ErrorCode(t, err, fault.BadArgument)
	}
}

func TestSymbolicLinksAreRefused(t *testing.T) {
	for _, link := range []string{".mcp", Dir, Dir + "/.gitignore", Dir + "/a.csv"} {
		projectDir := t.TempDir()
		path, targetDir := filepath.Join(projectDir, link), filepath.Join(projectDir, "src")
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, os.Mkdir(targetDir, 0o700))
		target, err := filepath.Rel(filepath.Dir(path), targetDir)
		assert.NoError(t, err)
		if strings.HasPrefix(link, Dir+"/") {
			target = filepath.Join(target, "file")
		}
		if err := os.Symlink(target, path); err != nil {
			t.Skip(err)
		}
		_, err = CreateInProject(projectDir, "a", "")
		assert.ErrorCode(t, err, fault.BadArgument, filepath.Base(link))
		assert.NoError(t, os.Remove(targetDir)) // it is still empty
	}
}

func TestNoOverwrite(t *testing.T) {
	projectDir := t.TempDir()
	file, err := CreateInProject(projectDir, "a", "")
	assert.NoError(t, err)
	defer file.Close()
	assert.NoError(t, os.WriteFile(file.GetPath(), []byte("written meanwhile"), 0o600))
	assert.ErrorCode(t, file.Commit(), fault.BadArgument, "already exists")
	assert.Equal(t, os.IsExist(file.renameOverPlaceholder()), true)
	_, err = CreateInProject(projectDir, "a", "")
	assert.ErrorCode(t, err, fault.BadArgument, "already exists")
	content, _ := os.ReadFile(file.GetPath())
	assert.Equal(t, string(content), "written meanwhile")
}

func TestDirectoryMaintenance(t *testing.T) {
	projectDir := t.TempDir()
	dir := filepath.Join(projectDir, Dir)
	stalePath := filepath.Join(dir, partialPrefix+"old")
	assert.NoError(t, os.MkdirAll(dir, 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n!*.csv"), 0o600))
	assert.NoError(t, os.WriteFile(stalePath, nil, 0o600))
	assert.NoError(t, os.Chtimes(stalePath, time.Time{}, time.Now().Add(-time.Hour)))
	for range 2 {
		file, err := CreateInProject(projectDir, "", "")
		assert.NoError(t, err)
		assert.NoError(t, file.Commit())
		file.Close()
	}
	content, _ := os.ReadFile(filepath.Join(dir, ".gitignore"))
	assert.Equal(t, string(content), "*\n!*.csv\n*\n")
	entries, _ := os.ReadDir(dir)
	assert.Equal(t, len(entries), 3)
}
