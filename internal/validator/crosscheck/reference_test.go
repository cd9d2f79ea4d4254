package crosscheck

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	marinoast "github.com/sqlc-dev/marino/ast"
	marino "github.com/sqlc-dev/marino/parser"
	meyerast "github.com/sqlc-dev/meyer/ast"
	meyer "github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/oliphant"
	"github.com/xwb1989/sqlparser"
)

// A reading is what a reference parser finds in a text.
type reading struct {
	writes                     bool // or locks, or is more than one statement
	tables, columns, functions []string
}

// A reference returns nil for a text that it cannot parse.
type reference func(sql string) *reading

var references = map[string][]reference{
	"postgres": {readWithOliphant},
	"mysql":    {readWithMarino, readWithSQLParser},
	"mariadb":  {readWithMarino, readWithSQLParser},
	"sqlite":   {readWithMeyer},
}

func readWithOliphant(sql string) *reading {
	encoded, err := oliphant.ParseToJSON(sql)
	var tree struct {
		Stmts []any `json:"stmts"`
	}
	if err != nil || json.Unmarshal([]byte(encoded), &tree, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil
	}
	r := &reading{writes: len(tree.Stmts) != 1}
	r.addPostgresNode("", tree.Stmts)
	return r
}

func (r *reading) addPostgresNode(kind string, node any) {
	switch kind {
	case "SelectStmt", "ExplainStmt", "VariableShowStmt":
	case "typmods": // the server takes a name there as text, and refuses any other expression
		return
	case "intoClause", "lockingClause":
		r.writes = true
	default:
		r.writes = r.writes || strings.HasSuffix(kind, "Stmt")
	}
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			r.addPostgresNode("", child)
		}
	case map[string]any:
		switch {
		case kind == "RangeVar":
			r.tables = append(r.tables, node["relname"].(string))
		case kind == "ColumnRef":
			r.columns = append(r.columns, lastPostgresName(node["fields"]))
		case kind == "FuncCall" && node["funcformat"] == "COERCE_EXPLICIT_CALL":
			r.functions = append(r.functions, lastPostgresName(node["funcname"]))
		}
		for key, child := range node {
			r.addPostgresNode(key, child)
		}
	}
}

func lastPostgresName(list any) string {
	parts := list.([]any)
	if name, ok := parts[len(parts)-1].(map[string]any)["String"].(map[string]any); ok {
		return name["sval"].(string)
	}
	return "*"
}

func readWithMarino(sql string) *reading {
	stmts, _, err := marino.New().ParseSQL(sql)
	if err != nil || len(stmts) == 0 {
		return nil
	}
	r := &reading{writes: len(stmts) > 1}
	stmts[0].Accept(r)
	return r
}

func (r *reading) Enter(node marinoast.Node) (marinoast.Node, bool) {
	switch n := node.(type) {
	case *marinoast.SelectStmt:
		r.writes = r.writes || n.SelectIntoOpt != nil || n.LockInfo != nil && n.LockInfo.LockType != marinoast.SelectLockNone
	case *marinoast.SetOprStmt, *marinoast.ExplainStmt, *marinoast.ShowStmt:
	case marinoast.StmtNode:
		r.writes = true
	case *marinoast.VariableExpr:
		r.writes = r.writes || n.Value != nil
	case *marinoast.TableName:
		r.tables = append(r.tables, n.Name.O)
	case *marinoast.ColumnNameExpr:
		r.columns = append(r.columns, n.Name.Name.O)
	case *marinoast.FuncCallExpr:
		r.functions = append(r.functions, n.FnName.O)
	}
	return node, false
}

func (*reading) Leave(node marinoast.Node) (marinoast.Node, bool) { return node, true }

// readWithSQLParser judges writes alone, as its lexer is far from the server's.
func readWithSQLParser(sql string) (r *reading) {
	defer func() { _ = recover() }() // it panics on some texts, which it then has not parsed
	stmt, err := sqlparser.ParseStrictDDL(sql)
	if err != nil {
		return nil
	}
	switch stmt := stmt.(type) {
	case *sqlparser.Select:
		return &reading{writes: stmt.Lock != ""}
	case *sqlparser.Union:
		return &reading{writes: stmt.Lock != ""}
	case *sqlparser.ParenSelect, *sqlparser.Show, *sqlparser.OtherRead:
		return &reading{}
	}
	return &reading{writes: true}
}

func readWithMeyer(sql string) *reading {
	stmts, err := meyer.ParseString(sql)
	if err != nil || len(stmts) == 0 {
		return nil
	}
	r := &reading{writes: len(stmts) > 1}
	meyerast.Walk(stmts[0], func(node meyerast.Node) bool {
		switch n := node.(type) {
		case *meyerast.SelectStmt, *meyerast.ExplainStmt:
		case *meyerast.PragmaStmt:
			const takeNames = "table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list foreign_key_check"
			const reports = `application_id auto_vacuum collation_list compile_options data_version encoding freelist_count
				function_list journal_mode module_list page_count page_size pragma_list schema_version user_version`
			name := strings.ToLower(n.Name.Name.Name)
			r.writes = r.writes || !slices.Contains(strings.Fields(takeNames), name) && (n.Value != "" || !slices.Contains(strings.Fields(reports), name))
		case meyerast.Stmt:
			r.writes = true
		case *meyerast.TableRef:
			r.addSQLiteSource(n.Name, n.HasArgs)
		case *meyerast.InExpr:
			r.addSQLiteSource(n.Table, n.HasArgs)
		case *meyerast.QualifiedRef:
			r.columns = append(r.columns, n.Parts[len(n.Parts)-1].Name)
		case *meyerast.FuncCall:
			r.functions = append(r.functions, n.Name.Name)
		}
		return true
	})
	return r
}

func (r *reading) addSQLiteSource(name *meyerast.QualifiedName, called bool) {
	switch {
	case name == nil:
	case called:
		r.functions = append(r.functions, name.Name.Name)
	default:
		r.tables = append(r.tables, name.Name.Name)
	}
}
