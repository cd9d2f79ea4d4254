package masking

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

const policyOmission = "it may name a table that the policy hides"

// FilterDefinitions returns what may be seen of definitions. visible is the result of [Enforcer.Visible] for whole.
func (g *Enforcer) FilterDefinitions(definitions []engine.Definition, whole, visible *engine.Schema) (filtered []engine.Definition) {
	if g.Policy.IsViewsOnly() {
		return nil
	}
	names := g.newHiddenNames(whole, visible)
	isVisibleTable, isVisibleRoutine, isMaskedColumn := map[engine.RelationName]bool{}, map[engine.RelationName]bool{}, map[string]bool{}
	for _, table := range visible.Tables {
		isVisibleTable[engine.RelationName{Schema: table.Schema, Name: table.Name}] = true
		for _, column := range table.Columns {
			if column.Mask != "" {
				isMaskedColumn[strings.ToLower(column.Name)] = true
			}
		}
	}
	for _, routine := range visible.Routines {
		isVisibleRoutine[engine.RelationName{Schema: routine.Schema, Name: routine.Name}] = true
	}
	literals := redact.LiteralMasker{
		Syntax:         g.Engine.Describe().SQLRules.Syntax,
		IsMaskedColumn: func(name string) bool { return isMaskedColumn[strings.ToLower(name)] },
	}
	for i, definition := range definitions {
		isVisible := isVisibleTable[definition.Object]
		switch definition.Kind {
		case engine.LimitationDefinition:
			filtered = append(filtered, definition)
			continue
		case engine.RoutineDefinition:
			isVisible = isVisibleRoutine[definition.Object]
		}
		if !isVisible {
			continue
		}
		if g.Policy.HidesTables() && names.mayRevealTable(definition) {
			definition.Text, definition.OmissionReason = "", policyOmission
			if definition.Kind != engine.ColumnDefinition && names.isMentioned(definition.Name, definition.Object.Schema, true) {
				definition.Name = "#" + strconv.Itoa(i)
			}
		}
		switch definition.Kind {
		case engine.ColumnDefinition, engine.CheckDefinition, engine.IndexDefinition:
			definition.Text = literals.MaskExpression(definition.Name, definition.Text)
		default:
			definition.Text = literals.MaskStatements(definition.Text)
		}
		filtered = append(filtered, definition)
	}
	return filtered
}

// removeHiddenNames removes from visible the routines and the default expressions that name a hidden
// table. An allow list names only tables, so it allows no routine. It modifies no table of whole.
func (g *Enforcer) removeHiddenNames(whole, visible *engine.Schema) {
	if !g.Policy.HidesTables() {
		return
	}
	names := g.newHiddenNames(whole, visible)
	visible.Routines = slices.DeleteFunc(slices.Clone(whole.Routines), func(routine engine.Routine) bool {
		return g.Policy.IsViewsOnly() || g.Policy.HasAllowList() || names.isMentioned(routine.Name+" "+routine.Signature+" "+routine.Comment, routine.Schema, false)
	})
	for i, table := range visible.Tables {
		for j, column := range table.Columns {
			isCall := strings.Index(column.Default, "(") > 0 && !strings.HasPrefix(column.Default, "'") // such as nextval('payroll_id_seq')
			if !isCall || !names.isMentioned(column.Default, table.Schema, true) {
				continue
			}
			if visible.Tables[i] == table {
				visible.Tables[i] = new(*table)
				visible.Tables[i].Columns = slices.Clone(table.Columns)
			}
			visible.Tables[i].Columns[j].Default = "(not shown)"
		}
	}
}

// hiddenNames finds the names of hidden tables in text of any language, including strings and comments.
type hiddenNames struct {
	*Enforcer
	rules engine.MaskingRules
	// The keys of these are in lower case.
	isHidden        map[string]bool
	irregularNames  []string        // hidden names that are not one identifier
	isVisibleName   map[string]bool // of a table or a column
	isVisibleSource map[string]bool // as table or schema.table
}

func (g *Enforcer) newHiddenNames(whole, visible *engine.Schema) *hiddenNames {
	if !g.Policy.HidesTables() {
		return nil
	}
	n := &hiddenNames{
		Enforcer: g, rules: g.Engine.Describe().Masking,
		isHidden: map[string]bool{}, isVisibleName: map[string]bool{}, isVisibleSource: map[string]bool{},
	}
	isListed := map[engine.RelationName]bool{}
	for _, table := range visible.Tables {
		isListed[engine.RelationName{Schema: table.Schema, Name: table.Name}] = true
		name := strings.ToLower(table.Name)
		n.isVisibleName[name] = true
		n.isVisibleSource[name] = n.isVisibleSource[name] || table.InSearchPath && table.Schema != "" // a logical view has no schema
		n.isVisibleSource[strings.ToLower(table.Schema)+"."+name] = true
		for _, column := range table.Columns {
			n.isVisibleName[strings.ToLower(column.Name)] = true
		}
	}
	for _, table := range whole.Tables {
		if isListed[engine.RelationName{Schema: table.Schema, Name: table.Name}] {
			continue
		}
		name := strings.ToLower(table.Name)
		n.isHidden[name] = true
		if strings.ContainsFunc(name, isNotIdentifierRune) {
			n.irregularNames = append(n.irregularNames, name)
		}
	}
	return n
}

func isNotIdentifierRune(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func (n *hiddenNames) mayRevealTable(definition engine.Definition) bool {
	readsOnlyVisibleTables := true
	switch definition.Kind {
	case engine.ViewDefinition:
		readsOnlyVisibleTables = definition.Text == "" || n.readsOnlyVisibleTables(definition.Text)
	case engine.PolicyDefinition:
		readsOnlyVisibleTables = !strings.Contains(strings.ToUpper(definition.Text), "FROM")
	case engine.TriggerDefinition, engine.RoutineDefinition:
		readsOnlyVisibleTables = false
	}
	// An allow list also hides tables whose names the catalog does not list for this login.
	if !readsOnlyVisibleTables && n.Policy.HasAllowList() {
		return true
	}
	return n.isMentioned(definition.Name+" "+definition.Text, definition.Object.Schema, readsOnlyVisibleTables)
}

func (n *hiddenNames) readsOnlyVisibleTables(sql string) bool {
	dialect := n.Engine.Describe().Dialect()
	if tokens, err := validator.Tokens(dialect, sql); err == nil && tokens[0].Key == "CREATE" { // SQL Server keeps the whole statement
		sql = sql[tokens[max(0, slices.IndexFunc(tokens, func(token lexer.Token) bool { return token.Key == "AS" }))].End:]
	}
	stmt, err := validator.ParseSyntax(dialect, sql)
	return err == nil && !slices.ContainsFunc(stmt.Tables, func(table ast.Table) bool {
		return !n.isVisibleSource[strings.ToLower(table.Name.String())]
	})
}

// isMentioned reports whether text holds a hidden name, alone or inside another such as
// salaries_id_seq. If readsOnlyVisibleTables is set, a name that is also a visible column's is that column.
func (n *hiddenNames) isMentioned(text, defaultSchema string, readsOnlyVisibleTables bool) bool {
	text = strings.ToLower(text)
	unquoted := strings.NewReplacer(`""`, `"`, "``", "`", "]]", "]", "''", "'").Replace(text)
	if slices.ContainsFunc(n.irregularNames, func(name string) bool { return strings.Contains(text, name) || strings.Contains(unquoted, name) }) {
		return true
	}
	text = strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "").Replace(text) + " " + text // with and without quotes
	for dotted := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '.' && isNotIdentifierRune(r) }) {
		schema := defaultSchema
		for name := range strings.SplitSeq(dotted, ".") {
			isBlocked := name != "" && n.Policy.IsBlocked(n.rules, engine.RelationName{Schema: schema, Name: name})
			if n.isVisibleName[name] {
				if !readsOnlyVisibleTables && (n.isHidden[name] || isBlocked && schema != defaultSchema) {
					return true
				}
			} else if isBlocked || n.containsHiddenName(name) {
				return true
			}
			schema = name
		}
	}
	return false
}

// containsHiddenName tests each run of the parts that underscores separate in identifier.
func (n *hiddenNames) containsHiddenName(identifier string) bool {
	const maxPartCount = 32
	parts := strings.Split(identifier, "_")
	for start := range parts {
		for end := start + 1; end <= min(len(parts), start+maxPartCount); end++ {
			if n.isHidden[strings.Join(parts[start:end], "_")] {
				return true
			}
		}
	}
	return false
}
