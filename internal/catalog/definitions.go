package catalog

import (
	"regexp"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func selectDefinitions(definitions []engine.Definition, kind engine.DefinitionKind) []engine.Definition {
	return filter(definitions, func(d engine.Definition) bool { return d.Kind == kind })
}

// indexDefinitions returns the definitions of one kind by name.
func indexDefinitions(definitions []engine.Definition, kind engine.DefinitionKind) map[string]engine.Definition {
	byName := map[string]engine.Definition{}
	for _, definition := range selectDefinitions(definitions, kind) {
		byName[definition.Name] = definition
	}
	return byName
}

func getDefinitionText(definition engine.Definition) string {
	if definition.OmissionReason != "" {
		return "(not shown: " + definition.OmissionReason + ")"
	}
	return definition.Text
}

// formatNamedDefinitions returns a section with each definition of one kind after its name.
func (c *Catalog) formatNamedDefinitions(title string, definitions []engine.Definition, kind engine.DefinitionKind) []string {
	var items []string
	for _, definition := range selectDefinitions(definitions, kind) {
		text := getDefinitionText(definition)
		if kind != engine.TriggerDefinition {
			text = collapseSpace(text)
		}
		lines := splitSQL(text)
		if !engine.IsUnnamed(definition.Name) {
			lines[0] = c.formatName(definition.Name) + " " + lines[0]
		}
		items = append(items, lines[0])
		for _, continuation := range lines[1:] {
			items = append(items, "  "+continuation)
		}
	}
	return formatSection(title, items)
}

// formatSQLSections returns a section for each definition of a view or routine.
func formatSQLSections(definitions []engine.Definition, kind engine.DefinitionKind) (lines []string) {
	for _, definition := range selectDefinitions(definitions, kind) {
		lines = append(lines, formatSection("definition:", splitSQL(getDefinitionText(definition)))...)
	}
	return lines
}

// splitSQL returns the escaped lines of sql. Long ones are wrapped at a space, since a reply
// drops whole lines and MySQL stores a view as one.
func splitSQL(sql string) (lines []string) {
	const maxLineBytes = 2000
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\t", "  ").Replace(sql), "\n") {
		for len(line) > maxLineBytes {
			part := result.TrimPartialRune(line[:maxLineBytes])
			if end := strings.LastIndexByte(part, ' '); end > 0 {
				part = part[:end]
			}
			lines = append(lines, escapeLine(part))
			line = line[len(part):]
		}
		lines = append(lines, escapeLine(line))
	}
	return lines
}

var getSpacePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|--[^\n]*\n|\s+`) })

// collapseSpace replaces each run of white space outside strings and line comments with one space.
func collapseSpace(sql string) string {
	return getSpacePattern().ReplaceAllStringFunc(sql, func(match string) string {
		if match[0] == '\'' || match[0] == '-' {
			return strings.ReplaceAll(match, "\r\n", "\n")
		}
		return " "
	})
}
