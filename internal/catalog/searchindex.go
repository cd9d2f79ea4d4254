package catalog

import (
	"math"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// The weight of one occurrence of a word, by field.
const (
	tableNameWeight    = 4.0
	columnNameWeight   = 1.0
	tableCommentWeight = 0.7
	columnDetailWeight = 0.4 // in a column's comment or enum values, or in the schema's name
)

// The parameters of BM25F.
const (
	saturation          = 2.0
	lengthNormalization = 0.75
	// partialMatchWeight is for a word that contains the term, abbreviates it, or is one edit away.
	partialMatchWeight = 0.5
)

// A searchIndex is an inverted index of stems, and of adjacent stems joined together.
type searchIndex struct {
	postings   map[string][]posting // in table order
	vocabulary []string             // the single stems
	tableCount int
	priors     []float64 // parallel to Catalog.tables
}

type posting struct {
	tableIndex               int32
	nameWeight, columnWeight float32
}

func newSearchIndex(tables []*table, priors []float64) *searchIndex {
	x := &searchIndex{postings: map[string][]posting{}, tableCount: len(tables), priors: priors}
	columnCount := 1
	for _, t := range tables {
		columnCount += len(t.Columns)
	}
	averageWidth := float64(columnCount) / float64(max(1, len(tables)))
	isWord := map[string]bool{}
	columnTerms := map[string][]string{} // most column names repeat
	getTerms := func(text string) []string {
		stems := SplitStems(text)
		for _, word := range stems {
			isWord[word] = true
		}
		return appendPhrases(stems)
	}
	for _, t := range tables {
		// A word says more about a short name than about a long one, and about a narrow table than a wide one.
		name := getTerms(t.Name)
		x.add(t, name, tableNameWeight*2/(1+math.Sqrt(float64(len(name)))), 0)
		scale := 1 / (1 - lengthNormalization + lengthNormalization*float64(len(t.Columns))/averageWidth)
		x.add(t, getTerms(t.Comment), 0, tableCommentWeight)
		if !t.InSearchPath {
			x.add(t, getTerms(t.Schema), 0, columnDetailWeight)
		}
		for _, column := range t.Columns {
			terms, isCached := columnTerms[column.Name]
			if !isCached {
				terms = getTerms(column.Name)
				columnTerms[column.Name] = terms
			}
			x.add(t, terms, 0, columnNameWeight*scale)
			if column.Comment != "" || column.Enum != nil {
				x.add(t, getTerms(column.Comment+" "+strings.Join(column.Enum, " ")), 0, columnDetailWeight*scale)
			}
		}
	}
	for word := range isWord {
		if word[0] > '9' { // a number matches only itself
			x.vocabulary = append(x.vocabulary, word)
		}
	}
	slices.Sort(x.vocabulary)
	return x
}

// findCopies marks each table whose name is another's, plus a number or a word such as backup.
func findCopies(tables []*table) []bool {
	markers := strings.Fields("archive backup bak bkp copy hist history old staging stg temp tmp")
	isCopy, exists, originals := make([]bool, len(tables)), map[string]bool{}, make([]string, len(tables))
	for i, t := range tables {
		name := words.Split(t.Name)
		fullName := strings.Join(name, " ")
		exists[fullName] = true
		name = slices.DeleteFunc(name, func(word string) bool { return word[0] <= '9' || slices.Contains(markers, word) })
		if original := strings.Join(name, " "); original != fullName {
			originals[i] = original
		}
	}
	for i, original := range originals {
		isCopy[i] = original != "" && exists[original]
	}
	return isCopy
}

// appendPhrases appends each pair of adjacent stems, joined. This rewards word order,
// and lets order_item and orderitem match each other.
func appendPhrases(stems []string) []string {
	for i := range len(stems) - 1 {
		stems = append(stems, stems[i]+stems[i+1])
	}
	return stems
}

func (x *searchIndex) add(t *table, terms []string, nameWeight, columnWeight float64) {
	for _, term := range terms {
		list := x.postings[term]
		if len(list) == 0 || list[len(list)-1].tableIndex != int32(t.index) {
			list = append(list, posting{tableIndex: int32(t.index)})
			x.postings[term] = list
		}
		last := &list[len(list)-1]
		last.nameWeight = max(last.nameWeight, float32(nameWeight))
		last.columnWeight += float32(columnWeight)
	}
}

// A termScore is what one search term adds to one table's score.
type termScore struct {
	tableIndex int32
	score      float64
}

// scoreTerm returns the BM25F score of each table that matches term. weights is
// scratch space with a zero for each table.
func (x *searchIndex) scoreTerm(term searchTerm, weights []float64) (scores []termScore) {
	addMatches := func(word string, share float64) {
		for _, p := range x.postings[word] {
			if weights[p.tableIndex] == 0 {
				scores = append(scores, termScore{tableIndex: p.tableIndex})
			}
			// Ten columns with a word must not outweigh a table that is named by it.
			frequency := float64(p.nameWeight + 2*p.columnWeight/(1+p.columnWeight))
			weights[p.tableIndex] = max(weights[p.tableIndex], share*frequency/(frequency+saturation))
		}
	}
	addMatches(term.text, 1)
	const minTypoLength = 5
	if !term.isPhrase {
		for _, word := range x.vocabulary {
			if isPartialMatch(term.text, word) {
				addMatches(word, partialMatchWeight)
			}
		}
	}
	if len(scores) == 0 && !term.isPhrase && len(term.text) >= minTypoLength {
		for _, word := range x.vocabulary {
			if computeEditDistance(term.text, word, 1) <= 1 {
				addMatches(word, partialMatchWeight)
			}
		}
	}
	rarity := math.Log(1 + (float64(x.tableCount-len(scores))+0.5)/(float64(len(scores))+0.5))
	for i := range scores {
		scores[i].score = rarity * weights[scores[i].tableIndex]
		weights[scores[i].tableIndex] = 0
	}
	return scores
}

// isPartialMatch reports whether word contains term, as in orderitem and in Chinese or
// Japanese names, or abbreviates it, as org and dept do.
func isPartialMatch(term, word string) bool {
	const minLength = 3
	if len(term) < minLength || len(word) < minLength {
		return false
	}
	if len(word) >= len(term) {
		return len(word) > len(term) && strings.Contains(word, term)
	}
	if strings.HasPrefix(term, word) {
		return true
	}
	// The other kind of abbreviation keeps the first letters and some later consonants.
	if word[:2] != term[:2] || len(word) == minLength || strings.ContainsAny(word[2:], "aeiou") {
		return false
	}
	for i := 0; i < len(term) && word != ""; i++ {
		word = strings.TrimPrefix(word, term[i:i+1])
	}
	return word == ""
}
