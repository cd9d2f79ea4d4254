package mssql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// The values of optionEntraMethod that need special handling.
const (
	entraDefault          = "default"
	entraIntegrated       = "integrated"
	entraInteractive      = "interactive"
	entraPassword         = "password"
	entraServicePrincipal = "serviceprincipal"
	entraManagedIdentity  = "managedidentity"
)

// entraMethodNames follow "ActiveDirectory" in the values of go-sqlcmd's --authentication-method.
const entraMethodNames = "Default Integrated Interactive Password ServicePrincipal ManagedIdentity WorkloadIdentity Environment AzCli AzureDeveloperCli"

func listEntraMethods() []string { return strings.Fields(strings.ToLower(entraMethodNames)) }

// getEntraFlagValue returns "" for an unknown method.
func getEntraFlagValue(method string) string {
	if index := slices.Index(listEntraMethods(), method); index >= 0 {
		return "ActiveDirectory" + strings.Fields(entraMethodNames)[index]
	}
	return ""
}

func needsEntraPassword(method string) bool {
	return method == entraPassword || method == entraServicePrincipal
}

// getEntraMethod returns the method of c, or "" if it is not an Entra login.
func (s sqlcmd) getEntraMethod(c engine.Config) string {
	if c.Options.Get(optionLogin) != loginEntra {
		return ""
	}
	return cmp.Or(c.Options.Get(optionEntraMethod), s.inferEntraMethod(c))
}

// inferEntraMethod returns the method that applies when none is named. On ODBC it is what -G does.
func (s sqlcmd) inferEntraMethod(c engine.Config) string {
	switch {
	case c.Password != "":
		return entraPassword
	case c.Username != "":
		return entraInteractive
	case s.isODBC:
		return entraIntegrated
	}
	return entraDefault
}

// addEntraLogin adds the flags and variables of an Entra login to command. It
// returns the user name for -U, which may be empty.
func (s sqlcmd) addEntraLogin(command *cli.Command, c engine.Config, launcher cli.Launcher) (username string, err error) {
	method := s.getEntraMethod(c)
	if s.isODBC {
		if method != s.inferEntraMethod(c) {
			return "", newClientTooOldError("use the Entra method " + method)
		}
		command.Args = append(command.Args, "-G")
	} else {
		command.Args = append(command.Args, "--authentication-method", getEntraFlagValue(method))
	}
	// Azure's libraries find an identity through these.
	inherited := []string{
		"APPDATA", "LOCALAPPDATA", "PATHEXT", "DISPLAY", "HTTPS_PROXY", "NO_PROXY", "KRB5CCNAME", "KRB5_CONFIG",
		"AZURE_CONFIG_DIR", "AZURE_AUTHORITY_HOST", "AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET",
		"AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_FEDERATED_TOKEN_FILE",
		"IDENTITY_ENDPOINT", "IDENTITY_HEADER",
	}
	if method != entraManagedIdentity { // the user in the home directory's sqlconfig would become its client id
		inherited = append(inherited, "HOME", "USERPROFILE")
	}
	command.Env = appendMissing(command.Env, launcher.Environment(inherited...))
	switch method {
	case entraPassword, entraServicePrincipal, entraManagedIdentity, entraInteractive:
		return c.Username, nil
	}
	if c.Username != "" { // for the other methods, drivers read the user as a client id
		command.Env = append(command.Env, "AZURE_CLIENT_ID="+c.Username)
	}
	return "", nil
}
