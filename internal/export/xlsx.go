package export

import (
	"context"
	"fmt"
	"io"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// cellMarkupBytes is the typical size of the XML around a value.
const cellMarkupBytes = 40

// An xlsxEncoder writes a workbook with one sheet. It never sets a cell's
// formula, so text that starts with = stays text.
type xlsxEncoder struct {
	output io.Writer

	workbook  *workbook
	columns   []result.Column
	kinds     []columnKind
	styleIDs  map[string]int // by number format
	values    []any          // reused for each row
	rowCount  int            // with the header
	byteCount int64
	warnings  []string
}

// SetColumns implements [result.RowSink].
func (e *xlsxEncoder) SetColumns(columns []result.Column) (err error) {
	if len(columns) > excelize.MaxColumns {
		return newSheetLimitError("the result has %d columns, and a sheet holds %d", len(columns), excelize.MaxColumns)
	}
	e.Close()
	*e = xlsxEncoder{output: e.output, columns: columns, styleIDs: map[string]int{}, values: make([]any, len(columns))}
	for _, column := range columns {
		e.kinds = append(e.kinds, classifyType(column.Type))
	}
	e.workbook, err = newWorkbook()
	return err
}

// writeHeader takes the column widths from firstRow, which may be nil, since a
// stream needs them before its first row.
func (e *xlsxEncoder) writeHeader(firstRow []result.Cell) error {
	const minWidth, minTimestampWidth, maxWidth, padding = 12, 27, 60, 3
	styleID, err := e.workbook.addStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	if err != nil {
		return err
	}
	for i, column := range e.columns {
		width := max(minWidth, utf8.RuneCountInString(column.Name))
		if firstRow != nil {
			width = max(width, utf8.RuneCountInString(firstRow[i].Text))
		}
		if e.kinds[i] == timestampKind { // a date that does not fit is shown as ####
			width = max(width, minTimestampWidth)
		}
		if err := e.workbook.setColWidth(i+1, i+1, float64(min(width, maxWidth)+padding)); err != nil {
			return err
		}
		e.values[i] = excelize.Cell{StyleID: styleID, Value: replaceControlChars(column.Name)}
	}
	if err := e.workbook.setPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	return e.writeValues()
}

func (e *xlsxEncoder) writeValues() error {
	e.rowCount++
	return e.workbook.setRow(fmt.Sprintf("A%d", e.rowCount), e.values)
}

// AddRow implements [result.RowSink].
func (e *xlsxEncoder) AddRow(row []result.Cell) (more bool, err error) {
	if e.rowCount == 0 {
		if err := e.writeHeader(row); err != nil {
			return false, err
		}
	}
	if e.rowCount == excelize.TotalRows {
		return false, newSheetLimitError("the result has more than the %d rows that a sheet holds", excelize.TotalRows-1)
	}
	for i, cell := range row {
		e.byteCount += int64(len(cell.Text) + cellMarkupBytes)
		e.values[i], err = e.convertCell(i, cell)
		if err != nil {
			return false, err
		}
	}
	return true, e.writeValues()
}

func (e *xlsxEncoder) convertCell(columnIndex int, cell result.Cell) (any, error) {
	if cell.Null {
		return nil, nil
	}
	// The library would truncate such a value silently.
	if len(cell.Text) > excelize.TotalCellChars && len(utf16.Encode([]rune(cell.Text))) > excelize.TotalCellChars {
		return nil, newSheetLimitError("column %.60q of row %d is longer than the %d characters that a cell holds",
			e.columns[columnIndex].Name, e.rowCount, excelize.TotalCellChars)
	}
	converted := convertValue(e.kinds[columnIndex], cell.Text)
	if converted.warning != "" && !slices.Contains(e.warnings, converted.warning) {
		e.warnings = append(e.warnings, converted.warning)
	}
	if converted.numberFormat == "" {
		return converted.value, nil
	}
	styleID, err := e.getStyleID(converted.numberFormat)
	return excelize.Cell{StyleID: styleID, Value: converted.value}, err
}

func (e *xlsxEncoder) getStyleID(numberFormat string) (styleID int, err error) {
	styleID, isCached := e.styleIDs[numberFormat]
	if !isCached {
		styleID, err = e.workbook.addStyle(&excelize.Style{CustomNumFmt: new(numberFormat)})
		e.styleIDs[numberFormat] = styleID
	}
	return styleID, err
}

func (e *xlsxEncoder) GetSize() int64 { return e.byteCount }

func (e *xlsxEncoder) finish(ctx context.Context, _ query.Outcome) (warnings []string, err error) {
	if e.rowCount == 0 {
		if err := e.writeHeader(nil); err != nil {
			return nil, err
		}
	}
	return e.warnings, e.workbook.write(contextWriter{ctx, e.output})
}

// Close removes the library's temporary file.
func (e *xlsxEncoder) Close() {
	if e.workbook != nil {
		_ = e.workbook.close() // nothing will read it
	}
}

func newSheetLimitError(format string, args ...any) error {
	return fault.New(fault.TooLarge, format+", so no file was written", args...).WithHint("Select less, or export it as csv or jsonl.")
}

// A contextWriter fails once ctx has ended, so that a cancel stops the compression.
type contextWriter struct {
	ctx    context.Context
	output io.Writer
}

func (w contextWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.output.Write(data)
}
