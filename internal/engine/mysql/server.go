package mysql

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A server is what a session learned at login. It does not change afterwards.
type server struct {
	isMariaDB bool
	version   int               // 80016 for 8.0.16
	variables map[string]string // those of loginVariables that the server has

	connectionID uint64
	// checksum distinguishes the servers behind one address. It is empty if unknown.
	checksum string

	// Other products that speak the protocol lack some of these features.
	hasReadOnlyMode  bool
	hasRollbackModes bool
	hasDiagnostics   bool
	hasLockRelease   bool
	hasUTF32         bool
}

// loginVariables are read at login, as the application's connection would have them.
const loginVariables = `version version_comment sql_mode sql_notes sql_select_limit transaction_read_only tx_read_only
	transaction_isolation tx_isolation max_execution_time max_statement_time lock_wait_timeout innodb_lock_wait_timeout
	group_concat_max_len max_recursive_iterations max_user_connections max_connections max_allowed_packet`

const (
	checksumExpression = "CRC32(CONCAT_WS(':',@@hostname,@@port,@@server_id))"
	noRowLimit         = "18446744073709551615"

	// The servers truncate a value past these limits, with only a warning. Their
	// defaults are 1,024 bytes (MySQL) and 1,000 steps (MariaDB).
	minGroupConcatBytes    = 64 << 20
	minRecursiveIterations = 1_000_000
)

// A setting is a session variable and the SQL for its value.
type setting struct{ name, value string }

// getTitle names the product and its version, for messages.
func (s *server) getTitle() string {
	return fmt.Sprintf("%.60s (%.60s)", s.variables["version"], s.variables["version_comment"])
}

// findVariable returns the first of names that the server has, or "".
func (s *server) findVariable(names ...string) string {
	for _, name := range names {
		if _, ok := s.variables[name]; ok {
			return name
		}
	}
	return ""
}

func (s *server) getNumber(name string) float64 {
	number, _ := strconv.ParseFloat(s.variables[name], 64) // zero if the server lacks it
	return number
}

// getTimeout returns the variable that limits a statement's time, its unit, and
// the login's own value, which is zero for no limit.
func (s *server) getTimeout() (name string, unit, timeout time.Duration) {
	name, unit = "max_execution_time", time.Millisecond
	if s.isMariaDB {
		name, unit = "max_statement_time", time.Second
	}
	return name, unit, time.Duration(s.getNumber(name) * float64(unit))
}

// limitTimeout returns the lower of timeout and the login's own.
func (s *server) limitTimeout(timeout time.Duration) time.Duration {
	if _, _, own := s.getTimeout(); own > 0 {
		return min(timeout, own)
	}
	return timeout
}

// listSettings returns the variables to set before each transaction.
func (s *server) listSettings(timeout, lockTimeout time.Duration) (settings []setting) {
	set := func(name, value string) {
		if _, ok := s.variables[name]; ok {
			settings = append(settings, setting{name, value})
		}
	}
	formatNumber := func(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
	raise := func(name string, minimum float64) {
		if s.getNumber(name) < minimum {
			set(name, formatNumber(minimum))
		}
	}

	if s.hasReadOnlyMode {
		// The transaction's own mode does not stop DDL, which commits first.
		set(s.findVariable("transaction_read_only", "tx_read_only"), "1")
	}
	// SERIALIZABLE would lock every row that is read.
	if name := s.findVariable("transaction_isolation", "tx_isolation"); s.variables[name] == "SERIALIZABLE" {
		set(name, "'REPEATABLE-READ'")
	}
	set("sql_mode", encodeText(s.getSQLMode(0, "")))
	// sql_select_limit is no row cap for us: it also limits the cursors of stored functions.
	set("sql_select_limit", noRowLimit)
	// Without notes, the last condition of a failed statement is its error.
	set("sql_notes", "0")
	raise("group_concat_max_len", minGroupConcatBytes)
	raise("max_recursive_iterations", minRecursiveIterations)

	name, unit, _ := s.getTimeout()
	rounded := (s.limitTimeout(timeout) + time.Millisecond - 1).Truncate(time.Millisecond)
	set(name, formatNumber(float64(rounded)/float64(unit)))
	for _, name := range []string{"lock_wait_timeout", "innodb_lock_wait_timeout"} {
		set(name, formatNumber(min(s.getNumber(name), lockTimeout.Seconds())))
	}
	return settings
}

// newTransaction returns a script that has started a transaction.
func (s *server) newTransaction(timeout time.Duration) *script {
	script := newScript(s)
	script.begin(s.listSettings(timeout, engine.LockTimeout))
	return script
}

// getRollback returns a ROLLBACK on which completion_type has no effect, if the server has one.
func (s *server) getRollback() string {
	if s.hasRollbackModes {
		return "ROLLBACK AND NO CHAIN NO RELEASE"
	}
	return "ROLLBACK"
}

// getLockRelease returns an expression that frees the named locks, which outlive a transaction.
func (s *server) getLockRelease() string {
	if s.hasLockRelease {
		return "RELEASE_ALL_LOCKS()"
	}
	return "0"
}

// isProduct reports whether the server's version names one of products, which are in lower case.
func (s *server) isProduct(products ...string) bool {
	version := strings.ToLower(s.variables["version"] + " " + s.variables["version_comment"])
	for _, product := range products {
		if strings.Contains(version, product) {
			return true
		}
	}
	return false
}

// isExclusive reports whether the server or the account allows only one connection.
func (s *server) isExclusive() bool {
	return s.getNumber("max_user_connections") == 1 || s.getNumber("max_connections") == 1
}
