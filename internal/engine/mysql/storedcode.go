package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// StoredCode implements [engine.Engine].
func (e Engine) StoredCode() storedcode.Catalog { return codeCatalog{e} }

// codeCatalog implements [storedcode.Catalog]. A key with no schema is in the
// current database. Each key gets its own subquery, because MariaDB and MySQL 5.7
// open only one object when both its schema and its name are constants.
type codeCatalog struct{ Engine }

const (
	viewHint    = "GRANT SHOW VIEW lets this login read a view's definition."
	routineHint = "Reading a routine's definition needs SHOW_ROUTINE on MySQL 8, or else SELECT on mysql.proc."
)

func (c codeCatalog) DescribeStatement(stmt *ast.Statement) *storedcode.Object {
	root := &storedcode.Object{}
	for _, table := range stmt.Tables {
		if _, schema, name := engine.NameParts(table.Name); !isVirtualSchema(schema) {
			root.References = append(root.References, storedcode.Reference{
				Key:    storedcode.Key{Kind: storedcode.Relation, Schema: schema, Name: name},
				Schema: schema, Name: name, IsUsuallyEmpty: true, IsDescribed: table.Form == ast.Described, Offset: table.Name.Start,
			})
		}
	}
	for _, function := range stmt.Functions {
		_, schema, name := engine.NameParts(function.Name)
		if function.Allowed || function.Known && isBuiltInEverywhere(name) {
			continue
		}
		for _, reference := range listCallReferences("", schema, name, !function.Known) {
			reference.IsUsuallyEmpty, reference.Offset = function.Known, function.Name.Start
			root.References = append(root.References, reference)
		}
	}
	return root
}

// isVirtualSchema reports whether a schema is one in which no user can create a view.
func isVirtualSchema(schema string) bool {
	return strings.EqualFold(schema, "information_schema") || schema == "performance_schema"
}

// isCatalogSchema reports whether a schema comes with the server.
func isCatalogSchema(schema string) bool {
	return isVirtualSchema(schema) || schema == "mysql" || schema == "sys"
}

// listCallReferences returns what a call can run in code of defaultSchema.
func listCallReferences(defaultSchema, schema, name string, mayBeLoadable bool) []storedcode.Reference {
	reference := storedcode.Reference{Key: storedcode.Key{Kind: storedcode.Routine, Schema: schema, Name: name}, Schema: schema, Name: name}
	if schema != "" {
		reference.IfMissing = storedcode.IsInvisible // on MariaDB it may also be in a package
		return []storedcode.Reference{reference}
	}
	reference.Key.Schema = defaultSchema
	if !mayBeLoadable {
		return []storedcode.Reference{reference}
	}
	loadable := reference
	loadable.Key.Kind = storedcode.NativeRoutine
	return []storedcode.Reference{loadable, reference}
}

func (c codeCatalog) quoteSchema(key storedcode.Key) string {
	if key.Schema == "" {
		return "DATABASE()"
	}
	return c.QuoteText(key.Schema)
}

const (
	viewChecksum    = "CRC32(CONCAT_WS(' ',CRC32(view_definition),CRC32(definer),CRC32(security_type)))"
	routineChecksum = "CRC32(CONCAT_WS(' ',CRC32(routine_definition),CRC32(definer),CRC32(security_type),CRC32(sql_mode),created,last_altered))"
)

func (c codeCatalog) buildTableSource(catalogTable string, key storedcode.Key) string {
	return " FROM information_schema." + catalogTable + " WHERE table_schema=" + c.quoteSchema(key) + " AND table_name=" + c.QuoteText(key.Name)
}

func (c codeCatalog) buildRoutineSource(key storedcode.Key) string {
	return " FROM information_schema.routines WHERE routine_schema=" + c.quoteSchema(key) + " AND routine_name=" + c.QuoteText(key.Name)
}

// BuildPrecondition implements [storedcode.Catalog]. A relation's version is zero
// for a base table that the statement names, and otherwise one more than its checksum.
func (c codeCatalog) BuildPrecondition(versions []storedcode.KeyVersion) string {
	var conditions []string
	addSum := func(checksum, source string, expected int64) {
		conditions = append(conditions, fmt.Sprintf("(SELECT COALESCE(SUM(%s),0)%s)=%d", checksum, source, expected))
	}
	for _, v := range versions {
		switch {
		case v.Kind == storedcode.Relation && v.Version == 0:
			// An index hint on a view is an error. This is faster than information_schema, and locks the table's definition.
			conditions = append(conditions, "NOT EXISTS(SELECT 1 FROM "+engine.Qualify(c, v.Schema, v.Name)+" USE INDEX() WHERE 0)")
		case v.Kind == storedcode.Relation, v.Kind == storedcode.NestedRelation:
			addSum(viewChecksum, c.buildTableSource("views", v.Key), v.Version-1)
		case v.Kind == storedcode.Routine:
			addSum(routineChecksum, c.buildRoutineSource(v.Key), v.Version)
		case v.Kind == storedcode.NativeRoutine && v.Version > 0:
			conditions = append(conditions, fmt.Sprintf("NOT EXISTS(SELECT 1 FROM(%s)f WHERE LOWER(name)=%s)",
				listLoadableQueries()[v.Version-1], c.QuoteText(strings.ToLower(validator.Skeleton(v.Name)))))
		case v.Kind == storedcode.Privileges:
			addSum("checksum", " FROM("+privilegeRows+")p", v.Version)
		}
	}
	return strings.Join(conditions, " AND ")
}

// A codeRow is one row of the look-up. Definer is empty unless the object runs as another account.
type codeRow struct {
	kind, schema, name, definer, text, sqlMode string
	checksum                                   int64
}

func buildCodeBranch(index int, checksum, source string, columns ...string) string {
	for i, column := range columns {
		columns[i] = "CONVERT(" + column + " USING utf8mb4)"
	}
	return fmt.Sprintf("SELECT %d,%s,%s%s", index, checksum, strings.Join(columns, ","), source)
}

const (
	runsAsOther = "security_type='DEFINER' AND CAST(definer AS BINARY)<>CAST(CURRENT_USER() AS BINARY)"
	// An administrator can add code to the schemas mysql and sys, so the definer decides.
	isServerDefiner = "definer IN('mysql.sys@localhost','mariadb.sys@localhost')"
	isServerView    = "table_schema IN('mysql','sys') AND " + isServerDefiner
	otherDefiner    = "IF(" + runsAsOther + ",definer,'')"
)

// privilegeRows lists what arbitrary code could do as this login: use a harmful
// privilege, or run the code of another account. The catalog omits what a role
// grants, so any active role counts. MySQL 5.7 has no roles.
const privilegeRows = `SELECT 1 checksum,'PRIVILEGE' kind,'' schema_name,'' name FROM DUAL WHERE EXISTS(
 SELECT 1 FROM information_schema.user_privileges WHERE REPLACE(grantee,'''','')=CURRENT_USER()
 AND privilege_type NOT IN('USAGE','SELECT','SHOW VIEW','SHOW DATABASES','SHOW_ROUTINE','EXECUTE','PROCESS','REPLICATION CLIENT','BINLOG MONITOR','SLAVE MONITOR'))
 /*!80000 OR CURRENT_ROLE()<>'NONE' */ /*M! OR CURRENT_ROLE() IS NOT NULL */
UNION ALL SELECT CRC32(routine_name),'ROUTINE',CONVERT(routine_schema USING utf8mb4),CONVERT(routine_name USING utf8mb4)
 FROM information_schema.routines WHERE NOT(routine_schema IN('mysql','sys') AND ` + isServerDefiner + `) AND ` + runsAsOther + `
UNION ALL SELECT CRC32(table_name),'VIEW',CONVERT(table_schema USING utf8mb4),CONVERT(table_name USING utf8mb4)
 FROM information_schema.views WHERE NOT(` + isServerView + `) AND ` + runsAsOther

func (c codeCatalog) buildCodeQuery(keys []storedcode.Key) string {
	var branches []string
	for i, key := range keys {
		switch key.Kind {
		case storedcode.Relation, storedcode.NestedRelation:
			branches = append(branches,
				// Dolt has no empty index hint, so its tables get a version.
				buildCodeBranch(i, "0", c.buildTableSource("tables", key),
					"IF(table_type LIKE '%VIEW' OR @@version_comment LIKE '%dolt%','OTHER','TABLE')", "table_schema", "table_name", "''", "''", "''"),
				buildCodeBranch(i, viewChecksum, c.buildTableSource("views", key),
					"IF("+isServerView+",'OTHER','VIEW')", "table_schema", "table_name", otherDefiner, "view_definition", "''"))
		case storedcode.Routine, storedcode.NativeRoutine:
			branches = append(branches, buildCodeBranch(i, routineChecksum, c.buildRoutineSource(key),
				"routine_type", "routine_schema", "routine_name", otherDefiner,
				"CONCAT(IF(routine_definition IS NULL,'','readable'),' ',IFNULL(data_type,''),IF("+isEvaluatedOnOpen+",' evaluated',''))", "sql_mode"))
		default:
			branches = append(branches, buildCodeBranch(i, "checksum", " FROM("+privilegeRows+")p", "kind", "schema_name", "name", "''", "''", "''"))
		}
	}
	return strings.Join(branches, "\nUNION ALL ")
}

func parseCodeRows(table *result.Table, keyCount int) ([][]codeRow, error) {
	rowsByKey := make([][]codeRow, keyCount)
	for _, cells := range table.Rows {
		index, indexErr := strconv.Atoi(cells[0].Text)
		checksum, checksumErr := strconv.ParseInt(cells[1].Text, 10, 64)
		if indexErr != nil || checksumErr != nil || index < 0 || index >= keyCount {
			return nil, engine.NewProtocolError("mysql", "a description of stored code has no valid index or checksum")
		}
		rowsByKey[index] = append(rowsByKey[index], codeRow{
			checksum: checksum, kind: cells[2].Text, schema: cells[3].Text, name: cells[4].Text,
			definer: cells[5].Text, text: cells[6].Text, sqlMode: cells[7].Text,
		})
	}
	return rowsByKey, nil
}

func (c codeCatalog) Load(ctx context.Context, query storedcode.Querier, keys []storedcode.Key) ([]storedcode.Entry, error) {
	found, err := query(ctx, c.buildCodeQuery(keys))
	if err != nil {
		return nil, err
	}
	rowsByKey, err := parseCodeRows(found, len(keys))
	if err != nil {
		return nil, err
	}
	var loadable loadableFunctions
	if slices.ContainsFunc(keys, func(key storedcode.Key) bool { return key.Kind == storedcode.NativeRoutine }) {
		if loadable, err = listLoadableFunctions(ctx, query); err != nil {
			return nil, err
		}
	}
	entries := make([]storedcode.Entry, len(keys))
	for i, key := range keys {
		switch rows := rowsByKey[i]; key.Kind {
		case storedcode.Relation, storedcode.NestedRelation:
			entries[i] = c.buildRelationEntry(key, rows)
		case storedcode.Routine:
			if entries[i], err = c.loadRoutineEntry(ctx, query, rows); err != nil {
				return nil, err
			}
		case storedcode.NativeRoutine:
			entries[i] = loadable.buildEntry(key.Name, len(rows) > 0)
		default:
			entries[i] = buildPrivilegesEntry(key, rows)
		}
	}
	return entries, nil
}

func (c codeCatalog) buildRelationEntry(key storedcode.Key, rows []codeRow) storedcode.Entry {
	if key.Kind == storedcode.Relation && len(rows) == 1 && rows[0].kind == "TABLE" {
		return storedcode.Entry{}
	}
	entry := storedcode.Entry{Version: 1, IsMissing: len(rows) == 0, HintIfMissing: "Grant this login SELECT and SHOW VIEW on what the view reads."}
	for _, row := range rows {
		entry.Version += row.checksum
		if row.kind != "VIEW" || isVirtualSchema(row.schema) {
			continue
		}
		view := &storedcode.Object{Type: storedcode.View, Schema: row.schema, Name: row.name, Definer: row.definer}
		if row.text == "" {
			view.Opaque, view.Hint = storedcode.IsUnreadable, viewHint
		} else {
			c.scanDefinition(view, row.text, "")
		}
		entry.Objects = append(entry.Objects, view)
	}
	return entry
}

// loadRoutineEntry reads each body with SHOW CREATE, because information_schema
// removes the escapes from its strings.
func (c codeCatalog) loadRoutineEntry(ctx context.Context, query storedcode.Querier, rows []codeRow) (storedcode.Entry, error) {
	entry := storedcode.Entry{IsMissing: len(rows) == 0, HintIfMissing: routineHint}
	for _, row := range rows {
		entry.Version += row.checksum
		routine := &storedcode.Object{Type: storedcode.ObjectType(strings.ToLower(row.kind)), Schema: row.schema, Name: row.name, Definer: row.definer}
		entry.Objects = append(entry.Objects, routine)
		facts, isEvaluated := strings.CutSuffix(row.text, " evaluated")
		if isEvaluated {
			routine.Forms = storedcode.PlanTimeCall
		}
		readable, returnType, _ := strings.Cut(facts, " ")
		routine.ReturnsNoText = storedcode.IsNonTextType(strings.ToUpper(returnType))
		if readable == "" {
			routine.Opaque, routine.Hint = storedcode.IsUnreadable, routineHint
			continue
		}
		if row.kind != "FUNCTION" && row.kind != "PROCEDURE" || slices.Contains(strings.Split(row.sqlMode, ","), "ORACLE") {
			routine.Opaque = "is a package or uses sql_mode ORACLE, in which calls cannot be told from variables"
			continue
		}
		created, err := query(ctx, "SHOW CREATE "+row.kind+" "+engine.Qualify(c, row.schema, row.name))
		if err != nil {
			return entry, err
		}
		if len(created.Rows) != 1 || len(created.Rows[0]) < 3 || created.Rows[0][2].Text == "" {
			routine.Opaque, routine.Hint = storedcode.IsUnreadable, routineHint
			continue
		}
		c.scanDefinition(routine, created.Rows[0][2].Text, created.Rows[0][1].Text)
	}
	return entry, nil
}

// buildPrivilegesEntry ignores rows for another account, whose privileges the login cannot prove.
func buildPrivilegesEntry(key storedcode.Key, rows []codeRow) storedcode.Entry {
	if key.Name != "" {
		return storedcode.Entry{Objects: []*storedcode.Object{{Type: "any SQL as", Name: key.Name, Hazard: "is its definer, and may have any privilege"}}}
	}
	login := &storedcode.Object{Type: "any SQL as", Name: "CURRENT_USER"}
	entry := storedcode.Entry{Objects: []*storedcode.Object{login}}
	for _, row := range rows {
		entry.Version += row.checksum
		reference := storedcode.Reference{Key: storedcode.Key{Kind: storedcode.Routine, Schema: row.schema, Name: row.name}, Schema: row.schema, Name: row.name}
		switch row.kind {
		case "PRIVILEGE":
			login.Hazard = "has a role, or a global privilege that does more than read"
			continue
		case "VIEW":
			reference.Key.Kind = storedcode.NestedRelation
		}
		login.References = append(login.References, reference)
	}
	return entry
}
