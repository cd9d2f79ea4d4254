package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A loginStep applies a setting, reads a fact or tests a feature of the server.
type loginStep struct {
	statements []string
	expression string // selected in the step's marker; may be empty
	// apply receives the step's output if the step succeeded.
	apply func(output section) error
	// newError returns the error for a failed step. If it is nil, the step is optional.
	newError func(failure *clientError) error
}

// A handshake learns about the server in one round trip, and in one more for each
// optional feature that the server lacks.
type handshake struct {
	launcher *launcher
	client   *client
	server   *server
}

func (h *handshake) run(ctx context.Context) error {
	for steps := h.listSteps(); len(steps) > 0; {
		script := newScript(h.server)
		for _, step := range steps {
			script.add(step.statements...)
			if step.expression == "" {
				script.addMarker()
			} else {
				script.addMarker(step.expression)
			}
		}
		err := h.client.exchange(ctx, script, func(out *outputReader) error {
			h.detectTextMode(out)
			for ; len(steps) > 0; steps = steps[1:] {
				output, err := out.readSection()
				if err == nil && steps[0].apply != nil {
					err = steps[0].apply(output)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}, h.client.Kill)
		failure, ok := errors.AsType[*clientError](err)
		switch {
		case !ok && err != nil, ok && !h.client.Usable():
			return err
		case ok && steps[0].newError != nil:
			return steps[0].newError(failure)
		case ok:
			steps = steps[1:]
		}
	}
	return h.checkReadOnly(ctx)
}

// detectTextMode looks at the first line of a client, which is a marker's name.
func (h *handshake) detectTextMode(out *outputReader) {
	if h.server.connectionID != 0 {
		return
	}
	if start, _ := out.Peek(len(out.marker) + 1); string(start) == out.marker+"\r" {
		h.launcher.hasTextMode = true
		out.UndoTextMode()
	}
}

func (h *handshake) listSteps() []loginStep {
	s := h.server
	setFlag := func(flag *bool) func(section) error {
		return func(section) error {
			*flag = true
			return nil
		}
	}
	requireFeature := func(feature string) func(*clientError) error {
		return func(failure *clientError) error { return s.newFeatureError(feature, failure) }
	}
	showVariables := "SHOW SESSION VARIABLES WHERE Variable_name IN ('" + strings.Join(strings.Fields(loginVariables), "','") + "')"
	return []loginStep{
		{expression: "CONNECTION_ID()", apply: h.readConnectionID, newError: func(failure *clientError) error { return failure }},
		{statements: buildOptionStatements(h.launcher.config.Options), newError: newOptionError},
		{
			statements: []string{resetCharset + ",sql_select_limit=" + noRowLimit, showVariables},
			apply:      h.readVariables, newError: requireFeature("SHOW VARIABLES"),
		},
		{expression: "CAST(NULL AS BINARY)", apply: func(output section) error {
			h.launcher.printsNullAsHex = output.markerRow[0] != nullText
			return nil
		}, newError: requireFeature("CAST")},
		{
			statements: []string{"SET @dbcli=" + encodeText("SELECT 1"), "PREPARE dbcli FROM @dbcli", "EXECUTE dbcli"},
			newError:   requireFeature("prepared statements"),
		},
		{expression: checksumExpression, apply: func(output section) error {
			s.checksum = output.markerRow[0]
			return nil
		}},
		{statements: []string{"SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY"}, apply: setFlag(&s.hasReadOnlyMode)},
		{statements: []string{"ROLLBACK AND NO CHAIN NO RELEASE"}, apply: setFlag(&s.hasRollbackModes)},
		{statements: []string{"GET DIAGNOSTICS @dbcli0=NUMBER"}, apply: setFlag(&s.hasDiagnostics)},
		{expression: "RELEASE_ALL_LOCKS()", apply: setFlag(&s.hasLockRelease)},
		{statements: []string{"SET character_set_results=utf32", "SELECT 'a' LIMIT 1", resetCharset}, apply: func(output section) error {
			// Without diagnostics, the text of an error could not be read.
			s.hasUTF32 = s.hasDiagnostics && slices.Contains(output.lines, `\0\0\0a`)
			return nil
		}},
	}
}

func (h *handshake) readConnectionID(output section) (err error) {
	if h.server.connectionID, err = strconv.ParseUint(output.markerRow[0], 10, 64); err != nil {
		return newOutputError("the connection's id")
	}
	return nil
}

func (h *handshake) readVariables(output section) error {
	s := h.server
	s.variables = map[string]string{}
	for _, row := range output.listRows() {
		if len(row) != 2 {
			return newOutputError("a name and a value for each variable")
		}
		s.variables[strings.ToLower(row[0])] = row[1]
	}
	s.isMariaDB = strings.Contains(s.variables["version"], "MariaDB")
	var major, minor, patch int
	if _, err := fmt.Sscanf(strings.TrimPrefix(s.variables["version"], "5.5.5-"), "%d.%d.%d", &major, &minor, &patch); err != nil {
		return newOutputError("the server's version")
	}
	s.version = major*10000 + minor*100 + patch
	return nil
}

// checkReadOnly requires a login that cannot write, if the server cannot make a session read-only.
func (h *handshake) checkReadOnly(ctx context.Context) error {
	s := h.server
	// These products can accept the statements and ignore them.
	if s.isProduct("tidb", "singlestore", "memsql", "starrocks", "doris") || s.findVariable("transaction_read_only", "tx_read_only") == "" {
		s.hasReadOnlyMode = false
	}
	if s.hasReadOnlyMode {
		return nil
	}
	script := newScript(s)
	script.add("SHOW GRANTS")
	script.addMarker()
	grants, err := h.client.queryRows(ctx, script)
	if _, isRejected := errors.AsType[*clientError](err); err != nil && (!isRejected || isFatal(err)) {
		return err
	}
	if err != nil || !areGrantsReadOnly(grants) {
		return fault.New(fault.ConnectFailed, "the server %s has no read-only transactions, and SHOW GRANTS does not prove that this login cannot write", s.getTitle()).
			WithHint("Use a login that has no role, and no privilege other than SELECT, SHOW VIEW, SHOW DATABASES and PROCESS.")
	}
	return nil
}

// areGrantsReadOnly reports whether the last cell of each row grants only privileges that read.
func areGrantsReadOnly(grants [][]string) bool {
	const privilege = `(?:USAGE|SELECT|SHOW VIEW|SHOW DATABASES|PROCESS)(?: ?\([^()]*\))?`
	pattern := regexp.MustCompile(`(?i)^GRANT ` + privilege + `(?:, ?` + privilege + `)* ON [^\n]*$`)
	for _, row := range grants {
		if grant := row[len(row)-1]; !pattern.MatchString(grant) || strings.Contains(strings.ToUpper(grant), "GRANT OPTION") {
			return false
		}
	}
	return len(grants) > 0
}

// logIn starts the client that runs queries.
func (l *launcher) logIn(ctx context.Context) (*client, *server, error) {
	for {
		s := &server{}
		c, err := l.start(ctx, nil, func(c *client) error { return (&handshake{l, c, s}).run(ctx) })
		failure, ok := errors.AsType[*clientError](err)
		switch {
		case !ok:
			return c, s, err
		case !l.isMariaDBClient && strings.Contains(failure.message, "unknown variable 'ssl-mode"):
			// It exited before connecting. Asking for its version would slow every start.
			l.isMariaDBClient = true
		case failure.code == errTLS && l.config.Options.SSLMode == engine.SSLPrefer:
			l.config.Options.SSLMode = engine.SSLDisable // as psql does
		default:
			return nil, nil, classifyLoginError(failure)
		}
	}
}
