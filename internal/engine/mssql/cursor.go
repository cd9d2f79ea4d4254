package mssql

import (
	"fmt"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// parseQuery returns the syntax tree of sql, or nil if it is not a query that the
// validator can parse. The server then reports what is wrong with it.
func parseQuery(sql string) *ast.Statement {
	stmt, err := validator.ParseSyntax(descriptor().Dialect(), sql)
	if err != nil || stmt.Query == nil {
		return nil
	}
	return stmt
}

// splitQuery returns the WITH clause, the OPTION clause and the text between
// them. It omits the semicolon that is customary before WITH.
func splitQuery(stmt *ast.Statement) (with, body, option string) {
	query := stmt.Query
	bodySpan := ast.Span{Start: query.BodySpan.Start, End: query.End}
	for _, clause := range query.Tail {
		if clause.Keyword == "OPTION" {
			option = stmt.Text(clause.Span)
			bodySpan.End = clause.Start
		}
	}
	return stmt.SQL[query.Start:bodySpan.Start], stmt.Text(bodySpan), option
}

// prepareForCursor returns sql in a form that a cursor accepts. A query that ends
// in FOR JSON or FOR XML becomes a subquery, which also keeps the document in one value.
func prepareForCursor(sql string) string {
	stmt := parseQuery(sql)
	if stmt == nil {
		return sql
	}
	for _, clause := range stmt.Query.Tail {
		if clause.Keyword == "FOR JSON" || clause.Keyword == "FOR XML" {
			with, body, option := splitQuery(stmt)
			return with + "SELECT (" + body + "\n) AS [" + strings.ToLower(clause.Keyword[len("FOR "):]) + "] " + option
		}
	}
	return stmt.Text(stmt.Query.Span)
}

// A rowSource is what a cursor reads: a query, after optional setup statements.
type rowSource struct{ setup, query string }

// buildCopySource is for a query that reads a clustered columnstore index, which
// does not support cursors. It copies one row more than maxRows to a temporary
// table. INSERT with ORDER BY is documented to assign identities in that order.
func buildCopySource(stmt *ast.Statement, columns []column, maxRows int) rowSource {
	names, definitions := make([]string, len(columns)), make([]string, len(columns))
	for i := range columns {
		names[i] = fmt.Sprintf("c%d", i+1)
		definitions[i] = names[i] + " " + columns[i].variableType + " NULL"
	}
	list, rowCount := strings.Join(names, ", "), min(maxRows, unlimited)+1
	var top, fetch string
	switch limit := stmt.FindRowLimit(); {
	case len(stmt.Query.OrderBy) == 0:
		top = fmt.Sprintf("TOP (%d) ", rowCount)
	case limit.Keyword != "":
	case limit.HasOffset:
		fetch = fmt.Sprintf("FETCH NEXT %d ROWS ONLY ", rowCount)
	default: // INSERT's own TOP would ignore the order
		fetch = fmt.Sprintf("OFFSET 0 ROWS FETCH NEXT %d ROWS ONLY ", rowCount)
	}
	with, body, option := splitQuery(stmt)
	return rowSource{
		setup: "CREATE TABLE #copy (n bigint IDENTITY PRIMARY KEY, " + strings.Join(definitions, ", ") + ");\n" +
			with + "INSERT " + top + "INTO #copy (" + list + ") " + body + "\n" + fetch + option + "\n;\n",
		query: "SELECT " + list + " FROM #copy ORDER BY n",
	}
}

// getPrefixBytes returns how much of a value the server sends: two bytes for each
// that limits.Cell allows, and enough for any float.
func getPrefixBytes(limits result.Limits) int { return 2 * min(max(limits.Cell, 32)+1, unlimited) }

// buildCursorLoop returns the statements that print the rows of source, up to the limits.
//
// A cursor takes a query as it is, keeps its order, and can stop at any row. SET
// ROWCOUNT would also limit the rows inside a table-valued function that the query
// calls, and so change its result.
func (s script) buildCursorLoop(source rowSource, columns []column, limits result.Limits) string {
	prefixBytes := getPrefixBytes(limits)
	utf8Size := "0"
	if s.supportsUTF8 {
		utf8Size = fmt.Sprintf("CASE WHEN @tag = %s AND DATALENGTH(@value) > %d THEN DATALENGTH(CONVERT(varchar(max), CONVERT(nvarchar(max), @value) COLLATE %s)) ELSE 0 END",
			textTag.formatLiteral(), prefixBytes, utf8Collation)
	}
	appendValue := "SET @line += " + buildField("@tag", "@value", prefixBytes, utf8Size) + ";\n"

	var declarations, printValues strings.Builder
	variables := make([]string, len(columns))
	for i, c := range columns {
		variables[i] = fmt.Sprintf("@c%d", i+1)
		fmt.Fprintf(&declarations, "DECLARE %s %s;\n", variables[i], c.variableType)
		printValues.WriteString(strings.ReplaceAll("SELECT @tag = "+c.tag+", @value = "+c.bytes+";\n", "?", variables[i]))
		printValues.WriteString(appendValue)
	}
	fetch := "FETCH NEXT FROM @rows INTO " + strings.Join(variables, ",\n") + ";\n"
	loop := "\n; OPEN @rows;\nDECLARE @count bigint, @size bigint, @tag char(1), @value varbinary(max), @line varchar(max);\n" +
		declarations.String() + "SELECT @count = 0, @size = 0;\n" + fetch +
		fmt.Sprintf("WHILE @@FETCH_STATUS = 0 AND @count < %d AND @size < %d\nBEGIN\n", limits.Rows, limits.Bytes) +
		"SET @line = " + s.buildRecordPrefix(rowRecord) + ";\n" + printValues.String() + "SELECT @line;\n" +
		fmt.Sprintf("SELECT @count = @count + 1, @size = @size + DATALENGTH(@line) / 4 - %d;\n", s.getRowOverhead(len(columns))) + fetch + "END;\n" +
		s.buildPrint(totalRecord, buildTextField("@count"), buildTextField("@@FETCH_STATUS")) + ";\nCLOSE @rows;\nDEALLOCATE @rows;\n"

	// Only the cursor is declared before the query, and the query cannot guess its name.
	cursor := "@rows_" + strings.TrimPrefix(s.marker, "#")
	return s.buildPrint(startRecord) + ";\n" + buildExecute(source.setup+
		"DECLARE "+cursor+" CURSOR;\nSET "+cursor+" = CURSOR FAST_FORWARD FOR "+source.query+strings.ReplaceAll(loop, "@rows", cursor))
}

// getRowOverhead keeps the server's byte count below the [result.Writer]'s, so that
// it never stops too early. A field has at most four digits for a byte, and 256 more.
func (s script) getRowOverhead(columnCount int) int { return 64*columnCount + len(s.marker) }
