package oracle

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// The keys of connection.options that only Oracle has.
const (
	optionLocator      = "locator"      // what Config.Database names
	optionInstanceName = "instancename" // one instance of a RAC service
	optionTNSAdmin     = "tnsadmin"     // the directory of tnsnames.ora, and perhaps of a wallet
	optionWallet       = "wallet"
	optionEdition      = "edition"
)

// The values of optionLocator. Empty means locatorService.
const (
	locatorService = "service"
	locatorSID     = "sid"
	locatorAlias   = "alias" // an entry in tnsnames.ora; Config.Host is empty
)

func newOptionSpecs() []engine.OptionSpec {
	return []engine.OptionSpec{
		engine.SSLModeOption(),
		{Name: "sslrootcert"},
		{Name: "schema"},
		{Name: optionLocator, Choices: []string{locatorService, locatorSID, locatorAlias}, AliasValue: locatorAlias, AllowRemote: true},
		{Name: optionInstanceName, AllowRemote: true},
		{Name: optionTNSAdmin, IsCredentialFile: true, IdentifiesServer: true},
		{Name: optionWallet, IsCredentialFile: true},
		{Name: optionEdition, AllowRemote: true},
	}
}

func isAlias(c engine.Config) bool { return c.Options.Get(optionLocator) == locatorAlias }

// ValidateConfig implements [engine.Engine]. It also keeps every setting from being
// read as syntax in the CONNECT command, which cannot be encoded. It runs again at
// each login, when the password is known.
func (e Engine) ValidateConfig(c engine.Config) error {
	if err := c.ValidateCommon(e.Describe()); err != nil {
		return err
	}
	if err := cmp.Or(validateLogin(c), validateAddress(c), validateWallet(c.Options)); err != nil {
		return err
	}
	for _, option := range []string{"schema", optionEdition} {
		if name := c.Options.Get(option); name != "" && !isName(name) {
			return fault.New(fault.BadArgument, "%s is not one Oracle name", option).WithHint("Give one name, such as HR.")
		}
	}
	if len(buildConnectCommand(c, engine.Endpoint{}, true)) > maxLineBytes {
		return fault.New(fault.BadArgument, "the connection's settings are too long for sqlplus").WithHint("Check the host, database and password.")
	}
	return nil
}

func newSYSError() error {
	return fault.New(fault.BadArgument, "SYS and logins AS SYSDBA are refused, because Oracle's read-only transactions do not hold for them").
		WithHint("Log in as another user, such as SYSTEM or the application's own.")
}

func validateLogin(c engine.Config) error {
	words := strings.FieldsFunc(strings.ToUpper(c.Username), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'[]/`, r) })
	for _, word := range words {
		if word == "SYS" || word == "AS" && len(words) > 1 {
			return newSYSError()
		}
	}
	user, target, isProxy := splitProxy(c.Username)
	switch {
	case !isName(user) || isProxy && !isName(target):
		return fault.New(fault.BadArgument, "username is not an Oracle user name").WithHint("Give the name alone, or proxy[user].")
	case strings.ContainsFunc(string(c.Password), func(r rune) bool { return r == '"' || unicode.IsControl(r) }):
		return fault.New(fault.BadArgument, "an Oracle password cannot hold a double quote or a control character").
			WithHint("Give it without quotes or a line break.")
	}
	return nil
}

func validateAddress(c engine.Config) error {
	instance := c.Options.Get(optionInstanceName)
	switch {
	case !isAlphanumeric(c.Database, "_$#.-") || strings.HasSuffix(c.Database, "-"):
		return fault.New(fault.BadArgument, "database is not a service name, SID or TNS alias").WithHint("Give the name alone, such as FREEPDB1.")
	case instance != "" && !isAlphanumeric(instance, "_$#.-"):
		return fault.New(fault.BadArgument, "instancename is not an instance name").WithHint("Give the name alone, such as orcl1.")
	case !isAlias(c):
		return engine.ValidateHost(c.Host)
	case c.Host != "" || instance != "":
		return fault.New(fault.BadArgument, "a TNS alias names its own host and instance").WithHint("Remove them, or the locator option.")
	case c.Options.SSLMode.Required() || c.Options.SSLRootCert != "":
		return fault.New(fault.BadArgument, "TLS cannot be enforced on a TNS alias, whose entry chooses the protocol").
			WithHint("Give the host, port and service name, or remove the TLS options.")
	}
	return nil
}

const walletFile = "cwallet.sso"

// getWalletDirectory returns "" if the options name no wallet. An Autonomous
// Database's wallet is unpacked with its tnsnames.ora, so tnsadmin may hold one.
func getWalletDirectory(o engine.Options) string {
	if path := cmp.Or(o.Get(optionWallet), o.SSLRootCert); path != "" {
		return filepath.Clean(strings.TrimSuffix(path, walletFile))
	}
	if directory := o.Get(optionTNSAdmin); directory != "" && hasWallet(directory) {
		return directory
	}
	return ""
}

func hasWallet(directory string) bool {
	_, err := os.Stat(filepath.Join(directory, walletFile))
	return err == nil
}

func validateWallet(o engine.Options) error {
	switch directory := getWalletDirectory(o); {
	case directory == "":
	case !filepath.IsAbs(directory) || strings.ContainsAny(directory, `()="'#,`):
		return fault.New(fault.BadArgument, `the wallet needs a full path with none of ( ) = " ' # ,`).WithHint("Move the wallet, or give its full path.")
	case !hasWallet(directory):
		return fault.New(fault.BadArgument, "the wallet's directory has no %s: sqlplus reads certificates only from an auto-login wallet", walletFile).
			WithHint("Create one: orapki wallet create -wallet DIR -auto_login_only; orapki wallet add -wallet DIR -trusted_cert -cert FILE -auto_login_only")
	}
	return nil
}

// isAlphanumeric reports whether text is not empty, and holds only letters, digits and punctuation.
func isAlphanumeric(text, punctuation string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r)
	})
}

// isName reports whether name is a user or schema, in double quotes or not.
func isName(name string) bool {
	const maxNameBytes = 128
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		name = name[1 : len(name)-1]
	}
	return len(name) <= maxNameBytes && isAlphanumeric(name, `_$#.-@\`)
}

// formatName writes a name that has passed isName as SQL needs it. As in the
// drivers, its letter case counts only if it is given in double quotes.
func formatName(name string) string {
	if name[0] == '"' || isAlphanumeric(name, "_$#") && unicode.IsLetter([]rune(name)[0]) {
		return name
	}
	return `"` + strings.ToUpper(name) + `"`
}

// splitProxy splits proxy[user], with which one user logs in as another.
func splitProxy(username string) (user, target string, isProxy bool) {
	if inner, ok := strings.CutSuffix(username, "]"); ok && strings.Contains(inner, "[") {
		return strings.Cut(inner, "[")
	}
	return username, "", false
}
