package savedquery

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

const (
	// Dir is the directory within a project that holds its saved queries.
	Dir       = profiles.SettingsDir + "/queries"
	extension = ".sql"
)

func (q *Query) getPath() string { return Dir + "/" + q.Name + extension }

// A directory is the saved queries of one project. It follows no symbolic link out of the project.
type directory struct {
	root      *os.Root // nil if there are no files
	fileNames []string
}

func openDirectory(projectDir string) (directory, error) {
	if projectDir == "" {
		return directory{}, nil
	}
	// Opening a named pipe would block, so look first.
	info, err := os.Stat(filepath.Join(projectDir, Dir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.IsDir() {
		return directory{}, nil
	}
	root, err := os.OpenRoot(projectDir)
	if err != nil {
		return directory{}, newFileError(Dir, err)
	}
	entries, err := fs.ReadDir(root.FS(), Dir)
	if err != nil {
		_ = root.Close()
		return directory{}, newFileError(Dir, err)
	}
	d := directory{root: root}
	for _, entry := range entries {
		// Editors and macOS leave hidden files, such as .#a.sql and ._a.sql.
		if name := entry.Name(); strings.EqualFold(path.Ext(name), extension) && name[0] != '.' && !entry.IsDir() {
			d.fileNames = append(d.fileNames, name)
		}
	}
	return d, nil
}

func (d directory) close() {
	if d.root != nil {
		_ = d.root.Close() // it was only read
	}
}

func getQueryName(fileName string) string { return strings.TrimSuffix(fileName, path.Ext(fileName)) }

func (d directory) readQuery(fileName string) Query {
	var q Query
	text, err := textfile.ReadIn(d.root, Dir+"/"+fileName)
	if err == nil {
		q, err = parseQuery(getQueryName(fileName), string(text))
	}
	if err != nil {
		return Query{Name: getQueryName(fileName), Err: newFileError(Dir+"/"+fileName, err)}
	}
	return q
}

// newFileError holds no absolute path, so a remote caller may see it.
func newFileError(relativePath string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fault.New(fault.BadArgument, "%s: %s", relativePath, err.Error()).WithHint("A person must correct it.")
}

// Exist reports whether a project has any saved query, valid or not.
func Exist(projectDir string) bool {
	d, _ := openDirectory(projectDir) // doctor reports the error
	defer d.close()
	return len(d.fileNames) > 0
}

// List returns a project's queries in the order of their names. A file that cannot be used has its Err set.
func List(projectDir string) ([]Query, error) {
	d, err := openDirectory(projectDir)
	defer d.close()
	queries := make([]Query, len(d.fileNames))
	for i, fileName := range d.fileNames {
		queries[i] = d.readQuery(fileName)
	}
	return queries, err
}

// Find returns the query with a name. Letter case matters only if it tells two files apart.
func Find(projectDir, name string) (Query, error) {
	d, err := openDirectory(projectDir)
	if err != nil {
		return Query{}, err
	}
	defer d.close()
	names := make([]string, len(d.fileNames))
	for i, fileName := range d.fileNames {
		names[i] = getQueryName(fileName)
	}
	index := slices.Index(names, name)
	if index < 0 {
		index = slices.IndexFunc(names, func(other string) bool {
			return strings.EqualFold(other, name) || strings.EqualFold(other+extension, name)
		})
	}
	if index >= 0 {
		q := d.readQuery(d.fileNames[index])
		return q, q.Err
	}
	notFound := fault.New(fault.BadArgument, "there is no saved query %.60q", name)
	if len(names) == 0 {
		return Query{}, notFound.WithHint("This project has no file %s/NAME.sql.", Dir)
	}
	return Query{}, notFound.WithHint("The saved queries are: %.1000s.", strings.Join(names, ", "))
}
