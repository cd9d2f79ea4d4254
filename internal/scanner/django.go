package scanner

import (
	"path"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

var settingsModulePattern = lazyPattern(`DJANGO_SETTINGS_MODULE["']\s*(?:,|\]\s*=)\s*["']([\w.]+)["']`)

// readManagePy reads the settings module that manage.py runs with, wherever it is.
func (s *scan) readManagePy(dir string, files []string) {
	var module string
	if match := settingsModulePattern().FindStringSubmatch(s.read(files[0])); match != nil {
		module = match[1]
	}
	if v, ok := s.newEnvLookup(dir)("DJANGO_SETTINGS_MODULE"); ok {
		module = v.text
	}
	file := s.findModule(dir, module)
	if module == "" || file == "" {
		return
	}
	s.djangoProjects[dir] = file
	if detectFileFormat(file) != formatDjango {
		s.readDjangoModule(file, dir, rank{})
	}
}

// readDjango reads a directory's settings modules. One that manage.py does not use is a variant.
func (s *scan) readDjango(dir string, files []string) {
	base, activeModule := path.Dir(dir), ""
	for parent := range listAncestors(dir) {
		if module, ok := s.djangoProjects[parent]; ok {
			base, activeModule = parent, module
			break
		}
	}
	for _, file := range files {
		if (file == activeModule || strings.Contains(s.read(file), "DATABASES")) && !s.exceedsWorkLimit(file) {
			s.readDjangoModule(file, base, rank{isVariant: activeModule != "" && file != activeModule})
		}
	}
}

func (s *scan) readDjangoModule(file, base string, moduleRank rank) {
	e := s.newEvaluator(file, python)
	e.runPython(file)
	if e.isExhausted() {
		s.addFileError(file, "", errTooComplex.Error())
		return
	}
	settings := []*term{e.variables["DATABASES"]}
	for _, name := range (&term{fields: e.variables}).listKeys() { // the classes of django-configurations
		if detectStage(name) == development {
			settings = append(settings, e.variables[name].fields["DATABASES"])
		}
	}
	for _, setting := range settings {
		if setting == nil {
			continue
		}
		for _, aliases := range setting.listAlternatives() {
			for _, name := range aliases.listKeys() {
				d := draft{name: "DATABASES." + name, base: base, kind: fromApplication, rank: moduleRank}
				d.add(origin{file: aliases.file})
				d.add(origin{file: file, stage: max(detectStage(file), detectStage(aliases.file), detectStage(d.name))})
				for _, alias := range aliases.fields[name].listAlternatives() {
					s.readDjangoAlias(d, alias)
				}
			}
		}
	}
}

func (s *scan) readDjangoAlias(d draft, alias *term) {
	if alias.text == "" {
		setDictionary(&d, alias, 0)
		if d.engine = connstr.FindEngineByDriver(s.Engines, d.address.Get("engine")); d.engine != nil {
			s.acceptDraft(d)
		}
		return
	}
	if !s.splitConnString(&d, alias.value) {
		return
	}
	if requiresTLS := alias.fields["ssl_require"]; requiresTLS != nil && requiresTLS.getTruth() == truthTrue {
		d.address.Set("sslrequired", "true")
	}
	if options := alias.fields["OPTIONS"]; options != nil {
		setDictionary(&d, options, 1)
	}
	s.acceptDraft(d)
}

// setDictionary also reads OPTIONS, and the ssl dictionary inside that.
func setDictionary(d *draft, dictionary *term, depth int) {
	for _, key := range dictionary.listKeys() {
		field := dictionary.fields[key]
		v := field.value
		v.file = ""
		switch {
		case key == "NAME":
			d.set("database", v)
		case field.isUnset() && (key == "HOST" || key == "PORT") && d.stage < staging: // None selects the driver's default
		case !field.isScalar() && (key == "OPTIONS" && depth == 0 || key == "ssl" && depth == 1):
			if key == "ssl" {
				d.address.Set("ssl", "true")
			}
			setDictionary(d, field, depth+1)
		case depth == 2:
			d.set("ssl"+key, v)
			if key == "ca" {
				d.address.Set("sslmode", "verify-ca")
			}
		case field.isScalar():
			d.set(key, v)
		case key != "TEST":
			d.set(key, value{text: unknownValue})
		}
	}
}
