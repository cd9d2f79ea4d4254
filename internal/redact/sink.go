package redact

import (
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
	"github.com/dbcli-mcp/dbcli-mcp/internal/words"
)

// The last words of the column names of a name/value table.
const (
	nameColumnWords  = "name key k path param parameter variable option property attribute field code"
	valueColumnWords = "value val v setting default"
)

// A Sink masks the credentials in rows, and passes the rows on.
type Sink struct {
	next     result.RowSink
	redactor *Redactor
	source   Source

	columns     []sinkColumn
	nameIndexes []int // of the columns that name each row's value
}

type sinkColumn struct {
	name     string
	class    nameClass
	isValue  bool // it is the value of a name/value row
	isExempt bool
	isHashed bool
	isMasked bool
}

// NewSink returns a Sink that writes to next.
func NewSink(next result.RowSink, redactor *Redactor, source Source) *Sink {
	return &Sink{next: next, redactor: redactor, source: source}
}

// SetColumns implements [result.RowSink].
func (s *Sink) SetColumns(columns []result.Column) error {
	s.columns, s.nameIndexes = make([]sinkColumn, len(columns)), nil
	var valueIndexes []int
	for i, column := range columns {
		c := &s.columns[i]
		c.name, c.isHashed = column.Name, column.IsHashed
		c.isExempt = column.IsShownByRule || s.source.CountAliases[strings.ToLower(column.Name)]
		if slices.Contains(s.source.CredentialIndexes, i) || slices.Contains(s.source.CredentialIndexes, i-len(columns)) {
			c.class = secretName
		}
		isOrdinaryAlias := s.source.HasTokenAlias && !s.source.FiltersByCredentialName && strings.EqualFold(column.Name, "token")
		if isOrdinaryAlias || !isIdentifier(column.Name) {
			continue
		}
		c.class = max(c.class, classifyName(column.Name))
		switch {
		case endsInWord(valueColumnWords, column.Name):
			valueIndexes = append(valueIndexes, i)
		case endsInWord(nameColumnWords, column.Name):
			s.nameIndexes = append(s.nameIndexes, i)
		}
	}
	if len(s.nameIndexes) == 0 && len(valueIndexes) > 1 { // as in the columns setting and value
		s.nameIndexes, valueIndexes = valueIndexes[:1], valueIndexes[1:]
	}
	for _, i := range valueIndexes {
		s.columns[i].isValue = true
	}
	if len(valueIndexes) == 0 {
		s.nameIndexes = nil
	}
	return s.next.SetColumns(columns)
}

// AddRow implements [result.RowSink].
func (s *Sink) AddRow(row []result.Cell) (more bool, err error) {
	rowClass := s.classifyRow(row)
	for i := range row {
		cell, column := &row[i], &s.columns[i]
		original := cell.Text
		switch {
		case column.isExempt, column.isHashed && isHash(original):
			cell.Text = s.redactor.MaskPassword(original)
		case isSecretValue(column.class, original), column.isValue && isSecretValue(rowClass, original) && !isLabel(original):
			*cell = result.Cell{Text: Mask}
		default:
			cell.Text = s.redactor.MaskText(original)
		}
		column.isMasked = column.isMasked || cell.Text != original
	}
	return s.next.AddRow(row)
}

// classifyRow returns the class of the name in a name/value row.
func (s *Sink) classifyRow(row []result.Cell) nameClass {
	if len(s.nameIndexes) == 0 && s.source.FiltersByCredentialName {
		return secretName
	}
	class := ordinaryName
	for _, i := range s.nameIndexes {
		if isIdentifier(row[i].Text) {
			class = max(class, s.redactor.classifyName(strings.TrimLeft(row[i].Text, "/:@")))
		}
	}
	return class
}

func endsInWord(list, name string) bool {
	parts := words.Split(name)
	return len(parts) > 0 && containsField(list, parts[len(parts)-1])
}

// MaskedColumns lists the output columns in which a value was masked.
func (s *Sink) MaskedColumns() (names []string) {
	for _, column := range s.columns {
		if column.isMasked && !slices.Contains(names, column.name) {
			names = append(names, column.name)
		}
	}
	return names
}

// MayHoldCredential reports whether a column has a credential's name, or may be the value of a
// name/value table, which only the rest of its row shows to be a credential.
func MayHoldCredential(column string) bool {
	return IsCredentialName(column) || endsInWord(valueColumnWords, column)
}
