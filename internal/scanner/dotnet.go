package scanner

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/jsonc"
)

// readAppSettings reads a directory's appsettings files, each laid over
// appsettings.json. What Development overrides is used only in production.
func (s *scan) readAppSettings(dir string, files []string) {
	var base map[string]value
	if i := slices.IndexFunc(files, func(file string) bool { return getBaseName(file) == "appsettings.json" }); i >= 0 {
		base = s.readAppSettingsFile(files[i], 0)
	}
	in := settings{base: dir, kind: fromApplication, layer: 1}
	var drafts []draft
	overridden := map[string]bool{}
	for _, file := range files {
		if getBaseName(file) == "appsettings.json" || s.exceedsWorkLimit(file) {
			continue
		}
		values := s.readAppSettingsFile(file, 1)
		keys := map[string]bool{}
		for name := range values {
			keys[normalizeKey(name)] = true
		}
		for name, v := range base {
			if !keys[normalizeKey(name)] {
				values[name] = v
			}
		}
		in.rank.isVariant = !isDevelopmentName(getBaseName(file))
		found := s.findDrafts(values, in)
		drafts = append(drafts, found...)
		if getBaseName(file) == "appsettings.development.json" {
			maps.Copy(overridden, keys)
			for _, d := range found {
				overridden[normalizeKey(d.name)] = true
			}
		}
	}
	in.layer, in.rank = 0, rank{}
	for _, d := range s.findDrafts(base, in) {
		if overridden[normalizeKey(d.name)] {
			d.stage = production
		}
		s.acceptDraft(d)
	}
	s.acceptDrafts(drafts)
}

func (s *scan) readAppSettingsFile(file string, layer int) map[string]value {
	values := map[string]value{}
	root, err := parseJSON(s.read(file))
	if err != nil {
		s.addSyntaxError(file, "JSON", err)
	}
	from := origin{file: file, layer: layer, stage: detectStage(file)}
	root.flatten("", func(key, text string) { values[key] = value{text: text, literal: true, origin: from} })
	return values
}

// parseJSON reads JSON with comments and trailing commas, as .NET does.
func parseJSON(text string) (node, error) {
	const maxBrackets = maxNodes / 10
	doc, err := jsonc.Parse([]byte(text), maxBrackets)
	if errors.Is(err, jsonc.ErrTooComplex) {
		return node{}, errTooComplex
	}
	if err != nil {
		return node{}, err
	}
	root, err := doc.Decode()
	if err != nil {
		return node{}, errTooComplex
	}
	return toNode(root), nil
}

func toNode(decoded any) (n node) {
	switch decoded := decoded.(type) {
	case map[string]any:
		n.fields = map[string]node{}
		for key, member := range decoded {
			n.fields[key] = toNode(member)
		}
	case []any:
		for _, item := range decoded {
			n.items = append(n.items, toNode(item))
		}
	case string:
		n.text = decoded
	case int64, bool: // in TOML
		n.text = fmt.Sprint(decoded)
	case jsonc.Literal:
		n.text = string(decoded)
	}
	return n
}

// readWebConfigs reads <add name connectionString providerName> elements.
func (s *scan) readWebConfigs(dir string, files []string) {
	for _, file := range files {
		text := s.read(file)
		decoder := xml.NewDecoder(strings.NewReader(text))
		decoder.CharsetReader = func(charset string, input io.Reader) (io.Reader, error) {
			// An editor that saves as UTF-8 or UTF-16 leaves the declaration as it was.
			if !utf8.ValidString(text) && slices.Contains([]string{"windows-1252", "iso-8859-1"}, strings.ToLower(charset)) {
				return charmap.Windows1252.NewDecoder().Reader(input), nil
			}
			return input, nil
		}
		for {
			token, err := decoder.Token()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					s.addSyntaxError(file, "XML", err)
				}
				break
			}
			if element, ok := token.(xml.StartElement); ok && strings.EqualFold(element.Name.Local, "add") {
				s.readAdd(element, dir, file)
			}
		}
	}
}

func (s *scan) readAdd(element xml.StartElement, dir, file string) {
	attributes := map[string]string{}
	for _, attribute := range element.Attr {
		attributes[strings.ToLower(attribute.Name.Local)] = attribute.Value
	}
	name, provider := attributes["name"], attributes["providername"]
	d := draft{name: name, base: dir, kind: fromApplication, stage: detectStage(name), engine: connstr.FindEngineByDriver(s.Engines, provider)}
	// These providers leave it to the string to name the driver.
	isGenericProvider := provider == "" || hasWord(provider, "entity", "odbc", "ole")
	if !s.splitConnString(&d, newLiteralValue(attributes["connectionstring"], file)) || d.engine == nil && !isGenericProvider {
		return
	}
	if !isGenericProvider && !d.address.Has("provider") { // providers differ in their TLS defaults
		d.address.SetField("provider", provider)
	}
	s.acceptDraft(d)
}
