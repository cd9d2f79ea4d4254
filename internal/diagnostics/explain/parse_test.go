package explain

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// These two were written from the vendors' documentation, not by a server. A tab separates cells.
const (
	oraclePlan = `plan
Plan hash value: 1
-----------------------------------------------------------------------------------
| Id  | Operation          | Name   | Rows  | Bytes |TempSpc| Cost (%CPU)| Time     |
-----------------------------------------------------------------------------------
|   0 | SELECT STATEMENT   |        |   900 |    87M|       |    20K  (1)| 00:00:01 |
|   1 |  SORT ORDER BY     |        |   900 |    87M|    95M|    20K  (1)| 00:00:01 |
|*  2 |   TABLE ACCESS FULL| ORDERS |   900 |    87M|       |    15K  (1)| 00:00:01 |`
	sqlServerPlan = "operation\tobject\trows\tcost\tcondition\nSELECT\t\t3\t4\t\n" +
		"  Missing index\t[dbo].[orders]([status], [a]]b]) INCLUDE ([id])\t\t97.5\t\n" +
		"  Clustered Index Scan\t[dbo].[orders].[pk]\t3\t4\t[status]='open'"
)

func newPlanTable(text string) *result.Table {
	lines := strings.Split(text, "\n")
	table := &result.Table{Columns: strings.Split(lines[0], "\t")}
	for _, line := range lines[1:] {
		var row []result.Cell
		for value := range strings.SplitSeq(line, "\t") {
			row = append(row, result.Cell{Text: value})
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func getEngine(t testing.TB, dbType string) engine.Engine {
	t.Helper()
	e, err := all.Engines().Lookup(dbType)
	assert.NoError(t, err)
	return e
}

func newTestCatalog(e engine.Engine) *catalog.Catalog {
	return catalog.New(e, &engine.Schema{Tables: []*engine.Table{{
		Schema: "dbo", Name: "orders", InSearchPath: true, PrimaryKey: []string{"id"},
		Columns: []engine.Column{{Name: "id", Type: "int"}, {Name: "status", Type: "text"}, {Name: "a]b", Type: "int"}},
	}}})
}

func TestOracleFindings(t *testing.T) {
	assert.Equal(t, listFindings(getEngine(t, "oracle").Describe().Plans.Parse(newPlanTable(oraclePlan))), []string{
		"The costliest node is TABLE ACCESS FULL on ORDERS: 75% of the estimated cost",
		"TABLE ACCESS FULL on ORDERS reads the whole table to apply a filter, and may discard most rows",
		"SORT ORDER BY spills to disk: an estimated 95M of temporary space",
	})
}

func TestSQLServerMissingIndex(t *testing.T) {
	sqlServer := getEngine(t, "mssql")
	rules := sqlServer.Describe().Plans
	plan := rules.Parse(newPlanTable(sqlServerPlan))
	assert.Equal(t, plan.Lines, []string{"SELECT  (cost=4 rows=3)", "  Clustered Index Scan on [dbo].[orders].[pk]  (cost=4 rows=3)  Filter: [status]='open'"})
	assert.Contains(t, strings.Join(listFindings(plan), "\n"), "costliest node is Clustered Index Scan", "reads the whole table")

	a := advisor{explanation: &explanation{builder: sqlServer.SQLBuilder(), rules: rules, catalog: newTestCatalog(sqlServer)}}
	proposals := a.proposeMissingIndexes(plan)
	assert.Equal(t, len(proposals), 1)
	assert.Contains(t, a.buildCreateIndex(proposals[0].index, true), " ON orders (status, [a]]b]) INCLUDE (id)")
	assert.Contains(t, proposals[0].evidence, "98%")
}

func TestNormalizePlaceholders(t *testing.T) {
	for _, c := range []struct {
		dbType, sql, expected string
		placeholderCount      int
	}{
		{"mssql", "(@p1 int,@p2 nvarchar(?))SELECT TOP ? id FROM t WHERE a = @p1 AND b = @@spid", "SELECT TOP ( @p1 ) id FROM t WHERE a = @p2 AND b = @@spid", 2},
		{"oracle", "SELECT id FROM t WHERE a = :name AND b > DATE ?", "SELECT id FROM t WHERE a = :p1 AND b > CAST( :p2 AS DATE)", 2},
		{"oracle", "SELECT id FROM t WHERE a = :1", "SELECT id FROM t WHERE a = :1", 1},
		{"postgres", "SELECT a[1:n], b::text FROM t WHERE c ? 'key' AND d = '?'", "SELECT a[1:n], b::text FROM t WHERE c ? 'key' AND d = '?'", 0},
		{"mysql", "SELECT @a, ' ( ' FROM t WHERE b = ?", "SELECT @a, ' ( ' FROM t WHERE b = ?", 1},
	} {
		descriptor := getEngine(t, c.dbType).Describe()
		stmt := parseNormalized(descriptor.Dialect(), descriptor.Plans, c.sql)
		if stmt == nil {
			t.Errorf("%s does not parse", c.sql)
			continue
		}
		assert.Equal(t, strings.Join(strings.Fields(stmt.SQL), " "), c.expected)
		assert.Equal(t, len(listPlaceholders(stmt, descriptor.Plans)), c.placeholderCount)
	}
}

func FuzzPlanParsers(f *testing.F) {
	f.Add(oraclePlan)
	f.Add(sqlServerPlan)
	f.Add("plan\nLimit  (cost=0.00..9.00 rows=1 width=4) (actual time=0.1..0.2 rows=1.00 loops=1)\n  ->  Seq Scan on t  (cost=0.00..900.00 rows=5000 width=4)" +
		" (actual time=0.1..0.2 rows=1 loops=2)\n        Rows Removed by Filter: 9000\n  Sort Method: external merge  Disk: 8kB")
	f.Add("plan\n-> Filter: (a = 1)  (cost=3e+6 rows=2) (actual time=1..2 rows=1 loops=1)\n    -> Table scan on t  (cost=1..3 rows=2000)")
	f.Add("id\ttable\ttype\trows\tr_rows\tr_filtered\tExtra\n1\tt\tALL\t5000\t5000.00\t0.1\tUsing where; Using filesort")
	f.Add("plan\nSCAN t\nExecution: 1 rows in 0.10 ms, 5000 full scan steps, 0 sorts, 0 rows in automatic indexes")
	engines := all.Engines()
	f.Fuzz(func(t *testing.T, text string) {
		const maxBytes = 400
		for _, e := range engines {
			plan := e.Describe().Plans.Parse(newPlanTable(text))
			report := Report{Findings: listFindings(plan)}
			report.setPlan(plan.Lines, maxBytes)
			if encoded, err := format.JSON(report); err != nil || len(encoded) > maxBytes {
				t.Fatalf("%s: the report has %d bytes and the error %v, expected at most %d", e.Describe().Type, len(encoded), err, maxBytes)
			}
		}
	})
}

func FuzzParseIndex(f *testing.F) {
	f.Add(`dbo."orders"(lower(status) DESC, [a]]b]) INCLUDE (id)`)
	f.Add("CREATE INDEX CONCURRENTLY x ON orders (status text_pattern_ops);")
	postgres := getEngine(f, "postgres")
	e := &explanation{builder: postgres.SQLBuilder(), rules: postgres.Describe().Plans, catalog: newTestCatalog(postgres)}
	f.Fuzz(func(t *testing.T, text string) {
		x, err := parseIndex(text, e.catalog, e.rules)
		if err != nil {
			return
		}
		sql := e.buildCreateIndex(x, true)
		reparsed, err := parseIndex(sql, e.catalog, e.rules)
		assert.NoError(t, err)
		assert.Equal(t, e.buildCreateIndex(reparsed, true), sql)
	})
}

func FuzzFindScans(f *testing.F) {
	f.Add("SELECT * FROM orders a JOIN orders b USING (status) WHERE a.id IN (SELECT id FROM orders) AND (a.status = ? OR a.id < :n) ORDER BY a.status LIMIT 1")
	f.Add("(@p int)SELECT MAX ( id ) , (SELECT 1 FROM orders i WHERE i.id = o.id) FROM orders o WHERE NOT status AND id IN (...) AND status LIKE 'a%'")
	engines := all.Engines()
	f.Fuzz(func(t *testing.T, sql string) {
		for _, e := range engines {
			rules := e.Describe().Plans
			stmt := parseNormalized(e.Describe().Dialect(), rules, sql)
			if stmt == nil || stmt.Kind != ast.QueryStatement {
				continue
			}
			scans, _ := findScans(newResolver(stmt, newTestCatalog(e)), rules)
			for _, s := range scans {
				for _, candidate := range s.listCandidates() {
					assert.Equal(t, candidate.findCoveringIndex(), "")
				}
			}
		}
	})
}
