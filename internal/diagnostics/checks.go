package diagnostics

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A check holds what one subject has in common on all engines. The measure, the
// thresholds and the templates are the defaults of its [engine.Probe]s.
type check struct {
	name                  engine.CheckName
	readsSessions         bool
	isAboutTables         bool
	measure               string
	thresholds            engine.Thresholds
	object, evidence, fix string
}

// listChecks returns every check, the most harmful first.
func listChecks() []check {
	const megabyte = 1 << 20
	return []check{
		{name: engine.CheckBlocking, readsSessions: true},
		{name: engine.CheckWraparound, measure: "used_percent", thresholds: engine.Thresholds{Info: 20, Warning: 50, Critical: 80}},
		{
			name: engine.CheckConnectionUsage, readsSessions: true,
			measure: "used_percent", thresholds: engine.Thresholds{Info: 60, Warning: 80, Critical: 95},
			object: "{limit_name}", evidence: "{used_count} of {max_count} connections are in use ({used_percent:number}%)",
			fix: "Close idle connections, shrink the application's pools, or add a pooler. Raise {limit_name} only if memory allows.",
		},
		{
			name: engine.CheckSequenceExhaustion, isAboutTables: true,
			measure: "used_percent", thresholds: engine.Thresholds{Info: 50, Warning: 75, Critical: 90},
			object: "{table}.{column_name:name}", evidence: "at {current_value} of {limit_value} ({used_percent:number}%); inserts fail at the limit",
		},
		{name: engine.CheckReplication, measure: "lag_seconds", thresholds: engine.Thresholds{Info: 10, Warning: 60, Critical: 900}},
		{
			name: engine.CheckLongTransaction, readsSessions: true,
			measure: "transaction_seconds", thresholds: engine.Thresholds{Info: 5, Warning: 300, Critical: 3600},
			object: "session {session_id}", evidence: "open for {transaction_seconds:duration}, user {user_name}, {state}: {sql_text}",
		},
		{
			name: engine.CheckTopQueries, measure: "mean_ms", thresholds: engine.Thresholds{Info: 20, Warning: 500},
			object: "query {query_id}",
			evidence: "{call_count} calls, {mean_ms:number} ms each, {time_percent:number}% of query time " +
				"in {counter_seconds:duration} of counters: {sql_text}",
			fix: "Pass the statement to explainQuery.",
		},
		{name: engine.CheckUnsafeSetting},
		{name: engine.CheckInvalidIndex, isAboutTables: true, object: "{index_name:name} on {table}"},
		{
			name: engine.CheckStaleStatistics, isAboutTables: true,
			measure: "changed_count", thresholds: engine.Thresholds{Info: 1000, Warning: 10_000},
			object: "{table}", evidence: "{changed_count} row changes since the last analysis, in a table of about {row_count} rows",
		},
		{
			name: engine.CheckBloat, isAboutTables: true,
			measure: "free_bytes", thresholds: engine.Thresholds{Info: 4 * megabyte, Warning: 100 * megabyte},
			object: "{table}", evidence: "about {free_bytes:bytes} of {total_bytes:bytes} hold no rows",
		},
		{
			name: engine.CheckUnindexedForeignKey, isAboutTables: true, thresholds: engine.Thresholds{Warning: 10_000},
			object: "{table} ({columns})", evidence: "no index starts with this foreign key, so each delete of a referenced row scans the table",
		},
		{
			name: engine.CheckMissingPrimaryKey, isAboutTables: true, measure: "row_count", thresholds: engine.Thresholds{Warning: 10_000},
			object: "{table}", evidence: "no primary key, so rows can be duplicated and replication cannot identify them",
			fix: "ALTER TABLE {table} ADD PRIMARY KEY (...); -- name the columns that identify a row",
		},
		{name: engine.CheckDuplicateIndex, isAboutTables: true, object: "{index_name:name} on {table}"},
		{
			name: engine.CheckUnusedIndex, isAboutTables: true,
			measure: "index_bytes", thresholds: engine.Thresholds{Info: megabyte, Warning: 10 * megabyte},
			object:   "{index_name:name} on {table}",
			evidence: "{index_bytes:bytes}, not read in {counter_seconds:duration} of counters on this server; a replica may still use it",
		},
	}
}

// ListCheckNames returns the name of every check.
func ListCheckNames() (names []string) {
	for _, c := range listChecks() {
		names = append(names, string(c.name))
	}
	return names
}

// selectChecks returns the checks that names lists, or all of them if it is empty.
func selectChecks(names []string) ([]check, error) {
	isSelected := map[string]bool{}
	for _, name := range names {
		normalized := strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(ListCheckNames(), normalized) {
			return nil, fault.New(fault.BadArgument, "there is no check %.60q", name).WithHint("The checks are: %s.", strings.Join(ListCheckNames(), ", "))
		}
		isSelected[normalized] = true
	}
	return slices.DeleteFunc(listChecks(), func(c check) bool { return len(names) > 0 && !isSelected[string(c.name)] }), nil
}
