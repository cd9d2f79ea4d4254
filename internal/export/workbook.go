package export

import (
	"archive/zip"
	"compress/flate"
	"io"

	"github.com/xuri/excelize/v2"
)

// A workbook is the part of the library that an export uses.
//
// It holds functions and no *excelize.File. If that type were reachable from an
// interface value, the linker would keep all its methods, among them a formula
// engine of several megabytes.
type workbook struct {
	addStyle    func(style *excelize.Style) (styleID int, err error)
	setColWidth func(firstColumn, lastColumn int, width float64) error
	setPanes    func(panes *excelize.Panes) error
	setRow      func(firstCell string, values []any, options ...excelize.RowOpts) error
	write       func(output io.Writer) error
	close       func() error // removes the library's temporary file
}

func newWorkbook() (*workbook, error) {
	file := excelize.NewFile()
	stream, err := file.NewStreamWriter("Sheet1")
	if err != nil {
		return nil, err
	}
	write := func(output io.Writer) error {
		if err := stream.Flush(); err != nil {
			return err
		}
		// The library builds the archive in memory, unless its zip writer has another destination.
		file.SetZipWriter(func(io.Writer) excelize.ZipWriter {
			archive := zip.NewWriter(output)
			archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
			return archive
		})
		return file.Write(output)
	}
	return &workbook{file.NewStyle, stream.SetColWidth, stream.SetPanes, stream.SetRow, write, file.Close}, nil
}
