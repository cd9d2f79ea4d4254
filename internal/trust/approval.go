// Package trust keeps a person's approvals for what a project does beyond its
// own directory. They are stored outside every project, and no tool can grant one.
package trust

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Approval is one thing that a project may do. Approvals are compared whole,
// so one that differs in any detail has to be granted again.
type Approval struct {
	Kind   Kind   `json:"kind"`
	What   string `json:"what"`
	Server string `json:"server,omitempty"`
}

// A Kind says what an [Approval] is about. Kinds are stored: never rename one.
type Kind string

// The kinds of approval.
const (
	Variable       Kind = "variable"       // send a variable of our environment to a server
	Login          Kind = "login"          // log in to a server as the user who runs us
	Certificate    Kind = "certificate"    // show a server a certificate or key from outside the project
	File           Kind = "file"           // open a file outside the project
	Program        Kind = "program"        // run a tunnel or password command for a server
	Container      Kind = "container"      // run the client in a named container
	Password       Kind = "password"       // send a server the password that the user keeps for its client
	AllowFunctions Kind = "allowFunctions" // let queries call functions that we cannot vouch for
)

// NeedsPerson reports whether only `dbcli-mcp trust` grants a, and --trust-project does not.
func (a Approval) NeedsPerson() bool {
	return a.Kind == Program || a.Kind == Container || a.Kind == Password
}

// Functions is the approval for a policy's allowFunctions, in any order.
func Functions(names []string) Approval {
	quoted := slices.Compact(slices.Sorted(slices.Values(names)))
	for i, name := range quoted {
		if strings.ContainsAny(name, `, "`) {
			quoted[i] = strconv.Quote(name)
		}
	}
	return Approval{Kind: AllowFunctions, What: strings.Join(quoted, ", ")}
}

// String says what is approved, starting with a verb.
func (a Approval) String() string {
	what, server := Visible(a.What), Visible(a.Server)
	switch a.Kind {
	case Variable:
		return fmt.Sprintf("send the environment variable %s to %s", what, server)
	case Login:
		return fmt.Sprintf("use your %s login on %s", what, server)
	case Certificate:
		return fmt.Sprintf("log in with the certificate or key %s on %s", what, server)
	case Program:
		return fmt.Sprintf("run `%s` for %s", what, server)
	case Container:
		return fmt.Sprintf("run the client with `docker exec` or `podman exec` in the container %s, for %s", what, server)
	case Password:
		return fmt.Sprintf("send your password from %s to %s", what, server)
	case File:
		return fmt.Sprintf("open %s, which is outside the project", what)
	case AllowFunctions:
		return "let queries call these functions, which might write: " + what
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", Visible(string(a.Kind)), what, server)) // from a later release
}

// Visible escapes text that holds control or direction characters, with which a
// project could make a terminal show something else.
func Visible(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || r == '\uFFFD' }) {
		return strconv.Quote(text)
	}
	return text
}
