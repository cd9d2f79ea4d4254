//go:build !linux

package testdb

import "os/exec"

// dropRoot changes nothing: tests run as root only in Linux containers.
func dropRoot(*exec.Cmd, bool) int { return 0 }
