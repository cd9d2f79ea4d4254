package oracle

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/ast"
)

// StoredCode implements [engine.Engine].
func (e Engine) StoredCode() storedcode.Catalog { return codeCatalog{e} }

// codeCatalog implements [storedcode.Catalog]. The validator has refused every
// call that is neither known nor allowed. What remains is the code behind views
// and tables, and functions that look like columns because they need no arguments.
// A key with no schema is in the current schema, or a public synonym.
type codeCatalog struct{ Engine }

// The forms of an Identifier key's reference.
const (
	loneName      = storedcode.Call           // f
	qualifiedName = storedcode.ValueAttribute // package.f, schema.f
)

func (codeCatalog) DescribeStatement(stmt *ast.Statement) *storedcode.Object {
	root := &storedcode.Object{}
	add := func(kind storedcode.Kind, schema, name string, form storedcode.Form, offset int) {
		root.References = append(root.References, storedcode.Reference{
			Key:    storedcode.Key{Kind: kind, Schema: schema, Name: name},
			Schema: schema, Name: name, Form: form, IsUsuallyEmpty: true, Offset: offset,
		})
	}
	for _, table := range stmt.Tables {
		_, schema, name := engine.NameParts(table.Name)
		add(storedcode.Relation, schema, name, 0, table.Name.Start)
	}
	for _, column := range stmt.Columns {
		switch parts := column.Name.Parts; {
		case !column.MayCall:
		case len(parts) == 1:
			add(storedcode.Identifier, "", parts[0].Text, loneName, column.Name.Start)
		default:
			add(storedcode.Identifier, "", parts[0].Text, qualifiedName, column.Name.Start)
			add(storedcode.Identifier, parts[0].Text, parts[1].Text, qualifiedName, column.Name.Start)
		}
	}
	return root
}

// identifierRows lists the code that a name without parentheses could call. It
// counts a synonym unless its target is seen to be harmless, so also one for
// another synonym or over a database link.
const identifierRows = `SELECT k.key_index, ORA_HASH(c.owner||'.'||c.name||' '||c.kind) + 1 AS checksum, 'NAME' AS fact, c.owner, c.name, c.kind,
  CAST(NULL AS VARCHAR2(128)) AS target_owner, CAST(NULL AS VARCHAR2(128)) AS target_name, CAST(NULL AS VARCHAR2(128)) AS target_kind,
  CAST(NULL AS VARCHAR2(128)) AS detail
FROM (%[1]s) k JOIN (
  SELECT owner, object_name AS name, object_type AS kind, owner AS code_owner, object_name AS code_name FROM sys.all_objects
  WHERE object_type <> 'SYNONYM' AND %[2]s
  UNION ALL SELECT y.owner, y.synonym_name, NVL(o.object_type, 'SYNONYM'), o.owner, o.object_name
  FROM (SELECT * FROM sys.all_synonyms WHERE %[3]s) y
  LEFT JOIN sys.all_objects o ON o.owner = y.table_owner AND o.object_name = y.table_name AND y.db_link IS NULL
    AND o.object_type IN ('FUNCTION', 'PACKAGE', 'TYPE', 'TABLE', 'VIEW', 'SEQUENCE', 'PROCEDURE', 'OPERATOR')
) c ON c.owner = k.owner AND c.name = k.name
WHERE c.kind IN ('FUNCTION', 'PACKAGE', 'TYPE', 'SYNONYM') AND NOT (c.owner = 'PUBLIC' AND c.name = 'ORA_DATABASE_NAME')
  AND NOT EXISTS (SELECT 1 FROM sys.all_arguments a WHERE c.kind = 'FUNCTION' AND a.owner = c.code_owner AND a.object_name = c.code_name
    AND a.package_name IS NULL AND a.data_level = 0 AND a.position > 0 AND a.argument_name IS NOT NULL AND a.defaulted = 'N')`

// objectRows lists objects, their dependencies and their policies. A plain table
// and an object that Oracle maintains have the checksum zero.
const objectRows = `SELECT k.key_index, CASE WHEN o.oracle_maintained = 'Y' OR o.object_type = 'TABLE' THEN 0
  ELSE ORA_HASH(o.object_id||TO_CHAR(o.last_ddl_time, 'YYYYMMDDHH24MISS')) + 1 END AS checksum,
  CASE WHEN o.oracle_maintained = 'Y' THEN 'MAINTAINED' ELSE 'OBJECT' END AS fact, o.owner, o.object_name AS name, o.object_type AS kind,
  y.table_owner AS target_owner, y.table_name AS target_name, CAST(NULL AS VARCHAR2(128)) AS target_kind, y.db_link AS detail
FROM (%[1]s) k JOIN (SELECT * FROM sys.all_objects WHERE %[2]s) o ON o.owner = k.owner AND o.object_name = k.name
LEFT JOIN (SELECT * FROM sys.all_synonyms WHERE %[3]s) y ON y.owner = o.owner AND y.synonym_name = o.object_name
WHERE o.object_type IN ('TABLE', 'VIEW', 'SYNONYM', 'FUNCTION', 'PROCEDURE', 'PACKAGE', 'PACKAGE BODY', 'TYPE', 'TYPE BODY', 'OPERATOR')
UNION ALL SELECT k.key_index, ORA_HASH(d.referenced_owner||'.'||d.referenced_name) + 1, 'DEPENDENCY', d.owner, d.name, d.type,
  d.referenced_owner, d.referenced_name, d.referenced_type, d.referenced_link_name
FROM (%[1]s) k JOIN (SELECT * FROM sys.all_dependencies WHERE %[4]s) d ON d.owner = k.owner AND d.name = k.name
WHERE d.type NOT IN ('MATERIALIZED VIEW', 'TRIGGER', 'INDEX', 'SYNONYM') AND d.referenced_type NOT IN ('NON-EXISTENT', 'SEQUENCE')
  AND (d.type <> 'TABLE' OR d.referenced_type IN ('FUNCTION', 'PACKAGE')) AND NOT (d.referenced_owner = 'SYS' AND d.referenced_name = 'STANDARD')
  AND d.owner NOT IN (SELECT username FROM sys.all_users WHERE oracle_maintained = 'Y' AND username <> 'SYSTEM')
UNION ALL SELECT k.key_index, ORA_HASH(p.pf_owner||'.'||p.package||'.'||p.function) + 1, 'POLICY', p.object_owner, p.policy_name, 'POLICY',
  p.pf_owner, NVL(p.package, p.function), 'FUNCTION', NULL
FROM (%[1]s) k JOIN (SELECT * FROM sys.all_policies WHERE %[5]s) p ON p.object_owner = k.owner AND p.object_name = k.name
WHERE p.enable = 'YES' AND p.sel = 'YES'`

// buildRows returns the rows of all keys but those of kind Privileges. Constant
// filters repeat the join's condition, since the dictionary views are slow without them.
func (c codeCatalog) buildRows(keys []storedcode.Key) string {
	var branches []string
	for _, isIdentifier := range []bool{true, false} {
		var keyRows, owners, names []string
		for i, key := range keys {
			if key.Kind == storedcode.Privileges || (key.Kind == storedcode.Identifier) != isIdentifier {
				continue
			}
			keyOwners := []string{c.QuoteText(key.Schema)}
			if key.Schema == "" {
				keyOwners = []string{"SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')", "'PUBLIC'"}
			}
			for _, owner := range keyOwners {
				keyRows = append(keyRows, fmt.Sprintf("SELECT %d AS key_index, %s AS owner, %s AS name FROM sys.dual", i, owner, c.QuoteText(key.Name)))
			}
			owners, names = append(owners, keyOwners...), append(names, c.QuoteText(key.Name))
		}
		if keyRows == nil {
			continue
		}
		filter := func(owner, name string) string {
			return buildInList(owner, owners) + " AND " + buildInList(name, names)
		}
		keyTable, objects, synonyms := strings.Join(keyRows, " UNION ALL "), filter("owner", "object_name"), filter("owner", "synonym_name")
		if isIdentifier {
			branches = append(branches, fmt.Sprintf(identifierRows, keyTable, objects, synonyms))
		} else {
			branches = append(branches, fmt.Sprintf(objectRows, keyTable, objects, synonyms, filter("owner", "name"), filter("object_owner", "object_name")))
		}
	}
	return strings.Join(branches, "\nUNION ALL ")
}

func buildInList(column string, values []string) string {
	const maxListLength = 1000
	var lists []string
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(values))), maxListLength) {
		lists = append(lists, column+" IN ("+strings.Join(chunk, ", ")+")")
	}
	return "(" + strings.Join(lists, " OR ") + ")"
}

func (c codeCatalog) BuildPrecondition(versions []storedcode.KeyVersion) string {
	keys, total := make([]storedcode.Key, len(versions)), int64(0)
	for i, v := range versions {
		keys[i], total = v.Key, total+v.Version
	}
	return fmt.Sprintf("(SELECT NVL(SUM(checksum), 0) FROM (%s)) = %d", c.buildRows(keys), total)
}

// A codeRow is one row of [identifierRows] or [objectRows].
type codeRow struct{ fact, owner, name, kind, targetOwner, targetName, targetKind, link string }

func (c codeCatalog) Load(ctx context.Context, query storedcode.Querier, keys []storedcode.Key) ([]storedcode.Entry, error) {
	entries, rowsByKey := make([]storedcode.Entry, len(keys)), make([][]codeRow, len(keys))
	if sql := c.buildRows(keys); sql != "" {
		found, err := query(ctx, sql)
		if err != nil {
			return nil, err
		}
		for _, cells := range found.Rows {
			index, indexErr := strconv.Atoi(cells[0].Text)
			checksum, checksumErr := strconv.ParseInt(cells[1].Text, 10, 64)
			if indexErr != nil || checksumErr != nil || index < 0 || index >= len(keys) {
				return nil, engine.NewProtocolError("sqlplus", "a description of stored code has no valid index or checksum")
			}
			entries[index].Version += checksum
			rowsByKey[index] = append(rowsByKey[index],
				codeRow{cells[2].Text, cells[3].Text, cells[4].Text, cells[5].Text, cells[6].Text, cells[7].Text, cells[8].Text, cells[9].Text})
		}
	}
	for i, key := range keys {
		entry := &entries[i]
		switch key.Kind {
		case storedcode.Privileges: // PUBLIC may run many packages with side effects
			entry.Objects = []*storedcode.Object{{Type: "any SQL as", Name: "its owner", Hazard: "can commit in an autonomous transaction"}}
		case storedcode.Identifier:
			entry.Objects = buildBareCalls(key, rowsByKey[i])
		default:
			var err error
			if entry.Objects, err = c.loadObjects(ctx, query, rowsByKey[i]); err != nil {
				return nil, err
			}
			entry.IsMissing = len(rowsByKey[i]) == 0
		}
	}
	return entries, nil
}

func buildBareCalls(key storedcode.Key, rows []codeRow) (objects []*storedcode.Object) {
	for _, row := range rows {
		object := storedcode.Object{
			Type: storedcode.ObjectType(strings.ToLower(row.kind)), Schema: row.owner, Name: row.name, Forms: qualifiedName,
			Hazard: "is stored code that runs without parentheses and can commit changes",
			Hint:   "If you mean a column, give its table another alias, and put that before it.",
		}
		if key.Schema == "" && row.kind != "PACKAGE" && row.kind != "TYPE" {
			lone := object
			lone.Forms, lone.Hint = loneName, "If you mean a column, put its table's alias before it."
			objects = append(objects, &lone)
		}
		objects = append(objects, &object)
	}
	return objects
}
