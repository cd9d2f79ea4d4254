package engine

import (
	"context"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A CheckName is one subject of the diagnose tool.
type CheckName string

// The checks.
const (
	CheckBlocking            CheckName = "blocking"
	CheckWraparound          CheckName = "wraparound"
	CheckConnectionUsage     CheckName = "connection_usage"
	CheckSequenceExhaustion  CheckName = "sequence_exhaustion"
	CheckReplication         CheckName = "replication"
	CheckLongTransaction     CheckName = "long_transaction"
	CheckTopQueries          CheckName = "top_queries"
	CheckUnsafeSetting       CheckName = "unsafe_setting"
	CheckInvalidIndex        CheckName = "invalid_index"
	CheckStaleStatistics     CheckName = "stale_statistics"
	CheckBloat               CheckName = "bloat"
	CheckUnindexedForeignKey CheckName = "unindexed_foreign_key"
	CheckMissingPrimaryKey   CheckName = "missing_primary_key"
	CheckDuplicateIndex      CheckName = "duplicate_index"
	CheckUnusedIndex         CheckName = "unused_index"
)

// A Severity classifies the harm of a finding.
type Severity string

// The severities.
const (
	SeverityCritical Severity = "critical"
	SeverityWarning  Severity = "warning"
	SeverityInfo     Severity = "info"
)

// DiagnosticRules are an engine's checks, as data. Package diagnostics runs them.
//
// Columns are read by name, in any letter case, and a flag is 1 when set. In a
// template, {column} is a column's value, {table} is schema_name.table_name, and
// {column:FORMAT} applies name, qualified (with schema_name), literal, bytes, duration or number.
type DiagnosticRules struct {
	// Sessions has a row for each other session: session_id, user_name, state,
	// transaction_seconds and sql_text. EndSession is a template for such a row.
	Sessions   *DiagnosticQuery
	EndSession string
	// LockWaits have a row for each waiter_id and blocker_id, with wait_seconds.
	// The flag is_guess marks a blocker that the server did not name.
	LockWaits []*DiagnosticQuery
	// FileLockSQL is for a database that is locked as a whole. It fails with BUSY while it is.
	FileLockSQL string

	// Indexes has a row for each key column: schema_name, table_name, index_name,
	// key_position, column_name (NULL for an expression), and optionally column_options,
	// index_method (NULL for a B-tree), included_columns and the flags is_unique,
	// is_required (it cannot be dropped alone), is_partial and is_unusable.
	Indexes *DiagnosticQuery
	// ForeignKeys has a row for each column: schema_name, table_name, key_name,
	// key_position, column_name and optionally row_count.
	ForeignKeys *DiagnosticQuery
	// IndexesForeignKeys is set if the server keeps an index on every foreign key.
	IndexesForeignKeys bool
	// DropIndex and CreateIndex are templates. The latter gets {columns} and index_name.
	DropIndex, CreateIndex string

	Probes []Probe
	// StatementSyntax holds the lexical features that another session may have turned on.
	StatementSyntax lexer.Syntax
}

// A DiagnosticQuery is an internal query, which runs at most once in a call. It
// must not wait for a lock on a user's table. A row with the flag is_unreadable
// reports that the check is incomplete.
type DiagnosticQuery struct {
	SQL string
	// Needs names the grant, extension or setting without which the query cannot run.
	Needs string
	// Requirement, if set, returns a row if the result of SQL would be complete. It is for
	// views that omit rows without an error. Its first value replaces {requirement} in SQL.
	Requirement string
	// RunsPartially is set if SQL is still of use when Requirement returns no row.
	RunsPartially bool
	// OnlyIf, if set, returns no row if SQL could find nothing.
	OnlyIf string
	// PageSize, if set, is the LIMIT of SQL, which is repeated with a growing {offset}.
	PageSize int
	// Fallback is used if SQL does not run, or the server rejects it.
	Fallback *DiagnosticQuery
	// Aliases rename result columns.
	Aliases map[string]string
}

// An UnsafeViewFilter is a [Catalog] whose system tables can run a view's stored code.
type UnsafeViewFilter interface {
	// ExcludeUnsafeViews returns the SQL of a [DiagnosticQuery] with conditions that keep harmful code from running.
	ExcludeUnsafeViews(ctx context.Context, db CatalogQuerier, sql string) (string, error)
}

// Thresholds are the lowest measures of each severity. A zero Warning or Critical
// is never reached. A measure below Info is shown only if the caller names the check.
type Thresholds struct{ Info, Warning, Critical float64 }

// A Probe turns the rows of a query into findings. An empty Measure, Thresholds or
// template takes the check's default.
//
// A row about a table must have schema_name and table_name, for the policy, and
// another session's SQL must be in sql_text. The flag is_weak limits a row to info, and
// sort_key replaces the measure in the ranking.
type Probe struct {
	Check CheckName
	Query *DiagnosticQuery
	// When selects the rows in which each column matches one of some glob patterns, separated by |.
	When map[string]string
	// Measure is the column that is compared with Thresholds. A row in which it is NULL is no finding.
	Measure    string
	Thresholds Thresholds
	// Severity, if set, replaces Measure and Thresholds.
	Severity              Severity
	Object, Evidence, Fix string
}

// NewSettingProbe reports the row of query whose name is setting, if its value matches unsafeValues.
func NewSettingProbe(query *DiagnosticQuery, setting, unsafeValues string, severity Severity, risk, fix string) Probe {
	return Probe{
		Check: CheckUnsafeSetting, Query: query, When: map[string]string{"name": setting, "value": unsafeValues},
		Severity: severity, Object: "{name}", Evidence: "{name} is {value}: " + risk, Fix: fix,
	}
}
