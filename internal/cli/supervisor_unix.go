//go:build unix

package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"syscall"
)

// supervisorName is the argv[0] with which this executable acts as a supervisor.
const supervisorName = "dbcli-mcp-supervisor"

// This is in init so that it holds for every executable that can start a supervisor, tests included.
func init() {
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		superviseProcessGroup()
		os.Exit(0) //nolint:forbidigo // this is the supervisor's main function
	}
}

// superviseProcessGroup reads a process group's id from standard input, and kills
// that group at the end of the input, which comes however the parent ends.
func superviseProcessGroup() {
	input, _ := io.ReadAll(os.Stdin) // an error ends the input too
	if leader, err := strconv.Atoi(string(input)); err == nil && leader > 1 {
		processGroup{leader}.kill()
	}
}

// startSupervised starts cmd so that it and its children end with this process,
// even after SIGKILL. A parent-death signal would reach no grandchild, and only
// Linux has one. stop kills them, and may be called more than once.
func startSupervised(cmd *exec.Cmd) (stop func(), err error) {
	self := "/proc/self/exe" // valid after an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	supervisor := &exec.Cmd{Path: self, Args: []string{supervisorName}, Env: []string{}, Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	input, err := supervisor.StdinPipe()
	if err == nil {
		err = supervisor.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the supervisor process: %w", err)
	}
	stopSupervisor := func() {
		_ = supervisor.Process.Kill() // fails only if it has ended
		_ = supervisor.Wait()         // reports that signal
	}
	group, err := startProcessGroup(cmd)
	if err != nil {
		stopSupervisor()
		return nil, err
	}
	_, _ = io.WriteString(input, strconv.Itoa(group.leader)) // if the supervisor was killed, stop still works
	return sync.OnceFunc(func() {
		group.kill()
		stopSupervisor()
	}), nil
}
