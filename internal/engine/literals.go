package engine

import "cmp"

// LiteralRules say how an engine writes typed values. An empty field means standard SQL.
type LiteralRules struct {
	True, False string
	// Date and Timestamp are format strings for 2024-01-31 and 2024-01-31 23:59:59.123456.
	Date, Timestamp string
	// OneRowTable is a FROM item that has one row.
	OneRowTable string
}

// OrStandard returns r with the standard form in each empty field.
func (r LiteralRules) OrStandard() LiteralRules {
	return LiteralRules{
		True:        cmp.Or(r.True, "TRUE"),
		False:       cmp.Or(r.False, "FALSE"),
		Date:        cmp.Or(r.Date, "DATE '%s'"),
		Timestamp:   cmp.Or(r.Timestamp, "TIMESTAMP '%s'"),
		OneRowTable: cmp.Or(r.OneRowTable, "(SELECT 1 AS dbcli_n) dbcli_row"),
	}
}
