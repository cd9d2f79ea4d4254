//go:build unix

package cli

import (
	"os/exec"
	"syscall"
)

// A processGroup is a client and its children: a process group.
type processGroup struct{ leader int }

func startProcessGroup(cmd *exec.Cmd) (processGroup, error) {
	// A session of its own also keeps the client off our terminal, where it could
	// prompt for a password or receive the user's Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	interruptWhenOrphaned(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return processGroup{}, err
	}
	return processGroup{cmd.Process.Pid}, nil
}

func (f processGroup) kill() {
	_ = syscall.Kill(-f.leader, syscall.SIGKILL) // fails only if all have exited
}

// interrupt reaches a client behind a wrapper script too.
func (f processGroup) interrupt() error { return syscall.Kill(-f.leader, syscall.SIGINT) }
