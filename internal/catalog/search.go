package catalog

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

const (
	maxSearchTerms = 120
	maxSearchHits  = 15 // shown with their columns
	// coveredTermDecay discounts a term each time that a hit has it, so that the later hits answer the rest of a question.
	coveredTermDecay = 0.8
	// neighborShare is the part of a hit's score that goes to the tables that it joins.
	neighborShare = 0.25
	// centralityWeight prefers the tables with many keys, which most queries use.
	centralityWeight = 0.15
	// copyWeight keeps the backups and shards of one table from filling a reply.
	copyWeight = 0.6
)

// stopWords are English function words, and words that describe a query rather than its data.
const stopWords = ` a about across all along also an and any are as associated at average be been both but by calculate can corresponding could did
 display distinct do does each either every find for from get give had has have how i if in include including information into is it its
 list many me more most much my not of on only or other our out per please provide respective result results retrieve return show should so sort
 sorted such sum than that the their them then there these they this those to total unique us was we were what when where whether which who whose will with would `

type searchTerm struct {
	text     string
	isPhrase bool // it joins two words
}

func isStopWord(word string) bool {
	return strings.Contains(stopWords, " "+word+" ") || strings.Contains(stopWords, " "+word+"\n")
}

// parseSearch returns the stems of the meaningful words in text, and their adjacent pairs.
func parseSearch(text string) (terms []searchTerm) {
	add := func(term searchTerm) {
		if !slices.ContainsFunc(terms, func(known searchTerm) bool { return known.text == term.text }) && len(terms) < maxSearchTerms {
			terms = append(terms, term)
		}
	}
	all := words.Split(text)
	hasOnlyStopWords := !slices.ContainsFunc(all, func(word string) bool { return !isStopWord(word) })
	for i, word := range all {
		// After a noun, a word such as list or total is usually a noun too: price list, order total.
		isNoun := i > 0 && !isStopWord(all[i-1]) && slices.Contains([]string{"list", "total", "result", "results", "return"}, word)
		if hasOnlyStopWords || isNoun || !isStopWord(word) {
			add(searchTerm{text: stem(word)})
		}
	}
	for i := range len(all) - 1 {
		if !isStopWord(all[i]) || !isStopWord(all[i+1]) {
			add(searchTerm{text: stem(all[i]) + stem(all[i+1]), isPhrase: true})
		}
	}
	return terms
}

// A ranking is the result of a search.
type ranking struct {
	hits       []*table // best first; some may only join the others
	others     []*table // the remaining matches, best first
	matchCount int
}

// rankTables ranks candidates by BM25F. It picks the hits one at a time: each lowers the
// weight of the terms that it has, and raises the score of the tables that join it.
func (c *Catalog) rankTables(candidates []*table, text string, terms []searchTerm) ranking {
	scores, scratch := make([]float64, len(c.tables)), make([]float64, len(c.tables))
	termScores := make([][]termScore, len(terms))
	for i, term := range terms {
		termScores[i] = c.getSearchIndex().scoreTerm(term, scratch)
		for _, s := range termScores[i] {
			scores[s.tableIndex] += s.score
		}
	}
	matches := filter(candidates, func(t *table) bool { return scores[t.index] > 0 })
	named := c.matchName(splitName(text))
	ranked := ranking{hits: filter(candidates, func(t *table) bool { return slices.Contains(named, t) })}
	ranked.hits = ranked.hits[:min(len(ranked.hits), maxSearchHits)]
	ranked.matchCount = max(len(matches), len(ranked.hits))

	selector := hitSelector{Catalog: c, scores: scores, termScores: termScores, bonuses: scratch}
	for _, t := range ranked.hits {
		selector.addHit(t)
	}
	for len(ranked.hits) < maxSearchHits {
		best := selector.findBest(candidates)
		if best == nil {
			break
		}
		ranked.hits = append(ranked.hits, best)
		selector.addHit(best)
	}
	ranked.others = slices.DeleteFunc(matches, func(t *table) bool { return slices.Contains(ranked.hits, t) })
	slices.SortFunc(ranked.others, func(a, b *table) int {
		return cmp.Or(cmp.Compare(scores[b.index], scores[a.index]), cmp.Compare(a.index, b.index))
	})
	return ranked
}

// computePriors returns a factor for each table's score that does not depend on the search.
func (c *Catalog) computePriors() []float64 {
	priors := make([]float64, len(c.tables))
	for i, isCopy := range findCopies(c.tables) {
		priors[i] = 1 + centralityWeight*math.Log1p(float64(c.countChildren(c.tables[i])+c.countParents(c.tables[i])))
		if isCopy {
			priors[i] *= copyWeight
		}
	}
	return priors
}

// A hitSelector holds the scores that change as hits are picked. Its slices but termScores are parallel to Catalog.tables.
type hitSelector struct {
	*Catalog
	termScores      [][]termScore
	scores, bonuses []float64
}

func (s *hitSelector) findBest(candidates []*table) (best *table) {
	bestScore, priors := 0.0, s.getSearchIndex().priors
	for _, t := range candidates {
		if score := (s.scores[t.index] + s.bonuses[t.index]) * priors[t.index]; score > bestScore {
			best, bestScore = t, score
		}
	}
	return best
}

func (s *hitSelector) addHit(hit *table) {
	hitScore := s.scores[hit.index]
	for _, scores := range s.termScores {
		own := slices.IndexFunc(scores, func(score termScore) bool { return int(score.tableIndex) == hit.index })
		if own < 0 {
			continue
		}
		covered := scores[own].score
		for i := range scores {
			discount := min(covered, scores[i].score) * (1 - coveredTermDecay)
			scores[i].score -= discount
			s.scores[scores[i].tableIndex] -= discount
		}
	}
	s.bonuses[hit.index] = math.Inf(-1)

	x := s.getInferences()
	isRaised := map[*table]bool{}
	raise := func(neighbor *table, share float64) {
		if !isRaised[neighbor] {
			isRaised[neighbor] = true
			s.bonuses[neighbor.index] += hitScore * neighborShare * share
		}
	}
	for _, e := range slices.Concat(hit.outgoing, x.outgoing[hit.index]) {
		raise(e.parent, 1/math.Sqrt(float64(s.countParents(hit))))
	}
	for _, e := range slices.Concat(hit.incoming, x.incoming[hit.index]) {
		raise(e.child, 1/math.Sqrt(float64(s.countChildren(hit))))
	}
}
