package scanner

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A definition is a compose service as written, perhaps across several files.
type definition struct {
	origin
	parts []node
	// includeDir is the project directory of a service that came through include, or empty.
	includeDir string
}

// A stack is compose files that are used together.
type stack struct {
	services map[string]definition
	secrets  map[string]node
}

// readCompose reads a directory's compose files: the main one with its override,
// and each other one laid over the main one, as with -f main -f other.
func (s *scan) readCompose(dir string, files []string) {
	var main, overrides, others []string
	for _, file := range slices.DeleteFunc(slices.Clone(files), func(file string) bool { return s.includedFiles[file] }) {
		switch strings.TrimSuffix(strings.TrimPrefix(getBaseName(file), "docker-"), path.Ext(getBaseName(file))) {
		case "compose":
			main = append(main, file)
		case "compose.override":
			overrides = append(overrides, file)
		default:
			others = append(others, file)
		}
	}
	// Of several main files, Compose takes the first in this order too.
	base := s.overlayCompose(stack{}, 0, main[:min(len(main), 1)]...)
	s.readStack(dir, s.overlayCompose(base, 0, overrides...), 0)
	for _, file := range others {
		if s.includedFiles[file] {
			continue
		}
		if s.workCount += len(base.services); s.exceedsWorkLimit(file) {
			return
		}
		s.readStack(dir, s.overlayCompose(base, 1, file), 1)
	}
}

func (s *scan) overlayCompose(base stack, layer int, files ...string) stack {
	st := stack{map[string]definition{}, map[string]node{}}
	maps.Copy(st.services, base.services)
	maps.Copy(st.secrets, base.secrets)
	for _, file := range files {
		s.addComposeFile(st, origin{file: file, layer: layer, stage: detectStage(file)}, "", 0)
	}
	return st
}

// addComposeFile adds the services of from.file to st, after those of the files that it includes.
func (s *scan) addComposeFile(st stack, from origin, includeDir string, depth int) {
	text := s.read(from.file)
	if !strings.Contains(text, "services") && !strings.Contains(text, "include") {
		return
	}
	for _, document := range s.parseDocuments(from.file, text) {
		for _, include := range document.fields["include"].items {
			s.addComposeInclude(st, from, include, depth+1)
		}
		maps.Copy(st.secrets, document.fields["secrets"].fields)
		services := document.fields["services"].fields
		for name, part := range services {
			d := st.services[name]
			d.add(origin{file: from.file, layer: from.layer, stage: max(from.stage, detectStage(name))})
			d.includeDir = cmp.Or(d.includeDir, includeDir)
			extends := part.fields["extends"]
			if parent, ok := services[cmp.Or(extends.text, extends.fields["service"].text)]; ok && extends.fields["file"].text == "" {
				d.parts = append(slices.Clip(d.parts), parent)
			}
			d.parts = append(slices.Clip(d.parts), part)
			st.services[name] = d
		}
	}
}

// addComposeInclude adds one entry of include: a path, or a mapping with one or more.
func (s *scan) addComposeInclude(st stack, from origin, include node, depth int) {
	const maxIncludeDepth = 8
	dir, includeDir := path.Dir(from.file), ""
	if projectDir := include.fields["project_directory"].text; projectDir != "" {
		includeDir = s.resolvePath(dir, projectDir)
	}
	for _, item := range slices.Concat(include.list(), include.fields["path"].list()) {
		file := s.resolvePath(dir, item.text)
		if !filepath.IsLocal(file) || strings.ContainsAny(file, "$:") { // another repository, or a registry
			continue
		}
		s.workCount += 1 + len(s.read(file))/64
		if depth > maxIncludeDepth || s.exceedsWorkLimit(from.file) {
			s.addFileError(from.file, "", errTooComplex.Error())
			return
		}
		includeDir = cmp.Or(includeDir, path.Dir(file))
		s.includedFiles[file] = true
		s.addComposeFile(st, origin{file: file, layer: from.layer, stage: max(from.stage, detectStage(file))}, includeDir, depth)
	}
}

// readStack reads the services that a file of at least layer has a part in.
func (s *scan) readStack(dir string, st stack, layer int) {
	scopes := map[string]*scope{dir: s.newComposeScope(dir, s.lookupProcessEnv)}
	var applications []settings
	for _, name := range slices.Sorted(maps.Keys(st.services)) {
		d := st.services[name]
		if d.layer < layer {
			continue
		}
		baseDir := cmp.Or(d.includeDir, dir)
		if scopes[baseDir] == nil {
			scopes[baseDir] = s.newComposeScope(baseDir, scopes[dir].outer)
		}
		sc := scopes[baseDir]
		env := s.buildServiceEnv(baseDir, d, sc)
		if s.exceedsWorkLimit(d.file) {
			return
		}
		if sc.isExhausted() {
			s.addFileError(d.file, "", errTooComplex.Error())
			return
		}
		if !s.addService(dir, name, d, sc, env, st.secrets) {
			applications = append(applications, settings{base: dir, kind: fromService, rank: s.rankService(name, d, sc), values: env})
		}
	}
	for _, application := range applications {
		s.acceptDrafts(s.findDrafts(application.values, application))
	}
}

// newComposeScope returns the variables of a compose project: those of override, then its .env.
func (s *scan) newComposeScope(dir string, override func(string) (value, bool)) *scope {
	dotenv := &scope{values: s.readDotenv(path.Join(dir, ".env"), 0), outer: override}
	return &scope{syntax: syntaxCompose, outer: func(name string) (value, bool) {
		if v, ok := override(name); ok {
			return v, true
		}
		return dotenv.lookup(name)
	}}
}
