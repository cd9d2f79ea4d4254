package masking

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A RewrittenQuery is a statement as it may run.
type RewrittenQuery struct {
	SQL string
	fingerprintCheck
	Masked []string // as table.column

	// errorsQuoteSecrets is set when the server works with real masked values: the statement
	// compares them, a function reads them, or a view computes with them, even for a column that is not selected.
	errorsQuoteSecrets bool
	// rewriteForDiagnosis returns the statement with every column masked at its table. It
	// is set when the statement's own comparisons are the only cause of errorsQuoteSecrets.
	rewriteForDiagnosis func() (*RewrittenQuery, error)
	// missingCTERefusal replaces the syntax error of a server that rejects the CTE in SQL, as MySQL 5.7 does.
	missingCTERefusal error
	// markColumns adds the policy's decisions to the columns of the result.
	markColumns func([]result.Column) []result.Column

	original     *ast.Statement
	edits        []edit // in the order of the text
	key          string
	logicalNames map[string]string // by physical name in lower case
	usesLongText bool
}

// restoreColumnNames returns columns with the names of the user's own statement.
// Some servers name a column by the text of its expression.
func (q *RewrittenQuery) restoreColumnNames(columns []result.Column) []result.Column {
	if len(q.edits) == 0 {
		return columns
	}
	restored := slices.Clone(columns)
	searchStart := 0 // truncated names may be equal, and then come in the order of the text
	for i, column := range columns {
		if !strings.ContainsAny(column.Name, "( ") || strings.Contains(q.original.SQL, column.Name) {
			continue
		}
		restored[i].Name = q.revertEdits(column.Name)
		if index := strings.Index(q.SQL[searchStart:], column.Name); index >= 0 {
			offset := searchStart + index
			restored[i].Name = cmp.Or(q.findOriginalItem(offset), restored[i].Name)
			searchStart = offset + 1
		}
	}
	return restored
}

// findOriginalItem returns the user's text of the select item that starts at offset in SQL, or "".
func (q *RewrittenQuery) findOriginalItem(offset int) string {
	start := q.getOriginalOffset(offset)
	if offset > 0 && q.getOriginalOffset(offset-1) == start { // offset is inside an edit
		return ""
	}
	for _, block := range q.original.Blocks {
		index, found := slices.BinarySearchFunc(block.Select, start, func(item ast.SelectItem, start int) int { return item.Start - start })
		if found {
			return q.original.Text(block.Select[index].Span)
		}
	}
	return ""
}

// getOriginalOffset maps a byte offset in SQL to one in the user's statement.
func (q *RewrittenQuery) getOriginalOffset(offset int) int {
	for _, e := range q.edits {
		if offset < e.Start {
			break
		}
		if offset < e.Start+len(e.text) {
			return e.Start
		}
		offset += e.End - e.Start - len(e.text)
	}
	return offset
}
