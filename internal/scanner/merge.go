package scanner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

func isLoopback(host string) bool { return host != "" && engine.IsLocalHost(host) }

func isSameServer(first, second candidate) bool {
	a, b := first.Connection, second.Connection
	if a.Type != b.Type || a.Port != b.Port {
		return false
	}
	if x, y := first.Service, second.Service; x.IsUnpublished() != y.IsUnpublished() || x.IsUnpublished() && x.Dir != y.Dir {
		return false
	}
	isSameHost := strings.EqualFold(a.Host, b.Host) || isLoopback(a.Host) && isLoopback(b.Host) && (a.Host == "localhost" || b.Host == "localhost")
	return isSameHost && !hasOptionConflict(first, second, func(o engine.Option, other string) bool {
		return o.IdentifiesServer && o.Value != other && (!o.IsInstance || !strings.EqualFold(o.Value, other))
	})
}

// hasOptionConflict calls conflicts for each option of either candidate, with the other's value.
func hasOptionConflict(a, b candidate, conflicts func(option engine.Option, other string) bool) bool {
	hasConflict := func(a, b candidate) bool {
		_, found := a.descriptor.FindOption(a.Connection.Options, func(o engine.Option) bool { return conflicts(o, b.Connection.Options.Get(o.Name)) })
		return found
	}
	return hasConflict(a, b) || hasConflict(b, a)
}

// isSessionOption reports whether o is the schema or an engine's session setting,
// which a duplicate can supply and must not contradict.
func isSessionOption(o engine.Option) bool {
	return o.Name != "sslmode" && !o.IsPath && !o.IsCredentialFile && !o.IdentifiesServer && o.AliasValue == ""
}

// isDuplicate reports whether c adds nothing to kept, which has the higher precedence.
func isDuplicate(kept, c candidate) bool {
	a, b := kept.Connection, c.Connection
	if c.kind == fromDirectURL && kept.Source == c.Source && kept.stage == c.stage && a.Type == b.Type && a.Database == b.Database && a.Password == b.Password && a.Password != "" {
		return true // the same database, without its pooler
	}
	if !isSameServer(kept, c) {
		return false
	}
	if c.kind == fromContainer && kept.kind != fromContainer && kept.stage == c.stage && a.Username != "" && (c.implicit || a.Database == b.Database) {
		return true // the application's own login is the one to use
	}
	if a.Database != b.Database || a.Username != b.Username && a.Username != "" && b.Username != "" {
		return false
	}
	return !hasOptionConflict(kept, c, func(o engine.Option, other string) bool {
		return o.Value != other && (o.BorrowsIdentity || isSessionOption(o) && other != "")
	})
}

// mergeDuplicate takes from a duplicate what kept lacks. Settings of another stage fill in nothing.
func (kept *candidate) mergeDuplicate(c candidate) {
	if kept.stage == c.stage && isSameServer(*kept, c) {
		kept.Service = cmp.Or(kept.Service, c.Service)
	}
	if kept.stage != c.stage || kept.kind == fromEnvironment || !isSameServer(*kept, c) {
		return
	}
	a, b := &kept.Connection, c.Connection
	before := *a
	a.Username = cmp.Or(a.Username, b.Username)
	if a.Username == b.Username {
		a.Password = cmp.Or(a.Password, b.Password)
	}
	for option := range c.descriptor.ListOptions(b.Options) {
		if isSessionOption(option) && a.Options.Get(option.Name) == "" {
			a.Options = a.Options.With(option.Name, option.Value)
		}
	}
	kept.IgnoredKeys = union(kept.IgnoredKeys, c.IgnoredKeys)
	if o := &a.Options; b.Options.SSLMode.Required() && o.SSLMode.AtLeast(b.Options.SSLMode) != o.SSLMode {
		o.SSLMode, o.SSLRootCert, o.SSLCert, o.SSLKey = b.Options.SSLMode, b.Options.SSLRootCert, b.Options.SSLCert, b.Options.SSLKey
	}
	if *a != before {
		kept.EnvVars = union(kept.EnvVars, c.EnvVars)
	}
}

func mergeCandidates(candidates []candidate) []candidate {
	// An example's password is the least likely to be right.
	rank := func(c candidate) int {
		return []int{development: 0, test: 1, staging: 2, production: 3, example: 4}[c.stage]
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.kind, b.kind), cmp.Compare(len(a.EnvVars), len(b.EnvVars)))
	})
	var kept []candidate
	for _, c := range candidates {
		if i := slices.IndexFunc(kept, func(k candidate) bool { return isDuplicate(k, c) }); i >= 0 {
			kept[i].mergeDuplicate(c)
			if kept[i].stage == c.stage && compareRanks(c.rank, kept[i].rank) < 0 && (!kept[i].rank.isSidecar || c.kind != fromContainer) {
				kept[i].rank = c.rank
			}
		} else {
			kept = append(kept, c)
		}
	}
	for i, k := range kept {
		// A production database is one under any login, whichever other file names it.
		for _, c := range candidates {
			if c.stage >= staging && !c.Service.IsUnpublished() && c.Connection.Database == k.Connection.Database && !c.descriptor.IsLocal(c.Connection) && isSameServer(c, k) {
				k.stage = max(k.stage, c.stage)
			}
		}
		kept[i].stage, kept[i].Stage = k.stage, k.stage.String()
	}
	return kept
}
