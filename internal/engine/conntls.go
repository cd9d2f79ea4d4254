package engine

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// readTLS reads every driver's TLS settings. Where they disagree, the strongest wins.
func (s ConnString) readTLS(o *Options) error {
	o.SSLRootCert = s.Get("sslrootcert", "sslca", "rootcertificate", "cacertificatefile", "serversslcert")
	o.SSLCert = s.Get("sslcert", "sslcertificate")
	o.SSLKey = s.Get("sslkey")
	if o.SSLKey == "" && o.SSLRootCert == "" {
		// Without a key it is no client certificate: Prisma calls the authority's sslcert.
		o.SSLRootCert, o.SSLCert = o.SSLCert, ""
	}
	if word := s.Word("sslmode"); word != "" {
		if o.SSLMode = parseSSLMode(word); o.SSLMode == "" {
			return fault.New(fault.BadArgument, "sslmode has an unknown value").
				WithHint("Use disable, allow, prefer, require, verify-ca or verify-full.")
		}
	}
	for _, key := range []string{"ssl", "usessl", "sslenabled", "tls"} {
		// Any other value names a driver's TLS profile, which verifies.
		if word := s.Word(key); word != "" {
			o.SSLMode = o.SSLMode.AtLeast(cmp.Or(parseSSLMode(word), SSLVerifyFull))
		}
	}
	switch {
	case o.SSLMode != "":
	case o.SSLRootCert == "system":
		o.SSLMode = SSLVerifyFull
	case o.SSLRootCert != "":
		o.SSLMode = SSLVerifyCA
	case o.SSLKey != "", s.Get("sslaccept") != "", s.Has("sslidentity"):
		o.SSLMode = SSLRequire
	}
	if s.On("requiressl", "sslrequired") {
		o.SSLMode = o.SSLMode.AtLeast(SSLRequire)
	}
	if s.Word("sslaccept") == "strict" || o.SSLMode.Required() && s.On("rejectunauthorized", "sslrejectunauthorized") {
		o.SSLMode = SSLVerifyFull
	}
	return nil
}

func parseSSLMode(word string) SSLMode {
	switch word {
	case "disable", "disabled", "none", "false", "no", "off", "0":
		return SSLDisable
	case "allow":
		return SSLAllow
	case "prefer", "preferred":
		return SSLPrefer
	case "require", "required", "true", "yes", "on", "1", "noverify", "skipverify", "trust", "rejectunauthorizedfalse":
		return SSLRequire
	case "verifyca":
		return SSLVerifyCA
	case "verifyfull", "verifyidentity":
		return SSLVerifyFull
	}
	return ""
}

// AtLeast returns the stronger of two modes. An empty mode gives way to any other.
func (m SSLMode) AtLeast(other SSLMode) SSLMode {
	order := []SSLMode{SSLDisable, SSLAllow, SSLPrefer, SSLRequire, SSLVerifyCA, SSLVerifyFull}
	if slices.Index(order, other) > slices.Index(order, m) {
		return other
	}
	return m
}
