package export

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// Dir is the directory within a project that holds a model's exports.
const Dir = profiles.SettingsDir + "/exports"

// CreateInProject returns a File in [Dir] for an untrusted name. It must be closed.
// name and formatName may each be empty.
func CreateInProject(projectDir, name, formatName string) (*File, error) {
	fileName, format, err := buildFileName(name, formatName)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(projectDir)
	if err != nil {
		return nil, newCreateError(err)
	}
	for part := range strings.SplitSeq(Dir, "/") {
		parent := root
		root, err = openSubdir(parent, part)
		_ = parent.Close()
		if err != nil {
			return nil, err
		}
	}
	if err := writeGitIgnore(root); err != nil {
		_ = root.Close()
		return nil, newCreateError(err)
	}
	removeStalePartials(root)
	return createIn(root, fileName, format, false)
}

func buildFileName(name, formatName string) (string, Format, error) {
	const maxNameBytes = 120
	name = cmp.Or(name, time.Now().Format("export-20060102-150405-")+strings.ToLower(rand.Text()[:4]))
	isInvalidRune := func(r rune) bool { return !words.IsWordRune(r) && !strings.ContainsRune("._- ", r) }
	// IsLocal rejects the names of Windows devices.
	if len(name) > maxNameBytes || strings.ContainsAny(name[:1], ".- ") || strings.ContainsFunc(name, isInvalidRune) || !filepath.IsLocal(name) {
		return "", "", fault.New(fault.BadArgument, "name %.60q is not a plain file name", name).
			WithHint("Use at most %d letters, digits, spaces and ._-, starting with a letter or a digit. The file is created in %s.", maxNameBytes, Dir)
	}
	extensionFormat, _ := DetectFormat(name) // any other extension is part of the name
	format, err := ParseFormat(cmp.Or(formatName, string(extensionFormat), string(CSV)))
	switch {
	case err != nil:
		return "", "", err
	case extensionFormat == "":
		return name + "." + string(format), format, nil
	case extensionFormat != format:
		return "", "", fault.New(fault.BadArgument, "name ends in .%s, but format is %s", extensionFormat, format).WithHint("Omit the extension.")
	}
	return name, format, nil
}

// openSubdir creates and opens a directory. It refuses a symbolic link, which
// os.Root would follow as long as it stays inside parent.
func openSubdir(parent *os.Root, name string) (*os.Root, error) {
	if err := parent.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, newCreateError(err)
	}
	notDirError := fault.New(fault.BadArgument, "%s is a symbolic link or a file, so no export is written there", filepath.Join(parent.Name(), name)).
		WithHint("A person must replace it with a directory.")
	expected, err := parent.Lstat(name)
	if err != nil || !expected.IsDir() {
		return nil, notDirError
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return nil, newCreateError(err)
	}
	if actual, err := root.Stat("."); err != nil || !os.SameFile(expected, actual) {
		_ = root.Close()
		return nil, notDirError
	}
	return root, nil
}

// writeGitIgnore makes * the last pattern of the directory's own .gitignore, which
// takes precedence over every other pattern.
func writeGitIgnore(root *os.Root) error {
	const name = ".gitignore"
	if info, err := root.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return errors.New(Dir + "/" + name + " is not a regular file")
	}
	content, err := textfile.ReadIn(root, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	content = bytes.TrimRight(content, " \r\n")
	if string(content) == "*" || bytes.HasSuffix(content, []byte("\n*")) {
		return nil
	}
	return root.WriteFile(name, bytes.TrimLeft(append(content, "\n*\n"...), "\n"), 0o600)
}

// removeStalePartials removes what a killed process left behind. A failure does not affect this export.
func removeStalePartials(root *os.Root) {
	names, _ := fs.Glob(root.FS(), partialPrefix+"*")
	for _, name := range names {
		if info, err := root.Lstat(name); err == nil && time.Since(info.ModTime()) > 2*DefaultTimeout {
			_ = root.Remove(name)
		}
	}
}
