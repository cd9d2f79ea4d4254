package explain

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// namePattern matches a name that is plain or in any engine's quotes.
const namePattern = `(?:[\pL\pN_$#]+|"(?:[^"]|"")+"|\x60(?:[^\x60]|\x60\x60)+\x60|\[(?:[^\]]|\]\])+\])`

var (
	// Its groups are a function, its argument, a plain column, an operator class and a direction.
	keyPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(?:\(?(lower|upper)\s*\(\s*(` + namePattern + `)\s*\)|(` + namePattern + `)(?:\(\d+\))?)` +
			`(\s+text_pattern_ops)?(?:\s*\b(asc|desc))?\s*`)
	})
	// The statement of an [Advice] is accepted too.
	tablePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*(?:create\s+index\s+(?:concurrently\s+)?(?:` + namePattern + `\s+)?on\s+)?` +
			`(` + namePattern + `(?:\s*\.\s*` + namePattern + `)?)\s*\(`)
	})
	includePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^\s*include\s*\(`) })
)

// parseIndex reads a definition such as orders(customer_id, created_at DESC). Its
// names only select tables and columns of the catalog, and never reach a server.
func parseIndex(text string, tables *catalog.Catalog, rules engine.PlanRules) (x index, err error) {
	const maxDefinitionBytes = 8 << 10
	syntaxError := fault.New(fault.BadArgument, "cannot read the index %.100q", text).
		WithHint("Write a table and its columns, as in orders(customer_id, created_at DESC).")
	if len(text) > maxDefinitionBytes {
		return x, syntaxError
	}
	match := tablePattern().FindStringSubmatch(text)
	if match == nil {
		return x, syntaxError
	}
	if x.table, err = tables.Table(match[1]); err != nil {
		return x, err
	}
	if !canHaveIndexes(x.table) {
		return x, fault.New(fault.BadArgument, "%.100q is a %s, which has no indexes", match[1], cmp.Or(x.table.Kind, "view")).
			WithHint("Name a table that stores the rows.")
	}
	parser := keyParser{rest: text[len(match[0]):], table: x.table, catalog: tables, rules: rules, syntaxError: syntaxError}
	if x.keys, err = parser.parseKeys(); err != nil {
		return x, err
	}
	if clause := includePattern().FindString(parser.rest); clause != "" && rules.HasIncludeClause {
		parser.rest = parser.rest[len(clause):]
		if x.included, err = parser.parseKeys(); err != nil {
			return x, err
		}
	}
	if strings.Trim(parser.rest, "; \t\r\n") != "" {
		return x, syntaxError
	}
	return x, nil
}

type keyParser struct {
	rest        string
	table       *engine.Table
	catalog     *catalog.Catalog
	rules       engine.PlanRules
	syntaxError error
}

// parseKeys reads a list of keys and its closing parenthesis.
func (p *keyParser) parseKeys() (keys []key, err error) {
	for {
		match := keyPattern().FindStringSubmatch(p.rest)
		if match == nil {
			return nil, p.syntaxError
		}
		p.rest = p.rest[len(match[0]):]
		if strings.HasPrefix(strings.TrimSpace(match[0]), "(") { // MySQL's form of a call
			p.rest = strings.TrimPrefix(p.rest, ")")
		}
		column, err := p.catalog.Column(p.table, match[2]+match[3])
		switch {
		case err != nil:
			return nil, err
		case column.Mask != "":
			return nil, fault.New(fault.Policy, "an estimate for an index would depend on the values of the masked column %.100q", column.Name).
				WithHint("Leave the column out of the index.")
		case match[1] != "" && p.rules.FunctionKeyFormat == "":
			return nil, fault.New(fault.BadArgument, "this engine has no index on a call of %s", match[1]).WithHint("Name the column itself.")
		}
		keys = append(keys, key{
			column: findColumn(p.table, column.Name), function: strings.ToLower(match[1]),
			isPattern: match[4] != "", isDescending: strings.EqualFold(match[5], "desc"),
		})

		var isFound bool
		if p.rest, isFound = strings.CutPrefix(p.rest, ")"); isFound {
			return keys, nil
		}
		if p.rest, isFound = strings.CutPrefix(p.rest, ","); !isFound {
			return nil, p.syntaxError
		}
	}
}
