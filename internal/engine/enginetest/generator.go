package enginetest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// generateInsert returns the statement that fills diff_item.
func generateInsert(random *rand.Rand, builder engine.SQLBuilder) string {
	pieces := []string{"a", "b", "Z", "12", " ", "é", "日本", "😀", "'", `"`, `\`, `\N`, ",", "<", "&amp;", "%", strings.Repeat("x", 30)}
	var rows []string
	for id := 1; id <= 60; id++ {
		var label strings.Builder
		for range random.IntN(6) {
			label.WriteString(pieces[random.IntN(len(pieces))])
		}
		values := []string{fmt.Sprint(random.IntN(7)), fmt.Sprintf("%d.%02d", random.IntN(2000)-500, 25*random.IntN(4)), builder.QuoteText(label.String())}
		if index := random.IntN(9); index < len(values) {
			values[index] = "NULL"
		}
		rows = append(rows, fmt.Sprintf("(%d, %s)", id, strings.Join(values, ", ")))
	}
	return "INSERT INTO diff_item VALUES " + strings.Join(rows, ", ")
}

// A queryGenerator generates queries on diff_item whose row order is total.
type queryGenerator struct {
	random *rand.Rand
	// expressions are the engine's own select items. Each query takes the next one.
	expressions []string
	queryCount  int
}

func (g *queryGenerator) choose(choices ...string) string {
	return choices[g.random.IntN(len(choices))]
}

// generateQuery returns a query whose first and last columns are integers that are never NULL.
func (g *queryGenerator) generateQuery() string {
	items := fmt.Sprintf("%s AS c1, %s AS c2", g.generateItem(), g.generateItem())
	if len(g.expressions) > 0 {
		items += ", " + g.expressions[g.queryCount%len(g.expressions)] + " AS c3"
	}
	g.queryCount++
	filter := g.choose("1 = 1", "1 = 1", "a.id <= 12", "a.bucket IN (1, 2, 3)", "a.amount > 0", "a.label IS NOT NULL", "a.label LIKE '%a%'",
		"a.id IN (SELECT b.bucket FROM diff_item b)", "EXISTS (SELECT 1 FROM diff_item b WHERE b.id = a.id + 40)", "a.id < 0")
	order := " ORDER BY 1" + g.choose("", " DESC")
	base := fmt.Sprintf("SELECT a.id, %s, 0 AS z FROM diff_item a WHERE %s", items, filter)
	sql := g.choose(
		base+order,
		base+order,
		"WITH c AS ("+base+") SELECT * FROM c"+order,
		"SELECT * FROM ("+base+order+" LIMIT 20) s"+order,
		fmt.Sprintf("%s UNION ALL SELECT a.id + 100, %s, 1 FROM diff_item a%s", base, items, order),
		fmt.Sprintf("SELECT a.id * 100 + j.id, %s, j.id FROM diff_item a JOIN diff_item j ON j.bucket = a.bucket WHERE %s%s", items, filter, order),
		"SELECT id % 7, count(c1), count(DISTINCT c2), count(*) FROM ("+base+") s GROUP BY id % 7"+order,
		"SELECT count(*), count(c1), 0 FROM ("+base+") s",
	)
	return sql + g.choose("", "", "", " LIMIT 0", " LIMIT 1", " LIMIT 7", " LIMIT 1000", " LIMIT 9 OFFSET 4", " /* LIMIT 2 */", " -- LIMIT 2")
}

func (g *queryGenerator) generateItem() string {
	return g.choose("a.label", "a.label", "a.amount", "a.bucket", "a.amount * 2", "coalesce(a.label, 'none')", "nullif(a.bucket, 3)",
		"CASE WHEN a.amount < 0 THEN a.label END", "replace(a.label, 'x', 'yyy')",
		// These read more rows than any row limit allows.
		"count(*) OVER ()", "rank() OVER (PARTITION BY a.bucket ORDER BY a.id)", "(SELECT sum(b.amount) FROM diff_item b WHERE b.id >= a.id)",
		"(SELECT count(*) FROM (SELECT b.id FROM diff_item b UNION SELECT b.id + 30 FROM diff_item b) u)")
}

// generateLimits favours the boundaries around a result of rowCount rows.
func (g *queryGenerator) generateLimits(rowCount int) result.Limits {
	choose := func(choices ...int) int { return max(1, choices[g.random.IntN(len(choices))]) }
	return result.Limits{
		Rows:  choose(1, 5, rowCount-1, rowCount, rowCount+1, 10_000),
		Bytes: choose(1, 50+g.random.IntN(400), 1<<20, 1<<20, 1<<20),
		Cell:  choose(4+g.random.IntN(40), 1<<20),
	}
}
