package postgres

import (
	"cmp"
	"net"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator/lexer"
)

func newDetectionHints() engine.DetectionHints {
	return engine.DetectionHints{
		Schemes:  []string{"postgis", "pgx", "pgx5", "asyncpg", "timescale", "ecto"},
		Drivers:  []string{"postgres", "postgis", "pgsql", "psycopg"},
		Packages: []string{"npgsql", `"pg"`, `'pg'`, `"postgres"`, "psycopg", "asyncpg", "jackc/pgx", "lib/pq", "driver/postgres", "pdo_pgsql", "postgrex"},
	}
}

var (
	keywordPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\w+)(?:\s+=\s*|=)(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)(?:[^\s\\]|\\.)*)?)(?:\s+|$)`)
	})
	escapePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\(.)`) })
)

// SplitConnString implements [engine.ConnStringParser] for libpq's keywords: host=localhost dbname=app.
func (Engine) SplitConnString(text string) (engine.ConnString, bool) {
	var s engine.ConnString
	for first := true; text != ""; first = false {
		m := keywordPattern().FindStringSubmatch(text)
		// ADO.NET strings have capitals in their keys, or semicolons between them.
		if m == nil || first && (m[1] != strings.ToLower(m[1]) || strings.Contains(m[3], ";")) {
			return s, false
		}
		s.Set(m[1], escapePattern().ReplaceAllString(m[2]+m[3], "$1"))
		text = text[len(m[0]):]
	}
	return s, s.Has("dbname", "service") || s.Has("host", "hostaddr") && s.Has("user", "database")
}

// MatchConnString implements [engine.ConnStringParser] for Npgsql.
func (Engine) MatchConnString(s engine.ConnString) engine.MatchConfidence {
	switch {
	case s.Has("datasource", "initialcatalog"):
		return engine.MatchNone
	case s.Has("searchpath", "includeerrordetail", "noresetonclose", "maxautoprepare", "targetsessionattributes"):
		return engine.MatchCertain
	case s.User() == "postgres":
		return engine.MatchAdminLogin
	case s.Has("host", "username"):
		return engine.MatchKeyStyle
	}
	return engine.MatchPossible
}

// ParseConnString implements [engine.ConnStringParser].
func (Engine) ParseConnString(s engine.ConnString) (engine.Config, error) {
	if s.Has("service") {
		return engine.Config{}, fault.New(fault.BadArgument, "libpq service files are not read").
			WithHint("Give the host, the database and the login in place of service.")
	}
	// As in libpq, hostaddr says where to connect, and host is then only a name for TLS.
	hostName, hostAddress, socket := s.Server(), s.Get("hostaddr"), s.Get("socket")
	server := cmp.Or(hostAddress, hostName)
	if _, port := engine.SplitHostPort(hostName); hostAddress != "" && port != "" {
		server = net.JoinHostPort(hostAddress, port)
	}
	if strings.HasPrefix(server, "/") {
		server, socket = "", server
	}
	c, err := s.ParseCommon(server)
	if err != nil {
		return engine.Config{}, err
	}
	c.Options.Socket = socket
	if server == "" && socket == "" && usesLibpqDefaults(s) {
		c.Options = c.Options.With(defaultSocketOption, "true")
	}
	for _, option := range listLibpqOptions() {
		c.Options = c.Options.With(option.Name, option.read(s))
	}
	// To the JDBC driver ssl=true means full verification; to libpq, only encryption.
	isValidating := !strings.HasSuffix(s.Get("sslfactory"), "NonValidatingFactory")
	if strings.HasPrefix(s.Scheme, "jdbc:") && s.On("ssl") && !s.Has("sslmode") && isValidating {
		c.Options.SSLMode = engine.SSLVerifyFull
	}
	if c.Options.Get("channel_binding") == "require" || c.Options.Get("sslnegotiation") == "direct" {
		c.Options.SSLMode = c.Options.SSLMode.AtLeast(engine.SSLRequire)
	}
	if hostAddress != "" && hostName != "" && c.Options.SSLMode == engine.SSLVerifyFull {
		return engine.Config{}, fault.New(fault.BadArgument, "host and hostaddr cannot both be set with sslmode=verify-full").
			WithHint("Remove hostaddr, or reach the server through the ssh or tunnelCommand setting.")
	}
	if c.Options.Get("target_session_attrs") == preferPrimary {
		return engine.Config{}, fault.New(fault.BadArgument, "psql cannot prefer a primary server").
			WithHint("Use target_session_attrs=primary, or list the primary first and use any.")
	}
	c.Options, err = readSettings(s, c.Options)
	return c, err
}

// usesLibpqDefaults reports whether s is a URL or a keyword string whose driver
// connects to the Unix socket when no host is given. JDBC and ADO.NET use TCP.
func usesLibpqDefaults(s engine.ConnString) bool {
	return !s.Grouped && !strings.Contains(s.Scheme, ":") && (s.Scheme != "" || s.Has("dbname"))
}

// readSettings adds the server settings of s to options: the search path as
// Schema, and the others as the settings option.
func readSettings(s engine.ConnString, options engine.Options) (engine.Options, error) {
	// Most drivers decode + in a URL as a space.
	text := strings.NewReplacer("+-c+", " -c ", "-c+", "-c ", "+-", " -").Replace(s.Get("options"))
	settings, err := splitSettings(text)
	if err != nil {
		return options, err
	}
	settings = append(settings, listKeySettings(s)...)
	options.Schema = s.Get("schema") // Prisma quotes the name, so it keeps its letter case

	var words []string
	for _, setting := range settings {
		if schemas := splitSearchPath(setting.value); setting.name == "search_path" && len(schemas) > 0 &&
			!strings.ContainsAny(strings.Join(schemas, ""), `,"`) {
			options.Schema = strings.Join(schemas, ",")
		} else if !isIgnoredSetting(setting.name) {
			words = append(words, setting.format())
		}
	}
	options = options.With(settingsOption, strings.Join(words, " "))
	_, err = parseSessionSettings(options)
	return options, err
}

var utcOffsetPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[+-]\d\d:\d\d$`) })

// listKeySettings returns the server settings that s has as keys of their own.
func listKeySettings(s engine.ConnString) []setting {
	var settings []setting
	add := func(name, value string) {
		if value != "" {
			settings = append(settings, setting{name: lexer.Lower(name), value: value})
		}
	}
	// Rails, and asyncpg's server_settings.
	for _, parent := range []string{"variables", "serversettings"} {
		for name, value := range s.GetNested(parent) {
			// A timeout changes no result, and its value is often a template that cannot be evaluated.
			_, isDuration := parseTimeout(value)
			if value != ":default" && value != "default" && (isDuration || !strings.HasSuffix(name, "_timeout")) {
				add(name, value)
			}
		}
	}
	add("search_path", s.Get("currentschema", "searchpath", "schemasearchpath"))
	add("role", s.Get("assumerole"))
	if s.Grouped {
		// A group's other keys, such as DB_ROLE, need not mean a server setting.
		zone := s.Get("timezone")
		if utcOffsetPattern().MatchString(zone) { // Sequelize means an ISO offset, and the server reads a POSIX one
			zone = "<" + strings.ReplaceAll(zone, ":", "") + ">" + strings.NewReplacer("+", "-", "-", "+").Replace(zone)
		}
		add("timezone", zone)
		return settings
	}
	// pgx, lib/pq and asyncpg send every key that they do not know to the server.
	for _, name := range s.ListKeyNames() {
		name = lexer.Lower(name)
		isDriverKey := slices.ContainsFunc([]string{"ssl.", "pool.", "variables.", "server_settings."}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if name != "search_path" && !isDriverKey && isAllowedSetting(name) {
			add(name, s.Get(strings.NewReplacer("_", "", ".", "", "$", "").Replace(name)))
		}
	}
	return settings
}

func newKeyRules() engine.KeyRules {
	const useOtherLogin = "Use a password or a client certificate (sslcert and sslkey). passwordCommand can fetch a token."
	return engine.KeyRules{
		Refused: []engine.RefusedKeys{
			{
				Keys: "gssencmode", HarmlessValues: "disable allow prefer",
				Reason: "Kerberos tickets are not used", Hint: "Use sslmode=require for encryption.",
			},
			{
				Keys: "integratedsecurity", HarmlessValues: "false no 0",
				Reason: "Kerberos and Windows logins are not used", Hint: useOtherLogin,
			},
			{
				Keys:   "authenticationpluginclassname oauth* scramclientkey scramserverkey",
				Reason: "the driver obtains the credentials itself", Hint: useOtherLogin,
			},
			{
				Keys:   "passfile",
				Reason: "a connection string cannot name a password file", Hint: "Give the password, as text or as ${VARIABLE}.",
			},
			{
				Keys:   "sslidentity sslpassword sslpasswordcallback",
				Reason: "psql is given no password for a client key", Hint: "Give an unencrypted PEM key and certificate as sslkey and sslcert.",
			},
			{
				Keys:   "socketfactory cloudsqlinstance alloydbinstancename",
				Reason: "the driver opens the connection with code of its own", Hint: "Start the vendor's proxy with tunnelCommand.",
			},
			{
				Keys: "replication", HarmlessValues: "false off no 0",
				Reason: "a replication connection is not for queries", Hint: "Remove it.",
			},
			{
				Keys: "standardconformingstrings", HarmlessValues: "on true yes 1",
				Reason: "SQL is always read with standard strings", Hint: "Remove it, and write E'...' for escapes.",
			},
			{
				Keys:   "sessionauthorization",
				Reason: "the session user cannot be changed", Hint: "Log in as that user, or set role.",
			},
		},
		Harmless: `clientencoding encoding charset tcpusertimeout sslcompression minprotocolversion maxprotocolversion protocolversion
			krbsrvname kerberos* gsslib gssdelegation jaas* includerealm
			defaulttransaction* defaultrowfetchsize defaultqueryexecmode idleintransactionsessiontimeout idlesessiontimeout isolationlevel readonly* minmessages clientminmessages
			pgbouncer supa statementcache* preparedstatementcache* descriptioncachecapacity querytimeout uselibpqcompat serverversion
			prepare* binary* stringtype rewritebatchedinserts preferquerymode assumeminserverversion autosave cleanupsavepoints
			logger* logunclosedconnections logservererrordetail logparameters hostrecheckseconds cancelsignaltimeout cancellationtimeout
			sendbuffersize receivebuffersize readbuffersize writebuffersize socketreceivebuffersize socketsendbuffersize tcpnodelay
			includeerrordetail noresetonclose maxautoprepare autoprepareminusages multiplexing enlist trustservercertificate
			connectionidlelifetime connectionpruninginterval servercompatibilitymode arraynullabilitymode loadtablecomposites
			serversidebinding insertreturning`,
	}
}

// DescribeContainer implements [engine.ConnStringParser] for the official image, those built
// on it, and Bitnami's.
func (Engine) DescribeContainer(image string, getenv func(string) string) (engine.Container, bool) {
	names := []string{
		"postgres", "postgresql", "postgis", "pgvector", "pgvecto-rs", "timescaledb", "timescaledb-ha", "paradedb", "pgautoupgrade",
		"citus", "pgrouting", "pgduckdb", "vchord-postgres", "percona-distribution-postgresql", "postgres-ssl",
	}
	if !slices.Contains(names, path.Base(image)) {
		return engine.Container{}, false
	}
	user := cmp.Or(getenv("POSTGRES_USER"), getenv("POSTGRESQL_USERNAME"), "postgres")
	database := cmp.Or(getenv("POSTGRES_DB"), getenv("POSTGRESQL_DATABASE"))
	return engine.Container{
		Database: cmp.Or(database, getenv("POSTGRES_USER"), "postgres"),
		Username: user,
		Password: engine.Secret(cmp.Or(getenv("POSTGRES_PASSWORD"), getenv("POSTGRESQL_PASSWORD"))),
		Port:     cmp.Or(getenv("PGPORT"), getenv("POSTGRESQL_PORT_NUMBER")),
		Implicit: database == "",
	}, true
}
