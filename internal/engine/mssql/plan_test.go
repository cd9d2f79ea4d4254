package mssql

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// samplePlan was written from the showplan schema, not by a server.
const samplePlan = `<ShowPlanXML xmlns="http://schemas.microsoft.com/sqlserver/2004/07/showplan"><BatchSequence><Batch><Statements>` +
	`<StmtSimple StatementType="RETURN NONE"/><StmtSimple StatementType="SELECT" StatementEstRows="3" StatementSubTreeCost="0.5"><QueryPlan>` +
	`<RelOp PhysicalOp="Sort" LogicalOp="TopN Sort" EstimateRows="3" EstimatedTotalSubtreeCost="0.5"><TopSort>` +
	`<RelOp PhysicalOp="Index Scan" LogicalOp="Index Scan" EstimateRows="90" EstimatedTotalSubtreeCost="0.2"><IndexScan>` +
	`<Object Schema="[dbo]" Table="[é]" Index="[ix]"/><Predicate><ScalarOperator ScalarString="[a]&gt;(1)"/></Predicate>` +
	`</IndexScan></RelOp></TopSort></RelOp></QueryPlan></StmtSimple></Statements></Batch></BatchSequence></ShowPlanXML>`

func newPlanRequest(sql string) engine.Request {
	req := enginetest.Request(sql)
	req.Plan = true
	return req
}

func listTexts(tokens []token) (texts []string) {
	for _, t := range tokens {
		texts = append(texts, t.text)
	}
	return texts
}

func TestPlan(t *testing.T) {
	f := newFixture(t)
	f.explain = func(p *printer, sent []string) {
		if strings.Contains(sent[0], "albun") {
			p.raise(208, 16, "Invalid object name 'albun'.")
		} else {
			p.print(samplePlan)
		}
		p.finish(0)
	}
	session, null := f.openSession(), result.Cell{Null: true}
	assert.Equal(t, enginetest.Query(t, session, newPlanRequest("SELECT 1")).Rows, [][]result.Cell{
		{{Text: "SELECT"}, null, {Text: "3"}, {Text: "0.5"}, null},
		{{Text: "  Sort (TopN Sort)"}, null, {Text: "3"}, {Text: "0.5"}, null},
		{{Text: "    Index Scan"}, {Text: "[dbo].[é].[ix]"}, {Text: "90"}, {Text: "0.2"}, {Text: "[a]>(1)"}},
	})
	_, err := engine.Collect(t.Context(), session, newPlanRequest("SELECT 1 FROM albun"))
	sqlErr, _ := errors.AsType[*engine.SQLError](err)
	assert.Equal(t, sqlErr, &engine.SQLError{Message: "Invalid object name 'albun'.", Position: 15, Missing: engine.MissingTable, Name: "albun"})
	assert.Equal(t, enginetest.Query(t, session, enginetest.Request("SELECT 42")).Rows, [][]result.Cell{{{Text: "42"}}})
}

func TestPlanTextHoldsNoClientCommand(t *testing.T) {
	f, received := newFixture(t), make(chan string, 10)
	f.explain = func(p *printer, sent []string) {
		received <- sent[0]
		p.print(samplePlan)
		p.finish(0)
	}
	session := f.openSession()
	for _, sql := range []string{
		"SELECT 1 AS\nGO\n, 2 AS\r\nreset\r\n, 3\ned\n",
		"SELECT /* /* */\n:r x\n!! true\nGO\n*/ 1 -- it's\n, '$(SQLCMDPASSWORD) é😀 ''' AS [a]]'], \"b\"\"'\", '/*', '--'",
		"SELECT 0" + strings.Repeat(", 'GO' AS\ngo\n", 2000),
	} {
		enginetest.Query(t, session, newPlanRequest(sql))
		sent, _ := tokenize("RETURN; " + sql)
		arrived, _ := tokenize(receive(t, received))
		assert.Equal(t, listTexts(arrived), listTexts(sent))
		assert.Equal(t, len(received), 0)
	}
}

func TestPlanRefusesWhatNoLineCanHold(t *testing.T) {
	for sql, code := range map[string]fault.Code{
		"SELECT 'a\nGO\n'":   fault.BadArgument,
		"SELECT 1 AS [a\rb]": fault.BadArgument,
		"SELECT '\x1a'":      fault.BadArgument,
		"SELECT 'open":       fault.Unparsable,
		"SELECT '" + strings.Repeat("x", 5000) + "'": fault.TooLarge,
	} {
		if _, err := buildPlanBatch(sql); !fault.Is(err, code) {
			t.Errorf("%.40q: got %v, expected %s", sql, err, code)
		}
	}
}

func FuzzQueryText(f *testing.F) {
	f.Add("WITH c AS (SELECT N'a''b' x) SELECT /**/ [x]\nGO\nFROM c ORDER BY 1 FOR JSON PATH OPTION (FAST 1)")
	f.Add("SELECT 1 - -1, 2 / *" + strings.Repeat(" OR f(x)", 600))
	f.Fuzz(func(t *testing.T, sql string) {
		if stmt := parseQuery(sql); stmt != nil {
			with, body, option := splitQuery(stmt)
			assert.Contains(t, sql, with+body+option)
		}
		batch, err := buildPlanBatch(sql)
		if err != nil {
			return
		}
		for line := range strings.Lines(batch) {
			starts := func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(strings.TrimSpace(line)), prefix) }
			if len(line) > 4001 || !slices.ContainsFunc([]string{"RETURN;", ",", "(", ")", "AND", "OR", "WHEN", "JOIN", "UNION"}, starts) {
				t.Fatalf("unsafe line %q", line)
			}
		}
		sent, _ := tokenize(sql)
		rebuilt, _ := tokenize(strings.TrimPrefix(batch, "RETURN; "))
		assert.Equal(t, listTexts(rebuilt), listTexts(sent))
	})
}

func FuzzPlan(f *testing.F) {
	f.Add(samplePlan)
	f.Add("</ShowPlanXML><ShowPlanXML")
	f.Fuzz(func(t *testing.T, output string) {
		steps, err := parsePlan(output)
		if err != nil {
			return
		}
		var table result.Table
		if _, err := writePlan(steps, testLimits, &table); err != nil || len(table.Rows) == 0 || len(table.Rows[0]) != len(table.Columns) {
			t.Fatalf("got %+v and %v", table, err)
		}
	})
}

func TestPlanListsMissingIndexes(t *testing.T) {
	const missing = `<MissingIndexes><MissingIndexGroup Impact="91.5"><MissingIndex Database="[app]" Schema="[dbo]" Table="[t]">` +
		`<ColumnGroup Usage="EQUALITY"><Column Name="[a]"/></ColumnGroup><ColumnGroup Usage="INEQUALITY"><Column Name="[b]"/></ColumnGroup>` +
		`<ColumnGroup Usage="INCLUDE"><Column Name="[c]"/><Column Name="[d]"/></ColumnGroup></MissingIndex></MissingIndexGroup></MissingIndexes>`
	steps, err := parsePlan(strings.Replace(samplePlan, "<QueryPlan>", "<QueryPlan>"+missing, 1))
	assert.NoError(t, err)
	var table result.Table
	_, err = writePlan(steps, testLimits, &table)
	assert.NoError(t, err)
	plan := parsePlanRows(&table)
	assert.Equal(t, plan.MissingIndexes, []engine.MissingIndex{{Definition: "[dbo].[t]([a], [b]) INCLUDE ([c], [d])", SavingPercent: 91.5}})
	assert.Equal(t, len(plan.Nodes), 3)
}
