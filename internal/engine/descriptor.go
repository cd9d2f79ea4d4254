package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// A Descriptor is the part of an engine that is data.
type Descriptor struct {
	Type        string   // the dbType
	Aliases     []string // other spellings of Type, in lower case
	Title       string   // the product's name, for messages
	DefaultPort int      // zero if the database is a file
	Client      cli.Program
	Install     InstallInstructions
	Detection   DetectionHints
	Options     []OptionSpec // the keys that connection.options accepts
	ConnKeys    KeyRules     // the connection-string keys that are refused or harmless
	// AcceptsHostList is set if the client tries several hosts; see [Config.ListHosts].
	AcceptsHostList bool
	SQLRules        validator.Rules // lexical rules, grammar and deny lists
	Masking         MaskingRules
	Literals        LiteralRules
	Plans           PlanRules
	SelfCheck       SelfCheck
	// Diagnostics builds the checks on demand, so that they add nothing to the launch time.
	Diagnostics func() DiagnosticRules
	// DependsOnSyntax is set if the engine's sessions are [SyntaxReporter]s. It
	// reports whether a server setting could change how sql is read.
	DependsOnSyntax func(sql string) bool
	// FindUserPassword, if set, returns the password that the user keeps for the
	// engine's own client, and the name of the file or variable that holds it.
	FindUserPassword func(c Config, getenv func(string) string) (password Secret, source string)

	compileDialect sync.Once
	dialect        *validator.Dialect
}

// Dialect returns SQLRules in compiled form. They are compiled on first use, so
// that an unused engine adds nothing to the launch time.
func (d *Descriptor) Dialect() *validator.Dialect {
	d.compileDialect.Do(func() { d.dialect = validator.NewDialect(d.SQLRules) })
	return d.dialect
}

// IsEmbedded reports whether the engine runs inside this process, on a file.
func (d *Descriptor) IsEmbedded() bool { return len(d.Client.Names) == 0 }

// validate rejects empty fields. An empty deny list would allow everything.
func (d *Descriptor) validate() error {
	for _, field := range []struct {
		name  string
		isSet bool
	}{
		{"Type", d.Type != ""},
		{"Title", d.Title != ""},
		{"DefaultPort", d.DefaultPort != 0 || d.IsEmbedded()},
		{"Client.VersionFlag", d.Client.VersionFlag != "" || d.IsEmbedded()},
		{"Install", d.Install.Windows != "" && d.Install.Linux != "" && d.Install.MacOS != ""},
		{"Detection.Drivers", len(d.Detection.Drivers) > 0},
		{"Options.Name in lower case", !slices.ContainsFunc(d.Options, func(o OptionSpec) bool { return o.Name != strings.ToLower(o.Name) })},
		{"SQLRules.Known", d.SQLRules.Known != ""},
		{"SQLRules.DeniedFunctions", len(d.SQLRules.DeniedFunctions) > 0},
		{"SQLRules.DeniedTables", len(d.SQLRules.DeniedTables) > 0},
		{"Masking.StatisticsTables", d.Masking.StatisticsTables != ""},
		{"Masking.MetadataFunctions", d.Masking.MetadataFunctions != ""},
		{"Plans", d.Plans.Parse != nil && d.Plans.PlaceholderPrefix != ""},
		{"Diagnostics", d.Diagnostics != nil},
		{"SelfCheck", d.SelfCheck.isComplete()},
	} {
		if !field.isSet {
			return fmt.Errorf("the descriptor's field %s is empty", field.name)
		}
	}
	return nil
}

// InstallInstructions say how to get an engine's client on each system.
type InstallInstructions struct {
	Windows string `json:"windows"`
	Linux   string `json:"linux"`
	MacOS   string `json:"macos"`
}

// For returns the instruction for a GOOS.
func (i InstallInstructions) For(goos string) string {
	switch goos {
	case "windows":
		return i.Windows
	case "darwin":
		return i.MacOS
	}
	return i.Linux
}
