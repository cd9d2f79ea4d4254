package oracle

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func newDetectionHints() engine.DetectionHints {
	return engine.DetectionHints{
		Drivers:  []string{"oracle"},
		Packages: []string{"oracle.manageddataaccess", "oracle.entityframeworkcore", "oracledb", "cx_oracle", "godror", "go-ora"},
	}
}

var (
	// A password that is not in quotes runs to the last @.
	logonPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?i:(jdbc:oracle:(?:thin|oci8?):))?(?:([\pL\d_$#]+)/(?:"([^"]*)"|(.*)))?@([^@]+)$`)
	})
	setSchemaPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^\s*ALTER\s+SESSION\s+SET\s+CURRENT_SCHEMA\s*=\s*("[^"]+"|[\w$#]+)[\s;]*$`)
	})
)

// SplitConnString implements [engine.ConnStringParser] for a descriptor, for
// user/password@identifier, and for the JDBC URL that wraps it.
func (Engine) SplitConnString(text string) (engine.ConnString, bool) {
	var s engine.ConnString
	if isDescriptor(text) {
		s.Set("connectstring", text)
		return s, true
	}
	if !strings.Contains(text, "@") {
		return s, false
	}
	// A query may hold an @ of its own.
	logon, query := text, ""
	if before, after, ok := strings.Cut(text, "?"); ok && strings.Contains(before, ":@") {
		logon, query = before, "?"+after
	}
	m := logonPattern().FindStringSubmatch(logon)
	if m == nil || m[1] == "" && m[2] == "" {
		return s, false
	}
	s.Scheme = strings.ToLower(strings.TrimSuffix(m[1], ":"))
	s.Set("user", m[2])
	s.Set("password", m[3]+m[4])
	s.Set("connectstring", m[5]+query)
	return s, true
}

func isDescriptor(text string) bool {
	rest, ok := strings.CutPrefix(text, "(")
	return ok && strings.HasPrefix(strings.ToUpper(strings.TrimSpace(rest)), "DESCRIPTION")
}

// MatchConnString implements [engine.ConnStringParser] for ODP.NET, whose Data Source names the database too.
func (Engine) MatchConnString(s engine.ConnString) engine.MatchConfidence {
	source := s.Peek("datasource")
	switch {
	case isDescriptor(source), s.Has("dbaprivilege", "servicename", "sid"), strings.Contains(source, "/") && s.User() != "":
		return engine.MatchCertain
	case source != "" && s.User() != "" && s.Database() == "":
		return engine.MatchKeyStyle
	case source == "":
		return engine.MatchPossible
	}
	return engine.MatchNone
}

// ParseConnString implements [engine.ConnStringParser].
func (Engine) ParseConnString(s engine.ConnString) (engine.Config, error) {
	identifier := cmp.Or(s.Get("connectstring", "dsn"), s.Server())
	isInDatabaseKey := identifier == "" // Django puts it in NAME
	if isInDatabaseKey {
		identifier = s.Database()
	}
	var t target
	if isDescriptor(identifier) {
		t = readDescriptor(identifier, &s)
	} else {
		var query string
		identifier, query, _ = strings.Cut(identifier, "?")
		s.SetQuery(query)
		t = readEasyConnect(identifier)
	}
	c, err := s.ParseCommon(t.server)
	if err != nil {
		return c, err
	}
	service, sid := cmp.Or(t.service, s.Get("servicename", "service")), cmp.Or(t.sid, s.Get("sid"))
	switch {
	case service != "":
		c.Database = service
	case sid != "":
		c.Database = sid
		c.Options = c.Options.With(optionLocator, locatorSID)
	case c.Database != "" && !isInDatabaseKey:
		// SQLAlchemy's URLs hold a SID where all others hold a service.
		if strings.HasPrefix(s.Scheme, "oracle+") {
			c.Options = c.Options.With(optionLocator, locatorSID)
		}
	case identifier == c.Host && c.Port == 0 && identifier != "":
		c.Host, c.Database = "", identifier
		c.Options = c.Options.With(optionLocator, locatorAlias)
	default:
		return c, fault.New(fault.BadArgument, "the Oracle address names no service or SID").
			WithHint("Write it as host:1521/service.")
	}
	readSessionSettings(s, &c)
	c.Options = c.Options.With(optionInstanceName, cmp.Or(t.instance, s.Get("instancename"))).
		With(optionTNSAdmin, s.Get("tnsadmin", "oraclenettnsadmin", "configdir")).
		With(optionWallet, parseWalletLocation(s.Get("walletlocation", "oraclenetwalletlocation", "mywalletdirectory")))
	switch strings.ToLower(cmp.Or(t.protocol, s.Get("protocol"))) {
	case "", "tcp":
	case "tcps": // Oracle's clients always check the certificate, and by default its name
		c.Options.SSLMode = engine.SSLVerifyFull
		if matchKeys := []string{"sslserverdnmatch", "oraclenetsslserverdnmatch"}; s.Get(matchKeys...) != "" && !s.On(matchKeys...) {
			c.Options.SSLMode = engine.SSLVerifyCA
		}
	default:
		return c, fault.New(fault.BadArgument, "the Oracle address uses a protocol other than TCP or TCPS").
			WithHint("Write it as host:1521/service.")
	}
	return c, nil
}

// readSessionSettings reads the schema, the edition and a proxy login.
func readSessionSettings(s engine.ConnString, c *engine.Config) {
	c.Options.Schema = s.Get("schema", "currentschema")
	if match := setSchemaPattern().FindStringSubmatch(s.Peek("connectioninitsql")); match != nil {
		s.Get("connectioninitsql") // marks it as honoured
		c.Options.Schema = match[1]
	}
	c.Options = c.Options.With(optionEdition, s.Get("edition", "editionname", "oraclejdbceditionname"))
	if proxy := s.Get("proxyuserid"); proxy != "" { // ODP.NET names the user who logs in
		c.Password = engine.Secret(s.Get("proxypassword"))
		c.Username = joinProxy(proxy, c.Username)
	} else { // python-oracledb and ojdbc name the user to act as
		c.Username = joinProxy(c.Username, s.Get("proxyuser", "oraclejdbcproxyclientname"))
	}
}

func joinProxy(proxy, user string) string {
	if user == "" {
		return proxy
	}
	return proxy + "[" + user + "]"
}

// parseWalletLocation reads a directory, file:DIRECTORY, or (SOURCE=...(DIRECTORY=...)).
func parseWalletLocation(text string) string {
	for _, match := range parameterPattern().FindAllStringSubmatch(text, -1) {
		if strings.EqualFold(match[1], "directory") {
			text = match[2]
		}
	}
	return strings.TrimPrefix(strings.Trim(text, `"`), "file:")
}

// DescribeContainer implements [engine.ConnStringParser] for Oracle's images and Gerald Venzl's.
func (Engine) DescribeContainer(image string, getenv func(string) string) (engine.Container, bool) {
	name := path.Base(image)
	var service string
	switch {
	case !strings.Contains(image, "oracle"):
		return engine.Container{}, false
	case strings.HasSuffix(name, "free"):
		service = "FREEPDB1"
	case strings.HasSuffix(name, "xe-11g"):
		service = "XE"
	case strings.HasSuffix(name, "xe"), name == "express":
		service = "XEPDB1"
	case name == "enterprise", name == "database":
		service = "ORCLPDB1"
	default:
		return engine.Container{}, false
	}
	database, _, _ := strings.Cut(cmp.Or(getenv("ORACLE_DATABASE"), getenv("ORACLE_PDB")), ",")
	c := engine.Container{
		Database: cmp.Or(database, service),
		Username: getenv("APP_USER"),
		Password: engine.Secret(getenv("APP_USER_PASSWORD")),
		Implicit: database == "",
	}
	if c.Username == "" {
		c.Username, c.Password = "system", engine.Secret(cmp.Or(getenv("ORACLE_PASSWORD"), getenv("ORACLE_PWD")))
	}
	return c, true
}
