package sqlite

import (
	"errors"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// A schemaCopy is an empty database in memory, to which objects are copied as statements need them.
type schemaCopy struct {
	*sqlite3.Conn
	source      *sqlite3.Conn
	copiedNames map[string]bool
}

// explainOnSchemaCopy returns the plan that sql would have with indexes, which are CREATE INDEX statements.
func (c *connection) explainOnSchemaCopy(sql string, indexes []string) ([]string, error) {
	conn, err := sqlite3.OpenFlags(":memory:", sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	conn.SetInterrupt(c.GetInterrupt())
	conn.Limit(sqlite3.LIMIT_ATTACHED, 0)
	// The first ANALYZE creates sqlite_stat1, and the last one loads it.
	const loadStatistics = "ANALYZE sqlite_schema"
	if err := errors.Join(registerExtensions(conn), conn.Exec(loadStatistics)); err != nil {
		return nil, err
	}
	copied := schemaCopy{conn, c.Conn, map[string]bool{}}
	explain := func() error {
		_, err := explainQuery(conn, sql)
		return err
	}
	if err := copied.runWithTables(explain); err != nil {
		return nil, err
	}
	for _, index := range indexes {
		if err := copied.runWithTables(func() error { return copied.execFirstStatement(index) }); err != nil {
			return nil, err
		}
	}
	if err := conn.Exec(loadStatistics); err != nil {
		return nil, err
	}
	return explainQuery(conn, sql)
}

// runWithTables calls run, and copies each table or view for lack of which it fails.
func (c schemaCopy) runWithTables(run func() error) error {
	for {
		err := run()
		if err == nil {
			return nil
		}
		_, name, isMissing := strings.Cut(getMessage(err), "no such table: ")
		name = strings.TrimPrefix(name, "main.")
		if !isMissing || c.copiedNames[name] {
			return err
		}
		c.copiedNames[name] = true
		if err := c.copyTable(name); err != nil {
			return err
		}
	}
}

// copyTable copies a table or view, with its indexes and their statistics.
func (c schemaCopy) copyTable(name string) error {
	quoted := Engine{}.QuoteText(name)
	err := c.execSelectedStatements(`SELECT sql FROM sqlite_schema WHERE tbl_name = ` + quoted +
		` COLLATE NOCASE AND type <> 'trigger' AND sql LIKE 'CREATE %' ORDER BY type = 'index'`)
	if err != nil {
		return err
	}
	err = c.execSelectedStatements(`SELECT format('INSERT INTO sqlite_stat1 VALUES (%Q, %Q, %Q)', tbl, idx, stat) FROM sqlite_stat1 WHERE tbl = ` +
		quoted + ` COLLATE NOCASE`)
	if err != nil && strings.Contains(getMessage(err), "no such table: sqlite_stat1") {
		return nil
	}
	return err
}

// execSelectedStatements runs on the copy the statements that query selects from the source.
func (c schemaCopy) execSelectedStatements(query string) error {
	stmt, err := prepareQuery(c.source, query)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for stmt.Step() {
		if err := c.execFirstStatement(stmt.ColumnText(0)); err != nil {
			return err
		}
	}
	return stmt.Err()
}

// execFirstStatement ignores any text after the first statement, as SQLite does when it loads a schema.
func (c schemaCopy) execFirstStatement(sql string) error {
	stmt, _, err := c.Prepare(sql)
	if err != nil || stmt == nil {
		return err
	}
	defer stmt.Close()
	return stmt.Exec()
}
