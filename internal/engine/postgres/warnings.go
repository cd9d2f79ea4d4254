package postgres

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// listServerWarnings returns the distinct warnings and notices in psql's standard error.
func listServerWarnings(stderr string) []string {
	const maxWarnings = 10
	var warnings []string
	for _, r := range parseReports(stderr) {
		warning := strings.TrimSpace(fmt.Sprintf("%s: %.500s %.300s", r.severity, r.message, r.getHint()))
		if strings.Contains(r.message, startNotice) || slices.Contains(warnings, warning) {
			continue
		}
		if len(warnings) == maxWarnings {
			return append(warnings, "The server sent more warnings, which are not shown.")
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// listSettingWarnings explains where stmt's result may reflect our settings and
// not the server's.
func (s *session) listSettingWarnings(stmt *statement) []string {
	var warnings []string
	if stmt.sql.hasPlainBackslash && s.facts != nil && s.facts.hasBackslashEscapes {
		warnings = append(warnings, "This server has standard_conforming_strings=off, but a backslash in a '...' string was read "+
			"as an ordinary character. Write E'...' for escapes.")
	}
	readsOne, readsAll := findSettingReads(stmt)
	if !readsOne && !readsAll {
		return warnings
	}
	// SHOW TRANSACTION ISOLATION LEVEL spells the name with a space.
	sql := strings.Join(strings.Fields(lexer.Lower(stmt.SQL)), "_")
	overridden := [][2]string{
		{"statement_timeout", formatServerTimeout(s.serverTimeouts.statement)},
		{"lock_timeout", formatServerTimeout(s.serverTimeouts.lock)},
		{"transaction_isolation", "default_transaction_isolation"},
		{"transaction_read_only", "default_transaction_read_only"},
		{"client_min_messages", "reset_val in pg_settings"},
		{"standard_conforming_strings", "reset_val in pg_settings"},
		{"client_encoding", "server_encoding"},
		{"application_name", "chosen by each client"},
	}
	var names []string
	for _, setting := range overridden {
		name, serverValue := setting[0], setting[1]
		names = append(names, name)
		if strings.Contains(strings.ReplaceAll(sql, "default_"+name, ""), name) {
			readsAll = false
			warnings = append(warnings, fmt.Sprintf("dbcli-mcp sets %s for its own queries. The server's value is %s.", name, serverValue))
		}
	}
	if readsAll {
		warnings = append(warnings, "dbcli-mcp sets these for its own queries, so their current values are not the server's: "+strings.Join(names, ", ")+".")
	}
	return warnings
}

// findSettingReads reports whether stmt reads settings that it names, or any setting.
func findSettingReads(stmt *statement) (readsOne, readsAll bool) {
	tokens := stmt.sql.tokens
	if len(tokens) > 1 && tokens[0].Key == "SHOW" {
		return true, tokens[1].Key == "ALL"
	}
	for i, token := range tokens {
		name := token.Key
		if token.Kind == lexer.QuotedName {
			name = lexer.Upper(strings.Trim(stmt.SQL[token.Start:token.End], `"`))
		}
		switch name {
		case "PG_SETTINGS", "PG_SHOW_ALL_SETTINGS":
			readsAll = true
		case "CURRENT_SETTING":
			readsOne = true
			hasConstantName := i+3 < len(tokens) && tokens[i+2].Kind == lexer.String && slices.Contains([]string{")", ",", "::"}, tokens[i+3].Key)
			readsAll = readsAll || !hasConstantName
		}
	}
	return readsOne, readsAll
}

func formatServerTimeout(timeout time.Duration) string {
	if timeout == 0 {
		return "0 (no limit)"
	}
	return timeout.String()
}
