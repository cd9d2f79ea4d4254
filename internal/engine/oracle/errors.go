package oracle

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// Groups of error codes, separated by spaces.
const (
	// notConnectedCodes are reported instead of running a call.
	notConnectedCodes = "SP2-0640 ORA-02396"
	// connectionLostCodes: the session was killed, the server stopped, or the network failed.
	connectionLostCodes = "ORA-00028 ORA-01012 ORA-01041 ORA-01089 ORA-01092 ORA-02399 ORA-03113 ORA-03114 ORA-03135 " +
		"ORA-12152 ORA-12170 ORA-12537 ORA-12547 ORA-12570 ORA-12571"
	// loginRefusedCodes: the login is wrong, locked, expired or not allowed.
	loginRefusedCodes    = "ORA-01005 ORA-01017 ORA-01045 ORA-28000 ORA-28001 ORA-28009 ORA-28150"
	connectionLimitCodes = "ORA-00018 ORA-00020 ORA-02391 ORA-12516 ORA-12519 ORA-12520"
	// listenerClosedCodes: a listener accepted the connection and closed it, as one
	// that speaks only TLS does to plaintext.
	listenerClosedCodes = "ORA-12537 ORA-12547 ORA-12560 ORA-12569 ORA-12570 ORA-03113 ORA-03135"
	// serverLimitCodes: a profile's or Resource Manager's limit on one call.
	serverLimitCodes = "ORA-00040 ORA-02393 ORA-02395 ORA-56720 ORA-56733 ORA-56735"
	// lockWaitCodes: a query waits for no row lock, but can for DDL or an in-doubt transaction.
	lockWaitCodes          = "ORA-00054 ORA-01591 ORA-04020 ORA-04021"
	dateFormatCodes        = "ORA-01861 ORA-01843"
	preconditionFailedCode = "ORA-20998" // raised by query.sql
)

// A queryFailure is an error that the query raised.
type queryFailure struct {
	message string
	offset  int
}

func (f *queryFailure) Error() string { return f.message }

func hasFailureCode(err error, codes string) bool {
	failure, ok := errors.AsType[*queryFailure](err)
	return ok && errorLines{failure.message}.hasCode(codes)
}

// convertFailure turns an error that sql raised into the engine contract's.
func (s *session) convertFailure(f *queryFailure, sql string) error {
	sqlErr := f.toSQLError(sql)
	switch {
	case hasFailureCode(f, preconditionFailedCode):
		return engine.ErrPreconditionFailed
	case hasFailureCode(f, serverLimitCodes):
		return newServerLimitError(sqlErr.Message)
	case hasFailureCode(f, lockWaitCodes):
		return engine.NewLockWaitError("DDL or a distributed transaction (" + sqlErr.Message + ")")
	}
	sqlErr.Hint = cmp.Or(s.buildGrantHint(f.message), sqlErr.Hint)
	return sqlErr
}

func newServerLimitError(message string) error {
	return fault.New(fault.Timeout, "the query was stopped by the server's own limit: %s", message).
		WithHint("Narrow it with a WHERE clause, or check its plan with explainQuery.")
}

// newBlockError is the error for a block of ours that did not compile or was aborted.
func (s *session) newBlockError(printed errorLines) error {
	if printed.hasCode(serverLimitCodes) {
		return newServerLimitError(printed[0])
	}
	if hint := s.buildGrantHint(printed.String()); hint != "" {
		return fault.New(fault.ConnectFailed, "the login lacks a privilege that reading results needs: %s", printed).WithHint("%s", hint)
	}
	return fault.New(fault.Internal, "Oracle could not run the block that reads results: %s", printed).
		WithHint("The SQL is not at fault. Run `dbcli-mcp doctor --connect` to check this server.")
}

var missingPackagePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`PLS-00(?:201|904):[^;\n]*\b(DBMS_(?:SQL|LOB|OUTPUT|APPLICATION_INFO)|UTL_(?:RAW|I18N))\b`)
})

// buildGrantHint returns the GRANT for each package that message reports as missing, or "".
func (s *session) buildGrantHint(message string) string {
	user, target, _ := splitProxy(s.connector.config.Username)
	var grants []string
	for _, match := range missingPackagePattern().FindAllStringSubmatch(message, -1) {
		grants = append(grants, fmt.Sprintf("GRANT EXECUTE ON SYS.%s TO %s;", match[1], formatName(cmp.Or(target, user))))
	}
	if grants == nil {
		return ""
	}
	slices.Sort(grants)
	return "Ask a DBA to run: " + strings.Join(slices.Compact(grants), " ")
}

// toSQLError describes f without the block that ran sql.
func (f *queryFailure) toSQLError(sql string) *engine.SQLError {
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(f.message), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "ORA-06512: at line") || strings.HasPrefix(line, `ORA-06512: at "SYS.`)
	})
	const ownErrorPrefix = "ORA-20999: "
	err := &engine.SQLError{Message: strings.TrimPrefix(strings.Join(lines, "\n"), ownErrorPrefix)}

	// Zero also stands for no position. Oracle's manuals disagree on whether an
	// offset counts bytes or characters, so it is used where that makes no difference.
	if f.offset > 0 && f.offset <= len(sql) && utf8.RuneCountInString(sql[:f.offset]) == f.offset {
		err.Position = f.offset + 1
	}
	code, text, _ := strings.Cut(err.Message, ":")
	switch code {
	case "ORA-00942":
		// Before 23ai the message does not name the table, but the position is that of its name.
		err.Missing, err.Name = engine.MissingTable, findQuotedName(text)
		if err.Name == "" && err.Position > 0 {
			err.Name = cutLeadingName(sql[f.offset:])
		}
	case "ORA-00904":
		err.Missing, err.Name = engine.MissingColumn, findQuotedName(text)
	case "ORA-01861", "ORA-01843":
		err.Hint = "Write a date as DATE '2024-01-31' or TIMESTAMP '2024-01-31 23:59:00'."
	}
	return err
}

// findQuotedName finds "A"."B" in a message, and returns A.B.
func findQuotedName(text string) string {
	first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
	if first == last {
		return ""
	}
	return strings.ReplaceAll(text[first:last], `"`, "")
}

// cutLeadingName returns the one-part name that sql starts with.
func cutLeadingName(sql string) string {
	if quoted, ok := strings.CutPrefix(sql, `"`); ok {
		name, _, _ := strings.Cut(quoted, `"`)
		return name
	}
	rest := strings.TrimLeftFunc(sql, func(r rune) bool { return isAlphanumeric(string(r), "_$#") })
	return sql[:len(sql)-len(rest)]
}

// errorLines are the numbered errors that sqlplus printed.
type errorLines []string

// add keeps line if it is such an error.
func (e *errorLines) add(line string) {
	const maxLines = 5
	prefix, _, _ := strings.Cut(line, "-")
	if len(*e) < maxLines && slices.Contains([]string{"ORA", "SP2", "PLS", "TNS"}, prefix) {
		*e = append(*e, line)
	}
}

func (e errorLines) String() string { return strings.Join(e, "; ") }

// hasCode reports whether a line starts with one of codes, which are separated by spaces.
func (e errorLines) hasCode(codes string) bool {
	return slices.ContainsFunc(e, func(line string) bool {
		code, _, _ := strings.Cut(line, ":")
		return slices.Contains(strings.Fields(codes), code)
	})
}
