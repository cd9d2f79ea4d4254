package mysql

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

// readOptions reads a Go driver's DSN, or else "scheme?query".
func readOptions(text string) (options engine.Options, ignoredKeys []string, err error) {
	s, ok := Engine{}.SplitConnString(text)
	if !ok {
		scheme, query, _ := strings.Cut(text, "?")
		s = engine.ConnString{Scheme: scheme}
		s.SetQuery(query)
	}
	c, ignoredKeys, err := engine.ReadConnString(Engine{}, s)
	return c.Options, ignoredKeys, err
}

func TestDriverOptions(t *testing.T) {
	for text, expected := range map[string]string{
		"jdbc:mysql?useUnicode=true&characterEncoding=UTF-8&serverTimezone=UTC&allowPublicKeyRetrieval=true&rewriteBatchedStatements=true": "",
		"mysql?connection_limit=5&pool_timeout=2&socket_timeout=5":                                                                         "",
		"mysql2?encoding=utf8mb4&pool=5&reconnect=true&strict=true":                                                                        "",
		"?AllowUserVariables=true&TreatTinyAsBoolean=false&ConnectionProtocol=Sockets&CharSet=utf8":                                        "charset=utf8",

		"mysql?collation=utf8mb4_unicode_ci":                                                              "collation=utf8mb4_unicode_ci",
		"mysql?charset=UTF8_GENERAL_CI&timezone=Z":                                                        "collation=utf8_general_ci",
		"jdbc:mysql?characterEncoding=Cp1252":                                                             "charset=latin1",
		"jdbc:mysql?sessionVariables=sql_mode='A,B';@tenant=7":                                            "variables=sql_mode='A,B',@tenant=7",
		"jdbc:mysql?connectionTimeZone=GMT%2B8&forceConnectionTimeZoneToSession=true":                     "variables=time_zone='+8:00'",
		"jdbc:mariadb?timezone=UTC":                                                                       "variables=time_zone='+00:00'",
		"jdbc:mysql?connectionInitSql=SET NAMES utf8mb4 COLLATE utf8mb4_bin":                              "collation=utf8mb4_bin",
		`mysql+pymysql?init_command=SET SESSION sql_mode="ANSI", innodb_strict_mode=1`:                    "variables=sql_mode='ANSI'",
		"mysql?isolation_level=read committed":                                                            "variables=SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
		"mysql2?variables.sql_mode=ANSI,TRADITIONAL&variables.wait_timeout=9":                             "variables=sql_mode='ANSI,TRADITIONAL'",
		"u@tcp(h)/d?charset=utf8mb4,utf8&parseTime=true&loc=Local&time_zone=%27Asia%2FTokyo%27":           "variables=time_zone='Asia/Tokyo'",
		"u@tcp(h)/d?transaction_read_only=0&max_execution_time=0":                                         "",
		"jdbc:mysql?socketFactory=org.newsclub.net.mysql.AFUNIXDatabaseSocketFactory&junixsocket.file=/s": "socket=/s",

		"jdbc:mysql?useSSL=true":                                        "sslmode=prefer",
		"jdbc:mysql?useSSL=true&requireSSL=true":                        "sslmode=require",
		"jdbc:mariadb?useSsl=true":                                      "sslmode=verify-full",
		`mysql?ssl={"rejectUnauthorized":false}`:                        "sslmode=require",
		`mysql?ssl={"minVersion":"TLSv1.2","rejectUnauthorized":false}`: "sslmode=require",
		"?SslMode=VerifyCA":                                             "sslmode=verify-ca",
	} {
		t.Run(text, func(t *testing.T) {
			options, ignoredKeys, err := readOptions(text)
			assert.NoError(t, err)
			var actual []string
			for name, value := range options.All() {
				actual = append(actual, name+"="+value)
			}
			assert.Equal(t, strings.Join(actual, " "), expected)
			assert.Equal(t, ignoredKeys, nil)
			assert.NoError(t, Engine{}.ValidateConfig(engine.Config{Host: "h", Options: options}))
		})
	}
}

func TestUnsupportedDriverOptionsAreRefused(t *testing.T) {
	for _, text := range []string{
		"mysql?init_command=SET ROLE hunter2",
		"mysql?init_command=SET GLOBAL time_zone='hunter2'",
		"mysql?init_command=SET SESSION TRANSACTION READ WRITE",
		"mysql?init_command=SET time_zone='UTC'; DROP TABLE hunter2",
		"mysql?init_command=SET sql_mode=(SELECT hunter2())",
		`mysql?init_command=SET @a='\', @b=hunter2() -- '`,
		"mysql?init_command=SET @aes_key='hunter2'",
		"jdbc:mysql?sessionVariables=hunter2=1",
		"u@tcp(h)/d?sql_select_limit=5",
		"mysql?collation=a'hunter2",
		"mysql?charset=utf16",
		"jdbc:mysql?forceConnectionTimeZoneToSession=true",
		"jdbc:mysql?socketFactory=com.google.cloud.sql.mysql.SocketFactory&cloudSqlInstance=hunter2",
		"jdbc:mysql?sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=file:hunter2",
		"jdbc:mysql+srv?",
		"mysql?read_default_file=hunter2",
		"?Protocol=Pipe",
	} {
		t.Run(text, func(t *testing.T) {
			_, _, err := readOptions(text)
			assert.ErrorCode(t, err, fault.BadArgument)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func testSessionOptions(t *testing.T, f fixture) {
	connect := func(query string) (engine.Session, error) {
		options, _, err := readOptions("mysql?" + query)
		assert.NoError(t, err)
		c := f.Connection
		c.Options = options
		s, err := f.engine.Connect(t.Context(), c, engine.NewDirectEnv(f.Clients(), c.Password))
		if err == nil {
			t.Cleanup(s.Close)
		}
		return s, err
	}
	f.Exec(t, "CREATE TABLE collated (a varchar(9) COLLATE utf8mb4_unicode_ci); INSERT INTO collated VALUES ('1')")
	defer f.Exec(t, "DROP TABLE collated")
	for _, c := range [][3]string{
		{"collation=utf8mb4_unicode_ci", "SELECT COUNT(*) FROM collated WHERE a = CAST(1 AS CHAR) AND '😀' <> ''", "1"},
		{"charset=latin1", "SELECT CHARSET('a')", "latin1"},
		{"charset=latin1", "SELECT 'é'", "é"},
		{"charset=gbk", `SELECT CONCAT('縗', '\'')`, "縗'"},
		{"charset=utf8", "SELECT CONCAT('日', LEFT(CHARSET('a'), 4))", "日utf8"},
		{"sessionVariables=time_zone='+09:00',@tenant=7", "SELECT CONCAT(FROM_UNIXTIME(0), ' ', @tenant)", "1970-01-01 09:00:00 7"},
		{"sql_mode=ANSI_QUOTES&isolation_level=read committed", `SELECT MAX("n") FROM digits`, "9"},
	} {
		s, err := connect(c[0])
		assert.NoError(t, err)
		assert.Equal(t, enginetest.Query(t, s, newUserRequest(s, c[1])).Rows, [][]result.Cell{{{Text: c[2]}}})
		assert.Contains(t, assertSQLError(t, s, "DELETE FROM collated").Message, "READ ONLY")
	}
	_, err := connect("collation=utf8mb4_absent")
	assert.ErrorCode(t, err, fault.ConnectFailed, "collation", "utf8mb4_absent")
}

func FuzzSessionOptions(f *testing.F) {
	f.Add(`SET NAMES utf8 COLLATE utf8_bin; SET @@session.time_zone="+01:00", @a='x,y'`)
	f.Add("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	f.Fuzz(func(t *testing.T, text string) {
		var state sessionState
		if state.apply(text) != nil {
			return
		}
		options, err := state.addToOptions(engine.Options{})
		if err != nil {
			return
		}
		stored, err := parseSessionOptions(options)
		assert.NoError(t, err)
		assert.Equal(t, stored.assignments, state.assignments)
		assert.NotContains(t, strings.Join(buildOptionStatements(options), ";"), `\`, `"`, delimiter)
	})
}
