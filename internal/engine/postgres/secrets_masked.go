package postgres

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/redact"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// isMaskedInReply reports whether stmt shows a setting only as a whole cell in
// which the last pass over replies masks the credential. setting holds its name,
// its value and its reset value.
func isMaskedInReply(stmt *ast.Statement, setting []result.Cell) bool {
	isPlain, showsName := classifySettingsRead(stmt)
	if !isPlain || showsName && redact.IsCredentialName(setting[0].Text) {
		return isPlain
	}
	redactor := redact.NewRedactor("")
	return !strings.Contains(setting[0].Text, "passphrase") && !slices.ContainsFunc(setting[1:], func(value result.Cell) bool {
		return value.Text != "" && redactor.MaskText(value.Text) == value.Text
	})
}

// classifySettingsRead reports whether stmt does no computing with the value of a
// setting, and whether it shows each value beside its name.
func classifySettingsRead(stmt *ast.Statement) (isPlain, showsName bool) {
	if stmt.Kind == ast.Show {
		return true, true
	}
	if len(stmt.Blocks) != 2 || len(stmt.Blocks[1].Items) > 1 || stmt.Kind != ast.QueryStatement ||
		slices.ContainsFunc(stmt.Blocks[1].Items, func(item ast.Item) bool { return item.ColumnAliases != nil || item.Function }) {
		return false, false
	}
	showsName = len(stmt.Stars) > 0
	isRenamed := false
	for _, column := range stmt.Columns {
		name := column.Name.Last().Text
		isValue := slices.Contains(strings.Fields("setting boot_val reset_val min_val max_val enumvals"), name)
		if !isPlainColumn(column) && (!isValue || !column.IsWholeItem || column.Clause == ast.GroupBy) {
			return false, false
		}
		showsName = showsName || name == "name" && column.IsWholeItem && column.Clause == ast.SelectList
		isRenamed = isRenamed || column.Alias.Text != ""
	}
	for _, e := range stmt.Exprs {
		if e.Call == nil || !readsSettings(e.Call.Name) {
			continue
		}
		if !slices.ContainsFunc(stmt.Blocks[1].Select, func(item ast.SelectItem) bool { return item.Expr == e }) {
			return false, false
		}
		isRenamed = true // the value is not in a column that the name applies to
	}
	isPlain = !slices.ContainsFunc(stmt.Stars, func(star ast.Star) bool { return !star.IsWholeItem && !star.Implicit })
	return isPlain, showsName && !isRenamed
}
