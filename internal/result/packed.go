package result

import (
	"encoding/binary"
	"iter"
)

// PackedRows is a [RowSink] for a large result with short, repetitive values. It stores
// each distinct cell once, and so needs a small fraction of the memory of a [Table].
type PackedRows struct {
	cells   []Cell
	indexes map[Cell]uint64 // in cells
	data    []byte          // for each row, its width and the index of each cell, as varints
}

// SetColumns implements [RowSink].
func (p *PackedRows) SetColumns([]Column) error {
	*p = PackedRows{}
	return nil
}

// AddRow implements [RowSink]. It does not retain row.
func (p *PackedRows) AddRow(row []Cell) (more bool, err error) {
	if p.indexes == nil {
		p.indexes = map[Cell]uint64{}
	}
	p.data = binary.AppendUvarint(p.data, uint64(len(row)))
	for _, cell := range row {
		index, isKnown := p.indexes[cell]
		if !isKnown {
			index = uint64(len(p.cells))
			p.indexes[cell] = index
			p.cells = append(p.cells, cell)
		}
		p.data = binary.AppendUvarint(p.data, index)
	}
	return true, nil
}

// All yields the rows in order. Each is valid until the next.
func (p *PackedRows) All() iter.Seq[[]Cell] {
	return func(yield func([]Cell) bool) {
		data := p.data
		readNumber := func() uint64 {
			number, size := binary.Uvarint(data)
			data = data[size:]
			return number
		}
		var row []Cell
		for len(data) > 0 {
			row = row[:0]
			for range readNumber() {
				row = append(row, p.cells[readNumber()])
			}
			if !yield(row) {
				return
			}
		}
	}
}
