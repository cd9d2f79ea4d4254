package mssql

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func newDetectionHints() engine.DetectionHints {
	return engine.DetectionHints{
		Drivers:  []string{"sqlserver", "sql server", "sql_server", "mssql", "sqlclient", "sqlsrv", "azuresql", "sqloledb", "msoledbsql", "sqlncli"},
		Packages: []string{".sqlserver", "data.sqlclient", "mssql", `"tedious"`, "tiny_tds"},
	}
}

// SplitConnString implements [engine.ConnStringParser]. SQL Server has no syntax of its own.
func (Engine) SplitConnString(string) (engine.ConnString, bool) { return engine.ConnString{}, false }

// MatchConnString implements [engine.ConnStringParser] for SqlClient.
func (Engine) MatchConnString(s engine.ConnString) engine.MatchConfidence {
	server := strings.ToLower(s.Server())
	switch {
	case s.Has("trustedconnection", "multipleactiveresultsets", "attachdbfilename", "applicationintent", "multisubnetfailover"),
		isLocalAlias(server), strings.HasPrefix(server, "tcp:"), strings.HasSuffix(server, ".database.windows.net"),
		hasCommaPort(server), s.Has("server") && strings.Contains(server, `\`):
		return engine.MatchCertain
	case s.Database() == "" && s.User() == "" && !s.Has("integratedsecurity", "authentication"): // a file
		return engine.MatchNone
	case strings.Contains(server, `\`):
		return engine.MatchCertain
	case strings.EqualFold(s.User(), "sa"):
		return engine.MatchAdminLogin
	case s.Has("host", "port", "username", "sslmode"), strings.Contains(server, ":"):
		return engine.MatchPossible // not SqlClient's spelling, but other languages' drivers use it
	case s.Has("initialcatalog", "integratedsecurity", "encrypt", "trustservercertificate", "authentication"):
		return engine.MatchAdminLogin
	}
	return engine.MatchDefault
}

func hasCommaPort(server string) bool {
	_, port, ok := strings.Cut(server, ",")
	return ok && strings.Trim(port, " 0123456789") == ""
}

// ParseConnString implements [engine.ConnStringParser].
func (Engine) ParseConnString(s engine.ConnString) (engine.Config, error) {
	server, instance, err := splitServer(s.Server())
	if err != nil {
		return engine.Config{}, err
	}
	c, err := s.ParseCommon(server)
	if err != nil {
		return c, err
	}
	if isLocalAlias(c.Host) {
		c.Host = "localhost"
	} else if isLocalDB(c) {
		c.Host = localDBHost
	}
	instance = cmp.Or(instance, s.Get("instance", "instancename"))
	if c.Database != s.Path { // go-mssqldb: sqlserver://host/instance?database=name
		instance = cmp.Or(instance, s.Path)
	}
	c.Options = c.Options.With(optionInstance, instance).With(optionLanguage, s.Get("language", "currentlanguage"))
	// The caller fills in the default port, which would otherwise mean TCP.
	isSQLClientStyle := s.Scheme == "" && !s.Grouped && !strings.HasPrefix(strings.ToLower(s.Server()), "tcp:")
	if isSQLClientStyle && strings.EqualFold(c.Host, "localhost") && c.Port == 0 && instance == "" {
		c.Options = c.Options.With(optionSharedMemory, "true")
	}
	if schema := s.Get("schema"); schema != "dbo" {
		c.Options.Schema = schema
	}
	if s.Word("applicationintent") == intentReadOnly || s.On("readonlyintent") {
		c.Options = c.Options.With(optionApplicationIntent, intentReadOnly)
	}
	if s.On("multisubnetfailover") {
		c.Options = c.Options.With(optionMultiSubnetFailover, "true")
	}
	// With a name, the driver opens the database of that name once the file is attached.
	if file := s.Get("attachdbfilename", "extendedproperties", "initialfilename"); c.Database == "" {
		c.Options = c.Options.With(optionAttachDBFilename, file)
	}
	err = cmp.Or(readLogin(s, &c), readEncryption(s, &c))
	return c, err
}

func readLogin(s engine.ConnString, c *engine.Config) error {
	integratedKeys := []string{"integratedsecurity", "trustedconnection"}
	isIntegrated := s.On(integratedKeys...) || s.Word(integratedKeys...) == "sspi"
	authentication := s.Word("authentication", "authenticationtype", "fedauth")
	method, isEntra := strings.CutPrefix(strings.TrimPrefix(authentication, "azure"), "activedirectory")
	switch {
	case isEntra:
		return readEntraLogin(s, method, c)
	case !slices.Contains([]string{"", "sqlpassword", "notspecified", "default"}, authentication):
		return fault.New(fault.BadArgument, "the connection setting Authentication has a value that sqlcmd does not support").
			WithHint("Use a SQL login, Integrated Security=true, or a method such as Active Directory Default.")
	case isIntegrated && c.Username != "" && slices.Contains([]string{"ntlm", "javakerberos"}, s.Word("authenticationscheme")):
		return fault.New(fault.BadArgument, "the connection setting authenticationScheme is not supported with a user: %s", domainLoginReason).
			WithHint(domainLoginHint)
	case isIntegrated: // SqlClient ignores a user and a password beside it
		c.Username, c.Password = "", ""
		c.Options = c.Options.With(optionLogin, loginIntegrated)
	}
	return nil
}

func readEntraLogin(s engine.ConnString, method string, c *engine.Config) error {
	switch method {
	case "msi", "msivm", "msiappservice":
		method = entraManagedIdentity
	case "application", "serviceprincipalsecret":
		method = entraServicePrincipal
	}
	if getEntraFlagValue(method) == "" {
		return fault.New(fault.BadArgument, "the connection setting Authentication names an Entra method that sqlcmd cannot use here").
			WithHint("Log in with `az login`, and use Authentication=Active Directory Default.")
	}
	c.Username = cmp.Or(s.Get("msiclientid", "aadsecureprincipalid", "clientid"), c.Username)
	c.Password = cmp.Or(engine.Secret(s.Get("aadsecureprincipalsecret", "clientsecret")), c.Password)
	c.Options = c.Options.With(optionLogin, loginEntra).With(optionEntraMethod, method)
	return nil
}

// splitServer turns [tcp:]host[\instance][,port] into host:port and the instance.
func splitServer(text string) (server, instance string, err error) {
	if protocol, rest, ok := strings.Cut(text, ":"); ok {
		switch strings.ToLower(protocol) {
		case "tcp":
			text = rest
		case "lpc": // shared memory, which reaches only this machine
			_, instance, _ = strings.Cut(rest, `\`)
			return "localhost", strings.TrimSpace(instance), nil
		case "np", "admin":
			return "", "", fault.New(fault.BadArgument, "named pipes and the administrator connection are not supported").
				WithHint(`Give the server as host,port or host\instance.`)
		}
	}
	text, port, _ := strings.Cut(text, ",")
	server, instance, _ = strings.Cut(text, `\`)
	instance, jdbcPort, _ := strings.Cut(strings.TrimLeft(instance, `\`), ":")
	port, trailingInstance, _ := strings.Cut(cmp.Or(port, jdbcPort), `\`)
	if server = strings.TrimSpace(server); port != "" {
		server = "[" + strings.Trim(server, "[]") + "]:" + port
	}
	return server, strings.TrimSpace(cmp.Or(instance, trailingInstance)), nil
}

// DescribeContainer implements [engine.ConnStringParser].
func (Engine) DescribeContainer(image string, getenv func(string) string) (engine.Container, bool) {
	password := cmp.Or(getenv("MSSQL_SA_PASSWORD"), getenv("SA_PASSWORD"))
	isKnownImage := strings.HasSuffix(image, "mssql/server") || strings.HasSuffix(image, "mssql/rhel/server") ||
		slices.Contains([]string{"azure-sql-edge", "mssql-server-linux"}, path.Base(image))
	// Images built on Microsoft's, under any name, need these two variables.
	if !isKnownImage && (password == "" || getenv("ACCEPT_EULA") == "") {
		return engine.Container{}, false
	}
	return engine.Container{Username: "sa", Password: engine.Secret(password), Port: getenv("MSSQL_TCP_PORT"), Implicit: true}, true
}
