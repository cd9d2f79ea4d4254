package sqlite

import "github.com/ncruces/go-sqlite3"

// A linearMemory is the address range in which one connection's code runs.
//
// SQLite checks for an interrupt only between instructions, and one call of
// instr, replace or LIKE on a long value can run for hours. A goroutine cannot be
// killed, but it panics on its next memory access once the range is protected.
type linearMemory struct {
	env          *sqlite3.ExtEnv
	addressRange []byte // reserved whole, so that it never moves
}

// emptyExtension is loaded only because extensions are given the linear memory.
type emptyExtension struct{}

// Xsqlite3_extension_init implements [sqlite3.ExtensionLibrary].
func (emptyExtension) Xsqlite3_extension_init(_, _, _ int32) int32 { return 0 } //nolint:revive // the library sets the name

func getLinearMemory(conn *sqlite3.Conn) (*linearMemory, error) {
	memory := &linearMemory{}
	err := conn.ExtensionInit(func(env *sqlite3.ExtEnv) emptyExtension {
		memory.env = env
		memory.addressRange = env.Buf[:cap(env.Buf)]
		return emptyExtension{}
	}, func() (_, _, _, _ int64) { return 0, 0, 0, 0 })
	return memory, err
}

// release closes the connection's files and unmaps the range, without running any of SQLite's code.
func (m *linearMemory) release() {
	_ = m.env.Close() // nothing was written, so nothing can be lost
}
