package sqlite

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// listedSQL goes before the catalog's queries, and takes the names to leave out.
// Like names, an id ignores ASCII letter case.
const listedSQL = `WITH listed AS MATERIALIZED (
  SELECT lower(name) AS id, name, type FROM pragma_table_list
  WHERE schema = 'main' AND type <> 'shadow' AND substr(name, 1, 7) <> 'sqlite_' AND name NOT IN (%s))
`

// The pragmas give columns and keys in their order, and CROSS JOIN keeps it.
const (
	tablesSQL = `SELECT id, 'main', name, 1, iif(type = 'view', 'view', NULL), NULL, NULL, NULL FROM listed`

	columnsSQL = `SELECT t.id, c.name, c.type, NOT c."notnull" AND NOT c.pk, iif(c.hidden, 'generated', c.dflt_value), NULL, NULL
FROM listed t CROSS JOIN pragma_table_xinfo(t.name) c WHERE c.hidden <> 1`

	// A rowid key has no index, so primary keys come from the columns.
	indexesSQL = `SELECT id, name, part, is_primary, is_unique, predicate, is_descending, NULL FROM (
  SELECT t.id, '' AS name, c.name AS part, 1 AS is_primary, 1 AS is_unique, NULL AS predicate, 0 AS is_descending, c.pk AS position
  FROM listed t CROSS JOIN pragma_table_info(t.name) c WHERE c.pk
  UNION ALL
  SELECT t.id, i.name, coalesce(c.name, '(expression)'), 0, i."unique", iif(i.partial, '', NULL), c."desc", c.seqno
  FROM listed t CROSS JOIN pragma_index_list(t.name) i CROSS JOIN pragma_index_xinfo(i.name) c WHERE i.origin <> 'pk' AND c."key")
ORDER BY name, position`

	foreignKeysSQL = `SELECT t.id, k.id, k."from", lower(k."table"), k."to", '#' || k.id
FROM listed t CROSS JOIN pragma_foreign_key_list(t.name) k ORDER BY k.id DESC, k.seq`

	productSQL = `SELECT 'SQLite ' || sqlite_version()`

	// Enums and index predicates exist only in the text of a CREATE statement.
	statementsSQL = `SELECT tbl_name, sql, type, name FROM sqlite_schema
WHERE type = 'table' AND sql LIKE '%check%' OR type = 'index' AND sql LIKE '%where%'`

	// Unlike schema_version, the text also tells a recreated file from the old one.
	schemaVersionSQL = `SELECT sql FROM sqlite_schema`
)

// LoadSchema implements [engine.Catalog].
func (e Engine) LoadSchema(ctx context.Context, db engine.CatalogQuerier) (*engine.Schema, error) {
	unreadable, unsupported, err := e.listUnreadable(ctx, db)
	if err != nil {
		return nil, err
	}
	listed := fmt.Sprintf(listedSQL, strings.Join(unreadable, ", "))
	schema, err := engine.CatalogQueries{
		Product: productSQL, Tables: listed + tablesSQL, Columns: listed + columnsSQL, Indexes: listed + indexesSQL, ForeignKeys: listed + foreignKeysSQL,
	}.Load(ctx, db)
	if err != nil {
		return nil, err
	}
	byName := make(map[string]*engine.Table, len(schema.Tables))
	for _, table := range schema.Tables {
		byName[table.Name] = table
	}
	statements, err := db(ctx, statementsSQL)
	if err != nil {
		return nil, err
	}
	for _, row := range statements.Rows {
		table := byName[row[0].Text]
		if table == nil {
			continue
		}
		if row[2].Text == "table" {
			findEnums(table, row[1].Text)
		} else if i := slices.IndexFunc(table.Indexes, func(x engine.Index) bool { return x.Name == row[3].Text }); i >= 0 {
			table.Indexes[i].Predicate = e.parseStatement(row[1].Text).getTextAfter("WHERE")
		}
	}
	e.estimateRows(ctx, db, byName)
	schema.Tables = append(schema.Tables, unsupported...)
	return schema, ctx.Err()
}

// listUnreadable returns, as SQL strings, the broken views and the virtual tables
// whose module we lack. Asking for their columns would fail a whole query. They
// are listed with no columns, but once there is one, so are valid ones. names
// includes the shadow tables of FTS3 and FTS4, and unsupported describes the virtual tables.
func (e Engine) listUnreadable(ctx context.Context, db engine.CatalogQuerier) (names []string, unsupported []*engine.Table, _ error) {
	candidates, err := db(ctx, "SELECT name, type FROM pragma_table_list WHERE ncol = 0")
	if err != nil {
		return nil, nil, err
	}
	for _, row := range candidates.Rows {
		name := e.QuoteText(row[0].Text)
		_, err := db(ctx, "SELECT count(*) FROM pragma_table_xinfo("+name+")")
		if err == nil {
			continue
		}
		serverErr, isServerError := errors.AsType[*engine.SQLError](err)
		if !isServerError {
			return nil, nil, err
		}
		names = append(names, name)
		module, lacksModule := strings.CutPrefix(serverErr.Message, "no such module: ")
		if !lacksModule || row[1].Text == "view" {
			continue
		}
		unsupported = append(unsupported, &engine.Table{
			Schema: "main", Name: row[0].Text, InSearchPath: true, Kind: "virtual table", Rows: -1,
			Comment: "unreadable: this build of SQLite lacks the module " + module,
		})
		if strings.EqualFold(module, "fts3") || strings.EqualFold(module, "fts4") {
			for _, suffix := range []string{"_content", "_segments", "_segdir", "_docsize", "_stat"} {
				names = append(names, e.QuoteText(row[0].Text+suffix))
			}
		}
	}
	return names, unsupported, nil
}

const textLiteral = `'(?:[^']|'')*'`

var (
	// checkIn also matches strings and comments, in order to skip their content.
	checkIn = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)` + textLiteral + `|--[^\n]*|/\*.*?\*/|` +
			`\bcheck\s*\(\s*["\x60\[]?(\w+)["\x60\]]?\s+in\s*\(((?:\s*` + textLiteral + `\s*,?)+)\)\s*\)`)
	})
	literals = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(textLiteral) })
)

// findEnums reads CHECK (column IN ('a', 'b')), which is how an enum is written in SQLite.
func findEnums(table *engine.Table, definition string) {
	for _, match := range checkIn().FindAllStringSubmatch(definition, -1) {
		index := slices.IndexFunc(table.Columns, func(c engine.Column) bool { return strings.EqualFold(c.Name, match[1]) })
		if match[1] == "" || index < 0 || table.Columns[index].Enum != nil {
			continue
		}
		for _, literal := range literals().FindAllString(match[2], -1) {
			table.Columns[index].Enum = append(table.Columns[index].Enum, strings.ReplaceAll(literal[1:len(literal)-1], "''", "'"))
		}
	}
}

// estimateRows counts the small tables of a small schema, and takes the rest from
// ANALYZE, if that has ever run. A table that neither covers has no estimate.
func (e Engine) estimateRows(ctx context.Context, db engine.CatalogQuerier, byName map[string]*engine.Table) {
	const maxTables, maxRows = 200, 20_000
	counts := []string{"SELECT NULL, NULL"}
	for _, table := range byName {
		if !table.View && len(byName) <= maxTables {
			counts = append(counts, fmt.Sprintf("SELECT %s, nullif(count(*), %d) FROM (SELECT 1 FROM %s LIMIT %[2]d)",
				e.QuoteText(table.Name), maxRows, e.QuoteName(table.Name)))
		}
	}
	for _, sql := range []string{"SELECT tbl, max(CAST(stat AS integer)) FROM sqlite_stat1 GROUP BY tbl", strings.Join(counts, " UNION ALL ")} {
		table, err := db(ctx, sql)
		if err != nil {
			continue
		}
		for _, row := range table.Rows {
			if rows, err := strconv.ParseInt(row[1].Text, 10, 64); err == nil && byName[row[0].Text] != nil {
				byName[row[0].Text].Rows = rows
			}
		}
	}
}

// GetSchemaVersion implements [engine.Catalog].
func (Engine) GetSchemaVersion(ctx context.Context, db engine.CatalogQuerier, _ engine.SchemaVersion) (engine.SchemaVersion, error) {
	digest, err := engine.Digest(ctx, db, schemaVersionSQL)
	return engine.SchemaVersion{Schema: digest}, err
}

// wordsToQuote are the keywords that SQLite does not always read as a name.
const wordsToQuote = " add all alter and as autoincrement between case cast check collate commit constraint create cross current_date" +
	" current_time current_timestamp default deferrable delete distinct drop else escape except exists foreign from full group" +
	" having in index indexed inner insert intersect into is isnull join left limit natural not nothing notnull null on or order" +
	" outer primary raise references returning right select set table then to transaction union unique update using values when" +
	" where with "

// IsPlainName implements [engine.SQLBuilder].
func (Engine) IsPlainName(name string) bool { return engine.IsWord(name, wordsToQuote) }

// BuildLimitedSelect implements [engine.SQLBuilder].
func (Engine) BuildLimitedSelect(n int, rest string) string {
	return fmt.Sprintf("SELECT %s LIMIT %d", rest, n)
}

// BuildSampleClause implements [engine.SQLBuilder].
func (Engine) BuildSampleClause(float64) string { return "" }

// BuildTextCast implements [engine.SQLBuilder].
func (Engine) BuildTextCast(value string) string { return "CAST(" + value + " AS text)" }
