package postgres

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// The classes of server setting that a connection may name. Any other is refused:
// under a superuser, some settings damage data, load code or turn off logging.
const (
	// allowedSettings change who runs a query, its result or its plan.
	allowedSettings = `role search_path timezone timezone_abbreviations datestyle intervalstyle extra_float_digits bytea_output
		lc_monetary lc_numeric lc_time default_text_search_config xmlbinary xmloption array_nulls transform_null_equals
		row_security quote_all_identifiers gin_fuzzy_search_limit statement_timeout lock_timeout
		enable_* *_cost jit jit_inline_* geqo geqo_* effective_cache_size work_mem hash_mem_multiplier plan_cache_mode
		from_collapse_limit join_collapse_limit constraint_exclusion max_parallel_workers_per_gather synchronize_seqscans`
	// ignoredSettings do not change the result of a read, or are ones that every script overrides.
	ignoredSettings = `application_name client_encoding client_min_messages lc_messages default_transaction_* transaction_read_only
		transaction_isolation transaction_deferrable idle_*_timeout tcp_* synchronous_commit maintenance_work_mem temp_buffers
		default_tablespace default_table_access_method check_function_bodies escape_string_warning cursor_tuple_fraction
		log_* track_* transaction_timeout deadlock_timeout temp_file_limit *_io_concurrency`
	// deniedExtensionSettings are the exceptions among names with a dot, which are otherwise an application's own.
	deniedExtensionSettings = `pgaudit.* auto_explain.* anon.* pg_stat_statements.* pg_hint_plan.* plperl.* pltcl.* pljava.* plv8.*
		postgis.* sepgsql.* set_user.* supautils.* citus.* timescaledb.* cron.* rds.*`
	// routingSettings tell a hosting provider's proxy which server to use, at login.
	routingSettings = `endpoint project cluster reference`
)

// A setting is one server setting. Its name is in lower case.
type setting struct{ name, value string }

// sessionSettings are a connection's settings in the form that a script needs.
type sessionSettings struct {
	statements []string // SET LOCAL statements
	// The timeouts can only lower ours. Zero is not set.
	statementTimeout, lockTimeout time.Duration
}

var (
	settingWordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\\.|\S)+`) })
	settingNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z_][a-z0-9_$]*(?:\.[a-z_][a-z0-9_$]*)*$`) })
	schemaNamePattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"]|"")*"|'[^']*'|[^\s,]+`) })
	timeoutPattern     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(\d{1,10}(?:\.\d+)?)\s*(us|ms|s|min|h|d)?\s*$`) })
)

// splitSettings parses libpq's options parameter: -c name=value and --name=value,
// separated by spaces, with a backslash before a space that is part of a value.
func splitSettings(text string) ([]setting, error) {
	var settings []setting
	for _, word := range settingWordPattern().FindAllString(text, -1) {
		if word == "-c" {
			continue
		}
		word = escapePattern().ReplaceAllString(word, "$1")
		name, value, found := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "=")
		name = strings.ReplaceAll(lexer.Lower(name), "-", "_")
		if !found || !settingNamePattern().MatchString(name) {
			return nil, fault.New(fault.BadArgument, "a part of the connection's options is not -c name=value").
				WithHint("Write each setting as -c name=value, with a backslash before a space in a value.")
		}
		settings = append(settings, setting{name, value})
	}
	return settings, nil
}

// format is the inverse of [splitSettings], in the spelling that each proxy documents.
func (s setting) format() string {
	assignment := s.name + "=" + strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(s.value)
	switch {
	case s.name == "cluster":
		return "--" + assignment
	case matchesSetting(routingSettings, s.name):
		return assignment
	}
	return "-c " + assignment
}

func matchesSetting(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		isMatch, _ := path.Match(pattern, name) // the patterns are constants, and well formed
		return isMatch
	})
}

func isIgnoredSetting(name string) bool { return matchesSetting(ignoredSettings, name) }

func isAllowedSetting(name string) bool {
	if strings.Contains(name, ".") {
		return settingNamePattern().MatchString(name) && !matchesSetting(deniedExtensionSettings, name)
	}
	return matchesSetting(allowedSettings, name)
}

// parseSessionSettings checks and converts the schema and settings options. They
// are set in each transaction, since a pooler refuses or drops them at login.
func parseSessionSettings(options engine.Options) (sessionSettings, error) {
	settings, err := splitSettings(options.Get(settingsOption))
	if err != nil {
		return sessionSettings{}, err
	}
	var parsed sessionSettings
	for _, s := range settings {
		isValid := true
		switch {
		case isIgnoredSetting(s.name), matchesSetting(routingSettings, s.name):
		case s.name == "standard_conforming_strings" && slices.Contains([]string{"on", "true", "yes", "1"}, lexer.Lower(s.value)):
		case !isAllowedSetting(s.name):
			return sessionSettings{}, fault.New(fault.BadArgument, "the server setting %.64s is not supported in a connection", s.name).
				WithHint("Remove it. If the login needs it, set it on the server with ALTER ROLE ... SET.")
		case strings.Contains(s.name, ".") && redact.IsCredentialName(s.name[strings.LastIndexByte(s.name, '.')+1:]):
			return sessionSettings{}, fault.New(fault.BadArgument, "the server setting %.64s is named like a secret, and a connection's options are shown in listings", s.name).
				WithHint("Remove it. If the login needs it, set it on the server with ALTER ROLE ... SET.")
		case s.name == "statement_timeout":
			parsed.statementTimeout, isValid = parseTimeout(s.value)
		case s.name == "lock_timeout":
			parsed.lockTimeout, isValid = parseTimeout(s.value)
		case s.name == "search_path":
			parsed.statements = append(parsed.statements, buildSearchPathSetting(splitSearchPath(s.value)))
		default:
			quotedName := `"` + strings.ReplaceAll(s.name, ".", `"."`) + `"`
			parsed.statements = append(parsed.statements, "SET LOCAL "+quotedName+"="+encodeText(s.value))
		}
		if !isValid {
			return sessionSettings{}, fault.New(fault.BadArgument, "the server setting %s is not a duration", s.name).WithHint("Write it as 5000 or 5s.")
		}
	}
	if options.Schema != "" {
		schemas := strings.Split(options.Schema, ",")
		for i, schema := range schemas {
			schemas[i] = strings.Trim(schema, ` "`)
		}
		parsed.statements = append(parsed.statements, buildSearchPathSetting(schemas))
	}
	return parsed, nil
}

// buildRoutingOptions returns the value of PGOPTIONS. options have passed validation.
func buildRoutingOptions(options engine.Options) string {
	settings, _ := splitSettings(options.Get(settingsOption))
	var words []string
	for _, s := range settings {
		if matchesSetting(routingSettings, s.name) {
			words = append(words, s.format())
		}
	}
	return strings.Join(words, " ")
}

// splitSearchPath returns the schemas in a value of search_path. Like the server,
// it folds an unquoted name to lower case.
func splitSearchPath(value string) []string {
	var schemas []string
	for _, name := range schemaNamePattern().FindAllString(value, -1) {
		if name[0] == '"' || name[0] == '\'' {
			name, _, _ = engine.CutQuoted(name)
		} else {
			name = lexer.Lower(name)
		}
		if name != "" {
			schemas = append(schemas, name)
		}
	}
	return schemas
}

func buildSearchPathSetting(schemas []string) string {
	literals := []string{"''"}
	if len(schemas) > 0 {
		literals = make([]string, len(schemas))
	}
	for i, schema := range schemas {
		literals[i] = encodeText(schema)
	}
	return "SET LOCAL search_path=" + strings.Join(literals, ",")
}

// parseTimeout parses the value of a server setting whose unit is milliseconds.
func parseTimeout(text string) (timeout time.Duration, isValid bool) {
	match := timeoutPattern().FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	units := map[string]time.Duration{
		"us": time.Microsecond, "": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
	const maxTimeout = 25 * 24 * time.Hour // above the server's maximum
	count, _ := strconv.ParseFloat(match[1], 64)
	return time.Duration(min(count*float64(units[match[2]]), float64(maxTimeout))), true
}
