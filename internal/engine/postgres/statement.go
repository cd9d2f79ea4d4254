package postgres

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A statement is a request with its SQL encoded for psql.
type statement struct {
	engine.Request
	sql          encodedSQL
	fingerprint  string // a scalar subquery, or empty
	precondition string // in parentheses, or empty
	lockQuery    string // in parentheses, or empty
	// isUtility is set for SHOW and EXPLAIN, which can be neither a subquery nor a cursor.
	isUtility bool
	plan      planScript // set if Plan is
	// oversizedColumns, if set, are the columns of a result whose values the server must shorten.
	oversizedColumns []column
}

func newStatement(req engine.Request) (*statement, error) {
	sql, err := encodeSQL(req.SQL)
	if err != nil {
		return nil, err
	}
	stmt := &statement{Request: req, sql: sql}
	// Any other text is sent as a subquery, where the server accepts only a query.
	startsAsUtility := len(sql.tokens) > 0 && (sql.tokens[0].Key == "SHOW" || sql.tokens[0].Key == "EXPLAIN")
	stmt.isUtility = req.Plan || req.Kind != ast.QueryStatement && startsAsUtility
	if stmt.fingerprint, err = encodeExpression(req.FingerprintQuery); err != nil {
		return nil, err
	}
	if stmt.precondition, err = encodeExpression(req.Precondition); err != nil {
		return nil, err
	}
	if stmt.lockQuery, err = encodeExpression(buildLockQuery(req.LockedRelations)); err != nil {
		return nil, err
	}
	return stmt, nil
}

// buildLockQuery returns a query with no rows that locks relations, and those beneath their
// views. The server rewrites an unreferenced CTE but never plans it, so no stored code runs.
// LOCK TABLE would reject materialized views, foreign tables and column privileges. It must be
// a statement of its own, so that the precondition gets a snapshot from after the wait.
func buildLockQuery(relations []engine.RelationName) string {
	if len(relations) == 0 {
		return ""
	}
	items := make([]string, len(relations))
	for i, relation := range relations {
		items[i] = engine.Qualify(Engine{}, relation.Schema, relation.Name) + " r" + strconv.Itoa(i)
	}
	return "WITH locked AS(SELECT 1 FROM " + strings.Join(items, ",") + ")SELECT 1 WHERE false"
}

// encodeExpression returns internal SQL on one line and in parentheses, or "" if there is none.
func encodeExpression(source string) (string, error) {
	if source == "" {
		return "", nil
	}
	encoded, err := encodeSQL(source)
	if err != nil {
		return "", &engine.SQLError{Message: err.Error()} // the position is not in the request's SQL
	}
	return "(" + strings.ReplaceAll(encoded.text, "\n", " ") + ")", nil
}

// buildPreconditionCheck returns an expression that is false, and fails unless the precondition is true.
func (s *statement) buildPreconditionCheck() string {
	return "(CASE WHEN" + s.precondition + "THEN 'false' ELSE '" + preconditionText + "' END)::bool"
}

// newInternalStatement returns a statement of our own, which has a small result.
func newInternalStatement(req engine.Request) (*statement, error) {
	req.Limits = result.Limits{Rows: 100, Bytes: 64 << 10, Cell: 1 << 10}
	return newStatement(req)
}

// firstStatementLine is the number of the line on which the statement first
// occurs in a message. Nothing that precedes it in a script has a line break.
const firstStatementLine = 2

// getLines returns the SQL on lines of its own.
func (s *statement) getLines() string { return "\n" + s.sql.text + "\n" }

// buildUtility returns the SHOW or EXPLAIN statement to send.
func (s *statement) buildUtility() string {
	if s.Plan {
		return s.plan.explain
	}
	return "/**/" + s.getLines() // psql would drop a leading line break
}

// getUtilityType returns the type of the columns of SHOW or EXPLAIN.
func (s *statement) getUtilityType() string {
	tokens := s.sql.tokens
	if s.Plan || len(tokens) < 2 || tokens[1].Key != "(" {
		return "text"
	}
	options := tokens[:slices.IndexFunc(tokens, func(t lexer.Token) bool { return t.Key == ")" })]
	for _, token := range options {
		if token.Key == "JSON" || token.Key == "XML" {
			return lexer.Lower(token.Key)
		}
	}
	return "text"
}

// formatFetchCount returns one more than the row limit, so that truncation is detected.
func (s *statement) formatFetchCount() string {
	return strconv.Itoa(min(s.Limits.Rows, math.MaxInt-1) + 1)
}

// getMaxRowBytes returns the size above which the server must shorten a row's
// values, because psql holds a row in memory. It is zero if there is no such size.
func (s *statement) getMaxRowBytes() int {
	const minRowBytes, maxCellBytes = 4 << 20, 64 << 20
	if s.Limits.Cell > maxCellBytes {
		return 0
	}
	return max(minRowBytes, 2*s.Limits.Cell)
}
