package scanner

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
)

// readSpring reads a directory's Spring and Quarkus files. Each profile is laid over
// the settings that have none; an active one for development replaces them.
func (s *scan) readSpring(dir string, files []string) {
	profiles := map[string]map[string]value{}
	// Properties override YAML.
	for _, file := range slices.SortedStableFunc(slices.Values(files), func(a, b string) int { return strings.Compare(path.Ext(b), path.Ext(a)) }) {
		_, fileProfile, _ := strings.Cut(strings.TrimSuffix(getBaseName(file), path.Ext(getBaseName(file))), "-")
		for _, document := range s.readSpringDocuments(file) {
			addDocument(profiles, document, file, fileProfile)
		}
	}
	module, _, inSource := strings.Cut("/"+dir+"/", "/src/")
	if !inSource {
		module = strings.TrimSuffix(module, "config/")
	}
	in := settings{base: path.Join(".", module), kind: fromApplication}
	environment := s.newEnvLookup(dir)
	base := &scope{syntax: syntaxSpring, values: profiles[""], outer: environment}
	defaults := base.overlay(profiles["default"])
	active, _ := base.lookup("spring.profiles.active")
	if _, ok := profiles["%dev"]; ok { // Quarkus runs in this one during development
		active.text = "%dev"
	}
	hasActiveProfile := false
	for _, name := range strings.SplitN(strings.ToLower(active.text), ",", maxProfiles) {
		if name = strings.TrimSpace(name); name != "" && detectStage(name) == development {
			defaults = defaults.overlay(profiles[name])
			hasActiveProfile = hasActiveProfile || profiles[name] != nil
		}
	}
	s.acceptDrafts(s.findDraftsInScope(defaults, files[0], in))
	in.layer = 1
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		if name != "" && !s.exceedsWorkLimit(files[0]) {
			in.rank = rank{isVariant: !isDevelopmentName(name) || hasActiveProfile}
			in.rank.isForDevelopment = !in.rank.isVariant
			s.acceptDrafts(s.findDraftsInScope(base.overlay(profiles[name]), files[0], in))
		}
	}
}

// addDocument files each setting under the profiles that it is for.
func addDocument(profiles map[string]map[string]value, document map[string]string, file, profile string) {
	var activators []string // one, or the items of a list
	for key, text := range document {
		switch strings.TrimRight(normalizeKey(key), "_"+digits) {
		case "SPRING_CONFIG_ACTIVATE_ONPROFILE", "SPRING_PROFILES":
			activators = append(activators, strings.ToLower(text))
		}
	}
	profile = cmp.Or(strings.Join(activators, ","), profile)
	dirStage := detectStage(path.Dir(file))
	for _, key := range slices.Sorted(maps.Keys(document)) {
		names, setting := profile, key
		if strings.HasPrefix(key, "%") {
			names, setting, _ = strings.Cut(key, ".")
		}
		for _, name := range strings.SplitN(names, ",", maxProfiles) {
			name = strings.TrimSpace(name)
			from := origin{file: file, stage: max(dirStage, detectStage(setting))}
			if name != "" {
				from.layer = 1
			}
			if !strings.HasPrefix(name, "!") {
				from.stage = max(from.stage, detectStage(name))
			}
			if profiles[name] == nil {
				profiles[name] = map[string]value{}
			}
			profiles[name][normalizeKey(setting)] = value{text: document[key], origin: from}
		}
	}
}

const maxProfiles = 64 // in one list

var (
	// Maven fills @name@ in, and until then it is not valid YAML.
	mavenPattern     = lazyPattern(`(:[ \t]+)@[\w.-]+@`)
	separatorPattern = lazyPattern(`(?m)^[#!]---\s*$`)
)

func (s *scan) readSpringDocuments(file string) []map[string]string {
	var documents []map[string]string
	if !strings.HasSuffix(getBaseName(file), ".properties") {
		for _, root := range s.parseDocuments(file, mavenPattern().ReplaceAllString(s.read(file), "${1}"+unknownValue)) {
			document := map[string]string{}
			root.flatten("", func(key, text string) { document[key] = text })
			documents = append(documents, document)
		}
		return documents
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// Java's rule for properties resources: UTF-8 if the file is valid as such, else ISO 8859-1.
	if !utf8.ValidString(s.read(file)) {
		loader.Encoding = properties.ISO_8859_1
	}
	for _, text := range separatorPattern().Split(s.read(file), -1) {
		p, err := loader.LoadBytes([]byte(text))
		if err != nil {
			s.addSyntaxError(file, "Java properties", err)
			return nil
		}
		documents = append(documents, p.Map())
	}
	return documents
}
