package testdb

import (
	"os"
	"os/exec"
	"syscall"
)

// dropRoot makes cmd run as nobody if we are root, as whom the servers refuse
// to run, and then returns that user's id. If keepsUser is true, the user stays.
func dropRoot(cmd *exec.Cmd, keepsUser bool) int {
	const nobody = 65534
	// A test binary that panics or times out runs no cleanup.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 || keepsUser {
		return 0
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return nobody
}
