// Package scanner finds the database connections that a project's files describe.
//
// Each format has a file that turns it into named values. Those become
// candidates, which are merged and given ids. The scanner runs no project code,
// reads nothing outside the project and connects to nothing.
package scanner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
)

const (
	maxFileSize         = 1 << 20
	maxFindings         = 2000 // candidates, and problems
	readTimeout         = 20 * time.Second
	databaseURLVariable = "DATABASE_URL"
)

// Options say what to scan.
type Options struct {
	Root    string // the project directory; empty for none
	Engines engine.Set
	Getenv  func(string) string // our own environment
	// IsQuick makes the scan give up, with [Report.IsIncomplete], unless the project is tiny.
	IsQuick bool
}

// A Report is the result of a scan.
type Report struct {
	Connections []Found
	Problems    []Problem
	// IsIncomplete is set if a quick scan gave up.
	IsIncomplete bool

	best       []Found // see selectBestCandidates
	superseded []Found // see identifyCandidates
	unusable   []unusableSetting
	root       string
	cancelled  bool
	mu         sync.Mutex // guards the contents of watches
	watches    []watch
}

// Found is one connection. Relative paths in it start at the root.
type Found struct {
	ID         string
	Connection engine.Config
	Source     string   // a slash path from the root, or $DATABASE_URL
	Stage      string   // empty, "production", "staging", "test" or "example"
	EnvVars    []string // the variables of our own environment that went into it
	// IgnoredKeys are the settings that the engine neither read nor declared harmless.
	IgnoredKeys []string
	// Service is the compose service that runs the server, if one does.
	Service ComposeService

	rank rank
}

// Find returns the connection with an id.
func (r *Report) Find(id string) (Found, bool) {
	for _, found := range slices.Concat(r.Connections, r.superseded) {
		if found.ID == id {
			return found, true
		}
	}
	return Found{}, false
}

// A scan is the state of one call to Scan.
type scan struct {
	Options
	report *Report
	root   *os.Root
	parser connstr.Parser

	texts           map[string]string    // by file, so that each is read and reported once
	manifests       map[string][]string  // package manifests, by directory
	packages        map[string][]string  // the dbTypes that a directory's manifests depend on
	dotenvs         map[string]*scope    // the variables that apply by default, by directory
	fileBases       map[[2]string]string // by directory and variable, where its relative path starts
	includedFiles   map[string]bool      // compose files that another one includes
	djangoProjects  map[string]string    // by the directory of manage.py, its settings module
	selectedEngines []selectedEngine
	undecided       []draft // see chooseEngine
	isSupplementary bool    // of the format being read
	services        []service
	candidates      []candidate
	workCount       int // settings, in the files being read
}

// Scan finds the connections of a project. A broken file is a Problem, and hides no other.
func Scan(ctx context.Context, o Options) *Report {
	if o.Getenv == nil {
		o.Getenv = func(string) string { return "" }
	}
	s := &scan{
		Options: o, report: &Report{root: o.Root}, parser: connstr.Parser{Engines: o.Engines},
		texts: map[string]string{}, manifests: map[string][]string{}, packages: map[string][]string{},
		djangoProjects: map[string]string{}, includedFiles: map[string]bool{}, dotenvs: map[string]*scope{}, fileBases: map[[2]string]string{},
	}
	if c, err := connstr.ParseAs(o.Engines, o.Getenv(databaseURLVariable), ""); err == nil {
		descriptor := s.getDescriptor(c.Config)
		s.candidates = append(s.candidates, candidate{
			Connection: c.Config, IgnoredKeys: c.IgnoredKeys, Source: "$" + databaseURLVariable, descriptor: descriptor, kind: fromEnvironment,
			rank: rank{kind: fromEnvironment, dir: ".", isRemote: !descriptor.IsLocal(c.Config)},
		})
	} else if o.Getenv(databaseURLVariable) != "" {
		s.addProblem("$"+databaseURLVariable, getParseImpact(err), err.Error())
	}
	if o.Root != "" && !isHomeOrAbove(o.Root) {
		s.readProject(ctx)
	}
	merged, superseded := identifyCandidates(s.candidates)
	s.report.best = selectBestCandidates(merged)
	for _, c := range superseded {
		s.report.superseded = append(s.report.superseded, c.Found)
	}
	for _, c := range merged {
		s.report.Connections = append(s.report.Connections, c.Found)
	}
	return s.report
}

func (s *scan) readProject(ctx context.Context) {
	var err error
	if s.root, err = os.OpenRoot(s.Root); err != nil {
		s.addProblem(".", impactProject, describePathError(err))
		return
	}
	defer s.root.Close()
	files := s.walk(ctx)
	if s.report.IsIncomplete {
		return
	}
	// The other limits hold for one directory, and a project may have thousands.
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	// Containers and Prisma schemas come first: they change what other files mean.
	for f, read := range []func(dir string, files []string){
		formatManifest: func(dir string, files []string) { s.manifests[dir] = files },
		formatPrisma:   s.readPrisma,
		formatCompose:  s.readCompose,
		formatSupabase: s.readSupabase,
		formatDDEV:     s.readDDEV,
		formatDotenv:   s.readDotenvs,
		formatShellEnv: s.readShellEnv,
		formatDotnet:   s.readAppSettings,
		formatXML:      s.readWebConfigs,
		formatSpring:   s.readSpring,
		formatRails:    s.readRails,
		formatManagePy: s.readManagePy,
		formatDjango:   s.readDjango,
		formatWP:       s.readWordPress,
		formatPhoenix:  s.readPhoenix,
		formatCode:     s.readCode,
		formatDocument: s.readDocuments,
	} {
		for dir, group := range groupByDir(files[f]) {
			if ctx.Err() == nil {
				s.workCount = 0
				s.isSupplementary = format(f).isSupplementary()
				read(dir, group)
			}
		}
	}
	s.acceptUndecided()
	if ctx.Err() != nil {
		// Half a list could make the wrong database the only one.
		s.report.cancelled, s.candidates = true, nil
		s.addProblem(".", impactProject, fmt.Sprintf("the scan was cancelled, or reading the settings files took over %v", readTimeout))
	}
}

// read returns a file's text, or nothing after noting why not.
func (s *scan) read(file string) string {
	if text, ok := s.texts[file]; ok {
		return text
	}
	info, _ := s.root.Stat(file) // ReadIn reports the error
	data, err := textfile.ReadIn(s.root, file)
	s.report.watches = append(s.report.watches, newWatch(file, info, data))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := s.root.Lstat(file); err == nil {
			s.addFileError(file, "", "a symbolic link to a missing file")
		}
	case err != nil:
		s.addFileError(file, "", describePathError(err))
	case len(data) > maxFileSize:
		data = nil
		s.addFileError(file, "", fmt.Sprintf("larger than %d MB", maxFileSize>>20))
	case slices.Contains(data, 0):
		data = nil
		s.addFileError(file, "", "not UTF-8 text: it holds NUL bytes")
	}
	s.texts[file] = normalizeLineEndings(data)
	return s.texts[file]
}

func (s *scan) isFile(file string) bool {
	info, err := s.root.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

func normalizeLineEndings(text []byte) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
