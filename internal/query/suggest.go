package query

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// suggestTimeout is short because the error matters more than its hint.
const suggestTimeout = 5 * time.Second

// suggestNames returns the hint for the server's rejection of stmt, as the user wrote it: the
// server's own, and the names that are similar to an unknown one.
func (db *Database) suggestNames(ctx context.Context, stmt *ast.Statement, serverError *engine.SQLError) string {
	ctx, cancel := context.WithTimeout(ctx, suggestTimeout)
	defer cancel()
	sources := make([]catalog.Source, len(stmt.Tables))
	for i, table := range stmt.Tables {
		sources[i].Alias = table.Alias.Text
		for _, part := range table.Name.Parts {
			sources[i].Parts = append(sources[i].Parts, part.Text)
		}
	}
	name, suggestion := serverError.Name[strings.LastIndexByte(serverError.Name, '.')+1:], ""
	switch {
	case serverError.Missing == engine.MissingTable:
		suggestion = db.suggestTable(ctx, name, sources)
	case serverError.Missing == engine.MissingColumn && name != "":
		suggestion = db.suggestColumn(ctx, stmt, name, sources)
	}
	return strings.TrimSpace(serverError.Hint + " " + suggestion)
}

// suggestTable reads the schema only if none is cached, or the cached one has the missing table.
func (db *Database) suggestTable(ctx context.Context, name string, sources []catalog.Source) string {
	// Some servers do not say which table is missing, and some mean an alias by the word.
	findMissing := func(tables *catalog.Catalog) int {
		return slices.IndexFunc(sources, func(source catalog.Source) bool {
			return strings.EqualFold(source.Parts[len(source.Parts)-1], name) || name == "" && !tables.Has(source.Parts)
		})
	}
	tables := db.getCachedCatalog(ctx)
	if tables == nil || findMissing(tables) < 0 || tables.Has(sources[findMissing(tables)].Parts) {
		var err error
		if tables, err = db.Catalog(ctx); err != nil {
			return ""
		}
	}
	i := findMissing(tables)
	if i < 0 {
		return ""
	}
	return tables.SuggestTables(sources[i].Parts[len(sources[i].Parts)-1])
}

// suggestColumn prefers the cached schema, which also knows the neighbouring tables. If there
// is none, the policy's cached facts serve. It reads the schema only if the cached one may be stale.
func (db *Database) suggestColumn(ctx context.Context, stmt *ast.Statement, name string, sources []catalog.Source) string {
	tables := db.getCachedCatalog(ctx)
	if tables != nil && !slices.ContainsFunc(sources, func(source catalog.Source) bool {
		return !tables.Has(source.Parts) || tables.HasColumn(source.Parts, name)
	}) {
		return tables.SuggestColumns(name, sources...)
	}
	var err error
	if used := db.newEnforcer().ListCachedTables(ctx, stmt); tables == nil && !slices.Contains(used, nil) {
		tables = catalog.New(db.Engine, &engine.Schema{Tables: used})
	} else if tables, err = db.Catalog(ctx); err != nil {
		return ""
	}
	return tables.SuggestColumns(name, sources...)
}

// getCachedCatalog returns the schema as it was last read, or nil.
func (db *Database) getCachedCatalog(ctx context.Context) *catalog.Catalog {
	schema := db.state.catalog.GetCachedSchema()
	if schema == nil {
		return nil
	}
	tables, _ := db.indexVisibleSchema(ctx, schema) // it returns nil with an error
	return tables
}
