package sqlite

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// definitionsSQL reports a table's whole CREATE statement as a property, which is then split.
const definitionsSQL = `WITH objects AS (SELECT * FROM sqlite_schema WHERE sql IS NOT NULL {filter})
SELECT 'main', o.tbl_name, iif(o.type = 'table', 'property', o.type), iif(o.type = 'view', '', o.name), 0, o.sql FROM objects o
UNION ALL SELECT 'main', o.name, 'foreign key', '#' || k.id, 0,
  iif(k.on_update = 'NO ACTION', '', ' ON UPDATE ' || k.on_update) || iif(k.on_delete = 'NO ACTION', '', ' ON DELETE ' || k.on_delete)
FROM objects o CROSS JOIN pragma_foreign_key_list(o.name) k WHERE o.type = 'table' AND k.seq = 0`

// LoadDefinitions implements [engine.Catalog].
func (e Engine) LoadDefinitions(ctx context.Context, db engine.CatalogQuerier, object engine.RelationName) (definitions []engine.Definition, _ error) {
	filter := ""
	if object.Name != "" {
		filter = "AND tbl_name = " + e.QuoteText(object.Name) + " COLLATE NOCASE"
	}
	stored, err := engine.QueryDefinitions(ctx, db, strings.Replace(definitionsSQL, "{filter}", filter, 1))
	if err != nil {
		return nil, err
	}
	// A trigger keeps its table's name in the letter case in which it was written.
	tableNames := map[string]string{}
	for _, definition := range stored {
		if definition.Kind == engine.PropertyDefinition || definition.Kind == engine.ViewDefinition {
			tableNames[lexer.Lower(definition.Object.Name)] = definition.Object.Name
		}
	}
	for _, definition := range stored {
		switch definition.Kind {
		case engine.TriggerDefinition:
			definition.Object.Name = tableNames[lexer.Lower(definition.Object.Name)]
		case engine.PropertyDefinition:
			definitions = append(definitions, e.parseStatement(definition.Text).splitTable(definition.Object)...)
			continue
		case engine.IndexDefinition:
			definition.Text = e.parseStatement(definition.Text).getIndexText()
		case engine.ViewDefinition:
			definition.Text = cmp.Or(e.parseStatement(definition.Text).getTextAfter("AS"), definition.Text)
		}
		definitions = append(definitions, definition)
	}
	return definitions, nil
}

// A createStatement is the text of a row of sqlite_schema, with its tokens.
type createStatement struct {
	sql    string
	tokens []lexer.Token // nil if the lexer refuses sql
}

func (e Engine) parseStatement(sql string) createStatement {
	tokens, _, err := lexer.Split(e.Describe().SQLRules.Syntax, sql)
	if err != nil {
		return createStatement{sql: sql}
	}
	return createStatement{sql, tokens[:len(tokens)-1]}
}

// getKey returns the keyword or symbol at index, or "".
func (s createStatement) getKey(index int) string {
	if index < 0 || index >= len(s.tokens) {
		return ""
	}
	return s.tokens[index].Key
}

// getText returns the text of the tokens from start up to end.
func (s createStatement) getText(start, end int) string {
	end = min(end, len(s.tokens))
	if start >= end {
		return ""
	}
	return s.sql[s.tokens[start].Start:s.tokens[end-1].End]
}

func (s createStatement) getName(index int) string {
	text := s.getText(index, index+1)
	if text != "" && strings.ContainsAny(text[:1], "\"'`[") {
		text, _, _ = engine.CutQuoted(text)
	}
	return text
}

// findKey returns the index of the first key from start on that is outside parentheses, or len(s.tokens).
func (s createStatement) findKey(start int, keys ...string) int {
	depth := 0
	for i := start; i < len(s.tokens); i++ {
		switch key := s.tokens[i].Key; {
		case depth == 0 && slices.Contains(keys, key):
			return i
		case key == "(":
			depth++
		case key == ")":
			depth--
		}
	}
	return len(s.tokens)
}

func (s createStatement) getTextAfter(keyword string) string {
	return s.getText(s.findKey(0, keyword)+1, len(s.tokens))
}

func (s createStatement) getIndexText() string {
	text := cmp.Or(s.getText(s.findKey(0, "("), len(s.tokens)), s.sql)
	if s.getKey(1) == "UNIQUE" {
		return "UNIQUE " + text
	}
	return text
}

// splitTable extracts the CHECKs, generated columns and options of a CREATE TABLE.
func (s createStatement) splitTable(table engine.RelationName) (definitions []engine.Definition) {
	add := func(kind engine.DefinitionKind, name, text string) {
		definitions = append(definitions, engine.Definition{Object: table, Kind: kind, Name: name, Text: text})
	}
	switch {
	case s.tokens == nil:
		add(engine.PropertyDefinition, "statement", s.sql)
		return definitions
	case s.getKey(1) == "VIRTUAL":
		add(engine.PropertyDefinition, "module", s.getTextAfter("USING"))
		return definitions
	}
	itemStart := s.findKey(0, "(") + 1
	for i := itemStart; i < len(s.tokens); i++ {
		i = s.findKey(i, ",", ")", "CHECK", "AS", "AUTOINCREMENT")
		switch s.getKey(i) {
		case ",":
			itemStart = i + 1
		case "CHECK":
			name := "#" + strconv.Itoa(len(definitions))
			if s.getKey(i-2) == "CONSTRAINT" {
				name = s.getName(i - 1)
			}
			add(engine.CheckDefinition, name, "CHECK "+s.getText(i+1, s.findKey(i+2, ")")+1))
		case "AS":
			end, storage := s.findKey(i+2, ")")+1, " VIRTUAL"
			if s.getKey(end) == "STORED" {
				storage = " STORED"
			}
			add(engine.ColumnDefinition, s.getName(itemStart), "GENERATED ALWAYS AS "+s.getText(i+1, end)+storage)
		case "AUTOINCREMENT":
			add(engine.ColumnDefinition, s.getName(itemStart), "AUTOINCREMENT")
		case ")":
			if options := s.getText(i+1, len(s.tokens)); options != "" {
				add(engine.PropertyDefinition, "options", options)
			}
			return definitions
		}
	}
	return definitions
}
