package testdb

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// StartStandby starts a streaming standby of the PostgreSQL server s, on a new replication slot.
func (s *Server) StartStandby(t testing.TB, slotName string) *Server {
	t.Helper()
	d := newDaemon(t)
	backup := d.asServer(t, filepath.Join(filepath.Dir(s.daemon.command[0]), "pg_basebackup"), "-D", "data", "--write-recovery-conf", "--no-sync",
		"--checkpoint=fast", "--create-slot", "--slot="+slotName, "-h", "127.0.0.1", "-p", strconv.Itoa(s.daemon.port), "-U", "postgres")
	backup.Env = append(backup.Env, "PGPASSWORD="+Password)
	_, err := output(backup, "")
	must(t, err)
	d.quit = s.daemon.quit
	d.command = append(slices.Clone(s.daemon.command), "-p", strconv.Itoa(d.port), "-k", d.dir)
	standby := *s
	standby.daemon, standby.Connection.Port = d, d.port
	standby.exec = newPsqlExecutor(s.Bin, d.port)
	standby.Start(t)
	return &standby
}
