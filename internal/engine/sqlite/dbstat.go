package sqlite

import (
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/serdes"
)

// maxDBStatBytes bounds the copy of the database that dbstat measures. Only a
// copy is sure to include the pages in the write-ahead log.
const maxDBStatBytes = 128 << 20

const aggregateColumn = 11

// registerDBStat adds the table dbstat, which the embedded SQLite is built without.
func registerDBStat(conn *sqlite3.Conn) error {
	return conn.CreateModule("dbstat", nil, func(conn *sqlite3.Conn, _, _, _ string, _ ...string) (dbstatTable, error) {
		return dbstatTable{conn}, conn.DeclareVTab(`CREATE TABLE x(name TEXT, path TEXT, pageno INTEGER, pagetype TEXT, ncell INTEGER,
payload INTEGER, unused INTEGER, mx_payload INTEGER, pgoffset INTEGER, pgsize INTEGER, schema TEXT HIDDEN, aggregate BOOLEAN HIDDEN)`)
	})
}

type dbstatTable struct{ conn *sqlite3.Conn }

// BestIndex passes the value of aggregate to Filter. SQLite applies every other condition.
func (dbstatTable) BestIndex(info *sqlite3.IndexInfo) error {
	for i, constraint := range info.Constraint {
		if constraint.Column != aggregateColumn || constraint.Op != sqlite3.INDEX_CONSTRAINT_EQ {
			continue
		}
		if !constraint.Usable {
			return sqlite3.CONSTRAINT
		}
		info.ConstraintUsage[i] = sqlite3.IndexConstraintUsage{ArgvIndex: 1, Omit: true}
		break
	}
	return nil
}

func (t dbstatTable) Open() (sqlite3.VTabCursor, error) {
	pages, err := measurePages(t.conn)
	return &dbstatCursor{pages: pages}, err
}

func measurePages(conn *sqlite3.Conn) (_ []pageStats, err error) {
	roots, _, err := conn.Prepare(`SELECT name, rootpage, page_size, page_size * page_count FROM pragma_page_size, pragma_page_count,
(SELECT 'sqlite_schema' AS name, 1 AS rootpage UNION ALL SELECT name, rootpage FROM sqlite_schema WHERE rootpage > 0) WHERE page_count > 0 ORDER BY name`)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, roots.Close()) }()
	reader := &btreeReader{}
	for roots.Step() {
		if size := roots.ColumnInt64(3); size > maxDBStatBytes {
			return nil, fmt.Errorf("dbstat: the database has %d MB, and the limit is %d MB; PRAGMA page_count gives its total size", size>>20, maxDBStatBytes>>20)
		}
		if reader.image == nil {
			image, err := serdes.Serialize(conn, "main")
			if err != nil {
				return nil, err
			}
			reader = newBtreeReader(image, roots.ColumnInt(2))
		}
		if err := reader.readTree(roots.ColumnText(0), "/", roots.ColumnInt(1), 0); err != nil {
			return nil, err
		}
	}
	return reader.pages, roots.Err()
}

type dbstatCursor struct {
	pages, rows []pageStats
	index       int
	isAggregate bool
}

func (c *dbstatCursor) Filter(_ int, _ string, arguments ...sqlite3.Value) error {
	c.rows, c.index, c.isAggregate = c.pages, 0, len(arguments) > 0 && arguments[0].Bool()
	if !c.isAggregate {
		return nil
	}
	c.rows = nil
	for _, page := range c.pages {
		if page.path == "/" {
			c.rows = append(c.rows, pageStats{name: page.name})
		}
		total := &c.rows[len(c.rows)-1]
		total.number++
		total.cellCount += page.cellCount
		total.payload += page.payload
		total.unused += page.unused
		total.maxPayload = max(total.maxPayload, page.maxPayload)
		total.pageSize += page.pageSize
	}
	return nil
}

func (c *dbstatCursor) Next() error {
	c.index++
	return nil
}

func (c *dbstatCursor) EOF() bool { return c.index >= len(c.rows) }

func (c *dbstatCursor) RowID() (int64, error) { return int64(c.index), nil }

func (c *dbstatCursor) Column(ctx sqlite3.Context, column int) error {
	row := c.rows[c.index]
	values := [...]any{
		row.name, row.path, row.number, row.pageType, row.cellCount, row.payload, row.unused, row.maxPayload,
		(row.number - 1) * row.pageSize, row.pageSize, "main", c.isAggregate,
	}
	if c.isAggregate { // path, pagetype and pgoffset describe one page
		values[1], values[3], values[8] = nil, nil, nil
	}
	switch value := values[column].(type) {
	case string:
		ctx.ResultText(value)
	case int:
		ctx.ResultInt(value)
	case bool:
		ctx.ResultBool(value)
	default:
		ctx.ResultNull()
	}
	return nil
}
