package enginetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// A Differential configures [RunDifferential]. The test's table is
//
//	diff_item (id int PRIMARY KEY, bucket int, amount decimal(12,2), label varchar(200))
//
// with 60 rows. No label holds a control character, a | or the text NULL.
type Differential struct {
	Engine     engine.Engine
	Connection engine.Config
	Clients    cli.Launcher
	// Exec runs one statement that writes, and commits it.
	Exec func(t testing.TB, sql string) string
	// QueryReference runs sql on a new connection of the vendor's client, with
	// none of the engine's settings, and returns every row. See [SplitRows].
	QueryReference func(t testing.TB, sql string) [][]result.Cell
	// Expressions are deterministic, non-binary select items in the engine's
	// dialect. They may refer to diff_item's columns through the alias a.
	Expressions []string
	// Modes are tested in addition to the server's defaults.
	Modes []ServerMode
}

// A ServerMode is a server or database setting that could change a result.
type ServerMode struct {
	Name string
	// Enable applies the mode to new connections, and registers a t.Cleanup that reverts it.
	Enable func(t *testing.T)
	// Expressions are added to Differential.Expressions in this mode.
	Expressions []string
}

// RunDifferential checks, for generated queries and limits in each server mode,
// that a session's rows are a prefix of the vendor client's, and that every
// truncation is reported exactly. It creates and drops the table diff_item.
func RunDifferential(t *testing.T, d Differential) {
	const queriesPerMode, limitsPerQuery = 30, 3
	d.Exec(t, "CREATE TABLE diff_item (id int PRIMARY KEY, bucket int, amount decimal(12,2), label varchar(200))")
	defer d.Exec(t, "DROP TABLE diff_item")
	d.Exec(t, generateInsert(rand.New(rand.NewPCG(14, 0)), d.Engine.SQLBuilder()))

	defaults := ServerMode{Name: "default", Enable: func(*testing.T) {}}
	for seed, mode := range append([]ServerMode{defaults}, d.Modes...) {
		t.Run(mode.Name, func(t *testing.T) {
			mode.Enable(t)
			generator := queryGenerator{
				random:      rand.New(rand.NewPCG(14, uint64(seed)+1)),
				expressions: slices.Concat(mode.Expressions, d.Expressions),
			}
			f := &fixture{T: t, Engine: d.Engine, Connection: d.Connection, Clients: d.Clients}
			for range queriesPerMode {
				req := Request(generator.generateQuery())
				reference := d.QueryReference(t, req.SQL)
				for range limitsPerQuery {
					req.Limits = generator.generateLimits(len(reference))
					if err := checkPrefix(Query(t, f.getSession(), req), reference, req.Limits); err != nil {
						t.Fatalf("%s\nwith %+v: %v", req.SQL, req.Limits, err)
					}
				}
			}
		})
	}
}

// SplitRows parses a client's output of one row per line, in which NULL is
// printed as the text NULL. Generated queries never return an empty line, nor
// one with white space at either end.
func SplitRows(output, separator string) [][]result.Cell {
	var rows [][]result.Cell
	for line := range strings.Lines(output) {
		var row []result.Cell
		for text := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), separator) {
			if text == "NULL" {
				row = append(row, result.Cell{Null: true})
			} else {
				row = append(row, result.Cell{Text: text})
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// checkPrefix compares actual with the longest prefix of reference that limits
// allow. It does not use [result.Writer], which is under test.
func checkPrefix(actual *result.Table, reference [][]result.Cell, limits result.Limits) error {
	expectedTruncation := result.NotTruncated
	rowCount, byteCount := 0, 0
	for _, row := range reference {
		if rowCount == limits.Rows {
			expectedTruncation = result.TruncatedByRows
			break
		}
		if byteCount >= limits.Bytes {
			expectedTruncation = result.TruncatedByBytes
			break
		}
		if rowCount == len(actual.Rows) {
			return fmt.Errorf("the result ends after %d of %d rows, below every limit", rowCount, len(reference))
		}
		var expected []result.Cell
		for _, cell := range row {
			cell = truncateCell(cell, limits.Cell)
			expected = append(expected, cell)
			byteCount += len(cell.Text) + 1
		}
		if !slices.Equal(actual.Rows[rowCount], expected) {
			return fmt.Errorf("row %d is %+v, expected %+v", rowCount, actual.Rows[rowCount], expected)
		}
		rowCount++
	}
	if len(actual.Rows) != rowCount || actual.Truncation != expectedTruncation {
		return fmt.Errorf("the result has %d rows and truncation %d, expected %d and %d", len(actual.Rows), actual.Truncation, rowCount, expectedTruncation)
	}
	return nil
}

func truncateCell(cell result.Cell, maxBytes int) result.Cell {
	if len(cell.Text) <= maxBytes {
		return cell
	}
	for !utf8.RuneStart(cell.Text[maxBytes]) {
		maxBytes--
	}
	return result.Cell{Text: cell.Text[:maxBytes], FullLength: len(cell.Text)}
}
