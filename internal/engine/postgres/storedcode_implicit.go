package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// An implicitTrigger is what code must use in order to run an operator, a cast,
// a domain's check or an expression in a table's definition.
type implicitTrigger struct {
	Symbol string   // an operator, :: for an explicit cast, the keyword of a write, or empty
	Types  []string // the OIDs of user-defined types, all of which must be involved
	// NeedsConstruction is set if reading a stored value of the type is not enough.
	NeedsConstruction bool
}

type implicitObject struct {
	object  *storedcode.Object
	trigger implicitTrigger
}

type implicitCode []implicitObject

// An operatorKeyword is syntax that the server turns into operators.
type operatorKeyword struct{ keyword, symbols string }

func operatorKeywords() []operatorKeyword {
	return []operatorKeyword{
		{"LIKE", "~~ !~~"}, {"ILIKE", "~~* !~~*"}, {"SIMILAR", "~ !~"}, {"BETWEEN", "< <= > >="}, {"IN", "= <>"}, {"!=", "<>"},
		{"CASE", "="}, {"USING", "="}, {"NATURAL", "="}, {"DISTINCT", "="}, {"NULLIF", "="}, {"CYCLE", "= <>"}, {"CAST", "::"}, {"TREAT", "::"},
	}
}

func (code implicitCode) selectApplicable(ctx context.Context, query storedcode.Querier, usage storedcode.Usage) ([]*storedcode.Object, error) {
	found, err := query(ctx, fmt.Sprintf(reachedTypesQuery, buildArray(usage.Words, "text"), buildArray(usage.Relations, "name")))
	if err != nil {
		return nil, err
	}
	isConstructed := map[string]bool{} // has a key for each type that is involved
	for _, row := range found.Rows {
		isConstructed[row[0].Text] = row[1].Text == "2"
	}
	symbols := append([]string{""}, usage.Words...)
	for _, k := range operatorKeywords() {
		if slices.Contains(usage.Words, lexer.Lower(k.keyword)) {
			symbols = append(symbols, strings.Fields(k.symbols)...)
		}
	}
	// The JSON functions use a type's cast to json.
	if slices.ContainsFunc(usage.Words, func(word string) bool { return strings.Contains(word, "json") }) {
		symbols = append(symbols, "::")
	}
	// These take the type to construct as a value, so it can be any.
	constructsAnyType := slices.ContainsFunc(strings.Fields("array_in domain_in multirange_in range_in record_in pg_input_error_info pg_input_is_valid"),
		func(function string) bool { return slices.Contains(usage.Words, function) })
	var applicable []*storedcode.Object
	for _, candidate := range code {
		lacksType := slices.ContainsFunc(candidate.trigger.Types, func(id string) bool {
			constructed, involved := isConstructed[id]
			return !involved || candidate.trigger.NeedsConstruction && !constructed
		})
		if (!lacksType || constructsAnyType && candidate.trigger.NeedsConstruction) && slices.Contains(symbols, candidate.trigger.Symbol) {
			applicable = append(applicable, candidate.object)
		}
	}
	return applicable, nil
}
