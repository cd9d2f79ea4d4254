package masking

import (
	"slices"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A fingerprintCheck confirms that the cached facts behind a rewritten query are still valid.
type fingerprintCheck struct {
	// FingerprintQuery must run with the query, unless it is empty. Neither rows nor
	// an error may be shown unless MatchesFingerprint accepts its result.
	FingerprintQuery string

	warnings []string // that follow from the cached facts

	builder     engine.SQLBuilder
	expressions []string
	expected    string
	cache       *Cache
	used        []*entry
	namesOnly   []*entry // those of used that have only a column name fingerprint in the query
	isUntried   bool     // the query has a column name fingerprint that has never run
}

// MatchesFingerprint reports whether the result of FingerprintQuery confirms the cached facts.
func (c *fingerprintCheck) MatchesFingerprint(actual string) bool { return actual == c.expected }

// UseFullFingerprints rebuilds FingerprintQuery from full fingerprints. Call it when that
// query runs in a separate transaction, where a column name fingerprint would miss a
// column that existed for the user's query and has since been dropped.
func (c *fingerprintCheck) UseFullFingerprints() {
	for _, e := range c.namesOnly {
		c.addFingerprint(e.fingerprints...)
	}
	c.namesOnly = nil
	c.buildQuery()
}

func (c *fingerprintCheck) addFingerprint(fingerprints ...engine.Fingerprint) {
	for _, fingerprint := range fingerprints {
		c.expressions = append(c.expressions, fingerprint.SQL)
		c.expected += fingerprint.Expected
	}
}

func (c *fingerprintCheck) buildQuery() {
	if len(c.expressions) > 0 {
		c.FingerprintQuery = c.builder.BuildFingerprintQuery(c.expressions)
	}
}

// Discard evicts the cached facts after FingerprintQuery failed or did not match.
func (c *fingerprintCheck) Discard() {
	if !c.isUntried {
		c.cache.evict(c.used...)
		return
	}
	for _, e := range c.used {
		e.needsFullFingerprint.Store(true)
	}
}

// newFingerprintCheck builds the check for the cache entries that the analysis used.
func (a *statementAnalysis) newFingerprintCheck() fingerprintCheck {
	c := fingerprintCheck{builder: a.Engine.SQLBuilder(), cache: a.Cache, used: a.used, warnings: append(a.Policy.GetWarnings(), a.warnings...)}
	namesSuffice := a.columnNamesSuffice()
	for _, e := range a.used {
		if namesSuffice && a.canUseColumnNames(e) {
			c.addFingerprint(e.access.ColumnNameFingerprint)
			c.namesOnly = append(c.namesOnly, e)
			c.isUntried = c.isUntried || slices.Contains(a.loaded, e)
		} else {
			c.addFingerprint(e.fingerprints...)
		}
	}
	c.buildQuery()
	return c
}

// canUseColumnNames reports whether the column name fingerprint can confirm e. One that
// would miss a new foreign key is used only within a second of a full fingerprint.
func (a *statementAnalysis) canUseColumnNames(e *entry) bool {
	const fullCheckInterval = time.Second
	if e.access == nil || e.access.System || e.access.ColumnNameFingerprint.SQL == "" || e.needsFullFingerprint.Load() {
		return false
	}
	age := time.Since(e.loadedAt)
	if a.rules.ColumnNameFingerprintIsComplete || age-time.Duration(e.fullyCheckedAge.Load()) < fullCheckInterval {
		return true
	}
	e.fullyCheckedAge.Store(int64(age))
	return false
}

// columnNamesSuffice reports whether column names alone show that no table is protected.
// Their fingerprint may miss a new hidden column, which a statement would have to name.
func (a *statementAnalysis) columnNamesSuffice() bool {
	const maxNameComparisons = 10_000 // more would take longer than the full fingerprints
	if a.Policy.IsStrict() || len(a.used)*len(a.stmt.Columns) > maxNameComparisons ||
		slices.ContainsFunc(a.used, func(e *entry) bool { return e.access != nil && (e.access.hasCredentialName || e.access.hasMasks()) }) {
		return false
	}
	if a.rules.ColumnNameFingerprintIsComplete {
		return true
	}
	isAlias := map[string]bool{}
	for i, token := range a.stmt.Tokens[1:] {
		if a.stmt.Tokens[i].Key == "AS" {
			isAlias[a.stmt.SQL[token.Start:token.End]] = true
		}
	}
	return !slices.ContainsFunc(a.stmt.Columns, func(column ast.Column) bool {
		name := column.Name.Last().Text
		if column.IsWholeItem && column.Clause == ast.OrderBy && isAlias[name] && !redact.IsCredentialName(name) {
			return false
		}
		return !slices.ContainsFunc(a.used, func(e *entry) bool { return e.access != nil && e.access.findColumn(name) >= 0 })
	})
}
