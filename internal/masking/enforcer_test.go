package masking

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// fakePostgres has PostgreSQL's dialect, a table users, and a view v with any definition.
type fakePostgres struct {
	postgres.Engine
	definition string
	lookUps    *int
}

func (e fakePostgres) Catalog() engine.Catalog { return e }

func (e fakePostgres) FindRelations(ctx context.Context, db engine.CatalogQuerier, requests []engine.RelationRequest) ([]*engine.Relation, error) {
	return engine.FindEachRelation(ctx, db, requests, e.findRelation)
}

func (e fakePostgres) findRelation(_ context.Context, _ engine.CatalogQuerier, name ast.Name, _ *engine.Relation) (*engine.Relation, error) {
	*e.lookUps++
	r := &engine.Relation{
		Schema: "public", Name: name.Last().Text,
		SQL:         engine.Qualify(e.SQLBuilder(), "public", name.Last().Text),
		Columns:     []engine.Attribute{{Name: "id", Key: true}, {Name: "password", Text: true}},
		Fingerprint: engine.Fingerprint{SQL: "'w'", Expected: "w"},
	}
	switch r.Name {
	case "v":
		r.Derived, r.Definition = true, e.definition
	case "users":
	default:
		return nil, nil
	}
	return r, nil
}

func apply(p *policy.Policy, cache *Cache, e fakePostgres, sql string) (*RewrittenQuery, error) {
	stmt, err := validator.Parse(e.Describe().Dialect(), sql, nil)
	if err != nil {
		return nil, err
	}
	guard := Enforcer{Policy: p, Engine: e, Cache: cache, DB: func(context.Context, string) (*result.Table, error) { return &result.Table{}, nil }}
	return guard.Rewrite(context.Background(), stmt, false)
}

func TestStatementWithoutMaskedColumnsIsUnchanged(t *testing.T) {
	p, cache, e := &policy.Policy{}, &Cache{}, fakePostgres{lookUps: new(int)}
	for _, sql := range []string{"SELECT id, count(*) * 2 FROM users u GROUP BY u.id", "SELECT 'password' FROM users -- *\nWHERE id = 1", "SELECT 1"} {
		safe, err := apply(p, cache, e, sql)
		if err != nil || safe.SQL != sql || safe.Masked != nil || (safe.FingerprintQuery == "") != (sql == "SELECT 1") {
			t.Errorf("%s: got %+v, %v", sql, safe, err)
		}
	}
	if *e.lookUps != 1 {
		t.Errorf("%d look-ups for one table", *e.lookUps)
	}
}

func TestHugeStatementsEndQuickly(t *testing.T) {
	many := func(text string, n int) string { return strings.Repeat(text+",", n) + text }
	for _, sql := range []string{
		"SELECT password FROM users GROUP BY " + many("id", 70_000),
		"SELECT " + many("password", 25_000) + " FROM " + many("users", 800),
		"SELECT " + many("a.b", 30_000) + " FROM " + many("f() x", 10_000),
	} {
		began := time.Now()
		if _, err := apply(&policy.Policy{}, &Cache{}, fakePostgres{lookUps: new(int)}, sql); err != nil && !fault.Is(err, fault.TooLarge) || time.Since(began) > 20*time.Second {
			t.Errorf("%.40s: %v after %v", sql, err, time.Since(began))
		}
	}
}

func TestRewordRemovesPartialHashKey(t *testing.T) {
	key := policy.KeyPrefix + "0123456789abcdef"
	safe := RewrittenQuery{original: &ast.Statement{SQL: "SELECT a FROM t"}, key: key, edits: []edit{{ast.Span{Start: 14, End: 15}, "(SELECT sha('" + key + "', a) AS a FROM t) t"}}}
	for end := len(policy.KeyPrefix) + 1; end <= len(key); end++ {
		if got := safe.Reword(&engine.SQLError{Message: "out of range in 'sha2(" + key[:end] + "'"}).Error(); strings.Contains(got, policy.KeyPrefix+"0") {
			t.Error(got)
		}
	}
}

// FuzzApply reads its input both as a query and as a view's definition.
func FuzzApply(f *testing.F) {
	for _, sql := range []string{
		"SELECT u.*, count(*) FROM users u GROUP BY 1", "SELECT public.users.id, users FROM ONLY public.users TABLESAMPLE system (1) GROUP BY id",
		"WITH a AS MATERIALIZED (TABLE users), b AS (SELECT * FROM a) SELECT x.id, x.password FROM (SELECT * FROM b) x ORDER BY 1",
		"(SELECT DISTINCT ON (id) id, password IS NULL FROM users UNION ALL SELECT 1, (SELECT password FROM v))",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		e := fakePostgres{definition: sql, lookUps: new(int)}
		if safe, err := apply(&policy.Policy{}, &Cache{}, e, "SELECT * FROM v"); err == nil && safe.Masked == nil {
			t.Error("the view's own password is not masked")
		}
		if safe, err := apply(&policy.Policy{}, &Cache{}, e, sql); err == nil {
			for offset := range len(safe.SQL) {
				if back := safe.getOriginalOffset(offset); back < 0 || back > len(sql) {
					t.Fatalf("offset %d of %s maps to %d", offset, safe.SQL, back)
				}
			}
		}
	})
}
