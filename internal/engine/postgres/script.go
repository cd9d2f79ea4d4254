package postgres

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// separator joins statements in one message, which the server ends at the first error.
	separator = `\;`
	// READ COMMITTED lets the fingerprint see a change that the query waited for,
	// and takes no predicate locks that could abort the application's transactions.
	transactionMode = "READ ONLY,ISOLATION LEVEL READ COMMITTED"
	// unlockCall releases the one kind of lock that outlives a rollback.
	unlockCall = "pg_catalog.pg_advisory_unlock_all()"
	// startNotice is in a name that is too long, which makes the server send a
	// notice. Unlike a row, a notice is flushed at once, so it arrives even if the
	// server then crashes: without it, the statement had not started.
	startNotice = "dbcli_statement_started"
	// oversizedRowText is in the error for a row above [statement.getMaxRowBytes].
	oversizedRowText = "dbcli_oversized_row"
	// preconditionText is in the error for a false precondition.
	preconditionText = "dbcli_cached_schema_is_stale"
	// firstClientWithAllResults is the first psql that prints every result of a message.
	firstClientWithAllResults = 150000
)

// A script is input for psql: messages to the server, and client commands.
type script struct {
	text           strings.Builder
	conditionCount int
}

// add adds statements to the current message.
func (s *script) add(statements ...string) {
	for _, statement := range statements {
		s.text.WriteString(statement)
		s.text.WriteString(separator)
	}
}

// send ends the current message with a last statement, which includes its
// terminator. The rest of the script runs only if the message succeeds.
func (s *script) send(terminated string) {
	s.text.WriteString(terminated)
	s.text.WriteString("\n\\if :ERROR\n\\else\n")
	s.conditionCount++
}

// finish prints marker on both output streams, and whether the last message failed.
func (s *script) finish(marker string) []byte {
	s.text.WriteString(strings.Repeat("\\endif\n", s.conditionCount))
	s.text.WriteString(`\warn ` + marker + "\n" + `\echo ` + marker + " :ERROR\n")
	return []byte(s.text.String())
}

// buildCopyScript runs stmt in one message. It prints a start row, a types row
// unless stmt is a utility, the result, and a closing row.
//
// The message starts as an implicit transaction, and BEGIN follows the analysis of
// the query. An unknown name therefore leaves no transaction to roll back. Every
// setting is local, since behind PgBouncer a session's would pass to other clients.
func (s *session) buildCopyScript(stmt *statement) []byte {
	var script script
	script.add(stmt.sql.buildActivityComment() + "SET TRANSACTION " + transactionMode)
	script.add(s.settings.statements...)
	script.add("SET LOCAL client_min_messages=notice", s.buildStartRow(stmt), "SET LOCAL standard_conforming_strings=on")
	if stmt.lockQuery != "" {
		script.add("COPY" + stmt.lockQuery + "TO STDOUT")
	}
	if stmt.precondition != "" {
		script.add("COPY(SELECT WHERE" + stmt.buildPreconditionCheck() + ")TO STDOUT")
	}
	switch {
	case !stmt.isUtility:
		script.add(buildTypesRow(stmt), "BEGIN READ ONLY", buildCopy(stmt))
	case s.clientVersion >= firstClientWithAllResults:
		script.add("BEGIN READ ONLY")
		script.add(stmt.plan.setup...)
		script.add(stmt.buildUtility())
	default:
		script.add("BEGIN READ ONLY")
		script.add(stmt.plan.setup...)
		script.send(stmt.buildUtility() + ";")
	}
	script.add(stmt.plan.cleanup...)
	// The fingerprint is read while the query's tables are still locked.
	closing := []string{"''"}
	if stmt.fingerprint != "" {
		closing[0] = stmt.fingerprint
	}
	if s.features.hasAdvisoryUnlock {
		closing = append(closing, unlockCall)
	}
	script.add(buildControlRow(closing, ""))
	script.send("ROLLBACK;")
	return script.finish(s.marker)
}

// buildControlRow prints a row that starts with [controlPrefix].
func buildControlRow(expressions []string, from string) string {
	return `COPY(SELECT '"',` + strings.Join(expressions, ",") + from + ")TO STDOUT(FORMAT csv,QUOTE'|',FORCE_QUOTE*)"
}

// The indexes of the start row's values.
const (
	statementTimeoutIndex = iota
	lockTimeoutIndex
	factsIndex = lockTimeoutIndex + 5 // after four values that are selected for their effects
)

// buildStartRow prints the server's own timeouts, and then lowers them.
func (s *session) buildStartRow(stmt *statement) string {
	statementTimeout, lockTimeout := s.getTimeouts(stmt)
	expressions := []string{
		"pg_catalog.current_setting('statement_timeout')",
		"pg_catalog.current_setting('lock_timeout')",
		buildTimeoutLimit("statement_timeout", statementTimeout),
		buildTimeoutLimit("lock_timeout", lockTimeout),
		// Such a database holds any bytes, which the server would refuse to send as UTF-8.
		"CASE pg_catalog.getdatabaseencoding() WHEN 'SQL_ASCII' THEN pg_catalog.set_config('client_encoding','SQL_ASCII',true)END",
		"pg_catalog.to_regtype('" + startNotice + strings.Repeat("_", 64-len(startNotice)) + "')",
	}
	if s.facts == nil {
		expressions = append(expressions, s.features.buildFactExpressions()...)
	}
	return buildControlRow(expressions, "")
}

// buildTimeoutLimit sets a timeout to limit, unless it is already lower.
func buildTimeoutLimit(name string, limit time.Duration) string {
	return fmt.Sprintf("CASE WHEN pg_catalog.current_setting('%[1]s')::interval NOT BETWEEN '1ms' AND '%[2]dms' "+
		"THEN pg_catalog.set_config('%[1]s','%[2]d',true)END", name, max(1, limit.Milliseconds()))
}

// buildTypesRow prints the binary form of a row of NULLs, which has the OID of
// each column's type. The server analyses the query and locks its tables, but the
// false condition keeps it from being planned or run. Each LIMIT keeps the planner
// from merging two levels, which would move that condition away from the query.
func buildTypesRow(stmt *statement) string {
	const record = "pg_catalog.record_send(ROW(q.*))"
	expressions := []string{record}
	if stmt.IncludeTypes {
		expressions = append(expressions, "(SELECT pg_catalog.json_agg(pg_catalog.format_type("+
			"('x'||pg_catalog.encode(pg_catalog.substr(r,i,4),'hex'))::bit(32)::int::oid,NULL)ORDER BY i)"+
			"FROM "+record+"r,pg_catalog.generate_series(5,pg_catalog.length(r),8)i)")
	}
	return buildControlRow(expressions, " FROM(SELECT)d LEFT JOIN(SELECT*FROM(SELECT*FROM("+stmt.getLines()+")q LIMIT 0)q WHERE false LIMIT 0)q ON true")
}

// buildCopy prints the rows. COPY makes psql hold one row at a time and, unlike a
// cursor, may use parallel workers. Every value is quoted, so that NULL is the
// only empty field and no row starts as a control row does.
func buildCopy(stmt *statement) string {
	limited := "(SELECT*FROM(" + stmt.getLines() + ")q LIMIT " + stmt.formatFetchCount() + ")q"
	query := "SELECT*FROM" + limited
	if stmt.oversizedColumns != nil {
		query = buildShortenedQuery(limited, stmt.oversizedColumns, stmt.Limits.Cell)
	} else if maxRowBytes := stmt.getMaxRowBytes(); maxRowBytes > 0 {
		// The cast always fails. Its operand is no constant, or it would fail during planning.
		query += " WHERE pg_catalog.pg_column_size(q.*)<" + strconv.Itoa(maxRowBytes) +
			" OR('" + oversizedRowText + "'||pg_catalog.pg_column_size(q.*))::bool"
	}
	return "COPY(" + query + ")TO STDOUT(FORMAT csv,HEADER,FORCE_QUOTE*)"
}

// buildShortenedQuery selects each value of source as its length in bytes, a
// colon, and a prefix of at least cellBytes bytes.
func buildShortenedQuery(source string, columns []column, cellBytes int) string {
	// concat calls the type's output function, as COPY does; a cast to text can differ.
	const (
		textFormat = "CASE WHEN pg_catalog.num_nulls(%[1]s)=0 THEN " +
			"pg_catalog.length(pg_catalog.convert_to(pg_catalog.concat(%[1]s),pg_catalog.pg_client_encoding()))||':'||" +
			"pg_catalog.left(pg_catalog.concat(%[1]s),%[2]d)END"
		binaryFormat = "pg_catalog.length(%[1]s)||':'||pg_catalog.concat(pg_catalog.substr(%[1]s,1,%[2]d))"
	)
	names, expressions := make([]string, len(columns)), make([]string, len(columns))
	for i, column := range columns {
		format := textFormat
		if column.isBinary {
			format = binaryFormat
		}
		names[i] = "c" + strconv.Itoa(i)
		expressions[i] = fmt.Sprintf(format, names[i], cellBytes)
	}
	return "SELECT " + strings.Join(expressions, ",") + " FROM" + source + "(" + strings.Join(names, ",") + ")"
}

// buildRecoveryScript ends a failed transaction, and prints nothing but the marker.
// It is one message, so that behind PgBouncer all of it reaches one server connection.
func buildRecoveryScript(releasesAdvisoryLocks bool, cleanup []string, marker string) []byte {
	var script script
	switch {
	case len(cleanup) > 0: // only a plan that runs nothing has any, so no advisory lock is held
		script.add("ROLLBACK")
		script.send(strings.Join(cleanup, separator) + ";")
	case releasesAdvisoryLocks:
		script.add("ROLLBACK")
		script.send("SELECT " + unlockCall + ` AS unlocked \gset`)
	default:
		script.send("ROLLBACK;")
	}
	return script.finish(marker)
}
