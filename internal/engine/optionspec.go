package engine

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// An OptionSpec declares one key of connection.options. Its flags drive path
// resolution, approvals, the scanner's merge and the limits on remote callers.
// For a field of [Options], an engine gives only Name; the flags are fixed.
type OptionSpec struct {
	Name    string   // in lower case
	Choices []string // the accepted values, or nil for any text

	// IsPath makes the value an absolute path with its symbolic links resolved,
	// unless it is one of Keywords.
	IsPath   bool
	Keywords []string
	// IsCredentialFile marks a path that logs in, such as a client key. Outside the
	// project it needs approval, and a tool argument cannot introduce it.
	IsCredentialFile bool
	// BorrowsIdentity marks a login as the operating-system user. For a remote host
	// it needs approval.
	BorrowsIdentity bool
	// IdentifiesServer adds the value to [Descriptor.FormatServer], to which stored
	// passwords and approvals are bound.
	IdentifiesServer bool
	// IsInstance marks a named instance: it can be written as host\value, and has
	// a port of its own, so the default port does not apply.
	IsInstance bool
	// AliasValue is the value with which Config.Database is an entry in the client's
	// own address book, and Config.Host is empty. Such a server is never local.
	AliasValue string
	// AllowRemote lets a remote caller set the option. It never covers a path or AliasValue.
	AllowRemote bool
}

// SSLModeOption returns the spec of the sslmode option.
func SSLModeOption() OptionSpec {
	return OptionSpec{Name: "sslmode", Choices: []string{"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}, AllowRemote: true}
}

// An Option is a value that is set, with its declaration.
type Option struct {
	OptionSpec
	Value string
}

// HasPath reports whether Value names a file or directory.
func (o Option) HasPath() bool {
	return (o.IsPath || o.IsCredentialFile) && !slices.Contains(o.Keywords, o.Value)
}

// IsAlias reports whether Value makes Config.Database an alias.
func (o Option) IsAlias() bool { return o.AliasValue != "" && o.Value == o.AliasValue }

// IsAllowedRemotely reports whether a remote caller may set this value.
func (o Option) IsAllowedRemotely() bool { return o.AllowRemote && !o.HasPath() && !o.IsAlias() }

// ListOptions yields each option that is set in options. One that d does not
// declare has no flags.
func (d *Descriptor) ListOptions(options Options) iter.Seq[Option] {
	return func(yield func(Option) bool) {
		for name, value := range options.All() {
			if !yield(Option{d.getOptionSpec(name), value}) {
				return
			}
		}
	}
}

// FindOption returns the first option that is set and satisfies predicate.
func (d *Descriptor) FindOption(options Options, predicate func(Option) bool) (Option, bool) {
	for option := range d.ListOptions(options) {
		if predicate(option) {
			return option, true
		}
	}
	return Option{}, false
}

func (d *Descriptor) getOptionSpec(name string) OptionSpec {
	switch name {
	case "sslmode", "schema":
		return OptionSpec{Name: name, AllowRemote: true}
	case "sslrootcert": // "system" is psql's keyword for the system's certificate authorities
		return OptionSpec{Name: name, IsPath: true, Keywords: []string{"system"}, AllowRemote: true}
	case "sslcert", "sslkey":
		return OptionSpec{Name: name, IsCredentialFile: true}
	case "socket":
		return OptionSpec{Name: name, IdentifiesServer: true}
	}
	if index := slices.IndexFunc(d.Options, func(spec OptionSpec) bool { return spec.Name == name }); index >= 0 {
		return d.Options[index]
	}
	return OptionSpec{Name: name}
}

func (d *Descriptor) validateOptions(options Options) error {
	var supported []string
	for _, spec := range d.Options {
		supported = append(supported, spec.Name)
	}
	for name, value := range options.All() {
		index := slices.Index(supported, name)
		if index < 0 {
			return fault.New(fault.BadArgument, "%s has no option %.40q", d.Title, name).
				WithHint("Remove it. The options are: %s.", cmp.Or(strings.Join(supported, ", "), "none"))
		}
		if err := validateField(name, value, d.Options[index].Choices); err != nil {
			return err
		}
	}
	return nil
}
