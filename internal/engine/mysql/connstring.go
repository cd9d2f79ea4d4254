package mysql

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

func (e Engine) newDetectionHints() engine.DetectionHints {
	if e.MariaDB {
		return engine.DetectionHints{Drivers: []string{"mariadb"}, Packages: []string{"mariadb"}}
	}
	return engine.DetectionHints{
		Schemes:  []string{"mysql2", "mysqli", "trilogy"},
		Drivers:  []string{"mysql", "trilogy", "wordpress"},
		Packages: []string{"mysql", "trilogy", "myxql"},
	}
}

var goDSNPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:mysql://)?(?:([^:]*)(?::(.*))?@)?(?:tcp[46]?|unix)\(([^()]*)\)/([^?]*)(?:\?(.*))?$`)
})

// SplitConnString implements [engine.ConnStringParser] for the Go driver's form:
// user:password@tcp(host:3306)/database.
func (Engine) SplitConnString(text string) (engine.ConnString, bool) {
	if !strings.Contains(text, ")/") {
		return engine.ConnString{}, false
	}
	m := goDSNPattern().FindStringSubmatch(text)
	if m == nil {
		return engine.ConnString{}, false
	}
	a := engine.ConnString{Path: engine.Unescape(m[4])}
	if strings.HasPrefix(text, "mysql://") {
		m[1], m[2] = engine.Unescape(m[1]), engine.Unescape(m[2])
	}
	a.Set("user", m[1])
	a.Set("password", m[2])
	a.Set("host", m[3])
	for pair := range strings.SplitSeq(m[5], "&") {
		// The driver sends each key that it does not know as a session variable. Its own keys have no underscore.
		if key, _, _ := strings.Cut(pair, "="); strings.Contains(key, "_") || strings.HasPrefix(engine.Unescape(key), "@") {
			pair = "variables." + pair
		}
		a.SetQuery(pair)
	}
	return a, true
}

// MatchConnString implements [engine.ConnStringParser] for MySqlConnector and Connector/NET.
func (Engine) MatchConnString(a engine.ConnString) engine.MatchConfidence {
	switch {
	case a.Has("allowpublickeyretrieval", "allowuservariables", "convertzerodatetime", "allowzerodatetime", "treattinyasboolean", "guidformat", "allowloadlocalinfile"),
		slices.Contains([]string{"none", "preferred", "required"}, a.Word("sslmode")):
		return engine.MatchCertain
	case a.User() == "root":
		return engine.MatchAdminLogin
	case a.Has("charset", "characterset"), a.Has("server") && a.Has("uid", "user"):
		return engine.MatchKeyStyle
	}
	return engine.MatchPossible
}

// ParseConnString implements [engine.ConnStringParser].
func (Engine) ParseConnString(a engine.ConnString) (engine.Config, error) {
	server, socket := a.Server(), a.Get("socket", "unixsocket", "socketpath", "localsocket", "junixsocketfile")
	if strings.HasPrefix(server, "/") {
		server, socket = "", server
	} else if host, file, ok := strings.Cut(server, ":/"); ok { // WordPress: localhost:/tmp/mysql.sock
		server, socket = host, "/"+file
	}
	if socket != "" {
		a.Get("socketfactory", "protocol", "connectionprotocol") // they only select the socket
	}
	if strings.Contains(a.Scheme, "srv") {
		return engine.Config{}, fault.New(fault.BadArgument, "the client cannot look up DNS SRV records").WithHint("Give the server's own host and port.")
	}
	c, err := a.ParseCommon(server)
	if err != nil {
		return engine.Config{}, err
	}
	c.Options.Socket = socket
	if err := readTLSKeys(a, &c.Options); err != nil {
		return engine.Config{}, err
	}
	c.Options, err = readSessionKeys(a, c.Options)
	return c, err
}

// readTLSKeys corrects the TLS mode for the keys that MySQL's drivers read in their own way.
func readTLSKeys(a engine.ConnString, o *engine.Options) error {
	isJDBC := strings.Contains(a.Scheme, "jdbc")
	switch {
	case isJDBC && a.On("usessl") && !a.Has("sslmode") && strings.Contains(a.Scheme, "mariadb"):
		o.SSLMode = engine.SSLVerifyFull
		if a.On("trustservercertificate") {
			o.SSLMode = engine.SSLRequire
		} else if a.On("disablesslhostnameverification") {
			o.SSLMode = engine.SSLVerifyCA
		}
	case isJDBC && a.On("usessl") && !a.Has("sslmode") && !a.On("requiressl") && o.SSLRootCert == "":
		o.SSLMode = engine.SSLPrefer
	case strings.Contains(a.Word("ssl"), "rejectunauthorizedfalse") && !a.Has("sslmode", "sslaccept"):
		o.SSLMode = engine.SSLRequire
	case a.On("ssldisabled"):
		o.SSLMode = engine.SSLDisable
	}
	if a.On("verifyservercertificate", "sslverifycert") && o.SSLMode != engine.SSLDisable {
		o.SSLMode = o.SSLMode.AtLeast(engine.SSLVerifyCA)
	}
	// The Go driver's tls=true checks the name too.
	if a.On("tls") || a.On("sslverifyidentity", "sslcheckhostname", "sslverifyservercert") {
		o.SSLMode = engine.SSLVerifyFull
	}
	if isVerifying(o.SSLMode) && o.SSLRootCert == "" && a.Has("trustcertificatekeystoreurl", "truststore") {
		return fault.New(fault.BadArgument, "the client cannot read a Java trust store").
			WithHint("Save a profile whose sslrootcert is the same authority's PEM file.")
	}
	return nil
}

// DescribeContainer implements [engine.ConnStringParser].
func (e Engine) DescribeContainer(image string, getenv func(string) string) (engine.Container, bool) {
	names := []string{"mysql", "mysql-server", "community-server", "enterprise-server", "percona", "percona-server"}
	get := func(name string) string { return getenv("MYSQL_" + name) }
	if e.MariaDB {
		names = []string{"mariadb"}
		get = func(name string) string { return cmp.Or(getenv("MARIADB_"+name), getenv("MYSQL_"+name)) }
	}
	// Other products publish a community-server and an enterprise-server too.
	isOtherProduct := path.Base(path.Dir(image)) != "mysql" && slices.Contains([]string{"community-server", "enterprise-server"}, path.Base(image))
	if isOtherProduct || !slices.Contains(names, path.Base(image)) {
		return engine.Container{}, false
	}
	c := engine.Container{
		Database: get("DATABASE"),
		Username: get("USER"),
		Password: engine.Secret(get("PASSWORD")),
		Port:     cmp.Or(get("TCP_PORT"), get("PORT_NUMBER")),
	}
	c.Implicit = c.Database == ""
	// The images create a user only when they are given its password too.
	if c.Username == "" || c.Username == "root" || c.Password == "" {
		c.Username, c.Password = "root", engine.Secret(get("ROOT_PASSWORD"))
	}
	return c, true
}
