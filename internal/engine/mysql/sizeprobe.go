package mysql

import (
	"bufio"
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	// maxUnprobedValueBytes is MySQL's default max_allowed_packet, which bounds a stored value.
	maxUnprobedValueBytes = 64 << 20
	// maxProbedBytes ends a probe once the rows also exceed the request's limit.
	maxProbedBytes  = 256 << 20
	maxRowCharCount = maxPacketMB << 20 / 4
)

func newRowTooLargeError() error {
	return fault.New(fault.TooLarge, "a row is larger than %d MB, counting four bytes for each character of text", maxPacketMB).
		WithHint("Select part of the long value, as with LEFT(column, 1000).")
}

// needsSizeProbe reports whether the statement must first run in UTF-8, to measure its rows.
// Converting a value to UTF-32 takes the server nine times the value's size in memory,
// and no session variable limits that.
func (e *execution) needsSizeProbe() bool {
	return e.req.MayReturnLongText && e.isUTF32() && e.session.server.getNumber("max_allowed_packet") > maxUnprobedValueBytes
}

// measureRows discards the rows of a size probe, and sets e.resultErr if one is too large.
func (e *execution) measureRows(out *outputReader) error {
	e.decoder = &rowDecoder{}
	for totalBytes, keptBytes := 0, 0; totalBytes < maxProbedBytes || keptBytes <= e.req.Limits.Bytes; {
		if _, isEnd, err := out.readMarker(); isEnd || err != nil {
			return err
		}
		size, charCount, err := measureRow(out)
		if err != nil {
			return err
		}
		if charCount > maxRowCharCount {
			e.resultErr = newRowTooLargeError()
			break
		}
		totalBytes += size
		keptBytes += min(size, e.req.Limits.Cell)
	}
	return e.discardRows(out)
}

// measureRow consumes a row. charCount omits binary values, which are not converted.
func measureRow(out *outputReader) (size, charCount int, err error) {
	isCellStart, isBinary := true, false
	for hasMore := true; hasMore; {
		part, err := out.ReadSlice('\n')
		hasMore = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !hasMore {
			return 0, 0, err
		}
		size += len(part)
		for cell := range bytes.SplitAfterSeq(part, []byte("\t")) {
			if len(cell) == 0 {
				continue
			}
			if isCellStart {
				isBinary = bytes.HasPrefix(cell, []byte(hexPrefix))
			}
			if !isBinary {
				charCount += utf8.RuneCount(cell) - bytes.Count(cell, []byte(`\`))
			}
			isCellStart = cell[len(cell)-1] == '\t'
		}
	}
	return size, charCount, nil
}
