package mysql

import (
	"context"
	"os"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// systemRoots is the sslrootcert that stands for the system's authorities, as in psql.
const systemRoots = "system"

// getEffectiveSSLMode reduces psql's rules to five modes that depend on no other option.
func getEffectiveSSLMode(o engine.Options) engine.SSLMode {
	switch {
	case o.Socket != "":
		return engine.SSLDisable
	case o.SSLRootCert == systemRoots:
		return engine.SSLVerifyFull
	case o.SSLMode == "" || o.SSLMode == engine.SSLAllow:
		return engine.SSLPrefer
	case o.SSLMode == engine.SSLRequire && o.SSLRootCert != "":
		return engine.SSLVerifyCA
	}
	return o.SSLMode
}

func isVerifying(mode engine.SSLMode) bool {
	return mode == engine.SSLVerifyCA || mode == engine.SSLVerifyFull
}

func validateTLS(o engine.Options) error {
	if o.SSLRootCert == systemRoots && o.SSLMode != "" && o.SSLMode != engine.SSLVerifyFull {
		return fault.New(fault.BadArgument, "sslrootcert=system cannot be used with sslmode %s", o.SSLMode).
			WithHint("Use sslmode verify-full.")
	}
	return nil
}

// A tlsSetup makes one client enforce an sslmode.
type tlsSetup struct {
	flags, env []string
	// needsProxy is set if the client would fall back to plaintext without a [tlsProxy].
	needsProxy bool
}

func (l *launcher) getTLSSetup(ctx context.Context) (setup tlsSetup, err error) {
	o := l.config.Options
	verifies := isVerifying(o.SSLMode)
	hasOwnRoots := verifies && o.SSLRootCert != "" && o.SSLRootCert != systemRoots
	hasCertificate := o.SSLMode != engine.SSLDisable && o.SSLCert+o.SSLKey != ""
	if host, _ := l.getAddress(); o.SSLMode == engine.SSLVerifyFull && host != l.config.Host {
		return setup, fault.New(fault.ConnectFailed, "sslmode verify-full cannot be enforced through a tunnel: %s checks the certificate only against the address that it dials", l.client.Name).
			WithHint("Use sslmode verify-ca, with sslrootcert set to the authority of this server.")
	}
	if (hasOwnRoots || hasCertificate) && !l.capabilities.HostFiles {
		return setup, fault.New(fault.ConnectFailed, "a client in a container cannot read sslrootcert, sslcert or sslkey").
			WithHint("Install the client on this machine, or remove those options.")
	}

	if l.isMariaDBClient {
		setup, err = l.getMariaDBTLSSetup(ctx)
	} else {
		setup = getMySQLTLSSetup(o.SSLMode)
	}
	if setup.needsProxy && !l.capabilities.HostFiles {
		return setup, fault.New(fault.ConnectFailed, "the mariadb client in a container cannot enforce sslmode %s", o.SSLMode).
			WithHint("Install the client on this machine, or use sslmode prefer.")
	}
	switch {
	case hasOwnRoots:
		setup.flags = append(setup.flags, "--ssl-ca="+o.SSLRootCert)
	case verifies && (!l.isMariaDBClient || setup.needsProxy):
		// These cases verify nothing, or fail, unless the authorities are named.
		bundle, ok := l.findSystemBundle()
		if !ok {
			return setup, fault.New(fault.ConnectFailed, "sslmode %s needs certificate authorities, and no system bundle was found for %s", o.SSLMode, l.client.Name).
				WithHint("Set sslrootcert to the file of the authority that signed the server's certificate.")
		}
		setup.flags = append(setup.flags, "--ssl-ca="+bundle)
	}
	if hasOwnRoots || !verifies {
		// OpenSSL would spend most of the client's start on reading the system's authorities.
		setup.env = []string{"SSL_CERT_FILE=" + l.getNullDevice()}
	}
	if hasCertificate && o.SSLCert != "" {
		setup.flags = append(setup.flags, "--ssl-cert="+o.SSLCert)
	}
	if hasCertificate && o.SSLKey != "" {
		setup.flags = append(setup.flags, "--ssl-key="+o.SSLKey)
	}
	if !l.isMariaDBClient && (o.SSLMode == engine.SSLVerifyFull || hasOwnRoots) {
		// IAM tokens and PAM need the password as it is, so only a verified server may ask for
		// it. Under verify-ca with the system's authorities, any public certificate would do.
		setup.flags = append(setup.flags, "--enable-cleartext-plugin")
	}
	return setup, err
}

func getMySQLTLSSetup(mode engine.SSLMode) tlsSetup {
	names := map[engine.SSLMode]string{
		engine.SSLDisable: "DISABLED", engine.SSLPrefer: "PREFERRED", engine.SSLRequire: "REQUIRED",
		engine.SSLVerifyCA: "VERIFY_CA", engine.SSLVerifyFull: "VERIFY_IDENTITY",
	}
	return tlsSetup{flags: []string{"--ssl-mode=" + names[mode]}}
}

// getMariaDBTLSSetup is for a client that requires TLS only if it also checks the host name.
func (l *launcher) getMariaDBTLSSetup(ctx context.Context) (tlsSetup, error) {
	const verify, skipVerify = "--ssl-verify-server-cert", "--skip-ssl-verify-server-cert"
	switch mode := l.config.Options.SSLMode; mode {
	case engine.SSLDisable:
		return tlsSetup{flags: []string{skipVerify, "--skip-ssl"}}, nil
	case engine.SSLVerifyFull:
		return tlsSetup{flags: []string{"--ssl", verify}}, nil
	case engine.SSLVerifyCA:
		// Version 10 checks the authority whenever it is given one. Later versions may do
		// so only with the verify flag, but check no name on loopback, where the proxy is.
		banner, err := l.env.Launcher.GetVersion(ctx, l.program, l.client)
		if err != nil {
			return tlsSetup{}, engine.NewLoginError(err.Error(), engine.LoginUnreachable)
		}
		if strings.Contains(banner, "Distrib 10.") {
			return tlsSetup{flags: []string{"--ssl", skipVerify}, needsProxy: true}, nil
		}
		return tlsSetup{flags: []string{"--ssl", verify}, needsProxy: true}, nil
	default:
		return tlsSetup{flags: []string{"--ssl", skipVerify}, needsProxy: mode.Required()}, nil
	}
}

// findSystemBundle returns the file of the system's certificate authorities.
func (l *launcher) findSystemBundle() (path string, ok bool) {
	if !l.capabilities.HostFiles {
		return "", false
	}
	paths := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}
	for _, variable := range l.env.Launcher.Environment("SSL_CERT_FILE") {
		if path, ok := strings.CutPrefix(variable, "SSL_CERT_FILE="); ok {
			paths = []string{path}
		}
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
	}
	return "", false
}
