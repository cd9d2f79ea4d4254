package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// An edit replaces a span of a statement's text.
type edit struct {
	ast.Span
	text string
}

// An editedSQL is the text that is sent for a request's SQL.
type editedSQL struct {
	text  string
	edits []edit // in the order of the text
}

func applyEdits(sql string, edits ...edit) editedSQL {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.Start, b.Start) })
	var text strings.Builder
	end := 0
	for _, e := range edits {
		text.WriteString(sql[end:e.Start])
		text.WriteString(e.text)
		end = e.End
	}
	text.WriteString(sql[end:])
	return editedSQL{text.String(), edits}
}

// getOriginalOffset maps a byte offset in the edited text to the request's SQL.
func (e editedSQL) getOriginalOffset(offset int) int {
	for _, edit := range e.edits {
		if offset <= edit.Start {
			break
		}
		if offset < edit.Start+len(edit.text) {
			return edit.Start
		}
		offset -= len(edit.text) - (edit.End - edit.Start)
	}
	return offset
}

// limitRows returns the edits that limit query, a part of stmt, to rowCount rows.
// A limit that is not a constant is left alone; the decoder enforces the cap too.
func limitRows(stmt *ast.Statement, query *ast.Query, rowCount uint64) []edit {
	part := *stmt
	part.Query = query
	limit := part.FindRowLimit()
	count := strconv.FormatUint(rowCount, 10)
	clause := " LIMIT " + count
	if limit.Keyword == "FETCH" || limit.Keyword == "" && limit.HasOffset {
		clause = " FETCH FIRST " + count + " ROWS ONLY"
	}
	switch {
	case limit.Keyword == "":
		return []edit{{ast.Span{Start: limit.InsertAt, End: limit.InsertAt}, clause}}
	case rowCount == 0:
		return []edit{{limit.Span, clause}}
	case limit.IsConstant && limit.Count > rowCount:
		return []edit{{limit.CountSpan, count}}
	}
	return nil
}

// buildEmptyQuery returns a query that has the columns of stmt, and that reads no row.
func buildEmptyQuery(stmt *ast.Statement) editedSQL {
	return applyEdits(stmt.SQL, append(limitSources(stmt, stmt.Query), limitRows(stmt, stmt.Query, 0)...)...)
}

// limitSources returns the edits that empty the CTEs and derived tables of query.
// MySQL runs those that have one row, such as an aggregate, even under an outer LIMIT 0.
func limitSources(stmt *ast.Statement, query *ast.Query) (edits []edit) {
	var sources []*ast.Query
	for _, cte := range query.With {
		sources = append(sources, cte.Query)
	}
	for _, term := range query.Terms {
		if term.Block == ast.None {
			edits = append(edits, limitSources(stmt, term.Query)...)
			continue
		}
		for _, item := range stmt.Blocks[term.Block].Items {
			if item.Subquery != nil {
				sources = append(sources, item.Subquery)
			}
		}
	}
	for _, source := range sources {
		edits = append(edits, limitSources(stmt, source)...)
		if source.SingleBlock() != ast.None { // a recursive CTE may not have a LIMIT
			edits = append(edits, limitRows(stmt, source, 0)...)
		}
	}
	return edits
}

// cutAfterFirstTerm reduces a set operation to the operand that names its columns.
// MariaDB runs every operand of a UNION even under LIMIT 0.
func cutAfterFirstTerm(dialect *validator.Dialect, stmt *ast.Statement) *ast.Statement {
	if len(stmt.Query.Terms) == 1 {
		return stmt
	}
	depth := 0
	for _, token := range stmt.TokensIn(stmt.Query.BodySpan) {
		switch {
		case token.Key == "(":
			depth++
		case token.Key == ")":
			depth--
		case depth == 0 && token.Key == stmt.Query.Terms[1].Operator:
			if first, err := validator.ParseSyntax(dialect, stmt.SQL[:token.Start]); err == nil {
				return first
			}
		}
	}
	return stmt
}

// buildNullFlagQuery returns a query for the rows of sql in which each flagged
// column is preceded by its IS NULL value. withEnd is the end of sql's WITH clause, or zero.
func (s *server) buildNullFlagQuery(sql string, withEnd int, names []string, hasNullFlag []bool) string {
	hasCTEs := s.isMariaDB || s.version >= 80000
	var aliases, items []string
	for i, name := range names {
		alias := fmt.Sprint("c", i)
		if !hasCTEs {
			alias = Engine{}.QuoteName(name)
		}
		aliases = append(aliases, alias)
		if hasNullFlag[i] {
			items = append(items, alias+" IS NULL")
		}
		items = append(items, alias)
	}
	selectList := "SELECT " + strings.Join(items, ",")
	if !hasCTEs {
		return selectList + " FROM (" + sql + "\n) dbcli_rows"
	}
	with := "WITH "
	if withEnd > 0 {
		with = sql[:withEnd] + ","
	}
	// The rows are materialized, since sql has a LIMIT. MariaDB guarantees their order only if ROWNUM is used.
	query := with + "dbcli_rows (" + strings.Join(aliases, ",") + ") AS (" + sql[withEnd:] + "\n) " + selectList + " FROM dbcli_rows"
	if s.isMariaDB && s.version >= 100600 {
		query += " WHERE ROWNUM()>0"
	}
	return query
}
