package sqlite

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func newMaskingRules() engine.MaskingRules {
	return engine.MaskingRules{
		OnlySchema:         "main",
		KeepsDeclaredNames: true,
		StatisticsTables:   `*.sqlite_stat2 *.sqlite_stat3 *.sqlite_stat4 *.sqlite_dbpage *.sqlite_dbdata`,
		Structure:          `*.sqlite_master *.sqlite_schema *.sqlite_temp_* *.pragma_* *.dbstat`,
		Constant:           `json_each json_tree jsonb_each jsonb_tree`,
		TableDataFunctions: `sqlite_dbpage sqlite_dbdata rtreecheck`,
		MetadataFunctions:  `pragma_* dbstat`,
	}
}

// FindRelations implements [engine.Catalog].
func (e Engine) FindRelations(ctx context.Context, db engine.CatalogQuerier, requests []engine.RelationRequest) ([]*engine.Relation, error) {
	return engine.FindEachRelation(ctx, db, requests, e.findRelation)
}

func (e Engine) findRelation(ctx context.Context, db engine.CatalogQuerier, name ast.Name, _ *engine.Relation) (*engine.Relation, error) {
	_, _, last := engine.NameParts(name) // no other file is ever attached
	found, err := db(ctx, `SELECT s.rowid, s.name, s.type, s.sql, c.name, upper(c.type), c.hidden, c.pk,
  (SELECT name FROM sqlite_schema v WHERE v.rootpage = 0 AND v.type = 'table' AND substr(s.name, 1, length(v.name) + 1) = v.name || '_'
   AND substr(s.name, length(v.name) + 2) IN ('content', 'data', 'idx', 'docsize', 'segments', 'segdir', 'stat', 'node', 'parent', 'rowid')),
  EXISTS (SELECT 1 FROM pragma_table_xinfo(s.name) k WHERE k.pk AND NOT k."notnull")
   AND EXISTS (SELECT 1 FROM pragma_index_list(s.name) WHERE origin = 'pk')
FROM sqlite_schema s, pragma_table_xinfo(s.name) c
WHERE s.type IN ('table', 'view') AND s.name NOT LIKE 'sqlite\_%' ESCAPE '\' AND s.name = `+e.QuoteText(last)+` COLLATE NOCASE ORDER BY c.cid`)
	if err != nil {
		return nil, err
	}
	r := &engine.Relation{Schema: "main", Name: last, SQL: engine.Qualify(e, "main", last)}
	if len(found.Rows) == 0 {
		if r.System = isBuiltIn(lexer.Lower(last)); !r.System {
			return nil, nil
		}
		return r, nil
	}
	first := found.Rows[0]
	create, shadowed := first[3].Text, first[8].Text
	r.Name = first[1].Text
	// The schema's version would not do: a file that is made anew often has the same one.
	r.Fingerprint = engine.Fingerprint{SQL: "(SELECT sql FROM sqlite_schema WHERE rowid=" + first[0].Text + ")", Expected: create}
	parts := splitDefinitions(create)
	var names, keys []string
	for i, row := range found.Rows {
		const hidden, plain = "1", "0"
		declared := row[5].Text
		column := engine.Attribute{
			Name: row[4].Text, Type: declared, Text: holdsText(declared), Key: row[7].Text != "0",
			Hidden: row[6].Text == hidden, Computed: row[6].Text != plain,
		}
		if column.Computed && !column.Hidden && i < len(parts) {
			column.Expression = parts[i]
		}
		if column.Key && declared == "INTEGER" {
			keys = append(keys, e.QuoteName(column.Name))
		}
		column.Key = column.Key && row[9].Text == "0" // a key that allows NULL identifies no row
		r.Columns, names = append(r.Columns, column), append(names, column.Name)
	}
	switch {
	case first[2].Text == "view":
		r.Derived, r.Definition = true, engine.ViewQuery(descriptor().Dialect(), create)
		r.Fingerprint.SQL += "||(SELECT group_concat(name) FROM pragma_table_xinfo(" + e.QuoteText(r.Name) + "))"
		r.Fingerprint.Expected += strings.Join(names, ",")
		return r, nil
	case shadowed != "":
		r.Derived, r.Definition = true, e.digestOf(shadowed)
	case strings.HasPrefix(create, "CREATE VIRTUAL"):
		e.traceVirtual(r, create, parts)
	}
	for _, alias := range []string{"rowid", "oid", "_rowid_"} {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, alias) }) {
			r.Columns = append(r.Columns, engine.Attribute{Name: alias, Hidden: true, Computed: len(keys) > 0, Expression: strings.Join(keys, ",")})
		}
	}
	return r, e.loadKeys(ctx, db, r)
}

// loadKeys reads unique and foreign keys. It spells each target as the schema does, since a key keeps the letter case
// of its declaration. A key with no target columns leads to the primary key.
func (e Engine) loadKeys(ctx context.Context, db engine.CatalogQuerier, r *engine.Relation) error {
	table, err := db(ctx, `SELECT k.seq, k."from", s.name, c.name, k.id FROM pragma_foreign_key_list(`+e.QuoteText(r.Name)+`) k
CROSS JOIN sqlite_schema s CROSS JOIN pragma_table_xinfo(s.name) c
WHERE s.type = 'table' AND s.name = k."table" COLLATE NOCASE AND coalesce(c.name = k."to" COLLATE NOCASE, c.pk = k.seq + 1)
UNION ALL SELECT c.seqno, c.name, NULL, NULL, x.seq FROM pragma_index_list(`+e.QuoteText(r.Name)+`) x, pragma_index_info(x.name) c WHERE x."unique" AND x.origin <> 'pk'
UNION ALL SELECT pk, name, NULL, NULL, -1 FROM pragma_table_xinfo(`+e.QuoteText(r.Name)+`) WHERE pk > 0 ORDER BY 5, 1`)
	if err != nil {
		return err
	}
	for _, row := range table.Rows {
		if row[2].Null {
			r.AddUniqueKeyColumn(row[4].Text, row[1].Text)
			continue
		}
		r.AddReferenceColumn(row[0].Text == "0", row[1].Text, engine.RelationName{Schema: "main", Name: row[2].Text}, row[3].Text)
	}
	return nil
}

func isBuiltIn(name string) bool {
	return strings.HasPrefix(name, "sqlite_") || strings.HasPrefix(name, "pragma_") ||
		slices.Contains([]string{"dbstat", "json_each", "json_tree", "jsonb_each", "jsonb_tree"}, name)
}

// holdsText reports whether a declared type is other than a number, a boolean or a time.
func holdsText(declared string) bool {
	return !slices.ContainsFunc([]string{"INT", "REAL", "FLOAT", "DOUBLE", "NUM", "DEC", "BOOL", "DATE", "TIME"},
		func(word string) bool { return strings.Contains(declared, word) })
}

// digestOf is a definition for a table that holds another's values in a form of its own.
func (e Engine) digestOf(table string) string {
	return "SELECT 1 WHERE 1 IN " + e.QuoteName(table)
}

// traceVirtual finds the table whose text a full-text table shows.
func (e Engine) traceVirtual(r *engine.Relation, create string, arguments []string) {
	unquoted := func(text string) string {
		if text = strings.TrimSpace(text); text != "" && strings.ContainsAny(text[:1], "'\"`[") {
			text, _ = lexer.Unquote(text)
		}
		return text
	}
	if strings.Contains(lexer.Lower(create), "fts5vocab") && len(arguments) > 1 {
		r.Derived, r.Definition = true, e.digestOf(unquoted(arguments[len(arguments)-2]))
	}
	for _, argument := range arguments {
		option, value, _ := strings.Cut(argument, "=")
		if !strings.EqualFold(strings.TrimSpace(option), "content") || unquoted(value) == "" {
			continue
		}
		var columns []string
		for _, column := range r.Columns {
			if !column.Hidden {
				columns = append(columns, e.QuoteName(column.Name))
			}
		}
		r.Derived, r.Definition = true, "SELECT "+strings.Join(columns, ",")+" FROM "+e.QuoteName(unquoted(value))
	}
}

// splitDefinitions splits the text in the parentheses of a CREATE statement at its commas.
func splitDefinitions(create string) (parts []string) {
	tokens, _ := validator.Tokens(descriptor().Dialect(), create) // with no tokens, no expression is known
	depth, first := 0, 0
	for i, token := range tokens {
		if depth == 1 && i > first && (token.Key == "," || token.Key == ")") {
			parts, first = append(parts, create[tokens[first].Start:tokens[i-1].End]), i+1
		}
		switch token.Key {
		case "(":
			if depth++; depth == 1 {
				first = i + 1
			}
		case ")":
			depth--
		}
	}
	return parts
}

// BuildFingerprintQuery implements [engine.SQLBuilder].
func (Engine) BuildFingerprintQuery(expressions []string) string {
	return "SELECT " + strings.Join(expressions, "||")
}

// BuildHash implements [engine.SQLBuilder].
func (Engine) BuildHash(value string, _ engine.Attribute, key string) string {
	return "dbcli_hash('" + key + "'," + value + ")"
}

// registerHash adds the function that BuildHash calls, since SQLite has no SHA-256.
func registerHash(conn *sqlite3.Conn) error {
	return conn.CreateFunction("dbcli_hash", 2, sqlite3.DETERMINISTIC|sqlite3.DIRECTONLY, func(call sqlite3.Context, args ...sqlite3.Value) {
		salted := []byte(args[0].Text())
		switch value := args[1]; value.Type() {
		case sqlite3.NULL:
			return
		case sqlite3.BLOB:
			salted = value.Blob(salted)
		default:
			salted = append(salted, value.RawText()...)
		}
		sum := sha256.Sum256(salted)
		call.ResultText(hex.EncodeToString(sum[:engine.HashDigits/2]))
	})
}

// BuildStoredFunctionQuery implements [engine.Catalog]. A file holds no functions.
func (Engine) BuildStoredFunctionQuery(*ast.Statement, []ast.Column) string { return "" }
