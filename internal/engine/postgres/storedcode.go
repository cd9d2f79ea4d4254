package postgres

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// StoredCode implements [engine.Engine].
func (Engine) StoredCode() storedcode.Catalog { return codeCatalog{} }

// codeCatalog implements [storedcode.Catalog]. Every login may read the system
// tables that it uses. A call is resolved by name, so one harmful overload
// refuses all calls that could select it.
type codeCatalog struct{}

func (codeCatalog) DescribeStatement(stmt *ast.Statement) *storedcode.Object {
	root := &storedcode.Object{}
	if stmt.Kind == ast.Show {
		return root
	}
	for _, table := range stmt.Tables {
		_, schema, name := engine.NameParts(table.Name)
		root.References = append(root.References, storedcode.Reference{
			Key:    storedcode.Key{Kind: storedcode.Relation, Schema: schema, Name: name},
			Schema: schema, Name: name, IsUsuallyEmpty: true, Offset: table.Name.Start,
		})
	}
	addRoutine := func(schema, name string, form storedcode.Form, isUsuallyEmpty bool, offset int) {
		reference := newRoutineReference(schema, name, form)
		reference.NeedsSearchPath, reference.IsUsuallyEmpty, reference.Offset = schema == "", isUsuallyEmpty, offset
		root.References = append(root.References, reference)
	}
	for _, function := range stmt.Functions {
		_, schema, name := engine.NameParts(function.Name) // pg_catalog can hold user-defined overloads too
		addRoutine(schema, name, storedcode.Call, function.Known, function.Name.Start)
	}
	hasFunctionItem := slices.ContainsFunc(stmt.Blocks, func(block ast.Block) bool {
		return slices.ContainsFunc(block.Items, func(item ast.Item) bool { return item.Function })
	})
	for _, column := range stmt.Columns {
		switch name := column.Name; {
		case column.Field, hasFunctionItem && len(name.Parts) > 1:
			addRoutine("", name.Last().Text, storedcode.ValueAttribute, !column.MayCall, name.Start)
		case len(name.Parts) > 1:
			addRoutine("", name.Last().Text, storedcode.RowAttribute, true, name.Start)
		}
	}
	root.References = append(root.References, storedcode.Reference{Key: storedcode.Key{Kind: storedcode.Implicit}, IsUsuallyEmpty: true})
	root.Words = listStatementWords(stmt)
	return root
}

func newRoutineReference(schema, name string, form storedcode.Form) storedcode.Reference {
	return storedcode.Reference{Key: storedcode.Key{Kind: storedcode.Routine, Name: name}, Schema: schema, Name: name, Form: form}
}

// listStatementWords returns the words that can select an operator, a cast or a
// type. A table's name counts only if a value of its row type may be constructed.
func listStatementWords(stmt *ast.Statement) (words []string) {
	constructsRows := slices.ContainsFunc(stmt.Stars, func(star ast.Star) bool { return !star.IsWholeItem && star.Qualifier != nil })
	for _, token := range stmt.Tokens {
		if token.Kind == lexer.Symbol || slices.ContainsFunc(operatorKeywords(), func(k operatorKeyword) bool { return k.keyword == token.Key }) {
			words = append(words, lexer.Lower(token.Key))
		}
		constructsRows = constructsRows || strings.HasPrefix(token.Key, "ARRAY")
	}
	for _, function := range stmt.Functions {
		words = append(words, strings.ToLower(function.Name.Last().Text))
	}
	for _, name := range stmt.Types {
		words = append(words, strings.ToLower(name.Last().Text))
	}
	isItem := map[string]bool{}
	for _, table := range stmt.Tables {
		isItem[table.Name.Last().Text], isItem[table.Alias.Text] = true, true
	}
	for _, column := range stmt.Columns {
		constructsRows = constructsRows || isItem[column.Name.Last().Text]
		if column.Field || len(column.Name.Parts) > 1 {
			words = append(words, strings.ToLower(column.Name.Last().Text))
		}
	}
	for _, table := range stmt.Tables {
		if constructsRows {
			words = append(words, strings.ToLower(table.Name.Last().Text))
		}
	}
	return words
}

// A codeRow is one row of the look-up: an object, or only a part of a key's version.
type codeRow struct {
	KeyIndex         int
	Version          int64
	Type             *storedcode.ObjectType // nil if the row describes no object
	Schema, Name, ID string
	Facts            codeFacts
	References       []treeReference
}

func (codeCatalog) Load(ctx context.Context, query storedcode.Querier, keys []storedcode.Key) ([]storedcode.Entry, error) {
	found, err := query(ctx, buildCodeQuery(keys))
	if err != nil {
		return nil, err
	}
	entries := make([]storedcode.Entry, len(keys))
	for i, key := range keys {
		entries[i].IsAbsent = key.Kind == storedcode.NestedRelation // until it has a row
	}
	var implicit implicitCode
	for _, cells := range found.Rows {
		var row codeRow
		err := json.Unmarshal([]byte(cells[0].Text), &row, json.MatchCaseInsensitiveNames(true))
		if err != nil || row.KeyIndex < 0 || row.KeyIndex >= len(keys) {
			return nil, engine.NewProtocolError("psql", "a description of stored code is not the expected JSON")
		}
		entry := &entries[row.KeyIndex]
		entry.Version += row.Version
		entry.IsAbsent = false
		if row.Type == nil {
			continue
		}
		object := row.buildObject()
		if keys[row.KeyIndex].Kind == storedcode.Implicit {
			if len(object.References) == 0 && object.Hazard == "" {
				continue
			}
			implicit = append(implicit, implicitObject{object, row.Facts.Trigger})
			entry.SelectApplicable = implicit.selectApplicable
		}
		entry.Objects = append(entry.Objects, object)
	}
	return entries, nil
}

func (codeCatalog) BuildPrecondition(versions []storedcode.KeyVersion) string {
	var conditions []string
	addSum := func(rows string, total int64) {
		if total == 0 { // faster to plan
			conditions = append(conditions, "NOT EXISTS("+rows+")")
		} else {
			conditions = append(conditions, fmt.Sprintf("(SELECT pg_catalog.sum(version)::int8 FROM(%s)r(version))=(%d)::int8", rows, total))
		}
	}
	for _, v := range versions {
		switch v.Kind {
		case storedcode.Relation:
			conditions = append(conditions, fmt.Sprintf("%s=(%d)::int8", buildRelationVersion(quoteRelation(v.Key)), v.Version))
		case storedcode.Implicit:
			if v.Version != 0 {
				addSum(implicitVersionRows, v.Version)
				continue
			}
			for branch := range strings.SplitSeq(implicitVersionRows, "\nUNION ALL ") { // a union takes twice as long to plan
				_, source, _ := strings.Cut(branch, "FROM pg_catalog.")
				addSum("SELECT FROM pg_catalog."+source, 0)
			}
		case storedcode.Privileges:
			addSum("SELECT version FROM("+buildPrivilegeRows(v.Name)+")p", v.Version)
		default:
		}
	}
	if names, total := storedcode.SumVersions(versions, storedcode.Routine); names != nil {
		addSum("SELECT "+routineVersion+" FROM pg_catalog.pg_proc p WHERE proname=ANY("+buildArray(names, "name")+")AND p.oid>="+firstUserOID, total)
	}
	if names, total := storedcode.SumVersions(versions, storedcode.NestedRelation); names != nil {
		addSum("SELECT "+relationNameVersion+" FROM pg_catalog.pg_class c WHERE relname=ANY("+buildArray(names, "name")+")", total)
	}
	if ids, total := storedcode.SumVersions(versions, storedcode.RelationID); ids != nil {
		addSum(fmt.Sprintf(relationVersionRows, "ANY("+buildArray(ids, "oid")+")"), total)
	}
	return strings.Join(conditions, " AND ")
}

func quoteRelation(key storedcode.Key) string {
	return Engine{}.QuoteText(engine.Qualify(Engine{}, key.Schema, key.Name))
}

func buildArray(values []string, elementType string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = Engine{}.QuoteText(value)
	}
	return "ARRAY[" + strings.Join(quoted, ",") + "]::pg_catalog." + elementType + "[]"
}

// buildCodeQuery returns one query that loads all keys, as rows of [codeRow].
func buildCodeQuery(keys []storedcode.Key) string {
	var branches []string
	values := map[storedcode.Kind][]string{}
	for i, key := range keys {
		switch index := strconv.Itoa(i); key.Kind {
		case storedcode.Implicit:
			branches = append(branches, strings.ReplaceAll(implicitBranch, "KEY_INDEX", index))
		case storedcode.Privileges:
			branches = append(branches, fmt.Sprintf(privilegesBranch, index, buildPrivilegeRows(key.Name), buildRoleName(key.Name)))
		case storedcode.Relation:
			values[key.Kind] = append(values[key.Kind], "("+index+","+quoteRelation(key)+")")
		default:
			values[key.Kind] = append(values[key.Kind], "("+index+","+Engine{}.QuoteText(key.Name)+")")
		}
	}
	for _, branch := range []struct {
		kind storedcode.Kind
		sql  string
	}{
		{storedcode.Relation, fmt.Sprintf(relationBranch, buildRelationVersion("k.name"))},
		{storedcode.NestedRelation, nestedRelationBranch},
		{storedcode.RelationID, fmt.Sprintf(relationIDBranch, fmt.Sprintf(relationVersionRows, "k.name::pg_catalog.oid"))},
		{storedcode.Routine, routineBranch},
	} {
		if rows := values[branch.kind]; rows != nil {
			branches = append(branches, "WITH k(index,name)AS(VALUES"+strings.Join(rows, ",")+")"+branch.sql)
		}
	}
	return fmt.Sprintf(codeQuery, "("+strings.Join(branches, ")UNION ALL(")+")")
}
