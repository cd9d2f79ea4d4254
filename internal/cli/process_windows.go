package cli

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A processGroup is a client and its children: a job object, which Windows ends when
// its handle closes, and so also when we are killed.
type processGroup struct{ job windows.Handle }

func startProcessGroup(cmd *exec.Cmd) (processGroup, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return processGroup{}, err
	}
	f := processGroup{job}
	// No console window flashes up, and the user's Ctrl-C stays with us.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		f.kill()
		return processGroup{}, err
	}
	if err := f.assignProcess(cmd.Process); err != nil {
		f.kill()
		return processGroup{}, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return f, nil
}

func (f processGroup) assignProcess(p *os.Process) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(f.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	handleErr := p.WithHandle(func(process uintptr) {
		err = windows.AssignProcessToJobObject(f.job, windows.Handle(process))
	})
	return errors.Join(handleErr, err)
}

func (f processGroup) kill() {
	_ = windows.CloseHandle(f.job) // fails only for a handle that is not ours
}

func (processGroup) interrupt() error { return errors.ErrUnsupported }
