package mssql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A column is one column of a result, and how to print it exactly.
type column struct {
	name, typeName string
	variableType   string // of the variable that it is fetched into
	// mayBeJSON is set if it is described as the json type is: as text with jsonCollation.
	mayBeJSON bool
	// bytes is an expression of a value's bytes, and tag one of their [tag].
	// In both, ? stands for the variable.
	bytes, tag string
}

func newTaggedColumn(t tag, variableType, value string) column {
	return column{variableType: variableType, bytes: "CONVERT(varbinary(max), " + value + ")", tag: t.formatLiteral()}
}

func newTextColumn(variableType, text string) column {
	return newTaggedColumn(textTag, variableType, text)
}

// newFloatColumn takes a number's own bits, so the server has no digits to round.
// A float holds every real exactly.
func newFloatColumn(t tag, value string) column {
	return newTaggedColumn(t, "float", "CONVERT(binary(8), CONVERT(float, "+value+"))")
}

// newStyledColumn returns the column for a type whose default text loses something.
func newStyledColumn(typeName, value string) (column, bool) {
	var style int
	switch base, _, _ := strings.Cut(typeName, "("); base {
	case "binary", "varbinary", "image", "timestamp":
		return newTaggedColumn(binaryTag, "varbinary(max)", value), true
	case "float":
		return newFloatColumn(floatTag, value), true
	case "real":
		return newFloatColumn(realTag, value), true
	case "money", "smallmoney":
		style = 2 // 4 decimals, not 2
	case "smalldatetime":
		style = 120 // 2024-02-29 13:14:00
	case "date", "time", "datetime", "datetime2", "datetimeoffset":
		style = 121 // the same, with the type's own fraction and offset
	default:
		return column{}, false
	}
	return newTextColumn(typeName, fmt.Sprintf("CONVERT(nvarchar(64), CONVERT(%s, %s), %d)", typeName, value, style)), true
}

// plainText is the text of a value whose type needs no style.
const plainText = "CONVERT(nvarchar(max), ?)"

// newVariantColumn chooses by the type that each value holds.
func newVariantColumn() column {
	const choose = "CASE CONVERT(nvarchar(128), SQL_VARIANT_PROPERTY(?, 'BaseType'))"
	bytes, tags := choose, choose
	for base := range strings.FieldsSeq("binary varbinary float real money smallmoney smalldatetime date time datetime datetime2 datetimeoffset") {
		c, _ := newStyledColumn(base, "?")
		bytes += "\n  WHEN '" + base + "' THEN " + c.bytes
		tags += "\n  WHEN '" + base + "' THEN " + c.tag
	}
	other := newTextColumn("", plainText)
	return column{variableType: "sql_variant", bytes: bytes + " ELSE " + other.bytes + " END", tag: tags + " ELSE " + other.tag + " END"}
}

// newColumn returns the column for what the server described. A CLR type has a
// schema; any other is a system type.
func newColumn(name, schema, typeName, collation string) (column, error) {
	c, ok := getColumnForType(schema, typeName)
	if !ok {
		return c, &engine.SQLError{
			Message: fmt.Sprintf("column %q has the type %s, which cannot be read", name, typeName),
			Hint:    "Convert it to nvarchar(max) or varbinary(max).",
		}
	}
	c.name, c.typeName = name, typeName
	c.mayBeJSON = strings.HasSuffix(typeName, "varchar(max)") && collation == jsonCollation
	return c, nil
}

const jsonCollation = "Latin1_General_100_BIN2_UTF8"

// useJSONVariables gives each column that may be json that type, since the server
// does not convert json to text implicitly. It reports whether there was one.
func useJSONVariables(columns []column) (isChanged bool) {
	for i, c := range columns {
		if c.mayBeJSON {
			columns[i] = newTextColumn("json", plainText)
			columns[i].name, columns[i].typeName = c.name, "json"
			isChanged = true
		}
	}
	return isChanged
}

func getColumnForType(schema, typeName string) (column, bool) {
	base, size, _ := strings.Cut(typeName, "(")
	// The names become part of a script, so each is known or made of letters.
	switch {
	case schema != "":
		qualified := "[" + schema + "].[" + typeName + "]"
		if schema == "sys" { // hierarchyid, geometry and geography
			qualified = typeName
		}
		return newTextColumn(qualified, "CONVERT(nvarchar(max), ?.ToString())"), isWord(schema) && isWord(typeName)
	case strings.Trim(strings.TrimSuffix(size, ")"), "0123456789, ") != "" && size != "max)":
		return column{}, false
	case slices.Contains([]string{"char", "varchar", "text", "nchar", "nvarchar", "ntext"}, base):
		return newTextColumn("nvarchar(max)", "?"), true // the server converts from the column's code page
	case slices.Contains([]string{"bit", "tinyint", "smallint", "int", "bigint", "decimal", "numeric", "uniqueidentifier", "xml", "json", "vector"}, base):
		return newTextColumn(typeName, plainText), true
	case base == "sql_variant":
		return newVariantColumn(), true
	}
	return newStyledColumn(typeName, "?")
}

func isWord(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}
