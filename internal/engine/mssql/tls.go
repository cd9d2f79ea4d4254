package mssql

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// readEncryption applies a connection string's TLS settings as its driver does.
func readEncryption(s engine.ConnString, c *engine.Config) error {
	o := &c.Options
	o.SSLRootCert = cmp.Or(o.SSLRootCert, s.Get("certificate", "servercertificate"))
	// A wildcard that covers the host, as in Azure's JDBC strings, adds nothing.
	_, hostDomain, _ := strings.Cut(c.Host, ".")
	if name := s.Get("hostnameincertificate"); !strings.EqualFold(name, c.Host) && !strings.EqualFold(name, "*."+hostDomain) {
		*o = o.With(optionHostNameInCertificate, name)
	}
	if s.Word("ssl") == "request" { // jTDS
		o.SSLMode = engine.SSLPrefer
	}
	requiredMode := engine.SSLVerifyFull
	if s.On("trustservercertificate") {
		requiredMode = engine.SSLRequire
	}
	switch s.Word("encrypt", "useencryptionfordata") {
	case "":
		hasTrustSetting := s.Has("trustservercertificate")
		if o.SSLMode == "" && !engine.IsLocalHost(c.Host) && (hasTrustSetting || verifiesByDefault(s, c.Host)) {
			o.SSLMode = requiredMode
		}
	case "disable", "dangerplaintext":
		o.SSLMode = o.SSLMode.AtLeast(engine.SSLDisable)
	case "false", "no", "optional", "0": // the login is still encrypted, and the server may require more
		o.SSLMode = o.SSLMode.AtLeast(engine.SSLPrefer)
	case "true", "yes", "mandatory", "1":
		o.SSLMode = o.SSLMode.AtLeast(requiredMode)
	case encryptStrict:
		o.SSLMode = engine.SSLVerifyFull
		*o = o.With(optionEncrypt, encryptStrict)
	default:
		return fault.New(fault.BadArgument, "Encrypt has an unknown value").WithHint("Use true, false or strict.")
	}
	return nil
}

// verifiesByDefault reports whether the driver of a string with no Encrypt verifies
// the certificate: Microsoft.Data.SqlClient 4, mssql-jdbc 10.2, ODBC 18 and OLE DB 19 do.
func verifiesByDefault(s engine.ConnString, host string) bool {
	if driver := s.Word("driver", "provider"); driver != "" {
		return driver == "microsoftdatasqlclient" || driver == "msoledbsql19" || strings.HasPrefix(driver, "odbcdriver") && driver >= "odbcdriver18"
	}
	// The version is unknown. A certificate is rarely issued for an address or a
	// single-label name, so a string that has one is for an older driver.
	_, err := netip.ParseAddr(host)
	isDomainName := err != nil && strings.Contains(host, ".")
	return isDomainName && !s.Grouped && (s.Scheme == "" || s.Scheme == "jdbc:sqlserver")
}

func validateTLS(c engine.Config) error {
	mode, certificateName := c.Options.SSLMode, c.Options.Get(optionHostNameInCertificate)
	switch {
	case mode == engine.SSLVerifyCA:
		return fault.New(fault.BadArgument, "sqlcmd cannot check a certificate without checking its host name").
			WithHint("Use sslmode verify-full, or require to accept any certificate.")
	case c.Options.Get(optionEncrypt) == encryptStrict && mode != "" && mode != engine.SSLVerifyFull:
		return fault.New(fault.BadArgument, "strict encryption always verifies the certificate").WithHint("Remove sslmode.")
	case certificateName != "" && engine.ValidateHost(strings.TrimPrefix(certificateName, "*.")) != nil:
		return fault.New(fault.BadArgument, "hostnameincertificate is not a host name").WithHint("Give the name alone, such as db.example.com.")
	}
	return nil
}

func isAzureHost(host string) bool {
	return slices.ContainsFunc(
		[]string{".database.windows.net", ".database.usgovcloudapi.net", ".database.chinacloudapi.cn", ".azuresynapse.net", ".fabric.microsoft.com"},
		func(suffix string) bool {
			return strings.HasSuffix(strings.ToLower(strings.TrimSuffix(host, ".")), suffix)
		})
}

// listTLSModes returns the modes to try in order, until a handshake succeeds. None
// of them is prefer: left alone, the clients encrypt nothing but the login.
func (s sqlcmd) listTLSModes(c engine.Config, endpoint engine.Endpoint) []engine.SSLMode {
	switch mode := c.Options.SSLMode; {
	case isLocalDB(c): // it has no TLS, and its drivers ignore Encrypt
		return []engine.SSLMode{engine.SSLAllow}
	case mode != "" && mode != engine.SSLPrefer:
		return []engine.SSLMode{mode}
	case c.Options.Get(optionEncrypt) == encryptStrict, isAzureHost(c.Host),
		c.Options.Get(optionLogin) == loginEntra: // its token is valid on other servers too
		return []engine.SSLMode{engine.SSLVerifyFull}
	case endpoint.IsZero() && (engine.IsLocalHost(c.Host) || s.isOwnHostName(c.Host)):
		return []engine.SSLMode{engine.SSLRequire, engine.SSLDisable}
	case mode == engine.SSLPrefer: // as with Encrypt=False, the login is encrypted if the server has TLS at all
		return []engine.SSLMode{engine.SSLRequire, engine.SSLAllow}
	}
	return []engine.SSLMode{engine.SSLRequire}
}

// buildTLSArgs combines -N, which requires TLS, -C, which trusts any certificate,
// and the flags that set the name to verify.
func (s sqlcmd) buildTLSArgs(c engine.Config, mode engine.SSLMode, endpoint engine.Endpoint) (args []string, err error) {
	certificateName := c.Options.Get(optionHostNameInCertificate)
	if !endpoint.IsZero() && s.hasFlag("--server-name") {
		// Azure's gateway also routes by this name.
		args = []string{"--server-name", s.formatHost(c.Host)}
	} else if !endpoint.IsZero() {
		certificateName = cmp.Or(certificateName, c.Host)
	}
	switch {
	case mode == engine.SSLRequire:
		return append(args, "-N", "-C"), nil
	case mode == engine.SSLDisable && !s.isODBC:
		return append(args, "-N", "disable"), nil
	case mode != engine.SSLVerifyFull && s.isODBC && s.hasFlag("-N["): // it encrypts unless told otherwise
		return append(args, "-No", "-C"), nil
	case mode != engine.SSLVerifyFull:
		return append(args, "-C"), nil
	case c.Options.Get(optionEncrypt) != encryptStrict:
		args = append(args, "-N")
	case s.isODBC && !s.hasFlag("-N["):
		return nil, newClientTooOldError("use strict encryption")
	case s.isODBC:
		args = append(args, "-Ns")
	default:
		args = append(args, "-N", encryptStrict)
	}
	if certificateName == "" {
		return args, nil
	}
	// In go-sqlcmd before 1.9, -F is the output format.
	if !s.hasFlag("--host-name-in-certificate") && !s.hasFlag("[-F ") {
		return nil, newClientTooOldError("verify a certificate for a name other than the address that it dials")
	}
	return append(args, "-F", certificateName), nil
}
