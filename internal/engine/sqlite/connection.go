package sqlite

import (
	"errors"
	"net/url"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"
	"github.com/ncruces/go-sqlite3/util/vfsutil"
	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A connection is one instance of the library, with its own linear memory.
type connection struct {
	*sqlite3.Conn
	file   *databaseFile
	memory *linearMemory

	isConfigured bool
	// isBroken is set after a panic in the library, whose memory is then undefined.
	isBroken       bool
	schemaLoadTime time.Duration
}

// openConnection opens path without locking it.
func openConnection(path string, hasPrivateIndex bool) (*connection, error) {
	// Escaped, the path cannot carry URI parameters of its own.
	conn, err := sqlite3.OpenFlags("file:"+url.PathEscape(path)+"?vfs="+registerVFS(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI)
	if err != nil {
		return nil, err
	}
	file, fileErr := conn.FileControl("main", sqlite3.FCNTL_FILE_POINTER)
	memory, memoryErr := getLinearMemory(conn)
	if err := errors.Join(fileErr, memoryErr); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &connection{Conn: conn, memory: memory}
	c.file, _ = vfsutil.UnwrapFile[*databaseFile](file.(vfs.File)) // readOnlyVFS opened it
	c.file.hasPrivateIndex = hasPrivateIndex
	return c, nil
}

// configure applies the settings and loads the schema, on the first call only.
// It can wait for a lock, and takes long on a large schema. Queries may then
// allocate heapBytes in addition to the schema.
func (c *connection) configure(options engine.OptionMap, heapBytes int64) error {
	if c.isConfigured {
		return nil
	}
	pragmas := "PRAGMA query_only = ON;"
	if c.file.hasPrivateIndex {
		pragmas += "PRAGMA locking_mode = EXCLUSIVE;"
	}
	if options.Get(caseSensitiveLikeOption) == "true" {
		pragmas += "PRAGMA case_sensitive_like = ON;"
	}
	// With DQS, a misspelt "name" would silently be a string.
	_, dqsErr := c.Config(sqlite3.DBCONFIG_DQS_DML, false)
	_, defensiveErr := c.Config(sqlite3.DBCONFIG_DEFENSIVE, true)
	_, checkpointErr := c.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
	if err := errors.Join(dqsErr, defensiveErr, checkpointErr, c.BusyTimeout(engine.LockTimeout)); err != nil {
		return err
	}
	start := time.Now()
	if err := c.Exec(pragmas + "SELECT 1 FROM sqlite_schema LIMIT 0"); err != nil {
		return err
	}
	c.schemaLoadTime = time.Since(start)
	schemaBytes, _, err := c.Status(sqlite3.DBSTATUS_SCHEMA_USED, false)
	c.HardHeapLimit(schemaBytes + heapBytes)
	err = errors.Join(err, registerExtensions(c.Conn), c.SetAuthorizer(authorize))
	c.isConfigured = err == nil
	return err
}

func registerExtensions(conn *sqlite3.Conn) error {
	return errors.Join(fts5.Register(conn), rtree.Register(conn), registerHash(conn), registerDBStat(conn))
}

// close releases the connection's locks, files and memory.
func (c *connection) close() {
	if c.isBroken || c.Close() != nil {
		c.memory.release()
	}
}
