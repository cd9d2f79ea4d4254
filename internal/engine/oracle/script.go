package oracle

import (
	_ "embed"
	"encoding/hex"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// maxLineBytes is the most that every supported sqlplus reads. It drops a longer
// line, and runs the rest of the statement.
const maxLineBytes = 2499

//go:embed query.sql
var querySource string

var queryTemplate = sync.OnceValue(func() string {
	var block strings.Builder
	for line := range strings.Lines(querySource) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			block.WriteString(line + "\n")
		}
	}
	return block.String()
})

func validateRequest(req engine.Request) error {
	if req.Kind != ast.QueryStatement || !isQuery(req.SQL) {
		return &engine.SQLError{Message: "only a query that starts with SELECT or WITH runs on Oracle"}
	}
	if !utf8.ValidString(req.SQL) {
		return fault.New(fault.BadArgument, "the query is not UTF-8 text").WithHint("Write binary values with HEXTORAW.")
	}
	return nil
}

// buildQueryBlock returns the PL/SQL that runs req, which has passed [validateRequest].
func buildQueryBlock(req engine.Request, useISODates bool) string {
	var preconditionQuery string
	if req.Precondition != "" {
		preconditionQuery = "SELECT COUNT(*) FROM SYS.DUAL WHERE " + req.Precondition
	}
	return strings.NewReplacer(
		"{rows}", strconv.Itoa(req.Limits.Rows),
		"{bytes}", strconv.Itoa(req.Limits.Bytes),
		"{cell}", strconv.Itoa(req.Limits.Cell),
		"{plan}", strconv.FormatBool(req.Plan),
		"{types}", strconv.FormatBool(req.IncludeTypes),
		"{iso_dates}", strconv.FormatBool(useISODates),
		"{seconds}", strconv.Itoa(int(req.Timeout/time.Second)+2), // after our own timeout
		"{precondition}\n", buildAssignment("precondition_text", preconditionQuery),
		"{fingerprint}\n", buildAssignment("fingerprint_text", req.FingerprintQuery),
		"{query}\n", buildAssignment("query_text", req.SQL),
	).Replace(queryTemplate())
}

// buildAssignment returns the lines that put text in one of query.sql's variables.
func buildAssignment(variable, text string) string {
	const bytesPerLine = 1000
	var lines strings.Builder
	for piece := range splitText(text, bytesPerLine) {
		lines.WriteString("append_hex(" + variable + ", '" + hex.EncodeToString([]byte(piece)) + "');\n")
	}
	return lines.String()
}

// isQuery reports whether sql opens as only a query can. The validator has said
// so already, but a read-only transaction would not catch its mistake: DDL
// commits the transaction and runs.
func isQuery(sql string) bool {
	for {
		sql = strings.TrimLeft(sql, " \t\r\n\f(")
		if rest, ok := strings.CutPrefix(sql, "/*"); ok {
			_, sql, _ = strings.Cut(rest, "*/")
		} else if rest, ok := strings.CutPrefix(sql, "--"); ok {
			var comment string
			comment, sql, _ = strings.Cut(rest, "\n")
			// The result must not depend on whether a lone CR ends a comment.
			if strings.Contains(strings.TrimRight(comment, "\r"), "\r") {
				return false
			}
		} else {
			start := strings.ToUpper(sql[:min(len(sql), len("SELECT"))])
			return start == "SELECT" || start == "VALUES" || strings.HasPrefix(start, "WITH")
		}
	}
}

// clientSettings undo what the site's glogin.sql may have set. It runs at the
// start and again at CONNECT, so these are sent after each.
const clientSettings = "SET DEFINE OFF\n" + // & in a password is no variable
	"SET ESCAPE OFF\n" + // nor is \ an escape
	"SET CMDSEP OFF\nSET SQLCASE MIXED\n" + // ; ends no command, and a block keeps its letter case
	"SET ERRORLOGGING OFF\n" + // it would write failed statements to a table
	"SET AUTOCOMMIT OFF\nSET EXITCOMMIT OFF\n" +
	"WHENEVER SQLERROR CONTINUE NONE\n" + // an error neither commits nor exits
	"SET PAUSE OFF\nSET FLUSH ON\n" + // output comes at once
	// Nothing is printed but our lines, and they are printed as they are.
	"SET ECHO OFF\nSET FEEDBACK OFF\nSET TIMING OFF\nSET AUTOTRACE OFF\nSET MARKUP HTML OFF\nSET MARKUP CSV OFF\n" +
	"SET PAGESIZE 0\nSET LINESIZE 2100\nSET TRIMOUT ON\n" +
	"SET ARRAYSIZE 100\n" // fewer round trips for a long result

// serverOutput needs a connection, unlike the other settings.
const serverOutput = "SET SERVEROUTPUT ON SIZE UNLIMITED FORMAT WRAPPED\n"

const pingBlock = "BEGIN\nNULL;\nEND;\n"

// singleSchemaSuffix ends the tag of a session whose options.schema is set, which
// is how the catalog's queries know of it. A tag has at most 32 bytes.
const singleSchemaSuffix = "-ONE"

// buildSetupBlock returns the PL/SQL that prepares a new session. It labels the
// session with tag, by which [buildKillBlock] finds it. It sets no NLS parameter,
// so that a logon trigger's apply as they do to the application.
func buildSetupBlock(tag, schema string) string {
	block := "BEGIN\n" +
		"SYS.DBMS_APPLICATION_INFO.SET_MODULE('dbcli-mcp', '" + tag + "');\n"
	if schema != "" {
		block += "EXECUTE IMMEDIATE 'ALTER SESSION SET CURRENT_SCHEMA = " + formatName(schema) + "';\n"
	}
	return block + "END;\n"
}

// buildKillBlock returns the PL/SQL that ends the session labelled with tag. Unlike a
// session's number, the tag is never reused for somebody else's.
func buildKillBlock(tag string) string {
	return "BEGIN\n" +
		"FOR target IN (SELECT sid || ',' || serial# || ',@' || inst_id AS id FROM SYS.GV_$SESSION" +
		" WHERE module = 'dbcli-mcp' AND action = '" + tag + "' AND username = USER) LOOP\n" +
		// A parallel query's workers have the tag too, and may be gone by their turn.
		"BEGIN\nEXECUTE IMMEDIATE 'ALTER SYSTEM KILL SESSION ''' || target.id || ''' IMMEDIATE';\n" +
		"EXCEPTION WHEN OTHERS THEN NULL;\nEND;\n" +
		"END LOOP;\nEND;\n"
}
