package mysql

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
)

// The options that reproduce the session state of the application's connection.
const (
	charsetOption   = "charset"
	collationOption = "collation"
	variablesOption = "variables" // assignments, as in SET, with commas between them

	defaultCharset = "utf8mb4"
)

// allowedVariables change what a query returns, and cannot weaken a safeguard.
const allowedVariables = `time_zone sql_mode lc_time_names div_precision_increment default_week_format group_concat_max_len
	max_sort_length block_encryption_mode sql_auto_is_null cte_max_recursion_depth max_recursive_iterations
	windowing_use_high_precision transaction_isolation tx_isolation optimizer_switch optimizer_search_depth optimizer_prune_level
	sql_big_selects information_schema_stats_expiry old_mode default_regex_flags system_versioning_asof wsrep_sync_wait
	aurora_replica_read_consistency`

// ignoredVariables affect only writes or resources, or are set for each statement.
const ignoredVariables = `autocommit foreign_key_checks unique_checks default_storage_engine storage_engine innodb_strict_mode
	auto_increment_increment auto_increment_offset explicit_defaults_for_timestamp sql_safe_updates sql_require_primary_key
	sql_generate_invisible_primary_key sql_log_bin binlog_format sql_notes lc_messages wait_timeout interactive_timeout net_read_timeout
	net_write_timeout lock_wait_timeout innodb_lock_wait_timeout max_execution_time max_statement_time transaction_read_only tx_read_only
	character_set_client character_set_results sort_buffer_size join_buffer_size tmp_table_size max_heap_table_size long_query_time`

// literalPattern matches a number, a keyword, or a string that has the same value under every sql_mode.
const literalPattern = `[+-]?\w+(?:\.\d+)?|'[^'"\\$]*'|"[^'"\\$]*"`

type optionPatterns struct{ item, assignment, names, isolation, literal *regexp.Regexp }

var getOptionPatterns = sync.OnceValue(func() optionPatterns {
	return optionPatterns{
		item:       regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^,;])+`),
		assignment: regexp.MustCompile(`(?i)^(?:set\s+)?(?:session\s+|local\s+|@@session\.|@@local\.|@@)?(@?\w+)\s*:?=\s*(` + literalPattern + `)$`),
		names:      regexp.MustCompile(`(?i)^(?:set\s+)?names\s+['"]?(\w+)['"]?(?:\s+collate\s+['"]?(\w+)['"]?)?$`),
		isolation:  regexp.MustCompile(`(?i)^set\s+session\s+transaction\s+isolation\s+level\s+(?:(read)\s*((?:un)?committed)|(repeatable)\s*(read)|(serializable))$`),
		literal:    regexp.MustCompile(`^(?:` + literalPattern + `)$`),
	}
})

// A sessionState is what a driver's settings and initial statements do to a session.
type sessionState struct {
	charset, collation string
	// isolation is applied by a statement, since the variable's name differs between servers.
	isolation   string
	assignments []string
}

// quoteValue returns value as a literal. Drivers accept it with or without quotes.
func quoteValue(value string) string {
	if value == ":default" { // Rails
		return "DEFAULT"
	}
	if getOptionPatterns().literal.MatchString(value) {
		return value
	}
	return "'" + value + "'"
}

// apply interprets SET statements and bare assignments. Its errors do not quote
// text, which may be part of a mistyped password.
func (s *sessionState) apply(text string) error {
	patterns := getOptionPatterns()
	for _, item := range patterns.item.FindAllString(text, -1) {
		item = strings.TrimSpace(item)
		if match := patterns.names.FindStringSubmatch(item); match != nil {
			s.charset, s.collation = match[1], match[2]
		} else if match := patterns.isolation.FindStringSubmatch(item); match != nil {
			s.isolation = strings.ToUpper(strings.Join(strings.Fields(strings.Join(match[1:], " ")), " "))
		} else if match := patterns.assignment.FindStringSubmatch(item); match != nil {
			if err := s.assign(strings.ToLower(match[1]), strings.ReplaceAll(match[2], `"`, "'")); err != nil {
				return err
			}
		} else if item != "" && !strings.EqualFold(item, "SELECT 1") {
			return fault.New(fault.BadArgument, "the connection's initial SQL or session variables hold more than SET NAMES and assignments of constants").
				WithHint("Save a profile that gives the final values in the option variables, such as time_zone='+09:00',sql_mode='ANSI_QUOTES'.")
		}
	}
	return nil
}

func (s *sessionState) assign(name, value string) error {
	userVariable, isUserVariable := strings.CutPrefix(name, "@")
	switch {
	case name == "character_set_connection":
		s.charset, s.collation = strings.Trim(value, "'"), ""
	case name == "collation_connection":
		s.collation = strings.Trim(value, "'")
	case isUserVariable && (redact.IsCredentialName(userVariable) || strings.Contains(userVariable, "key")):
		return fault.New(fault.BadArgument, "the connection sets a user variable that may hold a secret, and options are shown to the model").
			WithHint("Save a profile without that variable.")
	case isUserVariable, slices.Contains(strings.Fields(allowedVariables), name):
		s.assignments = append(s.assignments, name+"="+value)
	case !slices.Contains(strings.Fields(ignoredVariables), name):
		return fault.New(fault.BadArgument, "the connection sets a session variable that is not supported").
			WithHint("Save a profile without it. Supported are user variables, and %s.", strings.Join(strings.Fields(allowedVariables), ", "))
	}
	return nil
}

const setIsolation = "SET SESSION TRANSACTION ISOLATION LEVEL "

// addToOptions stores the state in o.
func (s *sessionState) addToOptions(o engine.Options) (engine.Options, error) {
	charset := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(s.charset)), "-", "")
	if s.collation != "" || charset == defaultCharset { // a collation implies its character set
		charset = ""
	}
	items := s.assignments
	if s.isolation != "" {
		items = append(items, setIsolation+s.isolation)
	}
	o = o.With(charsetOption, charset).With(collationOption, strings.ToLower(s.collation)).With(variablesOption, strings.Join(items, ","))
	return o, validateSessionOptions(o)
}

// parseSessionOptions is the inverse of [sessionState.addToOptions].
func parseSessionOptions(o engine.Options) (sessionState, error) {
	state := sessionState{charset: o.Get(charsetOption), collation: o.Get(collationOption)}
	err := state.apply(o.Get(variablesOption))
	return state, err
}

func validateSessionOptions(o engine.Options) error {
	state, err := parseSessionOptions(o)
	if err != nil {
		return err
	}
	for _, name := range []string{state.charset, state.collation} {
		charset, _, _ := strings.Cut(strings.ToLower(name), "_")
		// The server converts a prepared statement's text to this character set, so it must contain ASCII.
		if name != "" && !engine.IsWord(name, " default ") || slices.Contains([]string{"ucs2", "utf16", "utf16le", "utf32", "swe7", "filename"}, charset) {
			return fault.New(fault.BadArgument, "charset or collation is not the name of one that a connection can use").
				WithHint("Use a name from SHOW COLLATION, such as utf8mb4_unicode_ci.")
		}
	}
	return nil
}

// getCollationAssignment returns the assignment that selects the state's collation,
// and its character set. Both are empty for the default.
func (s *sessionState) getCollationAssignment() (assignment, charset string) {
	switch {
	case s.collation != "":
		charset, _, _ = strings.Cut(strings.ToLower(s.collation), "_")
		return "collation_connection='" + s.collation + "'", charset
	case s.charset != "":
		return "character_set_connection='" + s.charset + "'", strings.ToLower(s.charset)
	}
	return "", ""
}

// buildOptionStatements returns the statements that apply valid options at login.
func buildOptionStatements(o engine.Options) []string {
	state, _ := parseSessionOptions(o) // ValidateConfig has checked them
	statements := []string{resetCharset}
	if assignment, _ := state.getCollationAssignment(); assignment != "" {
		statements = append(statements, "SET "+assignment)
	}
	if len(state.assignments) > 0 {
		statements = append(statements, "SET "+strings.Join(state.assignments, ","))
	}
	if state.isolation != "" {
		statements = append(statements, setIsolation+state.isolation)
	}
	return statements
}

func newOptionError(failure *clientError) error {
	return fault.New(fault.ConnectFailed, "the server rejected the connection's charset, collation or variables: %.300s", failure.message).
		WithHint("Correct that option.")
}

// buildCollationAssignments returns the assignments that select the connection's collation for sql.
//
// The server converts sql to the collation's character set, but reads it as utf8mb4. If
// that would change any byte, the collation is not applied, and there is a warning.
func buildCollationAssignments(o engine.Options, sql string) (assignments, warnings []string) {
	state, _ := parseSessionOptions(o) // ValidateConfig has checked them
	assignment, charset := state.getCollationAssignment()
	maxRune := rune(utf8.RuneSelf - 1)
	switch charset {
	case "":
		return nil, nil
	case defaultCharset:
		maxRune = utf8.MaxRune
	case "utf8", "utf8mb3":
		maxRune = 0xffff
	}
	if strings.ContainsFunc(sql, func(r rune) bool { return r > maxRune }) {
		return nil, []string{"the statement has characters that cannot be sent in the connection's character set " + charset + ", so its literals are in utf8mb4"}
	}
	return []string{assignment}, nil
}
