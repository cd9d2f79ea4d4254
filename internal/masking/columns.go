package masking

import (
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/policy"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// A typeClass says what kind of value a column's type can hold.
type typeClass int

const (
	anyValue typeClass = iota // text, bytes, JSON, a UUID, or an unknown type
	number
	flagOrTime
)

// classifyType goes by the first word of any engine's name for a type.
func classifyType(typeName string) typeClass {
	name := strings.ToLower(typeName)
	if name == "bit" || name == "bit(1)" || name == "number(1)" {
		return flagOrTime
	}
	if end := strings.IndexAny(name, "([ "); end >= 0 {
		name = name[:end]
	}
	switch name {
	case "bool", "boolean", "tinyint", "enum", "set", "date", "datetime", "datetime2", "smalldatetime", "datetimeoffset",
		"time", "timetz", "timestamp", "timestamptz", "interval", "year":
		return flagOrTime
	case "smallint", "mediumint", "int", "integer", "bigint", "int2", "int4", "int8", "numeric", "decimal", "number",
		"real", "float", "double", "binary_float", "binary_double", "money", "smallmoney":
		return number
	}
	return anyValue
}

// isCredentialName is [redact.IsCredentialName], computed once for each name.
func (s *accessResolver) isCredentialName(name string) bool {
	isCredential, isKnown := s.credentialNames[name]
	if !isKnown {
		isCredential = redact.IsCredentialName(name)
		s.credentialNames[name] = isCredential
	}
	return isCredential
}

// getMaskByName returns the mask that a rule or a credential's name gives a column of a
// table with the given names. If isExempt is true, the column inherits no other mask.
func (s *accessResolver) getMaskByName(tableNames []engine.RelationName, column engine.Attribute) (mask policy.Mask, isExempt bool) {
	if rule, hasRule := s.Policy.FindMask(s.rules, tableNames, column.Name); hasRule || !s.Policy.MasksCredentials() {
		return rule.Mask, rule.IsExempt
	}
	if !s.isCredentialName(column.Name) {
		return policy.MaskNone, false
	}
	if class := classifyType(column.Type); class == anyValue || class == number && redact.IsNumericCredentialName(column.Name) {
		return policy.MaskCredential, false
	}
	return policy.MaskNone, false
}

// getSystemMask returns the mask of a system relation's column, which no rule can lift.
func (s *accessResolver) getSystemMask(table engine.RelationName, column string) policy.Mask {
	switch name := table.String() + "." + column; {
	case s.Policy.HasProtections() && s.rules.SampleColumns.Contains(name), s.Policy.IsStrict() && s.rules.DistributionColumns.Contains(name):
		return policy.MaskWithheld
	case s.rules.CredentialColumns.Contains(name):
		return policy.MaskRedact
	}
	return policy.MaskNone
}

// applyColumnRules adds the masks that a column has by its name, by a foreign key, or
// by being computed from a masked column.
func (s *accessResolver) applyColumnRules(ctx context.Context, x *tableAccess) error {
	isExempt := s.applyMasksByName(x)
	if err := s.inheritReferencedMasks(ctx, x, isExempt); err != nil {
		return err
	}
	s.maskComputedColumns(x, isExempt)
	return nil
}

// applyMasksByName returns, for each column, whether a rule exempts it from inherited masks.
func (s *accessResolver) applyMasksByName(x *tableAccess) []bool {
	names, isExempt := x.getNames(), make([]bool, len(x.Columns))
	for i, column := range x.Columns {
		var mask policy.Mask
		mask, isExempt[i] = s.getMaskByName(names, column)
		switch isPseudocolumn := column.Hidden && column.Type == "" && !column.Text; {
		case isExempt[i]:
			x.masks[i] = policy.MaskNone
		case !isPseudocolumn: // table.* does not mean the likes of ctid
			x.masks[i] = combineMasks(x.masks[i], mask)
		}
		if x.System {
			x.masks[i] = max(x.masks[i], s.getSystemMask(x.RelationName, column.Name))
		}
		x.hasCredentialName = x.hasCredentialName || s.isCredentialName(column.Name)
	}
	return isExempt
}

func (s *accessResolver) maskComputedColumns(x *tableAccess, isExempt []bool) {
	for hasChanged := true; hasChanged; {
		hasChanged = false
		for i, column := range x.Columns {
			if column.Computed && x.masks[i] == policy.MaskNone && !isExempt[i] && s.readsMaskedColumn(x, column.Expression) {
				x.masks[i], hasChanged = policy.MaskWithheld, true
			}
		}
	}
}

// readsMaskedColumn reports whether a computed column's expression may read a masked column.
func (s *accessResolver) readsMaskedColumn(x *tableAccess, expression string) bool {
	tokens, err := validator.Tokens(s.Engine.Describe().Dialect(), expression)
	if err != nil || expression == "" {
		return x.hasMasks()
	}
	for i, token := range tokens {
		name, isName := getIdentifier(expression, token)
		if isName && tokens[i+1].Key != "(" &&
			(x.hasMaskedColumn(name) || token.Kind == lexer.QuotedName && s.getUnlistedMask(x, name) != policy.MaskNone) {
			return true
		}
	}
	return false
}

// getIdentifier returns the text of a token in sql, without quotes, if it can be a name.
func getIdentifier(sql string, token lexer.Token) (name string, isName bool) {
	name = sql[token.Start:token.End]
	if token.Kind == lexer.QuotedName {
		name, _ = lexer.Unquote(name)
	}
	return name, token.Kind == lexer.Word || token.Kind == lexer.QuotedName
}

// hasMaskedColumn reports whether a masked column has name, in any letter case.
func (x *tableAccess) hasMaskedColumn(name string) bool {
	for i, mask := range x.masks {
		if mask != policy.MaskNone && strings.EqualFold(x.Columns[i].Name, name) {
			return true
		}
	}
	return false
}

// getUnlistedMask returns the mask of a column that the catalog hides from this login.
func (s *accessResolver) getUnlistedMask(x *tableAccess, name string) policy.Mask {
	if slices.ContainsFunc(x.Columns, func(c engine.Attribute) bool { return strings.EqualFold(c.Name, name) }) {
		return policy.MaskNone
	}
	mask, _ := s.getMaskByName(x.getNames(), engine.Attribute{Name: name})
	return mask
}
