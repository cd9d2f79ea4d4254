package scanner

import (
	"path"
	"slices"
	"strings"
)

// readShellEnv reads the variables that direnv and mise export in dir. An
// application prefers them to those of its .env.
func (s *scan) readShellEnv(dir string, files []string) {
	const shellLayer = 100 // above every env file
	sc := s.dotenvs[dir]
	if sc == nil {
		sc = &scope{outer: s.lookupProcessEnv}
	}
	isLocal := func(file string) bool { return strings.Contains(getBaseName(file), ".local") }
	shared := slices.DeleteFunc(slices.Clone(files), isLocal)
	local := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !isLocal(file) })
	for i, file := range slices.Concat(shared, local) {
		from := origin{file: file, layer: shellLayer + i, stage: detectStage(file)}
		if path.Ext(getBaseName(file)) == ".toml" {
			sc = sc.overlay(s.readMiseEnv(from))
		} else {
			sc = sc.overlay(parseEnvrc(s.read(file), from))
		}
	}
	s.dotenvs[dir] = sc
	s.acceptDrafts(s.findDraftsInScope(sc, files[0], settings{base: dir, kind: fromApplication, layer: shellLayer, rank: rank{isExported: true}}))
}

// parseEnvrc reads the assignments of a shell script. An indented one is conditional, and is skipped.
func parseEnvrc(text string, from origin) map[string]value {
	values := map[string]value{}
	for line := range strings.Lines(text) {
		if line[0] == ' ' || line[0] == '\t' {
			continue
		}
		assigned, _ := parseDotenv(strings.NewReplacer("$(pwd)", ".", "${PWD}", ".", "$PWD", ".").Replace(line), from) // other lines are commands
		for name, v := range assigned {
			if strings.Contains(line, "`") || !v.literal && strings.Contains(v.text, "$(") {
				v.text = unknownValue
			}
			values[name] = v
		}
	}
	return values
}

func (s *scan) readMiseEnv(from origin) map[string]value {
	values := map[string]value{}
	root, _ := s.parseDocument(from.file, s.read(from.file))
	for name, field := range root.fields["env"].fields {
		if field.fields != nil {
			field = field.fields["value"]
		}
		values[name] = value{text: convertTemplates(field.text), origin: from}
	}
	return values
}
