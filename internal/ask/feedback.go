package ask

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// errorWords are what databases say about a statement, rather than about its data.
const errorWords = `a aggregate aggregated allowed ambiguous ambiguously an and any appear are argument arguments arithmetic as at be because
	between bigint boolean bound built-in by call calls can cannot cast character check clause clauses coalesce collation column columns
	contained contains conversion convert converting could data datatypes date datetime defined denied derived distinct divide division divisor
	does doesn't double each either entry equal error exist expected expression expressions failed field for found from from-clause function
	functional functionally functions group has have having identifier illegal in incompatible inconsistent incorrect input int integer interval
	invalid is it its join json keyword list malformed manual match matched missing misuse more multi-part must name near nested no non-integer
	nonaggregated not number numeric nvarchar object of on one only operand operator or ora order out overflow parameter permission precision
	query range recognized reference relation result return returned returns row rows select should single-row sql string subquery such syntax
	table text than that the this time timestamp to type types unable union unique unknown use used value varchar varying view when where which
	window with without wrong you your zero`

// removeValues returns what can be told of a database's error without telling
// a cell. Any error may quote one, in any form, so only what is known passes:
// the words of errorWords, and names that the model wrote itself. The database's
// detail and hint, and all numbers, are left out.
func removeValues(serverError *engine.SQLError, sql string) string {
	const wordPattern, maxMessageBytes = `[\pL\pN_$#@]+(?:[-'.][\pL\pN_$#@]+)*`, 1000
	vocabulary := strings.Fields(errorWords)
	// A literal is left out: an error that repeats it says that some cell holds it.
	code := regexp.MustCompile(`'[^']*'|["\x60\[\]]`).ReplaceAllString(strings.ToLower(sql), "")
	names := regexp.MustCompile(`[\pL_][\pL\pN_$#]*`).FindAllString(code, -1)
	isName := func(text string) bool {
		return !slices.ContainsFunc(strings.Split(strings.ToLower(text), "."), func(part string) bool { return !slices.Contains(names, part) })
	}

	var kept []string
	switch serverError.Missing {
	case engine.MissingTable:
		kept = append(kept, "(unknown table)")
	case engine.MissingColumn:
		kept = append(kept, "(unknown column)")
	}
	tokens := regexp.MustCompile(wordPattern + `|"[^"]*"|'[^']*'|\S`)
	for _, token := range tokens.FindAllString(serverError.Message[:min(len(serverError.Message), maxMessageBytes)], -1) {
		switch quoted := token[0] == '"' || token[0] == '\''; {
		case quoted && (len(token) < 3 || !isName(token[1:len(token)-1])):
			// A value can hold quotes, so there is no telling where it ends.
			return joinTokens(append(kept, "… (the rest may quote data, and is withheld)"))
		case quoted || isName(token) || slices.Contains(vocabulary, strings.ToLower(token)) || strings.Trim(token, "():,=<>") == "":
			kept = append(kept, token)
		case len(kept) == 0 || kept[len(kept)-1] != "…":
			kept = append(kept, "…")
		}
	}
	return joinTokens(kept)
}

func joinTokens(tokens []string) string {
	return strings.NewReplacer(" :", ":", " ,", ",").Replace(strings.Join(tokens, " "))
}
