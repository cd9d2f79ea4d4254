// Package crosscheck compares the validator with independent SQL parsers. It is a
// module of its own, so that those parsers are no dependencies of the program:
//
//	go test -C internal/validator/crosscheck
package crosscheck
