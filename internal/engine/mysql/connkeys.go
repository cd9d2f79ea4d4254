package mysql

import (
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// newKeyRules classifies the documented keys of Connector/J, MariaDB Connector/J,
// MySqlConnector, Connector/NET, mysql2, go-sql-driver, PyMySQL, Prisma and Rails
// that ParseConnString does not read.
func newKeyRules() engine.KeyRules {
	const off = "false no off 0"
	const useProfile = "Save a profile with initConfig that gives the host, port and login directly."
	return engine.KeyRules{
		Refused: []engine.RefusedKeys{
			{
				Keys:           "socketfactory cloudsqlinstance socksproxyhost sshhostname dnssrv propertiestransform serverconfigurationcachefactory",
				HarmlessValues: off + " commysqlcjprotocolstandardsocketfactory commysqljdbcstandardsocketfactory",
				Reason:         "it routes the connection through the driver's own code",
				Hint:           useProfile,
			},
			{
				Keys: "protocol connectionprotocol pipe namedpipepath", HarmlessValues: "socket sockets tcp mysql",
				Reason: "it selects a transport other than TCP", Hint: "Use TCP, or name the socket or pipe in the option socket.",
			},
			{
				Keys:   "readdefaultfile readdefaultgroup defaultfile defaultgroup optionfiles",
				Reason: "an option file can name another server or login, and none is read", Hint: useProfile,
			},
			{
				Keys: "credentialtype integratedsecurity ociconfigfile ociconfigprofile password2 password3 pwd2 pwd3", HarmlessValues: off,
				Reason: "the client logs in with one user name and one password", Hint: useProfile,
			},
			{
				Keys: "sqlservermode", HarmlessValues: off,
				Reason: "the driver rewrites SQL in this mode", Hint: "Remove it, and quote names with backticks.",
			},
			{
				Keys: "maxrows", HarmlessValues: "1 0", // folded, so this is -1 too
				Reason: "it truncates results without notice", Hint: "Remove it, and set limits.maxRows.",
			},
		},
		// These affect only writes, performance, or how the driver converts a value that it has received.
		Harmless: `allowpublickeyretrieval allowmultiqueries multistatements multiplestatements allowuservariables allowloadlocalinfile*
			allowlocalinfile localinfile allowallfiles allowurlinlocalinfile allownativepasswords allowcleartextpasswords enablecleartextplugin
			allowzerodatetime convertzerodatetime zerodatetimebehavior treattinyasboolean tinyint1isbit yearisdatetype guidformat oldguids
			datetimekind datestrings decimalnumbers supportbignumbers bignumberstrings typecast namedplaceholders rowsasarray jsonstrings
			parsetime loc timetruncate interpolateparams columnswithalias clientfoundrows foundrows useaffectedrows checkconnliveness
			useunicode uselegacydatetimecode usejdbccomplianttimezoneshift usetimezone preserveinstants charactersetresults
			servertimezone connectiontimezone timezone forceconnectiontimezonetosession createdatabaseifnotexist rewritebatchedstatements
			cacheprepstmts prepstmtcache* useserverprepstmts cacheresultsetmetadata cacheserverconfiguration cachecallablestmts
			elidesetautocommits maintaintimestats uselocalsessionstate uselocaltransactionstate usecursorfetch defaultfetchsize
			useinformationschema nullcatalogmeanscurrent nulldatabasemeanscurrent databaseterm useoldaliasmetadatabehavior
			failoverreadonly maxreconnects autoreconnectforpools permitmysqlscheme profilesql logger compress usecompression
			maxallowedpacket connectionattributes programname connectionreset connectionidletimeout defaultcommandtimeout
			cancellationtimeout ignoreprepare ignorecommandtransaction usexatransactions autoenlist interactivesession pipelining
			waitforconnections queuelimit maxidle enablekeepalive statementcachesize maxconnectionlifetime maxidleconnectionlifetime
			strict rejectreadonly waittimeout binaryprefix schema xmigrationstable`,
	}
}

// readSessionKeys converts the keys that change the session's state to options.
func readSessionKeys(a engine.ConnString, o engine.Options) (engine.Options, error) {
	var state sessionState
	charset, _, _ := strings.Cut(a.Get("charset", "characterset", "encoding"), ",") // the Go driver takes a list
	if strings.Contains(charset, "_") {                                             // mysql2 takes a collation here
		state.collation = charset
	} else {
		state.charset = charset
	}
	if encoding := a.Word("characterencoding"); encoding != "" {
		state.charset = convertJavaEncoding(encoding)
	}
	if collation := a.Get("collation", "collate", "connectioncollation"); collation != "" {
		state.collation = collation
	}

	var statements []string
	if mode := a.Get("sqlmode"); mode != "" {
		statements = append(statements, "sql_mode="+quoteValue(mode))
	}
	if level := a.Word("isolationlevel", "transactionisolation"); level != "" {
		statements = append(statements, "SET SESSION TRANSACTION ISOLATION LEVEL "+strings.TrimPrefix(level, "transaction"))
	}
	zone, err := readTimeZone(a)
	if err != nil {
		return o, err
	} else if zone != "" {
		statements = append(statements, "time_zone="+quoteValue(zone))
	}
	for name, value := range a.GetNested("variables") {
		statements = append(statements, name+"="+quoteValue(value))
	}
	for _, key := range []string{variablesOption, "sessionvariables", "initcommand", "initsql", "connectioninitsql"} {
		statements = append(statements, a.Get(key))
	}
	for _, statement := range statements {
		if err := state.apply(statement); err != nil {
			return o, err
		}
	}
	return state.addToOptions(o)
}

// readTimeZone returns the time zone that the driver would give the session, or "".
// Most drivers use their time zone keys only to convert values on the client.
func readTimeZone(a engine.ConnString) (string, error) {
	var zone string
	switch {
	case a.On("forceconnectiontimezonetosession"):
		zone = a.Get("connectiontimezone", "servertimezone", "timezone")
		if zone == "" {
			zone = "local"
		}
	case strings.Contains(a.Scheme, "jdbc") && strings.Contains(a.Scheme, "mariadb"):
		zone = a.Get("timezone")
	}
	switch strings.ToLower(zone) {
	case "server", "disable", "disabled":
		return "", nil
	case "local", "auto":
		return "", fault.New(fault.BadArgument, "the session's time zone is that of the application's JVM, which is unknown").
			WithHint("Name the zone, as in connectionTimeZone=UTC.")
	case "utc", "gmt", "z":
		return "+00:00", nil // a name needs the server's time zone tables
	}
	if offset, ok := strings.CutPrefix(zone, "GMT"); ok {
		if zone = offset; !strings.Contains(zone, ":") {
			zone += ":00"
		}
	}
	return zone, nil
}

// convertJavaEncoding returns the server's name for a folded Java encoding.
func convertJavaEncoding(encoding string) string {
	switch encoding {
	case "utf8":
		return defaultCharset
	case "iso88591", "cp1252", "windows1252":
		return "latin1"
	case "iso88592":
		return "latin2"
	case "usascii":
		return "ascii"
	case "shiftjis":
		return "sjis"
	case "ms932", "windows31j":
		return "cp932"
	case "eucjp":
		return "ujis"
	}
	return strings.Replace(encoding, "windows", "cp", 1)
}
