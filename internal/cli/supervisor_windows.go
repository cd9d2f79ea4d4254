package cli

import (
	"os/exec"
	"sync"
)

// startSupervised starts cmd so that it and its children end with this process,
// which their job object ensures. stop kills them, and may be called more than once.
func startSupervised(cmd *exec.Cmd) (stop func(), err error) {
	group, err := startProcessGroup(cmd)
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(group.kill), nil
}
