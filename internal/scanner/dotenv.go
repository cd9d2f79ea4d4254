package scanner

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// ReadProjectEnv returns the variables of the project's .env, expanded from that file
// alone. One that needs an unset variable is left out. A missing file is no error.
func ReadProjectEnv(root string) (map[string]string, error) {
	env := map[string]string{}
	text, err := readIn(root, ".env")
	if errors.Is(err, fs.ErrNotExist) {
		return env, nil
	} else if err != nil {
		return nil, err
	}
	values, invalidLines := parseDotenv(normalizeLineEndings(text), origin{})
	if len(invalidLines) > 0 {
		return nil, errors.New(invalidLines[0].cause)
	}
	sc := scope{values: values, outer: func(string) (value, bool) { return value{}, false }}
	for name, v := range sc.expandAll() {
		if !strings.Contains(v.text, unknownValue) {
			env[name] = v.text
		}
	}
	if sc.isExhausted() {
		return nil, errTooComplex
	}
	return env, nil
}

// readDotenvs reads a directory's env files. Those for development override each
// other; any other is laid over .env, and counts where it changes something.
func (s *scan) readDotenvs(dir string, files []string) {
	chain := s.getDotenvOrder(dir, files)
	base := &scope{outer: s.lookupProcessEnv}
	defaults := base
	for layer, name := range chain {
		if i := slices.IndexFunc(files, func(file string) bool { return getBaseName(file) == name }); i >= 0 {
			if defaults = defaults.overlay(s.readDotenv(files[i], layer)); layer == 0 {
				base = defaults
			}
		}
	}
	s.dotenvs[dir] = defaults
	s.acceptDrafts(s.findDraftsInScope(defaults, path.Join(dir, ".env"), settings{base: dir, kind: fromApplication}))
	for _, file := range files {
		if slices.Contains(chain, getBaseName(file)) || strings.HasSuffix(file, ".local") && slices.Contains(files, strings.TrimSuffix(file, ".local")) {
			continue
		}
		if s.exceedsWorkLimit(file) {
			return
		}
		variant := base.overlay(s.readDotenv(file, 1))
		if slices.Contains(files, file+".local") {
			variant = variant.overlay(s.readDotenv(file+".local", 2))
		}
		s.acceptDrafts(s.findDraftsInScope(variant, file, settings{base: dir, kind: fromApplication, layer: 1, rank: rank{isVariant: !isDevelopmentEnvFile(file)}}))
	}
}

// isDevelopmentEnvFile recognizes names such as dev.env, app.env and .dev.vars.
func isDevelopmentEnvFile(file string) bool {
	return !slices.ContainsFunc(words.Split(path.Base(file)), func(word string) bool {
		return word != "env" && word != "vars" && !isDevelopmentName(word) && !isGenericName(word)
	})
}

func (s *scan) readDotenv(file string, layer int) map[string]value {
	text := s.read(file)
	values, invalidLines := parseDotenv(text, origin{file: file, layer: layer, stage: detectStage(file)})
	s.workCount += len(text) / 64 // any number of services may name one file
	// Applications skip an invalid line too, so it matters only if it is about a database.
	if index := slices.IndexFunc(invalidLines, func(line invalidLine) bool { return databaseHintPattern().MatchString(line.text) }); index >= 0 {
		s.addFileError(file, invalidLines[index].text, invalidLines[index].cause)
	} else if len(invalidLines) > 0 {
		s.addNotice(file, "%s", invalidLines[0].cause)
	}
	return values
}

// An invalidLine is a line of an env file that could not be parsed. Only cause may be shown.
type invalidLine struct{ text, cause string }

var (
	assignmentPattern = lazyPattern(`^[ \t]*(?:export[ \t]+)?([\w.-]+(?::[\w.-]+)*)[ \t]*(?:=|:[ \t]|(?m:$))`)
	quotedPattern     = lazyPattern(`^[ \t]*(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|` + "`([^`]*)`" + `)[ \t]*;?[ \t]*(?:#.*)?(?m:$)`)
	commentPattern    = lazyPattern(`[ \t]#.*`)
)

// parseDotenv returns the variables that it could read, and the lines that it could not.
//
// godotenv cannot serve here: it expands pa$WORD to pa with no way to prevent
// it, misreads ${A:-b}, and drops the backslash from ".\SQLEXPRESS".
func parseDotenv(text string, from origin) (values map[string]value, invalidLines []invalidLine) {
	values = map[string]value{}
	unescape := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n")
	for number := 1; text != ""; number++ {
		line, rest, _ := strings.Cut(text, "\n")
		fail := func(cause string) {
			invalidLines = append(invalidLines, invalidLine{line, fmt.Sprintf("line %d %s", number, cause)})
		}
		m := assignmentPattern().FindStringSubmatch(line)
		if trimmed := strings.TrimSpace(line); m == nil && trimmed != "" && trimmed[0] != '#' {
			fail("is not NAME=value")
		}
		if m == nil || m[0] == line && !strings.HasSuffix(line, "=") { // a bare name sets nothing
			text = rest
			continue
		}
		raw := line[len(m[0]):]
		v := value{text: strings.TrimSpace(commentPattern().ReplaceAllString(raw, "")), origin: from}
		if quote := strings.TrimSpace(raw); quote != "" && strings.ContainsAny(quote[:1], "\"'`") {
			if q := quotedPattern().FindStringSubmatch(text[len(m[0]):]); q == nil {
				fail("has a quote that does not close at the end of the value")
				v.text = unknownValue
			} else {
				v.text, v.literal = unescape.Replace(q[1])+q[2]+q[3], quote[0] != '"'
				number += strings.Count(q[0], "\n")
				rest = strings.TrimPrefix(text[len(m[0])+len(q[0]):], "\n")
			}
		}
		if strings.HasPrefix(v.text, "encrypted:") { // dotenvx
			v.text = unknownValue
		}
		values[m[1]], text = v, rest
	}
	return values, invalidLines
}
