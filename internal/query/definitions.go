package query

import (
	"context"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
)

// A filteredSchema is a schema before and after the policy, with the catalog of the latter.
type filteredSchema struct {
	whole, visible *engine.Schema
	catalog        *catalog.Catalog
}

func (db *Database) loadSchema(ctx context.Context) (s filteredSchema, err error) {
	if s.whole, err = db.state.catalog.Schema(ctx, db.Engine.Catalog(), db.queryCatalog); err != nil {
		return s, err
	}
	if s.visible, err = db.visible(ctx, s.whole); err != nil {
		return s, err
	}
	s.catalog = db.state.catalog.Catalog(db.Engine, s.visible)
	return s, nil
}

// loadSchemaFor returns the schema in which to look for name. That is the connection's,
// unless name is qualified by another database that the engine can read.
func (db *Database) loadSchemaFor(ctx context.Context, name string) (filteredSchema, error) {
	own, err := db.loadSchema(ctx)
	if err != nil {
		return own, err
	}
	databases, hasOtherDatabases := db.Engine.Catalog().(engine.MultiDatabaseCatalog)
	database := own.catalog.GetUnknownQualifier(name)
	if !hasOtherDatabases || database == "" || db.policy.IsViewsOnly() {
		return own, nil
	}
	var other filteredSchema
	if other.whole, err = databases.LoadDatabase(ctx, db.queryCatalog, database); err != nil {
		return own, err
	}
	enforcer := db.newEnforcer()
	enforcer.Cache = &masking.Cache{} // the connection's holds one schema
	if other.visible, err = enforcer.Visible(ctx, other.whole); err != nil || len(other.visible.Tables)+len(other.visible.Routines) == 0 {
		return own, err
	}
	other.catalog = catalog.New(db.Engine, other.visible)
	// A definition in the other database may name a hidden table of this one.
	other.whole = &engine.Schema{Tables: slices.Concat(other.whole.Tables, listHiddenTables(own))}
	return other, nil
}

func listHiddenTables(s filteredSchema) []*engine.Table {
	isVisible := map[string]bool{}
	for _, table := range s.visible.Tables {
		isVisible[table.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(s.whole.Tables), func(table *engine.Table) bool { return isVisible[table.Name] })
}

// findTable returns the table that a caller means, and the catalog that holds it.
func (db *Database) findTable(ctx context.Context, name string) (*catalog.Catalog, *engine.Table, error) {
	schema, err := db.loadSchemaFor(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	table, err := schema.catalog.Table(name)
	if err != nil {
		return schema.catalog, nil, db.explainMissingTable(ctx, name, err)
	}
	return schema.catalog, table, nil
}

// Describe returns the description of a table, view or routine, in at most maxBytes.
// Definitions are read on each call, and so are never stale.
func (db *Database) Describe(ctx context.Context, name string, maxBytes int) (string, error) {
	schema, err := db.loadSchemaFor(ctx, name)
	if err != nil {
		return "", err
	}
	table, err := schema.catalog.Table(name)
	if err != nil {
		routines := schema.catalog.FindRoutines(name)
		if len(routines) == 0 {
			return "", db.explainMissingTable(ctx, name, err)
		}
		definitions, err := db.loadDefinitions(ctx, schema, engine.RelationName{Schema: routines[0].Schema, Name: routines[0].Name})
		return schema.catalog.DescribeRoutines(routines, definitions, maxBytes), err
	}
	if table.Schema == "" { // a logical view
		return schema.catalog.Describe(name, maxBytes)
	}
	definitions, err := db.loadDefinitions(ctx, schema, engine.RelationName{Schema: table.Schema, Name: table.Name})
	// During a migration, the cached columns are more useful than an error.
	if ctx.Err() == nil && (engine.IsServerError(err) || fault.Is(err, fault.Busy) || fault.Is(err, fault.Timeout)) {
		text := "Definitions are missing: the server did not return them (" + string(toFault(err).Code) + "). A migration may have locked the table."
		definitions, err = []engine.Definition{{Kind: engine.LimitationDefinition, Text: text}}, nil
	}
	if err != nil {
		return "", err
	}
	return schema.catalog.Describe(name, maxBytes, definitions...)
}

// TakeSnapshot returns the visible schema with all its definitions, for [catalog.Compare].
func (db *Database) TakeSnapshot(ctx context.Context) (catalog.Snapshot, error) {
	schema, err := db.loadSchema(ctx)
	if err != nil {
		return catalog.Snapshot{}, err
	}
	definitions, err := db.loadDefinitions(ctx, schema, engine.RelationName{})
	if engine.IsServerError(err) && db.policy.HidesTables() { // its message may name a hidden table
		err = fault.New(fault.SQLError, "the server did not return the definitions").WithHint("Try again when any migration has ended.")
	}
	return schema.catalog.NewSnapshot(db.ID, definitions, db.MaskText), err
}

func (db *Database) loadDefinitions(ctx context.Context, schema filteredSchema, object engine.RelationName) ([]engine.Definition, error) {
	if db.policy.IsViewsOnly() {
		return nil, nil
	}
	definitions, err := db.Engine.Catalog().LoadDefinitions(ctx, db.queryCatalog, object)
	if err != nil {
		return nil, err
	}
	definitions = db.newEnforcer().FilterDefinitions(definitions, schema.whole, schema.visible)
	for i := range definitions { // before an excerpt separates a credential from its name
		definitions[i].Text = db.MaskText(definitions[i].Text)
	}
	return definitions, nil
}
