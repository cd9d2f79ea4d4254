package sqlite

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// pageStats is one row of dbstat. See https://sqlite.org/fileformat.html.
type pageStats struct {
	name, path, pageType                                     string
	number, cellCount, payload, unused, maxPayload, pageSize int
}

var errMalformedPage = errors.New("dbstat: a b-tree page is malformed")

// A btreeReader measures the pages in an image of a database file.
type btreeReader struct {
	image                []byte
	pageSize, usableSize int
	isVisited            map[int]bool
	pages                []pageStats
}

func newBtreeReader(image []byte, pageSize int) *btreeReader {
	const reservedBytesOffset = 20
	return &btreeReader{image: image, pageSize: pageSize, usableSize: pageSize - readInteger(image, reservedBytesOffset, 1), isVisited: map[int]bool{}}
}

// readInteger returns the big-endian integer at offset, or zero past the end of data.
func readInteger(data []byte, offset, size int) int {
	var padded [4]byte
	if offset+size <= len(data) {
		copy(padded[4-size:], data[offset:offset+size])
	}
	return int(binary.BigEndian.Uint32(padded[:]) & 0x7FFFFFFF)
}

// readVarint returns the low 31 bits of the varint at offset, and the offset after it.
func readVarint(data []byte, offset int) (value, next int) {
	for i := 0; ; i++ {
		b := readInteger(data, offset+i, 1)
		if value = (value<<7 | b&0x7F) & 0x7FFFFFFF; b < 0x80 || i == 8 {
			return value, offset + i + 1
		}
	}
}

// visitPage returns a page that has not been visited before, or nil.
func (r *btreeReader) visitPage(number int) []byte {
	if number < 1 || number > len(r.image)/r.pageSize || r.isVisited[number] {
		return nil
	}
	r.isVisited[number] = true
	return r.image[(number-1)*r.pageSize : number*r.pageSize]
}

// readTree appends a b-tree page and all pages beneath it, in the order of their paths.
func (r *btreeReader) readTree(name, path string, number, depth int) error {
	const interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13
	const maxDepth, fileHeaderSize = 32, 100
	page, header := r.visitPage(number), 0
	if number == 1 {
		header = fileHeaderSize
	}
	kind, pointers := readInteger(page, header, 1), header+8
	stats := pageStats{name: name, path: path, pageType: "leaf", number: number, cellCount: readInteger(page, header+3, 2), pageSize: r.pageSize}
	isInterior := kind == interiorIndex || kind == interiorTable
	if isInterior {
		stats.pageType, pointers = "internal", header+12
	}
	if depth > maxDepth || !isInterior && kind != leafIndex && kind != leafTable || pointers+2*stats.cellCount > r.pageSize {
		return errMalformedPage
	}
	contentStart := (readInteger(page, header+5, 2)-1)&0xFFFF + 1 // zero stands for 65536
	stats.unused = contentStart - pointers - 2*stats.cellCount + readInteger(page, header+7, 1)
	for previous, block := 0, readInteger(page, header+1, 2); block > previous; previous, block = block, readInteger(page, block, 2) {
		stats.unused += readInteger(page, block+2, 2)
	}

	index := len(r.pages)
	r.pages = append(r.pages, stats)
	for cell := range stats.cellCount {
		offset, child := readInteger(page, pointers+2*cell, 2), 0
		if isInterior {
			child, offset = readInteger(page, offset, 4), offset+4
		}
		if kind != interiorTable {
			size, start := readVarint(page, offset)
			if kind == leafTable {
				_, start = readVarint(page, start) // the rowid
			}
			local := r.computeLocalPayload(size, kind == leafTable)
			r.pages[index].payload += local
			r.pages[index].maxPayload = max(r.pages[index].maxPayload, size)
			if err := r.readOverflow(name, fmt.Sprintf("%s%03x", path, cell), readInteger(page, start+local, 4), size-local); err != nil {
				return err
			}
		}
		if isInterior {
			if err := r.readTree(name, fmt.Sprintf("%s%03x/", path, cell), child, depth+1); err != nil {
				return err
			}
		}
	}
	if !isInterior {
		return nil
	}
	return r.readTree(name, fmt.Sprintf("%s%03x/", path, stats.cellCount), readInteger(page, header+8, 4), depth+1)
}

// computeLocalPayload returns how many bytes of a cell's payload are on its b-tree page.
func (r *btreeReader) computeLocalPayload(size int, isTableLeaf bool) int {
	minLocal, maxLocal := (r.usableSize-12)*32/255-23, (r.usableSize-12)*64/255-23
	if isTableLeaf {
		maxLocal = r.usableSize - 35
	}
	if size <= maxLocal {
		return size
	}
	if local := minLocal + (size-minLocal)%(r.usableSize-4); local <= maxLocal {
		return local
	}
	return minLocal
}

func (r *btreeReader) readOverflow(name, cellPath string, number, remaining int) error {
	capacity := r.usableSize - 4
	for i := 0; remaining > 0; i++ {
		page, payload := r.visitPage(number), min(remaining, capacity)
		if page == nil {
			return errMalformedPage
		}
		r.pages = append(r.pages, pageStats{
			name: name, path: fmt.Sprintf("%s+%06x", cellPath, i), pageType: "overflow",
			number: number, payload: payload, unused: capacity - payload, pageSize: r.pageSize,
		})
		number, remaining = readInteger(page, 0, 4), remaining-payload
	}
	return nil
}
