package lineage

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// A search collects the possible meanings of one name, from the innermost scope outward.
type search struct {
	*analyzer
	reference ast.Column
	qualifier []ast.Ident // the parts before name
	name      string

	candidates []column
	// block and isAlias describe the first candidate.
	block   int
	isAlias bool
	// isCertain is set once the name is certain to have been found, which ends the search.
	isCertain bool
	// crossesCTE is set once the search has left the body of a CTE.
	crossesCTE bool
	// isForward is set if the name may refer to a FROM item that has not been analyzed yet.
	isForward bool
	// items are those that the qualifier matches, or for an unqualified name those that the name matches.
	items []*relation
}

// resolveColumn returns the column that a name means. If that is not certain, its value covers every possibility.
func (a *analyzer) resolveColumn(reference ast.Column) column {
	s := a.searchName(reference, reference.Name.Parts)
	offset := reference.Name.Start
	if !s.isCertain {
		s.addIndirectMeanings()
	}
	if len(s.candidates) == 0 {
		return column{source: noSource}
	}
	found := s.candidates[0]
	for _, other := range s.candidates[1:] {
		if found.isMasked() || other.isMasked() {
			found.value = a.either(offset, found.value, other.value)
		}
		if other.source != found.source {
			found.keySize = 0
		}
	}
	if s.crossesCTE {
		found.value = mix(offset, found.value)
	}
	isOutput := reference.IsWholeItem && reference.Clause == ast.SelectList && reference.Block == s.block
	if len(s.qualifier) == 0 && !isOutput {
		a.addReference(s.block, found, Reference{
			Span: reference.Name.Span, Clause: reference.Clause, IsIndirect: s.isAlias, IsNested: reference.Block != s.block,
		})
	}
	if s.block != reference.Block {
		found.source, found.keySize = noSource, 0
	}
	return found
}

// addReference records reference if it means an exact column of the outermost block.
func (a *analyzer) addReference(block int, found column, reference Reference) {
	if found.group != nil && a.stmt.Query != nil && block == a.stmt.Query.SingleBlock() {
		reference.Origin, reference.Source, reference.group = found.origin, found.source, found.group
		a.result.References = append(a.result.References, reference)
	}
}

func (a *analyzer) searchName(reference ast.Column, parts []ast.Ident) *search {
	last := len(parts) - 1
	s := &search{analyzer: a, reference: reference, qualifier: parts[:last], name: parts[last].Text}
	for scope := range reference.Scope.Chain() {
		a.charge(1)
		if s.isCertain {
			break
		}
		if scope.Block == ast.None {
			s.crossesCTE = true
			continue
		}
		s.searchItems(scope)
		if last == 0 {
			s.searchAliases(scope.Block)
		}
	}
	return s
}

func (s *search) addCandidate(block int, c column) {
	if len(s.candidates) == 0 {
		s.block = block
	}
	s.candidates = append(s.candidates, c)
}

func (s *search) searchItems(scope *ast.Scope) {
	block, state := &s.stmt.Blocks[scope.Block], &s.blocks[scope.Block]
	first := len(s.candidates)
	var searched []*relation
	s.charge(len(block.Items))
	for i := range block.Items {
		mayMatch, isCertain := s.matchQualifier(scope, i, s.qualifier, s.reference.Name.Start)
		if !mayMatch {
			continue
		}
		if i >= len(state.items) { // the name is in a FROM item that precedes this one, or in this one
			s.addCandidate(scope.Block, newWildcard(value{}))
			s.isForward = true
			continue
		}
		item := state.items[i]
		searched = append(searched, item)
		if len(s.qualifier) > 0 || s.mayMatch(block.Items[i].Name.Text, s.name) {
			s.items = append(s.items, item)
		}
		indexes, isExact := s.findNamed(item, s.name)
		for _, index := range indexes {
			s.addCandidate(scope.Block, item.columns[index])
		}
		s.isCertain = s.isCertain || isCertain && isExact
	}
	if merged, isMerged := state.mergedColumns[foldName(s.name)]; isMerged && len(s.qualifier) == 0 && len(s.candidates) > first+1 {
		s.candidates[first].source = merged.source
	}
	if s.isCertain { // a second match in this scope would be an ambiguity error
		return
	}
	for _, item := range searched {
		for _, v := range s.findUnnamed(item, s.name, s.reference.Name.Start) {
			s.addCandidate(scope.Block, newWildcard(v))
		}
	}
}

// matchQualifier reports whether a name with qualifier may refer to an item of scope, and whether it certainly can.
func (a *analyzer) matchQualifier(scope *ast.Scope, index int, qualifier []ast.Ident, offset int) (mayMatch, isCertain bool) {
	block, state := &a.stmt.Blocks[scope.Block], &a.blocks[scope.Block]
	item := &block.Items[index]
	isCertain = scope.Contains(index) && !block.HasReshape && !state.uncertainItems[index]
	if len(qualifier) == 0 {
		return true, isCertain
	}
	name := qualifier[len(qualifier)-1].Text
	if !a.mayMatch(item.Name.Text, name) {
		// SQLite calls a subquery with no alias "(subquery-1)".
		if a.hasUncertainSpelling(name) || a.hasUncertainSpelling(item.Name.Text) || strings.HasPrefix(name, "(") {
			a.uncertainNameAt = offset
		}
		return false, false
	}
	if len(qualifier) > 1 {
		isCertain = isCertain && !item.HasAlias && item.Table != ast.None && a.tables[item.Table].Schema == qualifier[len(qualifier)-2].Text
	}
	return true, isCertain && item.Name.Text == name
}

// searchAliases covers the output aliases of a block. Engines differ in the clauses
// that can see them, and in whether an alias or a column of the same name wins.
func (s *search) searchAliases(block int) {
	state := &s.blocks[block]
	for _, index := range state.aliases[foldName(s.name)] {
		s.charge(1)
		if index == state.currentItem || !s.mayMatch(s.stmt.Blocks[block].Select[index].Alias.Text, s.name) {
			continue
		}
		output, isEvaluated := state.outputByItem[index]
		switch {
		case isEvaluated && (!s.isCertain || state.mayPreferAliases):
			s.isAlias = s.isAlias || len(s.candidates) == 0
			s.addCandidate(block, output)
		case s.isCertain && s.reference.Block == block && (s.reference.Clause == ast.Where || s.reference.Clause == ast.On):
		case isEvaluated && len(s.candidates) == 1 && output.source == s.candidates[0].source:
		default:
			s.unverifiedNames = append(s.unverifiedNames, s.reference.Name)
		}
	}
	if state.mayPreferAliases {
		outputs := state.impliedOutputs[foldName(s.name)]
		s.charge(len(outputs))
		for _, output := range outputs {
			s.addCandidate(block, output)
		}
	}
	if !s.isCertain && s.hasUncertainSpelling(s.name) && len(s.candidates) == 0 {
		s.uncertainNameAt = s.reference.Name.Start
	}
}

// addIndirectMeanings covers a name that is not certain to be a column. It may be a
// whole row, a function of a row, an alias of a key, or a column followed by its attributes.
func (s *search) addIndirectMeanings() {
	name, isUnknown := s.reference.Name, len(s.candidates) == 0
	if isUnknown || s.crossesCTE || s.isForward {
		s.unverifiedNames = append(s.unverifiedNames, s.getUnverifiedName())
	}
	if len(s.qualifier) == 0 {
		for _, item := range s.items {
			if row := s.newRow(name.Start, item); isUnknown || s.RowTypes {
				s.addCandidate(s.reference.Block, column{value: row, source: noSource})
			}
		}
		if s.reference.Indirect {
			s.useKeyAlias()
		}
		return
	}
	for _, item := range s.items {
		if s.reference.Indirect || s.RowTypes && len(item.byName[foldName(s.name)]) == 0 || s.IsView && isUnknown {
			s.useRowImplicitly(item, isUnknown)
		}
	}
	const maxColumnParts = 4 // database.schema.table.column
	for count := min(len(s.qualifier), maxColumnParts); count > 0 && !s.RowTypes; count-- {
		owners := s.searchName(s.reference, name.Parts[:count]).candidates
		pinColumns(name.Start, owners)
		if len(s.items) == 0 {
			s.requireUnmaskedColumns(Computed, name.Start, owners)
		}
	}
}

// getUnverifiedName leaves out a qualifier that is known to be an item, so that a
// misspelled column gets the server's error.
func (s *search) getUnverifiedName() ast.Name {
	name := s.reference.Name
	if len(s.qualifier) > 0 && len(s.items) > 0 && !s.crossesCTE && !s.isForward {
		name.Parts = name.Parts[len(s.qualifier):]
	}
	return name
}

// useKeyAlias covers an unqualified name such as _rowid, which may be any column of any item in scope.
func (s *search) useKeyAlias() {
	for scope := range s.reference.Scope.Chain() {
		if scope.Block == ast.None {
			continue
		}
		for _, item := range s.blocks[scope.Block].items {
			s.useRowImplicitly(item, false)
		}
	}
}

// useRowImplicitly records that the name may read any column of item.
func (s *search) useRowImplicitly(item *relation, isUnknown bool) {
	row := s.newRow(s.reference.Name.Start, item)
	if isUnknown && s.RowTypes && row.isMasked() && s.violation == nil {
		s.violation = &Violation{Origin: row.origin, Use: Computed, Offset: s.reference.Name.Start, UnknownName: &s.reference.Name}
	}
}

// newRow returns the value of a whole row of r.
func (a *analyzer) newRow(offset int, r *relation) value {
	a.charge(len(r.columns))
	row := a.embed(offset, mixColumns(offset, r.columns))
	row.fields = r
	return row
}

// expandStar returns the columns of * or q.*.
func (a *analyzer) expandStar(star ast.Star) []column {
	if len(star.Qualifier) == 0 {
		return a.copyColumns(a.blocks[star.Block].starColumns)
	}
	var columns []column
	matches, isLocal, isCertain := 0, false, false
	for scope := range star.Scope.Chain() {
		a.charge(1)
		if isCertain {
			break
		}
		if scope.Block == ast.None {
			a.unverifiedNames = append(a.unverifiedNames, ast.Name{Parts: star.Qualifier, Span: star.Span})
			continue
		}
		a.charge(len(a.blocks[scope.Block].items))
		for i, item := range a.blocks[scope.Block].items {
			if mayMatch, isExact := a.matchQualifier(scope, i, star.Qualifier, star.Start); mayMatch {
				columns = append(columns, a.copyColumns(item.columns)...)
				matches++
				isLocal, isCertain = scope.Block == star.Block, isCertain || isExact
			}
		}
	}
	if matches == 0 {
		a.unverifiedNames = append(a.unverifiedNames, ast.Name{Parts: star.Qualifier, Span: star.Span})
	}
	if matches != 1 {
		return []column{newWildcard(mixColumns(star.Start, columns))}
	}
	if !isLocal {
		pinColumns(star.Start, columns) // as in evaluateSelectItem
		detachColumns(columns)
	}
	return columns
}

// copyColumns returns a copy of the columns that * includes.
func (a *analyzer) copyColumns(columns []column) []column {
	a.chargeColumns(len(columns))
	return withoutHidden(columns)
}

// detachColumns removes what describes columns only within their own block.
func detachColumns(columns []column) {
	for i := range columns {
		columns[i].source, columns[i].keySize = noSource, 0
	}
}
