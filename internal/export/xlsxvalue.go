package export

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A columnKind is the spreadsheet type that a column's values take where they can.
type columnKind int

const (
	textKind    columnKind = iota
	decimalKind            // exact numbers, integers included
	floatKind
	booleanKind
	timestampKind // dates included
	dynamicKind   // a SQLite expression, which has no declared type
)

// classifyType reads a type name such as "numeric(10,2)" or "timestamp with time zone".
func classifyType(typeName string) columnKind {
	name := strings.ToLower(typeName)
	if end := strings.IndexAny(name, " ("); end >= 0 {
		name = name[:end]
	}
	switch name {
	case "int", "integer", "tinyint", "smallint", "mediumint", "bigint", "int2", "int4", "int8", "year",
		"decimal", "numeric", "number", "money", "smallmoney":
		return decimalKind
	case "real", "float", "double", "float4", "float8", "binary_float", "binary_double":
		return floatKind
	case "bool", "boolean":
		return booleanKind
	case "date", "timestamp", "timestamptz", "datetime", "datetime2", "smalldatetime", "datetimeoffset":
		return timestampKind
	case "any":
		return dynamicKind
	}
	return textKind
}

// A sheetValue is the content of one cell.
type sheetValue struct {
	value        any    // a string, a float64 or a bool
	numberFormat string // empty for the default
	warning      string // how value differs from the database's, if it does
}

// convertValue returns text as a value of kind, or as text if that would change it.
func convertValue(kind columnKind, text string) sheetValue {
	if kind == decimalKind || kind == floatKind || kind == dynamicKind {
		if number, ok := convertNumber(kind, text); ok {
			return number
		}
	}
	if kind == timestampKind || kind == dynamicKind {
		if timestamp, ok := convertTimestamp(text); ok {
			return timestamp
		}
	}
	if kind == booleanKind {
		if value, err := strconv.ParseBool(text); err == nil {
			return sheetValue{value: value}
		}
	}
	replaced := replaceControlChars(text)
	if replaced != text {
		return sheetValue{value: replaced, warning: "XLSX cannot hold control characters, so they became symbols such as ␀; csv and jsonl keep them."}
	}
	return sheetValue{value: text}
}

func convertNumber(kind columnKind, text string) (_ sheetValue, ok bool) {
	const maxDigits = 15 // a spreadsheet rounds to this many
	const maxScale = 30  // of a number format
	mantissa, _, hasExponent := strings.Cut(strings.ToLower(strings.TrimPrefix(text, "-")), "e")
	whole, fraction, hasPoint := strings.Cut(mantissa, ".")
	digits := whole + fraction
	hasLeadingZero := len(whole) > 1 && whole[0] == '0'
	if strings.Trim(digits, "0123456789") != "" || hasLeadingZero || kind == dynamicKind && (whole == "" || hasExponent && !hasPoint) {
		return sheetValue{}, false
	}
	number, err := strconv.ParseFloat(text, 64)
	significantDigits := strings.Trim(digits, "0")
	if err != nil || significantDigits != "" && math.Abs(number) < 1e-307 {
		return sheetValue{}, false
	}
	// A float is approximate already, and is of more use rounded than as text.
	isFloat := kind == floatKind || kind == dynamicKind && hasPoint
	switch {
	case isFloat && len(significantDigits) > maxDigits:
		return sheetValue{value: number, warning: "A spreadsheet rounds floats to 15 digits; cast a column to text to keep every digit."}, true
	case isFloat:
		return sheetValue{value: number}, true
	case len(significantDigits) > maxDigits || len(whole) > maxDigits || len(fraction) > maxScale:
		return sheetValue{}, false
	case hasExponent:
		return sheetValue{value: number}, true
	case fraction == "":
		return sheetValue{value: number, numberFormat: "0"}, true // the default shows 12 digits as 1.2E+11
	}
	return sheetValue{value: number, numberFormat: "0." + strings.Repeat("0", len(fraction))}, true
}

func convertTimestamp(text string) (_ sheetValue, ok bool) {
	const (
		// Spreadsheets disagree on the serial numbers before 1900-03-01.
		minSerial, unixEpochSerial, maxSerial = 61, 25569, 2958465.99999999
		secondsPerDay                         = 24 * 60 * 60
	)
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		return sheetValue{}, false
	}
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range [...]string{time.DateOnly, time.DateTime, time.DateTime + "Z07", time.DateTime + "Z07:00", time.DateTime + " Z07:00"} {
		parsed, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		serial := unixEpochSerial + (float64(parsed.Unix())+float64(parsed.Nanosecond())/1e9)/secondsPerDay
		converted := sheetValue{value: serial, numberFormat: "yyyy-mm-dd"}
		if layout != time.DateOnly {
			converted.numberFormat += " hh:mm:ss"
		}
		if parsed.Nanosecond() != 0 {
			converted.numberFormat += ".000"
		}
		if len(layout) > len(time.DateTime) {
			converted.numberFormat += ` "UTC"`
		}
		if parsed.Nanosecond()%int(time.Millisecond) != 0 {
			converted.warning = "A spreadsheet rounds times to milliseconds; cast a column to text to keep every digit."
		}
		return converted, serial >= minSerial && serial <= maxSerial
	}
	return sheetValue{}, false
}

// replaceControlChars replaces the characters that XML forbids with their Unicode control pictures.
func replaceControlChars(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < ' ' && r != '\t' && r != '\n' && r != '\r':
			return '␀' + r
		case r == 0xFFFE || r == 0xFFFF:
			return utf8.RuneError
		}
		return r
	}, text)
}
