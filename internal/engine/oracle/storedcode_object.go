package oracle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

// harmlessPackages are the packages and types of Oracle's that stored code may use.
const harmlessPackages = `ANYDATA ANYTYPE DBMS_ASSERT DBMS_CRYPTO DBMS_DB_VERSION DBMS_LOB DBMS_OUTPUT DBMS_RANDOM DBMS_ROWID DBMS_STANDARD
	JSON_ARRAY_T JSON_ELEMENT_T JSON_OBJECT_T ODCICONST ODCIDATELIST ODCINUMBERLIST ODCIVARCHAR2LIST PLITBLM SDO_GEOM SDO_GEOMETRY
	SDO_POINT_TYPE SDO_UTIL STANDARD SYS_STUB_FOR_PURITY_ANALYSIS UTL_ENCODE UTL_I18N UTL_MATCH UTL_RAW XMLTYPE`

// sourceQuery reads the text of one object. The dictionary has that of a long view only as a LONG.
const sourceQuery = `SELECT type, line, text FROM sys.all_source WHERE owner = %[1]s AND name = %[2]s AND type <> 'TRIGGER'
UNION ALL SELECT 'VIEW', 1, text_vc FROM sys.all_views WHERE owner = %[1]s AND view_name = %[2]s AND text_length < 4000
ORDER BY 1, 2`

// loadObjects returns the objects of one key.
func (c codeCatalog) loadObjects(ctx context.Context, query storedcode.Querier, rows []codeRow) (objects []*storedcode.Object, err error) {
	// A name in the current schema hides a public synonym.
	hasPrivateObject := slices.ContainsFunc(rows, func(row codeRow) bool { return row.owner != "PUBLIC" })
	for _, row := range rows {
		object := &storedcode.Object{Type: storedcode.ObjectType(strings.ToLower(row.kind)), Schema: row.owner, Name: row.name}
		switch {
		case row.fact == "DEPENDENCY", strings.HasSuffix(row.kind, " BODY"), hasPrivateObject && row.owner == "PUBLIC":
			continue
		case row.fact == "POLICY":
			object.Type, object.References = storedcode.Policy, []storedcode.Reference{newTargetReference(row)}
		case row.kind == "SYNONYM":
			object.References = []storedcode.Reference{newTargetReference(row)}
		case row.fact == "MAINTAINED" && (row.kind == "TABLE" || row.kind == "VIEW"):
			continue
		case row.fact == "MAINTAINED":
			if slices.Contains(strings.Fields(harmlessPackages), row.name) || c.Describe().Dialect().IsKnownFunction(row.name) {
				continue
			}
			object.Hazard = cmp.Or(c.Describe().Dialect().FindFunctionDenial(row.name), "is not among Oracle's packages that are known to only read")
		default:
			for _, dependency := range rows {
				if dependency.fact == "DEPENDENCY" && dependency.owner == row.owner {
					object.References = append(object.References, newTargetReference(dependency))
				}
			}
			if row.kind != "TABLE" && row.kind != "OPERATOR" {
				if err := c.loadSource(ctx, query, object, row.kind); err != nil {
					return nil, err
				}
			}
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// newTargetReference refers to the target of a synonym, a policy or a dependency.
func newTargetReference(row codeRow) storedcode.Reference {
	reference := storedcode.Reference{
		Key:    storedcode.Key{Kind: storedcode.Relation, Schema: row.targetOwner, Name: row.targetName},
		Schema: row.targetOwner, Name: row.targetName,
	}
	if !slices.Contains([]string{"", "TABLE", "VIEW", "SYNONYM"}, row.targetKind) {
		reference.Key.Kind = storedcode.Routine
	}
	switch {
	case row.link != "":
		reference.Hazard = validator.ReachesNetwork
	case row.targetKind == "TABLE", row.targetKind == "", row.targetOwner == "SYS" && reference.Key.Kind == storedcode.Relation:
		// A view may read a table that the login cannot see. Through a synonym, it could not use an invisible target.
	case !slices.Contains(strings.Fields(harmlessPackages), row.targetName) || row.targetOwner != "SYS":
		reference.IfMissing = storedcode.IsInvisible
	}
	return reference
}

func (c codeCatalog) loadSource(ctx context.Context, query storedcode.Querier, object *storedcode.Object, kind string) error {
	found, err := query(ctx, fmt.Sprintf(sourceQuery, c.QuoteText(object.Schema), c.QuoteText(object.Name)))
	if err != nil {
		return err
	}
	var text strings.Builder
	hasBody := false
	for _, row := range found.Rows {
		hasBody = hasBody || row[0].Text != "PACKAGE" && row[0].Text != "TYPE"
		if row[1].Text == "1" {
			text.WriteByte('\n')
		}
		text.WriteString(row[2].Text)
	}
	if kind != "VIEW" {
		object.Type = storedcode.Function
	}
	c.scanSource(object, text.String())
	// A specification that declares no subprogram needs no body.
	declaresCode := text.Len() == 0 || slices.Contains(object.Words, "function") || slices.Contains(object.Words, "procedure")
	if kind != "VIEW" && !hasBody && declaresCode {
		object.Opaque = storedcode.IsUnreadable
	}
	return nil
}

// scanSource finds what the dependencies of PL/SQL or of a view do not show. In a
// query, the server itself rejects DML and COMMIT outside an autonomous transaction.
func (c codeCatalog) scanSource(object *storedcode.Object, text string) {
	body := storedcode.ScanBody(text, c.Describe().SQLRules.Syntax&^lexer.DotLines, lexer.Upper)
	if body == nil {
		object.Opaque = storedcode.CannotBeLexed
		return
	}
	object.Words, object.HasStar = body.Words, body.HasStar
	for _, name := range body.Names {
		last := name.Last().Text
		switch reason := c.Describe().Dialect().FindFunctionDenial(last); {
		case name.IsCall && reason != "":
			object.References = append(object.References, storedcode.Reference{Name: last, Hazard: reason})
		case last == "NEXTVAL":
			object.Hazard = "advances a sequence"
		case name.Qualifier(1) == "DBMS_LOB" && (strings.Contains(last, "FILE") || last == "OPEN"):
			object.References = append(object.References, storedcode.Reference{Schema: "DBMS_LOB", Name: last, Hazard: validator.ReachesFiles})
		case body.Key(name.First-1) == "OPEN" && body.Key(name.Next) == "FOR" && !body.HasKey(name.Next+1, "SELECT", "WITH"):
			object.Opaque = storedcode.RunsDynamicSQL
		}
	}
	switch {
	case body.FindPhrase("EXECUTE IMMEDIATE", "SQL_MACRO") != "":
		object.Opaque = storedcode.RunsDynamicSQL
	case object.Type != storedcode.View && body.FindPhrase("WRAPPED") != "":
		object.Opaque = storedcode.IsUnreadable
	}
	if phrase := body.FindPhrase("PRAGMA AUTONOMOUS_TRANSACTION", "LOCK TABLE", "LANGUAGE JAVA", "LANGUAGE C NAME", "LANGUAGE C LIBRARY",
		"AS LANGUAGE C", "IS LANGUAGE C", "EXTERNAL NAME", "EXTERNAL LIBRARY", "IS EXTERNAL", "MLE MODULE", "MLE LANGUAGE"); phrase != "" {
		object.Hazard = "uses " + phrase + ", whose effects a read-only transaction does not contain"
	}
	if findUnsafeXQuery(text, body.Tokens) >= 0 {
		object.Hazard = unsafeXQueryReason
	}
}
