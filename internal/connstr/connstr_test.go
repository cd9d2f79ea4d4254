package connstr_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/all"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// formatConfig prints type|host|port|database|user|password, then the options that are set.
func formatConfig(c engine.Config) string {
	parts := []string{fmt.Sprintf("%s|%s|%d|%s|%s|%s", c.Type, c.Host, c.Port, c.Database, c.Username, string(c.Password))}
	o := c.Options
	for _, option := range [][2]string{
		{"ssl", string(o.SSLMode)}, {"ca", o.SSLRootCert}, {"cert", o.SSLCert}, {"key", o.SSLKey}, {"schema", o.Schema},
		{"socket", o.Socket}, {"instance", o.Get("instance")}, {"login", o.Get("login")}, {"locator", o.Get("locator")},
	} {
		if option[1] != "" {
			parts = append(parts, option[0]+"="+option[1])
		}
	}
	return strings.Join(parts, " ")
}

var forms = [][2]string{
	// URLs
	{`postgres://u:p@h/d`, `postgres|h|5432|d|u|p`},
	{` "POSTGRESQL+psycopg://u:p@h:1/d" `, `postgres|h|1|d|u|p`},
	{`postgres://u:p@ss#1@127.0.0.1/d`, `postgres|127.0.0.1|5432|d|u|p@ss#1`},
	{`postgres://u:ab #cd@h/d`, `postgres|h|5432|d|u|ab #cd`},
	{`postgres://u:a: b "q" #x@h/d`, `postgres|h|5432|d|u|a: b "q" #x`},
	{`postgres://u:a/b?c=d;e=f@h/d?schema=s`, `postgres|h|5432|d|u|a/b?c=d;e=f schema=s`},
	{`postgres://u:100%@h/d`, `postgres|h|5432|d|u|100%`},
	{`postgres://u%40t:a+b%2F@[::1]:6/my%20db`, `postgres|::1|6|my db|u@t|a+b/`},
	{`postgres://u@t:p@h/d`, `postgres|h|5432|d|u@t|p`},
	{`postgres://u:${P}@h/d`, `postgres|h|5432|d|u|${P}`},
	{`postgres://u:p@h/d?application_name=me@work`, `postgres|h|5432|d|u|p`},
	{`postgres://a:1,b:2/d`, `postgres|a:1,b:2|5432|d||`},
	{`postgres:///d?host=/run/pg`, `postgres|localhost|5432|d|| socket=/run/pg`},
	{`postgres://%2Frun%2Fpg/d`, `postgres|localhost|5432|d|| socket=/run/pg`},
	{`postgres://h/d?options=-c%20search_path%3Da,b`, `postgres|h|5432|d|| schema=a,b`},
	{`mysql://u:p@h/a-b?useSSL=true&serverTimezone=GMT%2B8`, `mysql|h|3306|a-b|u|p ssl=require`},
	{`mysql2://u@h/d?schema=public&socket=/tmp/s`, `mysql|h|3306|d|u| socket=/tmp/s`},
	{`mariadb+mariadbconnector://u:p@h/d`, `mariadb|h|3306|d|u|p`},
	{`sqlserver://u:p@h/I?database=d`, `mssql|h|0|d|u|p instance=I`},
	{`mssql+pyodbc:///?odbc_connect=Driver%3D%7BODBC+Driver+18%7D%3BServer%3Dh%2C7%3BUID%3Du%3BPWD%3Da%2Bb`, `mssql|h|7||u|a+b ssl=verify-full`},
	{`oracle://u:p@h/s`, `oracle|h|1521|s|u|p`},
	{`oracle+oracledb://u:p@h/s`, `oracle|h|1521|s|u|p locator=sid`},
	{`oracle+oracledb://u:p@h:2/?service_name=s`, `oracle|h|2|s|u|p`},
	// TLS
	{`postgres://h/d?sslmode=verify-ca&sslrootcert=certs/ca.pem`, `postgres|h|5432|d|| ssl=verify-ca ca=certs/ca.pem`},
	{`postgres://h/d?sslmode=prefer`, `postgres|h|5432|d|| ssl=prefer`},
	{`postgres://h/d?sslmode=disable&ssl=true`, `postgres|h|5432|d|| ssl=require`},
	{`postgres://h/d?sslcert=c&sslkey=k`, `postgres|h|5432|d|| ssl=require cert=c key=k`},
	{`postgres://h/d?channel_binding=require`, `postgres|h|5432|d|| ssl=require`},
	{`jdbc:postgresql://h/d?ssl=true`, `postgres|h|5432|d|| ssl=verify-full`},
	{`jdbc:postgresql://h/d?ssl=true&sslmode=require`, `postgres|h|5432|d|| ssl=require`},
	{`mysql://h/d?ssl-mode=VERIFY_IDENTITY`, `mysql|h|3306|d|| ssl=verify-full`},
	{`mysql://h/d?ssl={"rejectUnauthorized":true}`, `mysql|h|3306|d|| ssl=verify-full`},
	{`mysql://h/d?sslaccept=strict&sslcert=ca.pem`, `mysql|h|3306|d|| ssl=verify-full ca=ca.pem`},
	{`jdbc:mysql://h/d?useSSL=true&verifyServerCertificate=true`, `mysql|h|3306|d|| ssl=verify-ca`},
	{`Server=h;Database=d;Encrypt=True`, `mssql|h|1433|d|| ssl=verify-full`},
	{`Server=h;Database=d;Encrypt=True;TrustServerCertificate=True`, `mssql|h|1433|d|| ssl=require`},
	{`Server=h;Database=d;Encrypt=Strict;TrustServerCertificate=True`, `mssql|h|1433|d|| ssl=verify-full`},
	// JDBC, R2DBC and PDO
	{`jdbc:postgresql://h/d?user=u@t&password=p@s&currentSchema=s`, `postgres|h|5432|d|u@t|p@s schema=s`},
	{`jdbc:postgresql:d`, `postgres|localhost|5432|d||`},
	{`jdbc:p6spy:mysql:replication://a/d`, `mysql|a|3306|d||`},
	{`r2dbc:pool:postgresql://u:p@h/d`, `postgres|h|5432|d|u|p`},
	{`jdbc:sqlserver://h\I:7;databaseName=d;user=u@t;password={a;b}}@}`, `mssql|h|7|d|u@t|a;b}@ instance=I`},
	{`jdbc:jtds:sqlserver://h/d;instance=I`, `mssql|h|0|d|| instance=I`},
	{`pgsql:host=h;port=1;dbname=d`, `postgres|h|1|d||`},
	// ADO.NET and ODBC
	{`Server=.;Database=App;Trusted_Connection=True`, `mssql|localhost|1433|App|| login=integrated`},
	{`Server=127.0.0.1\ENV1,1434`, `mssql|127.0.0.1|1434||| instance=ENV1`},
	{`Data Source=(LocalDB)\Dev;Integrated Security=SSPI`, `mssql|(localdb)|0||| instance=Dev login=integrated`},
	{`Server=tcp:h, 7;UID=u;PWD='a;''b';Integrated Security=true;Trusted_Connection=no`, `mssql|h|7||u|a;'b`},
	{`Server=h;Database=d;Authentication=Active Directory Default`, `mssql|h|1433|d|| login=entra`},
	{`server=h; database=d; user id=u; password=p`, `mssql|h|1433|d|u|p`},
	{`metadata=res://*/M.csdl;provider=System.Data.SqlClient;provider connection string="data source=h;initial catalog=d"`, `mssql|h|1433|d||`},
	{`Driver={PostgreSQL Unicode};Server=h;Database=d;Uid=u`, `postgres|h|5432|d|u|`},
	{`Host=h;Database=d;Username=u;SSL Mode=VerifyFull;Search Path=s`, `postgres|h|5432|d|u| ssl=verify-full schema=s`},
	{`Server=h;Port=5432;Database=d;Uid=u`, `postgres|h|5432|d|u|`},
	{`Server=h;Port=3306;Database=d;User Id=u`, `mysql|h|3306|d|u|`},
	{`Server=h;Database=d;Uid=u;Pwd=p`, `mysql|h|3306|d|u|p`},
	{`Server=h;Database=d;Uid=sa;Pwd=p`, `mssql|h|1433|d|sa|p`},
	{`Data Source=h:2/s;User Id=u;Password=p`, `oracle|h|2|s|u|p`},
	{`Data Source=ORCL;User Id=u;Password=p`, `oracle||0|ORCL|u|p locator=alias`},
	{`Data Source=data\app.db;Cache=Shared`, `sqlite||0|data\app.db||`},
	{`Server=h;Database=d;User Id=sa;Password={a!b`, `mssql|h|1433|d|sa|{a!b`},
	{`Server=h;Password={a}b;Database=d;User Id=sa`, `mssql|h|1433|d|sa|{a}b`},
	{`Server=h;Password={ab};Database=d;User Id=sa`, `mssql|h|1433|d|sa|{ab}`},
	{`Driver={SQL Server};Server=h;Pwd={ab};Database=d;Uid=sa`, `mssql|h|1433|d|sa|ab`},
	{
		"prisma+postgres://localhost:51213/?api_key=" + base64.RawURLEncoding.EncodeToString([]byte(`{"databaseUrl":"postgres://u:p@localhost:51214/template1"}`)),
		`postgres|localhost|51214|template1|u|p`,
	},
	// One engine's own forms
	{`host=h port = 1 dbname=d user=u password='a \'b;' sslmode=require`, `postgres|h|1|d|u|a 'b; ssl=require`},
	{`host=h user=u password= dbname=d TimeZone=Asia/Tokyo`, `postgres|h|5432|d|u|`},
	{`u:p@s/s@tcp(h:1)/d?tls=true`, `mysql|h|1|d|u|p@s/s ssl=verify-full`},
	{`u@unix(/tmp/s)/d`, `mysql|localhost|3306|d|u| socket=/tmp/s`},
	{`u/p@ss@//h:2/s:dedicated`, `oracle|h|2|s|u|p@ss`},
	{`u/"p@/s"@tcps://h/s`, `oracle|h|1521|s|u|p@/s ssl=verify-full`},
	{`jdbc:oracle:thin:@h:2:X`, `oracle|h|2|X|| locator=sid`},
	{`jdbc:oracle:thin:@prod_high?TNS_ADMIN=/w&user=u&password=p@s`, `oracle||0|prod_high|u|p@s locator=alias`},
	{
		"jdbc:oracle:thin:u/p@(DESCRIPTION=(ADDRESS_LIST=(ADDRESS=(PROTOCOL=TCP)(HOST=a)(PORT=1)\n)\n (ADDRESS = (PROTOCOL = tcps)(HOST = b)(PORT = 2)))(CONNECT_DATA=(SID=X)))",
		`oracle|b|2|X|u|p ssl=verify-full locator=sid`,
	},
	{`sqlite:///D:/data/app.db`, `sqlite||0|D:/data/app.db||`},
	{`sqlite:///app.db`, `sqlite||0|app.db||`},
	{`sqlite:////srv/app.db`, `sqlite||0|/srv/app.db||`},
	{`jdbc:sqlite:app.db?mode=ro`, `sqlite||0|app.db||`},
	{`file:./a%20b.db`, `sqlite||0|./a b.db||`},
	{`file:///D:/app.db`, `sqlite||0|D:/app.db||`},
	{`data/app.sqlite3`, `sqlite||0|data/app.sqlite3||`},
}

func TestForms(t *testing.T) {
	for _, form := range forms {
		c, err := connstr.Parse(all.Engines(), form[0])
		if actual := formatConfig(c); err != nil || actual != form[1] {
			t.Errorf("%s\n got %s, %v\nwant %s", form[0], actual, err, form[1])
		}
	}
}

func TestGivenType(t *testing.T) {
	for _, test := range [][3]string{
		{"pg", `Server=h;Database=d;User Id=u`, `postgres|h|5432|d|u|`},
		{"mariadb", `mysql://h/d`, `mariadb|h|3306|d||`},
		{"mssql", `postgres://h/d`, `postgres|h|5432|d||`},
		{"oracle", `h:2/s`, `oracle|h|2|s||`},
		{"sqlite", `data/store`, `sqlite||0|data/store||`},
	} {
		c, err := connstr.ParseAs(all.Engines(), test[1], test[0])
		if actual := formatConfig(c.Config); err != nil || actual != test[2] {
			t.Errorf("%s as %s: got %s, %v; expected %s", test[1], test[0], actual, err, test[2])
		}
	}
}

func TestThreeSlashesReachAnExistingFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "app.db")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	expected := filepath.ToSlash(file)
	c, err := connstr.Parse(all.Engines(), "sqlite:///"+strings.TrimPrefix(expected, "/"))
	if err != nil || c.Database != expected {
		t.Errorf("got %q, %v; expected %q", c.Database, err, expected)
	}
}

func TestErrorsNameTheCauseAndQuoteNothing(t *testing.T) {
	for text, cause := range map[string]string{
		``:                                 "not a connection string",
		`redis://:hunter2@h`:               "not a connection string",
		`jdbc:tc:postgresql:16:///hunter2`: "not a connection string",
		`Server=h;Authentication=Active Directory Device Code Flow;User Id=i;Password=hunter2`: "Entra method",

		`mysql://u:hunter2@a,b/d`:                  "cannot choose among several",
		`host=a,b,c port=1,2 dbname=hunter2`:       "2 numbers for 3 hosts",
		`postgres:16`:                              "not a connection string",
		`postgres://u:hunter2`:                     "port",
		`postgres://u:hunter2@h:99999/d`:           "port",
		`postgres://u:p@hunter2#1`:                 "host",
		`postgres://h/d&password=hunter2`:          "told apart",
		`postgres://h/d?sslmode=hunter2`:           "sslmode",
		`postgres://u:a@b/hunter2?c=d@h/d`:         "told apart",
		`Server=h;Database=d Password=hunter2`:     "holds a login",
		`jdbc:mysql://h/d?user=u;password=hunter2`: "holds a login",
		`sqlite://u:hunter2@h/d`:                   "holds a login",
		`postgres://u;hunter2@h/d`:                 "told apart",
		`sqlite://u:hunter2?x@h/d`:                 "holds a login",
		`service=hunter2`:                          "service files",
		`Server=h;Password=a;hunter2;Database=d`:   "key=value",
		`Server=h;Password="hunter2`:               "quoted value",
		`Server=h;Database=d;Encrypt=hunter2`:      "Encrypt",
		`Server=h;Port=9;Database=d;Pwd=hunter2`:   "could be for any of",
		`Server=np:\\.\pipe\q;Uid=sa;Pwd=hunter2`:  "named pipes",
		`u/hunter2@h:1521`:                         "no service",
		`sqlite::memory:`:                          "in-memory",
		"pg://" + strings.Repeat("hunter2", 10000): "longer than",
	} {
		_, err := connstr.Parse(all.Engines(), text)
		if err == nil {
			t.Errorf("%.60s: no error", text)
			continue
		}
		f := fault.From(err)
		if !strings.Contains(f.Message, cause) || f.Hint == "" || strings.Contains(f.Message+f.Hint, "hunter2") {
			t.Errorf("%.60s: got %q, %q; expected %q", text, f.Message, f.Hint, cause)
		}
	}
}

func TestMistypedLoginIsRefusedAndNotShown(t *testing.T) {
	for _, text := range []string{
		"postgres://app:12345/Sekr3t", "postgres://app:12345/sekr3t", "mysql://app:7/Sekr3t/shop", "postgres://app:12345,Sekr3t/shop",
		"postgres://app@Sekr3t@host/shop", "mysql://app Sekr3t@host/shop", "app@Sekr3t@tcp(host)/shop", "app/Sekr3t@tcp(host)/shop",
		"postgres://app:12345/Sekr3t?x=1@host", "sqlserver://app:12345/Sekr3t;x=1", "postgres://app/Sekr3t@host/shop",
	} {
		_, err := connstr.Parse(all.Engines(), text)
		assert.ErrorCode(t, err, fault.BadArgument, "user:password@")
		assert.NotContains(t, strings.ToLower(err.Error()), "sekr3t", "12345")
	}
	for _, text := range []string{
		"postgres://db:6432/Shop", "postgres://localhost:12345/Shop", "postgres://db.internal:12345/Shop", "postgres://app@db:12345/Shop",
		"jdbc:postgresql://db:12345/Shop", "postgres://me%40example.com@db/shop", "postgres://me@example.com:p@db/shop",
	} {
		_, err := connstr.Parse(all.Engines(), text)
		assert.NoError(t, err)
	}
}

func TestAnyPasswordSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune(`ab1 @:/?#&=;'"\{}()[]+$é`)
	for range 3000 {
		runes := make([]rune, 1+random.IntN(10))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		password := string(runes)
		for _, text := range []string{
			"postgres://u:" + password + "@h/d?sslmode=require",
			"mysql://" + url.UserPassword("u", password).String() + "@h/d",
			`Server=h;Database=d;User Id=u;Password="` + strings.ReplaceAll(password, `"`, `""`) + `"`,
			"host=h dbname=d password='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(password) + "'",
			"u:" + password + "@tcp(h)/d",
		} {
			c, err := connstr.Parse(all.Engines(), text)
			if err != nil || string(c.Password) != password || c.Host != "h" || c.Database != "d" {
				t.Fatalf("%s: got %s, %v", text, formatConfig(c), err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, form := range forms {
		f.Add(form[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := connstr.Parse(all.Engines(), text)
		if err != nil {
			if fault.From(err).Hint == "" {
				t.Errorf("no hint for %v", err)
			}
			return
		}
		if _, err := all.Engines().Lookup(c.Type); err != nil || c.Port < 0 || c.Port > 65535 || c.Host == "" && c.Database == "" {
			t.Errorf("got %s", formatConfig(c))
		}
	})
}
