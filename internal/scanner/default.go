package scanner

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// An unusableSetting is a development setting that gave no usable connection. The
// application does not use what it outranks, so none of those is the default.
type unusableSetting struct {
	problem Problem
	rank    rank
	// isUnreachable is set if it names a database in a container. Otherwise its address
	// is unknown, and the project's container is still the likely one.
	isUnreachable bool
}

func (s *scan) addUnusableSetting(d draft, cause string, isUnreachable bool) {
	s.addWarning(d, impactNone, cause)
	s.recordUnusableSetting(d, cause, isUnreachable)
}

// recordUnusableSetting is addUnusableSetting without a warning.
func (s *scan) recordUnusableSetting(d draft, cause string, isUnreachable bool) {
	if d.stage == development && d.kind != fromService && len(s.report.unusable) < maxFindings {
		s.report.unusable = append(s.report.unusable, unusableSetting{Problem{File: d.file, Cause: formatWarning(d, cause)}, completeRank(d), isUnreachable})
	}
}

func (u unusableSetting) overrides(r rank) bool {
	if u.rank.isAuxiliary || u.rank.isVariant || u.rank.role == roleSecondary || !u.isUnreachable && r.isFromCompose() {
		return false
	}
	return cmp.Or(cmp.Compare(u.rank.getPrecedence(), r.getPrecedence()), cmp.Compare(u.rank.role, r.role)) < 0 && (isWithin(u.rank.dir, r.dir) || isWithin(r.dir, u.rank.dir))
}

func (r rank) isFromCompose() bool { return r.kind == fromService || r.kind == fromContainer }

// selectBestCandidates returns the development connections that no other outranks, one for each database.
func selectBestCandidates(candidates []candidate) (best []Found) {
	eligible := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool {
		return c.stage != development || c.rank.isSidecar || c.isContainerOnly
	})
	var selected []candidate
	for _, c := range eligible {
		isOutranked := slices.ContainsFunc(eligible, func(other candidate) bool { return outranks(other.rank, c.rank) })
		isSameDatabase := func(other candidate) bool {
			a, b := other.Connection, c.Connection
			return a.Database != "" && a.Database == b.Database && a.Options.Schema == b.Options.Schema && a.Username == b.Username && isSameServer(other, c)
		}
		if !isOutranked && !slices.ContainsFunc(selected, isSameDatabase) {
			selected = append(selected, c)
			best = append(best, c.Found)
		}
	}
	return best
}

// FindDevelopmentDatabases returns the connections that rank highest as the project's
// development database: one, none, or several that tie. It returns a problem instead
// if a development setting that could not be used may name another database.
func (r *Report) FindDevelopmentDatabases() ([]Found, *Problem) {
	// The environment overrides every file.
	if len(r.best) == 1 && r.best[0].rank.kind == fromEnvironment {
		return r.best, nil
	}
	for i, problem := range r.Problems {
		dir := path.Dir(problem.File)
		isAffected := func(found Found) bool {
			isAboveSource := dir == "." || strings.HasPrefix(found.Source, dir+"/")
			return problem.impact == impactContainer && found.rank.isFromCompose() || problem.impact == impactDirectory && isAboveSource ||
				problem.impact == impactInferred && found.rank.kind == fromGeneralReader && isAboveSource
		}
		if problem.impact == impactProject || problem.impact == impactContainer && len(r.best) == 0 || slices.ContainsFunc(r.best, isAffected) {
			return nil, &r.Problems[i]
		}
	}
	for i, setting := range r.unusable {
		if len(r.best) == 1 && setting.overrides(r.best[0].rank) {
			return nil, &r.unusable[i].problem
		}
	}
	return r.best, nil
}
