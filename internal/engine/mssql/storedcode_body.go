package mssql

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

func (c codeCatalog) describeObject(object *storedcode.Object, database, definition string) {
	switch {
	case object.Type == "safe assembly":
	case object.Type == "assembly":
		object.Type, object.Hazard = "CLR code", "is in an assembly that is not known to be SAFE"
	case definition == "":
		object.Opaque, object.Hint = storedcode.IsUnreadable, definitionHint
	case object.Type == "synonym":
		c.scanDefinition(object, database, "FROM "+definition)
	default:
		c.scanDefinition(object, database, definition)
	}
}

// scanDefinition adds what T-SQL text in a database refers to.
func (c codeCatalog) scanDefinition(object *storedcode.Object, database, text string) {
	body := storedcode.ScanBody(text, c.Describe().SQLRules.Syntax, nil)
	if body == nil {
		object.Opaque = storedcode.CannotBeLexed
		return
	}
	object.Words, object.HasStar, object.ReturnsNoText = body.Words, body.HasStar, body.ReturnsNoText()
	dialect := c.Describe().Dialect()
	for _, name := range body.Names {
		schema, last := name.Qualifier(1), name.Last().Text
		reference := storedcode.Reference{Key: storedcode.Key{Kind: storedcode.Routine}, Schema: schema, Name: last}
		isExecuted := body.HasKey(name.First-1, "EXEC", "EXECUTE") || body.Key(name.First-1) == "=" && body.HasKey(name.First-3, "EXEC", "EXECUTE")
		switch {
		case body.HasKey(name.First, "EXEC", "EXECUTE") && body.Key(name.Next) != "AS":
			object.Opaque = "runs a procedure"
			continue
		case body.HasKey(name.First-1, "FUNCTION", "VIEW"), !name.IsTable && !name.IsCall && !isExecuted:
			continue
		case name.IsTable && len(name.Parts) > 3:
			reference.Name, reference.Schema, reference.Hazard = name.String(), "", validator.ReachesNetwork
		case name.IsTable:
			reference.Key.Kind, reference.Hazard = storedcode.Relation, dialect.FindTableDenial(schema, last)
		}
		if name.IsCall || isExecuted {
			reference.Hazard = cmp.Or(reference.Hazard, dialect.FindFunctionDenial(last))
		}
		schemas := []string{schema}
		switch {
		case reference.Hazard != "":
		case !name.IsTable && schema == "":
			continue
		case isCatalogSchema(schema):
			reference.IsSystem = true
		case schema == "": // the module's own schema comes first
			schemas = slices.Compact([]string{object.Schema, "dbo"})
		default:
			reference.IfMissing = storedcode.IsInvisible
		}
		for _, keySchema := range schemas {
			reference.Key.Database, reference.Key.Schema, reference.Key.Name = cmp.Or(name.Qualifier(2), database), keySchema, last
			object.References = append(object.References, reference)
		}
	}
	if hint := body.FindPhrase("UPDLOCK", "XLOCK", "TABLOCK", "TABLOCKX", "HOLDLOCK", "SERIALIZABLE", "REPEATABLEREAD"); hint != "" {
		object.Hazard = "takes locks that block others, with the hint " + hint
	}
}
