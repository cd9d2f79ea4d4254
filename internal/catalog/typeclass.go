package catalog

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// A typeClass groups the column types whose values can equal each other.
type typeClass int

const (
	unknownType typeClass = iota // a domain, or no type at all
	numberType
	textType
	uuidType
	binaryType
	nonKeyType
)

func classifyType(name string) typeClass {
	if strings.HasSuffix(name, "[]") {
		return nonKeyType
	}
	for _, word := range words.Split(truncate(name, maxNameBytes)) {
		switch word {
		case "int", "integer", "bigint", "smallint", "mediumint", "tinyint", "numeric", "decimal", "number":
			return numberType
		case "text", "char", "character", "varchar", "nchar", "nvarchar", "citext", "enum":
			return textType
		case "uuid", "uniqueidentifier":
			return uuidType
		case "binary", "varbinary", "bytea", "raw", "blob":
			return binaryType
		case "bool", "boolean", "bit", "json", "jsonb", "xml", "float", "double", "real", "timestamp", "datetime", "clob":
			return nonKeyType
		}
	}
	return unknownType
}

func areTypesCompatible(a, b *engine.Column) bool {
	first, second := classifyType(a.Type), classifyType(b.Type)
	return first != nonKeyType && second != nonKeyType && (first == second || first == unknownType || second == unknownType)
}
