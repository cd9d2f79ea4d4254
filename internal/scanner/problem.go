package scanner

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

// A Problem is a file or a setting that could not be used. Cause holds no value from it.
type Problem struct {
	File  string `json:"file"`
	Cause string `json:"cause"`

	impact impact
}

// An impact says for which connections a [Problem] rules out being the default.
type impact int

const (
	impactNone      impact = iota
	impactContainer        // those that a compose file describes
	impactInferred         // those that the general readers found in or below the file's directory
	impactDirectory        // those in or below the file's directory, which it may override
	impactProject          // all, since the file may name a database of its own
)

var databaseHintPattern = lazyPattern(`(?i)connection|data.?source|database|db_|jdbc|postgres|sql|oracle|mariadb`)

// getFileImpact rates a file that could not be parsed. text is empty if it could not be read.
func getFileImpact(file, text string) impact {
	switch {
	case detectStage(file) != development, getBaseName(file) == "composer.json", detectFormat("", getBaseName(file)) == formatManifest:
		return impactNone
	case !filepath.IsLocal(file), detectFileFormat(file) == formatNone:
		return impactContainer // only a compose file refers to such a file
	case detectFileFormat(file).isSupplementary():
		return impactInferred
	case text == "", databaseHintPattern().MatchString(text):
		return impactProject
	}
	return impactDirectory
}

// getParseImpact rates an error of package connstr. A string for another kind of database has none.
func getParseImpact(err error) impact {
	if errors.Is(err, connstr.ErrUnknown) {
		return impactNone
	}
	return impactProject
}

func (s *scan) addProblem(file string, level impact, cause string) {
	problem := Problem{file, cause, level}
	// A problem that rules out the default is never dropped for lack of room.
	hasRoom := len(s.report.Problems) < maxFindings || level == impactProject && len(s.report.Problems) < 2*maxFindings
	if hasRoom && !slices.Contains(s.report.Problems, problem) {
		s.report.Problems = append(s.report.Problems, problem)
	}
}

// addNotice reports a problem that has no effect on the default connection.
func (s *scan) addNotice(file, format string, args ...any) {
	s.addProblem(file, impactNone, fmt.Sprintf(format, args...))
}

// addFileError reports a file that could not be used. text is the part that
// failed to parse, or empty if the file could not be read.
func (s *scan) addFileError(file, text, cause string) {
	s.addProblem(file, getFileImpact(file, text), cause)
}

var linePattern = lazyPattern(`^\D*?(?i:line) (\d+)`)

// addSyntaxError keeps only the line number of a parser's error, which may quote a password.
func (s *scan) addSyntaxError(file, language string, err error) {
	cause := "not valid " + language
	if errors.Is(err, errTooComplex) {
		cause = err.Error()
	} else if match := linePattern().FindStringSubmatch(err.Error()); match != nil {
		cause += " at line " + match[1]
	}
	s.addFileError(file, s.texts[file], cause)
}

// addWarning reports a development setting that cannot be used. Other stages' settings are often incomplete.
func (s *scan) addWarning(d draft, level impact, cause string) {
	if d.stage != development {
		return
	}
	if d.kind == fromGeneralReader { // the setting may not be for a database at all
		level = min(level, impactInferred)
	}
	s.addProblem(d.file, level, formatWarning(d, cause))
}

func formatWarning(d draft, cause string) string {
	if len(d.unset) > 0 {
		cause += "; not set: " + strings.Join(d.unset, ", ")
	}
	return fmt.Sprintf("%.80s: %s", d.name, cause)
}

// describePathError omits the path, which the Problem has already.
func describePathError(err error) string { return cmp.Or(errors.Unwrap(err), err).Error() }
