package query

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
)

func (db *Database) newEnforcer() *masking.Enforcer {
	enforcer := &masking.Enforcer{
		Policy: db.policy, Engine: db.Engine, DB: db.queryCatalog, Cache: &db.state.relations,
		Key: func(ctx context.Context) (string, error) { return db.policies.Key(ctx, db.Root) },
	}
	if db.adjustEnforcer != nil {
		db.adjustEnforcer(enforcer)
	}
	return enforcer
}

// visible returns what callers may see of schema, which it must not change. The
// same schema under the same policy gives the same pointer.
func (db *Database) visible(ctx context.Context, schema *engine.Schema) (*engine.Schema, error) {
	return db.newEnforcer().Visible(ctx, schema)
}

// FindUnusedRules returns a finding for each rule of the policy that matches nothing in this database.
func (db *Database) FindUnusedRules(ctx context.Context) ([]error, error) {
	if !db.policy.HasTableRules() {
		return nil, nil
	}
	schema, err := db.state.catalog.Schema(ctx, db.Engine.Catalog(), db.queryCatalog)
	if err != nil {
		return nil, err
	}
	return db.newEnforcer().FindUnusedRules(ctx, schema, db.ID)
}

// CheckExport refuses if the policy turns exports off.
func (db *Database) CheckExport() error { return db.policy.CheckExport() }
