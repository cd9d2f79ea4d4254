package mssql

import (
	"cmp"
	"net/netip"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// The keys of connection.options that only SQL Server has.
const (
	optionInstance              = "instance"
	optionLogin                 = "login" // empty for a user name and password
	optionEntraMethod           = "entramethod"
	optionEncrypt               = "encrypt"
	optionHostNameInCertificate = "hostnameincertificate"
	optionApplicationIntent     = "applicationintent"
	optionMultiSubnetFailover   = "multisubnetfailover"
	optionLanguage              = "language"
	// optionAttachDBFilename keeps such a connection listed. It logs in only once its database is named.
	optionAttachDBFilename = "attachdbfilename"
	// optionSharedMemory lets a Windows client reach this machine's default instance without TCP.
	optionSharedMemory = "sharedmemory"
)

// The values of options.
const (
	loginIntegrated = "integrated" // the Windows or Kerberos identity
	loginEntra      = "entra"      // Microsoft Entra ID
	encryptStrict   = "strict"     // TDS 8, in which TLS precedes all else
	intentReadOnly  = "readonly"
)

func newOptionSpecs() []engine.OptionSpec {
	return []engine.OptionSpec{
		engine.SSLModeOption(),
		{Name: "schema"},
		{Name: optionInstance, IdentifiesServer: true, IsInstance: true},
		{Name: optionLogin, Choices: []string{loginIntegrated, loginEntra}, BorrowsIdentity: true},
		{Name: optionEntraMethod, Choices: listEntraMethods()},
		{Name: optionEncrypt, Choices: []string{encryptStrict}, AllowRemote: true},
		{Name: optionHostNameInCertificate},
		{Name: optionApplicationIntent, Choices: []string{intentReadOnly}, AllowRemote: true},
		{Name: optionMultiSubnetFailover, Choices: []string{"true", "false"}, AllowRemote: true},
		{Name: optionSharedMemory, Choices: []string{"true", "false"}},
		{Name: optionAttachDBFilename},
		{Name: optionLanguage, AllowRemote: true},
	}
}

// localDBHost is the Host of a LocalDB connection.
const localDBHost = "(localdb)"

func isLocalDB(c engine.Config) bool { return strings.EqualFold(c.Host, localDBHost) }

func isLocalAlias(host string) bool { return host == "." || strings.EqualFold(host, "(local)") }

// ValidateConfig implements [engine.Engine].
func (e Engine) ValidateConfig(c engine.Config) error {
	if err := c.ValidateCommon(e.Describe()); err != nil {
		return err
	}
	return cmp.Or(validateServer(c), validateTLS(c), validateName("database", c.Database), validateName("username", c.Username), validateLogin(c))
}

func validateServer(c engine.Config) error {
	isInvalid := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_$#.-", r)
	}
	if instance := c.Options.Get(optionInstance); strings.ContainsFunc(instance, isInvalid) || strings.HasPrefix(instance, "-") {
		return fault.New(fault.BadArgument, "instance is not an instance name").WithHint("Give the name alone, such as SQLEXPRESS.")
	}
	if isLocalDB(c) || isLocalAlias(c.Host) {
		return nil
	}
	// Before a colon sqlcmd reads a protocol, such as admin: or np:.
	if address, err := netip.ParseAddr(c.Host); strings.ContainsAny(c.Host, ":%") && (err != nil || address.Zone() != "") {
		return fault.New(fault.BadArgument, "host is not one host name or IP address").
			WithHint("Give the host alone, with no protocol, port or zone.")
	}
	return engine.ValidateHost(c.Host)
}

// validateName refuses what sqlcmd could read as a flag, or pass on as more
// settings in the connection string that it builds.
func validateName(field, name string) error {
	if strings.IndexAny(name, "-/") == 0 || strings.ContainsAny(name, `";{}`) {
		return fault.New(fault.BadArgument, `sqlcmd cannot take a %s that starts with - or / or holds one of " ; { }`, field).
			WithHint("Check its spelling.")
	}
	return nil
}

// validateLogin runs again at each login, when the password is known.
func validateLogin(c engine.Config) error {
	switch login, method, mode := c.Options.Get(optionLogin), c.Options.Get(optionEntraMethod), c.Options.SSLMode; {
	case login == "" && c.Username == "":
		// sqlcmd would send the identity of whoever runs it.
		return fault.New(fault.BadArgument, "a SQL Server login needs a username and a password").
			WithHint("Give both, or set options.login to integrated or entra.")
	case login == loginIntegrated && (c.Username != "" || c.Password != ""):
		return fault.New(fault.BadArgument, "an integrated login takes no username or password").
			WithHint("Remove them, or remove options.login.")
	case login != loginEntra && method != "":
		return fault.New(fault.BadArgument, "options.entramethod needs an Entra login").WithHint("Set options.login to entra.")
	case login != loginEntra:
	case c.Username == "" && (c.Password != "" || needsEntraPassword(method)):
		return fault.New(fault.BadArgument, "an Entra password needs a username").WithHint("Give both, or neither.")
	case c.Password != "" && method != "" && !needsEntraPassword(method):
		return fault.New(fault.BadArgument, "the Entra method %s takes no password", method).WithHint("Remove the password.")
	case mode == engine.SSLDisable || mode == engine.SSLAllow:
		return fault.New(fault.BadArgument, "an Entra login needs TLS").WithHint("Remove sslmode.")
	}
	return nil
}

// checkPasswordSupplied keeps sqlcmd from prompting for a password.
func checkPasswordSupplied(c engine.Config) error {
	if c.Password == "" && (c.Options.Get(optionLogin) == "" || needsEntraPassword(c.Options.Get(optionEntraMethod))) {
		return engine.NewLoginError("this SQL Server login needs a password", engine.LoginPasswordMissing)
	}
	return nil
}
