package mssql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func TestQueryReachesTheServerUntouched(t *testing.T) {
	f := newFixture(t)
	f.describe = func(p *printer, sent []string) {
		p.printColumn(sent[0], "nvarchar(max)")
		p.printDone()
	}
	f.run = func(p *printer, sent []string) {
		_, query, _ := strings.Cut(sent[0], "FAST_FORWARD FOR ")
		query, _, _ = strings.Cut(query, "\n; OPEN @")
		p.printRows(formatText(query), "-", formatText("NULL"), formatText(""))
	}
	session := f.openSession()
	queries := []string{
		"SELECT '\nGO\n:r x\n!! true\n:reset\nexit\n$(SQLCMDPASSWORD)\r\n\x00\x1a é😀'",
		"SELECT 1 AS\nreset /* /* */\nGO\n*/, 2",
		"SELECT '" + strings.Repeat("日", 50_000) + "'",
	}
	for _, sql := range queries {
		assert.Equal(t, enginetest.Query(t, session, enginetest.Request(sql)), &result.Table{
			Columns: []string{sql},
			Rows:    [][]result.Cell{{{Text: sql}}, {{Null: true}}, {{Text: "NULL"}}, {{}}},
		})
	}
	_, batches := f.getLog()
	assert.Equal(t, len(batches), 1+2*len(queries))
}

func TestErrors(t *testing.T) {
	const sql = "SELECT 'é', [titel] FROM album"
	for name, c := range map[string]struct {
		describe, run func(*printer, []string)
		expected      *engine.SQLError
		usable        bool
	}{
		"while compiling": {
			describe: func(p *printer, _ []string) {
				p.printRecord(columnRecord, formatText("11501"), formatText("The batch could not be analyzed because of compile errors."), "-", "-", "-", "-")
				p.printRecord(columnRecord, formatText("207"), formatText("Invalid column name 'titel'."), "-", "-", "-", "-")
				p.printDone()
			},
			expected: &engine.SQLError{Message: "Invalid column name 'titel'.", Position: 14, Missing: engine.MissingColumn, Name: "titel"},
			usable:   true,
		},
		"after a row": {
			run: func(p *printer, _ []string) {
				p.printRecord(rowRecord, formatText("1"))
				p.printRecord(errorRecord, formatText("8134"), formatText("Divide by zero error encountered."))
				p.printDone()
			},
			expected: &engine.SQLError{Message: "Divide by zero error encountered."},
			usable:   true,
		},
		"that ends the batch": {
			run:      func(p *printer, _ []string) { p.raise(701, 17, "Out of memory."); p.finish(2) },
			expected: &engine.SQLError{Message: "Out of memory."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if c.describe != nil {
				f.describe = c.describe
			} else {
				f.run = c.run
			}
			session := f.openSession()
			response, err := engine.Collect(t.Context(), session, enginetest.Request(sql))
			sqlErr, _ := errors.AsType[*engine.SQLError](err)
			assert.Equal(t, sqlErr, c.expected)
			assert.Equal(t, response, engine.Response{})
			assert.Equal(t, session.Usable(), c.usable)
		})
	}
}

func TestFingerprint(t *testing.T) {
	f := newFixture(t)
	f.describe = func(p *printer, sent []string) {
		if sent[0] == "SELECT bad" {
			p.printRecord(columnRecord, formatText("207"), formatText("Invalid column name 'bad'."), "-", "-", "-", "-")
		} else {
			p.printColumn("n", "int")
		}
		p.printDone()
	}
	f.run = func(p *printer, sent []string) {
		p.printRecord(fingerprintRecord, formatText(fmt.Sprint(len(sent), " in the batch")))
		if len(sent) == 1 {
			p.printDone()
		} else {
			p.printRows(formatText("1"))
		}
	}
	session := f.openSession()
	for sql, expected := range map[string]string{"SELECT 1": "2 in the batch", "SELECT bad": "1 in the batch"} {
		req := enginetest.Request(sql)
		req.FingerprintQuery = "SELECT 'version'"
		if response, err := engine.Collect(t.Context(), session, req); !response.HasFingerprint || response.Fingerprint != expected || (err == nil) != (sql == "SELECT 1") {
			t.Errorf("%s: got %+v and %v", sql, response, err)
		}
	}
}

func TestColumnstoreIsReadFromACopy(t *testing.T) {
	f := newFixture(t)
	f.run = func(p *printer, sent []string) {
		if strings.Contains(sent[0], "#copy") {
			p.printRows(formatText("7"))
			return
		}
		p.printError("35370", "Cursors are not supported on a table which has a clustered columnstore index.")
	}
	assert.Equal(t, enginetest.Query(t, f.openSession(), enginetest.Request("SELECT n FROM facts")).Rows, [][]result.Cell{{{Text: "7"}}})
}

// receive fails the test if nothing comes.
func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(30 * time.Second):
		t.Fatal("the server saw nothing")
	}
	return v
}

func TestTimeoutCancelsOnTheServer(t *testing.T) {
	t.Parallel()
	f, next := newFixture(t), make(chan byte, 1)
	f.run = func(p *printer, _ []string) {
		kind, _ := p.receive()
		next <- kind
		p.finish(0x20)
	}
	req := enginetest.Request("SELECT 1")
	req.Timeout = time.Second
	_, err := engine.Collect(t.Context(), f.openSession(), req)
	assert.ErrorCode(t, err, fault.Timeout)
	assert.Equal(t, receive(t, next), byte(packetAttention))
}

func TestCancelClosesTheConnection(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f, next := newFixture(t), make(chan byte, 1)
	f.run = func(p *printer, _ []string) {
		cancel()
		kind, _ := p.receive()
		next <- kind
	}
	session := f.openSession()
	if _, err := engine.Collect(ctx, session, enginetest.Request("SELECT 1")); !errors.Is(err, context.Canceled) || session.Usable() {
		t.Errorf("got %v, usable %v", err, session.Usable())
	}
	assert.Equal(t, receive(t, next), byte(0))
}

func TestLostConnection(t *testing.T) {
	for name, run := range map[string]func(*printer, []string){
		"before any row": func(p *printer, _ []string) { p.Close() },
		"among rows": func(p *printer, _ []string) {
			for range 200 {
				p.printRecord(rowRecord, formatText("1"))
			}
			_, _ = p.Write(append([]byte{packetReply, 0, 0x10, 0, 0, 0, 1, 0}, p.pending[:4088]...))
			p.Close()
		},
		"killed by the server": func(p *printer, _ []string) {
			p.raise(596, 21, "Cannot continue the execution because the session is in the kill state.")
			p.finish(2)
			p.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.run = run
			session := f.openSession()
			if response, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT 1")); !fault.Is(err, fault.ConnectFailed) || errors.Is(err, cli.ErrStale) || response.Table != nil || session.Usable() {
				t.Errorf("got %v and %v", response.Table, err)
			}
		})
	}
}

func TestConnectionDroppedWhileIdle(t *testing.T) {
	f := newFixture(t)
	var last atomic.Pointer[peer]
	f.handleBatch = func(c *peer, batch string) {
		last.Store(c)
		f.dispatch(c, batch)
	}
	session := f.openSession()
	last.Load().Close()
	if _, err := engine.Collect(t.Context(), session, enginetest.Request("SELECT 1")); !errors.Is(err, cli.ErrStale) || session.Usable() {
		t.Errorf("got %v", err)
	}
}

func TestAbortedDescribeIsReportedAsItsError(t *testing.T) {
	f := newFixture(t)
	f.describe = func(p *printer, _ []string) {
		p.raise(8623, 16, "The query processor ran out of internal resources.")
		p.finish(2)
	}
	req := enginetest.Request("SELECT 1")
	req.FingerprintQuery = "SELECT 'version'"
	_, err := engine.Collect(t.Context(), f.openSession(), req)
	assert.Equal(t, engine.IsServerError(err), true)
	assert.Contains(t, err.Error(), "internal resources")
}

func TestPreconditionPrecedesCompilation(t *testing.T) {
	f := newFixture(t)
	failIfFalse := func(next func(*printer, []string)) func(*printer, []string) {
		return func(p *printer, sent []string) {
			if strings.Contains(sent[0], "WHEN 1 = 0") {
				p.printError(preconditionFailed, "precondition")
			} else {
				next(p, sent)
			}
		}
	}
	f.describe, f.run = failIfFalse(f.describe), failIfFalse(f.run)
	session := f.openSession()
	for _, isPlan := range []bool{false, true} {
		req := enginetest.Request("SELECT 42")
		req.Precondition, req.FingerprintQuery, req.Plan = "1 = 0", "SELECT 'version'", isPlan
		_, err := engine.Collect(t.Context(), session, req)
		assert.Equal(t, errors.Is(err, engine.ErrPreconditionFailed), true)
	}
	req := enginetest.Request("SELECT 42")
	req.Precondition = "1 = 1"
	assert.Equal(t, enginetest.Query(t, session, req).Rows, [][]result.Cell{{{Text: "42"}}})
	_, batches := f.getLog()
	assert.Equal(t, len(batches), 5) // the handshake, one for each failure, and two for the query
	assert.Contains(t, listEncodedTexts(batches[4])[0], "WHEN 1 = 1")
}

func TestWarningsAndTypes(t *testing.T) {
	const warning = "Warning: Null value is eliminated by an aggregate or other SET operation."
	f := newFixture(t)
	f.run = func(p *printer, _ []string) {
		p.raise(8153, 0, "about an internal query")
		p.printRecord(startRecord)
		p.raise(8153, 0, warning)
		p.printRecord(rowRecord, formatText("1"))
		p.raise(8153, 0, warning)
		p.printRecord(totalRecord, formatText("1"), formatText("-1"))
		p.printDone()
	}
	req := enginetest.Request("SELECT 1")
	req.IncludeTypes = true
	response, err := engine.Collect(t.Context(), f.openSession(), req)
	assert.NoError(t, err)
	assert.Equal(t, response.Warnings, []string{warning})
	assert.Equal(t, response.Table.Types, []string{"int"})
}

func TestJSONColumnIsFetchedAsJSON(t *testing.T) {
	for _, actualType := range []string{"json", "varchar(max)"} {
		f := newFixture(t)
		f.describe = func(p *printer, _ []string) {
			p.printRecord(columnRecord, "-", "-", formatText("doc"), "-", formatText("varchar(max)"), formatText(jsonCollation))
			p.printDone()
		}
		f.run = func(p *printer, sent []string) {
			if strings.Contains(sent[0], "DECLARE @c1 json;") == (actualType == "json") {
				p.printRows(formatText("{}"))
			} else {
				p.printError(cannotFetchType, "Cursor Fetch: Implicit conversion is not allowed.")
			}
		}
		req := enginetest.Request("SELECT * FROM t")
		req.IncludeTypes = true
		assert.Equal(t, enginetest.Query(t, f.openSession(), req), &result.Table{
			Columns: []string{"doc"}, Types: []string{actualType}, Rows: [][]result.Cell{{{Text: "{}"}}},
		})
	}
}

func TestSinkEndsResult(t *testing.T) {
	errDiskFull := errors.New("disk full")
	for _, rowCount := range []int{5, 5 * maxDiscardedRows} {
		for _, sinkErr := range []error{nil, errDiskFull} {
			f := newFixture(t)
			f.run = func(p *printer, _ []string) { p.printRows(slices.Repeat([]string{formatText("1")}, rowCount)...) }
			session, sink := f.openSession(), &enginetest.BoundedSink{Capacity: 2, Err: sinkErr}
			outcome, err := session.Run(t.Context(), enginetest.Request("SELECT 1"), sink)
			assert.Equal(t, errors.Is(err, sinkErr), true)
			assert.Equal(t, len(sink.Rows), 2)
			assert.Equal(t, outcome.Truncation == result.TruncatedByBytes, sinkErr == nil)
			assert.Equal(t, session.Usable(), rowCount < maxDiscardedRows)
		}
	}
}
