//go:build unix

package httpserver

import "syscall"

// getMaxConnections leaves half of the descriptor limit to database clients and files.
func getMaxConnections() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return maxConnections
	}
	return int(min(limit.Cur/2, maxConnections))
}
