package query

import (
	"context"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog/joincheck"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// Catalog returns the schema as it is now, and as the policy lets it be seen.
// All that a caller learns of the schema comes from here.
func (db *Database) Catalog(ctx context.Context) (*catalog.Catalog, error) {
	schema, err := db.loadSchema(ctx)
	return schema.catalog, err
}

func (db *Database) indexVisibleSchema(ctx context.Context, schema *engine.Schema) (*catalog.Catalog, error) {
	visible, err := db.visible(ctx, schema)
	if err != nil {
		return nil, err
	}
	return db.state.catalog.Catalog(db.Engine, visible), nil
}

// checkJoins returns warnings about the joins of a statement that has run. It sends no query.
func (db *Database) checkJoins(ctx context.Context, stmt *ast.Statement) []string {
	return joincheck.Check(stmt, func() []*engine.Table { return db.newEnforcer().ListCachedTables(ctx, stmt) })
}

// ReadNotes returns the notes of the connection's project.
func (db *Database) ReadNotes() catalog.Notes {
	if db.Origin == connection.OriginDemo { // the notes are about another database
		return catalog.Notes{}
	}
	return catalog.ReadNotes(db.Root)
}

// RunSample is the [catalog.Sampler] of this connection.
func (db *Database) RunSample(ctx context.Context, sql string) (*result.Table, error) {
	const sampleTimeout = time.Second
	sample, err := db.Collect(ctx, Statement{SQL: sql, Timeout: sampleTimeout})
	return sample.Table, err
}

// SampleRows returns a table's first rows, in no set order. A limit of zero means five.
func (db *Database) SampleRows(ctx context.Context, tableName string, limit int) (Result, error) {
	const defaultLimit, maxLimit = 5, 100
	if limit < 0 {
		return Result{}, fault.New(fault.BadArgument, "limit is %d", limit).WithHint("Use 1 to %d.", maxLimit)
	}
	if limit == 0 {
		limit = defaultLimit
	}
	tables, table, err := db.findTable(ctx, tableName)
	if err != nil {
		return Result{}, err
	}
	// With one extra row, a limit above maxLimit is reported as truncation.
	sql := db.Engine.SQLBuilder().BuildLimitedSelect(min(limit, maxLimit+1), "* FROM "+tables.Quoted(table))
	return db.CollectForReply(ctx, Statement{SQL: sql, MaxRows: maxLimit})
}
