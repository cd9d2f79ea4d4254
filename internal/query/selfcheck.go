package query

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
)

// LoginInfo describes the server and the login of a connection.
type LoginInfo struct {
	ServerVersion string
	// CanWrite is set if the login has a privilege to change data.
	CanWrite bool
}

// GetLoginInfo logs in, and runs one query.
func (db *Database) GetLoginInfo(ctx context.Context) (LoginInfo, error) {
	login, err := db.queryCatalog(ctx, db.Engine.Describe().SelfCheck.Login)
	if err != nil {
		return LoginInfo{}, err
	}
	if len(login.Rows) != 1 || len(login.Columns) != 2 {
		problem := fmt.Sprintf("the login query returned %d rows of %d columns, expected 1 of 2", len(login.Rows), len(login.Columns))
		return LoginInfo{}, engine.NewProtocolError("the client", problem)
	}
	return LoginInfo{ServerVersion: login.Rows[0][0].Text, CanWrite: login.Rows[0][1].Text == "1"}, nil
}

// ListDatabases returns the first databases of the server that this login can open.
// It returns nil if the engine has one database, or the policy allows no temporary connection.
func (db *Database) ListDatabases(ctx context.Context) (names []string, err error) {
	const maxDatabases = 100
	sql := db.Engine.Describe().SelfCheck.Databases
	if sql == "" || db.policy.CheckCreating() != nil {
		return nil, nil //nolint:nilerr // the names would be of no use
	}
	listed, err := db.Collect(ctx, Statement{SQL: sql, Limits: result.Limits{Rows: maxDatabases, Bytes: 16 << 10, Cell: 1 << 10}})
	if err != nil {
		return nil, err
	}
	for _, row := range listed.Table.Rows {
		names = append(names, row[0].Text)
	}
	return names, nil
}

// RunSelfCheckSQL is an [engine.CatalogQuerier] for an engine's own self-check
// queries, which the validator may refuse. sql must hold no caller's text.
func (db *Database) RunSelfCheckSQL(ctx context.Context, sql string) (*result.Table, error) {
	return db.queryCatalog(ctx, sql)
}

// RedactError returns err as [Service.Use] would, for a caller that continues after it.
func (db *Database) RedactError(err error) *fault.Error { return db.toPublicError(err) }

// ListTables returns the tables and views that the policy lets be seen. Callers must not modify them.
func (db *Database) ListTables(ctx context.Context) ([]*engine.Table, error) {
	schema, err := db.loadSchema(ctx)
	if err != nil {
		return nil, err
	}
	return schema.visible.Tables, nil
}

// ListDefinitions returns the definitions that [Database.Describe] shows for table.
// Unlike Describe, it fails if the server rejects their queries.
func (db *Database) ListDefinitions(ctx context.Context, table *engine.Table) ([]engine.Definition, error) {
	schema, err := db.loadSchema(ctx)
	if err != nil {
		return nil, err
	}
	return db.loadDefinitions(ctx, schema, engine.RelationName{Schema: table.Schema, Name: table.Name})
}

// CheckStoredCode looks up the code that sql reaches, and has the server evaluate the
// resulting precondition. It runs substituteSQL, which must read no table, instead of sql.
func (db *Database) CheckStoredCode(ctx context.Context, sql, substituteSQL string) error {
	validated, err := db.validateText(ctx, sql)
	if err != nil {
		return err
	}
	return db.newCodeChecker().Run(ctx, db.expandLogicalViews(validated.Statement()), func(verdict *storedcode.Verdict) error {
		req := engine.Request{SQL: substituteSQL, Timeout: db.getTimeout(), Limits: db.getLimits()}
		executor := &checkedExecutor{state: db.state, verdict: verdict}
		_, err := executor.Execute(ctx, req, &result.Table{})
		return err
	})
}

// CollectWithMask runs stmt, which the project's policy must allow, under a policy that
// masks every column named column instead. Its rows must not be shown. Hashes use a random key.
func (db *Database) CollectWithMask(ctx context.Context, stmt Statement, column string, mask policy.Mask) (Result, error) {
	if _, err := db.Validate(ctx, stmt.SQL); err != nil {
		return Result{}, err
	}
	rules, err := json.Marshal(map[string]map[string]string{"mask": {"*." + engine.Enclose(`"`, column, `"`): mask.String()}})
	if err != nil {
		return Result{}, err
	}
	masked := *db
	if masked.policy, err = policy.Parse(rules); err != nil {
		return Result{}, err
	}
	key := policy.KeyPrefix + strings.ToLower(rand.Text())
	masked.adjustEnforcer = func(enforcer *masking.Enforcer) {
		enforcer.Cache = &masking.Cache{} // the connection's belongs to the project's policy
		enforcer.Key = func(context.Context) (string, error) { return key, nil }
	}
	return masked.Collect(ctx, stmt)
}
