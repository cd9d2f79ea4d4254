package scanner

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
)

var (
	erbPattern  = lazyPattern(`(?s)<%(=?)(.*?)-?%>`)
	slotPattern = lazyPattern(unknownValue + `(\d+)` + unknownValue)
)

// readRails reads database.yml. Its ERB tags become numbered slots first, since
// their code need not be valid YAML.
func (s *scan) readRails(_ string, files []string) {
	for _, file := range files {
		var code []string
		branches := false
		text := erbPattern().ReplaceAllStringFunc(strings.ReplaceAll(s.read(file), unknownValue, ""), func(tag string) string {
			m := erbPattern().FindStringSubmatch(tag)
			if m[1] == "" {
				branches = true
				return strings.Repeat("\n", strings.Count(tag, "\n"))
			}
			code = append(code, m[2])
			return unknownValue + strconv.Itoa(len(code)-1) + unknownValue
		})
		values := make([]value, len(code))
		e := s.newEvaluator(file, ruby)
		for i := range code {
			values[i] = e.evaluateText(code[i]).value
		}
		work := 0
		fill := func(n node) value {
			var v value
			v.text = slotPattern().ReplaceAllStringFunc(n.text, func(slot string) string {
				i, err := strconv.Atoi(strings.Trim(slot, unknownValue))
				if err != nil || i >= len(values) || work > maxWork {
					return unknownValue
				}
				work += len(values[i].text)
				v.add(values[i].origin)
				return values[i].text
			})
			if n.repeated && branches { // one of the arms of an if
				v.text = unknownValue
			}
			return v
		}
		for _, document := range s.parseDocuments(file, text) {
			for _, name := range document.keys() {
				if !slices.Contains([]string{"default", "defaults", "base", "common", "shared"}, name) {
					s.readRailsSection(document.fields[name], name, file, fill)
				}
			}
		}
	}
}

func (s *scan) readRailsSection(section node, name, file string, fill func(node) value) {
	if section.fields["database"].text == "" && section.fields["url"].text == "" { // several databases
		for _, key := range section.keys() {
			s.readRailsSection(section.fields[key], name+"."+key, file, fill)
		}
		return
	}
	d := draft{
		name: name, base: path.Dir(path.Dir(file)), kind: fromApplication, file: file, stage: max(detectStage(file), detectStage(name)),
		engine: connstr.FindEngineByDriver(s.Engines, fill(section.fields["adapter"]).text),
	}
	// Rails applies DATABASE_URL over a section that has no url of its own.
	override, _ := s.newEnvLookup(d.base)(databaseURLVariable)
	isOverridden := section.fields["url"].text == "" && override.text != ""
	environment, _, _ := strings.Cut(name, ".")
	d.rank.isVariant = !isDevelopmentName(environment) || isOverridden
	hasURL := s.splitConnString(&d, fill(section.fields["url"]))
	fromURL := d.address
	if !hasURL && d.stage >= staging && section.fields["url"].text != "" {
		return
	}
	for _, key := range section.keys() {
		v := fill(section.fields[key])
		// An unset variable is nil to Ruby, and in development the driver's default applies.
		unset := v.text == unknownValue && len(v.unset) > 0 && d.stage < staging
		// Code that searches for the socket finds the local server, which is the default host too.
		unset = unset || key == "socket" && v.text == unknownValue && d.stage < staging
		overridden := fromURL.Has(key) || key == "database" && fromURL.Database() != "" || key == "username" && fromURL.User() != "" || key == "port" && hasURL
		if !unset && !overridden && !slices.Contains([]string{"url", "pool"}, key) {
			d.set(key, v)
		}
		for _, child := range section.fields[key].keys() { // such as variables.time_zone
			d.set(key+"."+child, fill(section.fields[key].fields[child]))
		}
	}
	switch {
	case d.engine == nil && d.address.Has("adapter"):
		s.addWarning(d, impactNone, "its adapter is not for a supported database")
	case d.engine == nil && d.address.Database() != "":
		s.addWarning(d, impactNone, "it has no adapter")
	case d.engine != nil && d.address.Database() != "":
		s.acceptDraft(d)
	}
}
