package masking_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/masking"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/testdb"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

var updateGolden = flag.Bool("update", false, "rewrite the files in testdata/golden")

// TestGoldenEverydayQueries records what the default masks make of testdata/everyday.sql.
func TestGoldenEverydayQueries(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/everyday.sql")
	assert.NoError(t, err)
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		p := newProject(t, server)
		p.seedApplicationSchema()
		var queries []string
		for _, sql := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
			types, rest, hasTypes := strings.Cut(sql, ": ")
			switch {
			case !hasTypes || strings.Contains(types, "SELECT"):
				queries = append(queries, sql)
			case p.is(types):
				queries = append(queries, rest)
			}
		}
		compareWithGolden(t, server, "everyday", recordVerdicts(t, server, &policy.Policy{}, queries))
	})
}

// TestGoldenGeneratedQueries records what a policy file makes of seeded queries, of database views and of logical views.
func TestGoldenGeneratedQueries(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		p := newProject(t, server)
		p.seedShopSchema()
		var queries []string
		for view := range strings.FieldsSeq("active_users renamed nested computed names with_login filtered sorted stacked wrapped staged pay") {
			queries = append(queries, "SELECT * FROM "+view)
		}
		const generatedCount = 120
		generator, random := newLeakGrammar(p), rand.New(rand.NewPCG(11, 1))
		for range generatedCount {
			queries = append(queries, generator.expand(random, "query", 0))
		}
		shopRules, err := policy.Parse([]byte(shopPolicy))
		assert.NoError(t, err)
		viewRules, err := policy.Parse([]byte(viewsPolicy))
		assert.NoError(t, err)
		compareWithGolden(t, server, "generated", recordVerdicts(t, server, shopRules, queries)+recordVerdicts(t, server, viewRules, []string{
			"SELECT * FROM sales", "SELECT * FROM users", "SELECT * FROM buyers, sales",
			"SELECT label, pw, sum(amount) FROM Buyers b JOIN sales s ON s.buyer = b.key_no GROUP BY label, pw ORDER BY 1",
			"SELECT label FROM buyers b WHERE EXISTS (SELECT 1 FROM sales s WHERE s.buyer = b.key_no AND amount > 8)",
			"SELECT * FROM buyers b WHERE EXISTS (SELECT 1 FROM sales s WHERE s.amount = b.key_no)",
		}))
	})
}

// recordVerdicts returns, for each query, its rewritten SQL and masked columns, or its refusal.
func recordVerdicts(t *testing.T, server *testdb.Server, rules *policy.Policy, queries []string) string {
	t.Helper()
	e, err := all.Engines().Lookup(server.Connection.Type)
	assert.NoError(t, err)
	session, err := e.Connect(t.Context(), server.Connection, engine.NewDirectEnv(server.Clients(), server.Connection.Password))
	assert.NoError(t, err)
	defer session.Close()
	guard := masking.Enforcer{
		Policy: rules, Engine: e, Cache: &masking.Cache{},
		Key: func(context.Context) (string, error) { return "dbclikey00", nil },
		DB: func(ctx context.Context, sql string) (*result.Table, error) {
			limits := result.Limits{Rows: 1 << 20, Bytes: 1 << 26, Cell: 1 << 24}
			response, err := engine.Collect(ctx, session, engine.Request{SQL: sql, Timeout: time.Minute, Limits: limits})
			return response.Table, err
		},
	}
	var record strings.Builder
	for _, sql := range queries {
		stmt, err := validator.Parse(e.Describe().Dialect(), sql, nil)
		if err != nil {
			continue // not in this server's dialect
		}
		rewritten, err := guard.Rewrite(t.Context(), stmt, false)
		switch {
		case engine.IsServerError(err):
			fmt.Fprintf(&record, "%s\n  server error\n", sql)
		case err != nil:
			fmt.Fprintf(&record, "%s\n  refused: %v\n", sql, err)
		case rewritten.SQL == sql:
			fmt.Fprintf(&record, "%s\n  unchanged\n", sql)
		default:
			fmt.Fprintf(&record, "%s\n  sent: %s\n  masked: %s\n", sql, rewritten.SQL, rewritten.Masked)
		}
	}
	return record.String()
}

func compareWithGolden(t *testing.T, server *testdb.Server, name, actual string) {
	t.Helper()
	path := filepath.Join("testdata", "golden", name+"."+server.Connection.Type+".txt")
	if *updateGolden {
		assert.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	expected, err := os.ReadFile(path)
	assert.NoError(t, err)
	assert.Equal(t, strings.Split(actual, "\n"), strings.Split(string(expected), "\n"))
}
