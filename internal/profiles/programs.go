package profiles

import (
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
)

// Programs are the keys of a connection that make dbcli-mcp run a program. No
// variable is expanded in them, so an approval shows exactly what runs.
type Programs struct {
	SSH                string
	TunnelCommand      Argv
	PasswordCommand    Argv
	PasswordTTLSeconds int
	Container          string
}

func (p *Programs) listFields() []field {
	return []field{
		{"ssh", &p.SSH}, {"tunnelCommand", &p.TunnelCommand}, {"container", &p.Container},
		{"passwordCommand", &p.PasswordCommand}, {"passwordTtlSeconds", &p.PasswordTTLSeconds},
	}
}

func (p Programs) check() error {
	const maxTTLSeconds = 86_400
	switch {
	case p.PasswordTTLSeconds < 0 || p.PasswordTTLSeconds > maxTTLSeconds:
		return errors.New("connection.passwordTtlSeconds must be from 1 to 86400")
	case p.PasswordTTLSeconds != 0 && p.PasswordCommand == "":
		return errors.New("connection.passwordTtlSeconds needs passwordCommand")
	}
	return nil
}

// An Argv is a program and its arguments, joined by NUL so that it can be compared with ==.
type Argv string

// List returns the program and its arguments, or nil if a is empty.
func (a Argv) List() []string {
	if a == "" {
		return nil
	}
	return strings.Split(string(a), "\x00")
}

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Argv) UnmarshalJSON(data []byte) error {
	const maxBytes = 8 << 10 // a person has to read it before approving
	var argv []string
	if err := json.Unmarshal(data, &argv); err != nil || argv == nil {
		return err
	}
	hasNUL := slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, "\x00") })
	if len(argv) == 0 || argv[0] == "" || hasNUL || len(data) > maxBytes {
		return errors.New("not a program with its arguments")
	}
	*a = Argv(strings.Join(argv, "\x00"))
	return nil
}
