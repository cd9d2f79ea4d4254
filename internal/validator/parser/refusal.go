package parser

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A refusal says why a construct is more than a read, and what to do instead.
type refusal struct{ problem, hint string }

const onlyQueries = "Only one SELECT, WITH, VALUES, TABLE, EXPLAIN, SHOW or DESCRIBE can run. To change data, give the SQL to a person."

func getRefusal(which primitive) refusal {
	switch which {
	case refuseLock:
		return refusal{"takes locks that block others", "Remove the locking clause or hint."}
	case refuseInto:
		return refusal{"stores the result", "Remove the INTO clause; the rows are returned to you."}
	case refuseSequence:
		return refusal{"advances a sequence", "Read the sequence's state from the catalog instead."}
	case refuseAssignment:
		return refusal{"assigns to a variable", "Use an alias, a CTE or a window function instead."}
	case refuseLink:
		return refusal{"reaches another server", "Connect to that server itself, and query it there."}
	case refuseCredentials:
		return refusal{"reveals password hashes or stored credentials", "Read privileges from information_schema instead."}
	case refuseExplain:
		return refusal{"is no read-only statement on this engine", "Pass the query itself to explainQuery."}
	}
	return refusal{"runs code that cannot be checked", "Write it as a plain query."}
}

func (r refusal) at(sql string, construct ast.Span) *fault.Error {
	return Refuse(fault.NotReadOnly, sql, construct.Start, "%.60q %s", sql[construct.Start:construct.End], r.problem).
		WithHint("%s", r.hint)
}

// refusePhrase refuses the tokens that the current pattern has matched.
func (p *parser) refusePhrase(which primitive) {
	panic(getRefusal(which).at(p.sql, p.spanFrom(p.phraseStart)))
}

// commandWords start the statements that are not queries, on any engine. They
// only choose the message: such statements are refused because no rule reads them.
const commandWords = `ABORT ALTER ANALYZE ATTACH BACKUP BEGIN BULK CALL CHECKPOINT CLOSE CLUSTER COMMENT COMMIT COPY
	CREATE DBCC DEALLOCATE DECLARE DELETE DENY DETACH DISCARD DO DROP EXEC EXECUTE FLASHBACK FLUSH GRANT HANDLER IMPORT
	INSERT INSTALL KILL LISTEN LOAD LOCK MERGE NOTIFY OPTIMIZE PRAGMA PREPARE PURGE REASSIGN RECONFIGURE REFRESH REINDEX
	RELEASE RENAME REPAIR REPLACE RESET RESTORE REVOKE ROLLBACK SAVEPOINT SET SHUTDOWN START STOP TRUNCATE UNINSTALL
	UNLOCK UPDATE USE VACUUM WAITFOR XA`

// failUnexpected refuses the next token, which no rule reads.
func (p *parser) failUnexpected() {
	t := p.token()
	p.refuseForeign()
	switch {
	case t.Kind == lexer.End:
		panic(Refuse(fault.Unparsable, p.sql, t.Start, "the statement ends too early").WithHint("Complete the statement."))
	case t.Key == "INTO":
		panic(getRefusal(refuseInto).at(p.sql, t.Span))
	case slices.Contains(strings.Fields(commandWords), t.Key):
		panic(refusal{"starts a statement that is not a query", p.getCommandHint()}.at(p.sql, t.Span))
	}
	hint := "Check the syntax for this engine, or write the query in a more usual way."
	if p.is(reservedWord) {
		hint = "Check the syntax for this engine. If this word is a name, put it in quotes."
	}
	panic(Refuse(fault.Unparsable, p.sql, t.Start, "unexpected %.40q", p.sql[t.Start:t.End]).WithHint("%s", hint))
}

// refuseForeign refuses a construct of another engine. Its first word may have
// passed for a name, as in FROM t LIMIT 1.
func (p *parser) refuseForeign() {
	for i := p.pos; i >= max(1, p.pos-1); i-- {
		if t := p.tokens[i]; p.foreign[t.Key] != "" {
			panic(Refuse(fault.Unparsable, p.sql, t.Start, "this engine has no %s here", t.Key).WithHint("%s", p.foreign[t.Key]))
		}
	}
}

// getCommandHint gives the next step, which depends on what the writer was after.
func (p *parser) getCommandHint() string {
	switch key := p.token().Key; {
	case p.pos > 0:
		return "If this word is a name, put it in quotes. " + onlyQueries
	case key == "USE":
		return "Send the query alone, with the database or schema before each table's name."
	case key == "SET", key == "DECLARE":
		return "Send the query alone: settings and variables do not last. A CTE can hold values."
	case key == "BEGIN", key == "START":
		return "Send the query alone: each runs in a transaction of its own."
	case key == "EXEC", key == "EXECUTE", key == "CALL":
		return "A procedure could write, so none runs. Use getSchema or describeTable, or SELECT what it would read."
	}
	return onlyQueries
}

func (p *parser) failNotQuery() {
	switch t := p.token(); {
	case t.Kind == lexer.End, t.Key == ";" && len(p.tokens) == 2:
		panic(fault.New(fault.Unparsable, "there is no statement").WithHint("Send one query, such as SELECT 1."))
	case t.Key == "(":
		p.parseQuery() // fails at the token that is to blame
	case t.Key == "SHOW", t.Key == "DESCRIBE", t.Key == "DESC", t.Key == "PRAGMA":
		panic(Refuse(fault.NotReadOnly, p.sql, t.Start, "this form of %s is not among those known to only read", t.Key).
			WithHint("%s", cmp.Or(p.foreign[t.Key], "Use getSchema or describeTable, or SELECT from the catalog.")))
	case t.Key == "EXPLAIN":
		panic(refusal{"is allowed only before a query", "Pass a SELECT to explainQuery."}.at(p.sql, t.Span))
	}
	p.failUnexpected()
}

func (p *parser) failSecondStatement() {
	panic(Refuse(fault.NotReadOnly, p.sql, p.token().Start, "a second statement follows the first").
		WithHint("Send one statement at a time."))
}

func (p *parser) failUnclosed(token int) {
	t := p.tokens[token]
	panic(Refuse(fault.Unparsable, p.sql, t.Start, "%q is not closed", t.Key).WithHint("Balance the brackets."))
}

func (p *parser) failTooDeep(token int) {
	panic(Refuse(fault.TooLarge, p.sql, p.tokens[token].Start, "the statement nests more than %d levels deep", MaxDepth).
		WithHint("Flatten it, for example with CTEs."))
}
