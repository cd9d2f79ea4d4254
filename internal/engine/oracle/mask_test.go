package oracle

import (
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/enginetest"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// TestMasksParse has a stand-in for the dictionary, so it shows only what SQL is made, and that its syntax is right.
func TestMasksParse(t *testing.T) {
	dictionary := func(sql string) []string {
		objects := map[string][3][]string{ // the object, its columns and its definition
			"USERS":   {{"APP|TABLE|w|N|NULL|NULL|NULL"}, {"ID|NUMBER|NO|NO", "EMAIL|VARCHAR2|NO|NO", "PASSWORD|RAW|NO|NO", "HOST|VARCHAR2|NO|YES"}},
			"BIRTHS":  {{"APP|VIEW|w|N|NULL|NULL|NULL"}, {"DAY|DATE|NO|NO"}, {"SELECT email FROM users"}},
			"MAILS":   {{"APP|VIEW|w|N|NULL|NULL|NULL"}, {"M|VARCHAR2|NO|NO"}, {"SELECT email m FROM users WITH READ ONLY"}},
			"FROZEN":  {{"APP|TABLE|w|N|NULL|NULL|NULL"}, {"V|VARCHAR2|NO|NO"}, {"NULL"}},
			"WAGES":   {{"PUBLIC|SYNONYM|w|N|HR|PAYROLL|NULL"}},
			"FAR":     {{"APP|SYNONYM|w|N|HR|USERS|LINK"}},
			"PAYROLL": {{"HR|TABLE|w|N|NULL|NULL|NULL"}, {"ID|NUMBER|NO|NO"}},
			"DUAL":    {{"SYS|TABLE|w|Y|NULL|NULL|NULL"}, {"DUMMY|VARCHAR2|NO|NO"}},
		}
		if strings.Contains(sql, "LISTAGG") {
			return []string{map[bool]string{true: "PEEK", false: "NULL"}[strings.Contains(sql, "'PEEK'")]}
		}
		for name, answers := range objects {
			for i, start := range []string{"SELECT o.owner", "SELECT column_name", "SELECT CASE"} {
				if strings.HasPrefix(sql, start) && strings.Contains(sql, "'"+name+"'") {
					return answers[i]
				}
			}
		}
		return nil
	}
	sent := enginetest.MaskedSQL(t, Engine{}, dictionary, map[string]string{
		"SELECT id FROM users":                           "SELECT id FROM users",
		"SELECT * FROM users":                            `'***' END AS "PASSWORD", '***' AS "HOST"  FROM users`,
		"SELECT app.users.email FROM app.users":          `FROM "APP"."USERS" "USERS") "USERS"`,
		"SELECT NVL(u.email, 1) FROM users SAMPLE (5) u": `SAMPLE (5) "U" ) u`,
		"SELECT JSON_OBJECT(*) FROM users":               "STANDARD_HASH",
		"SELECT m FROM mails":                            "STANDARD_HASH",
		"SELECT day FROM births":                         "TO_CHAR(CAST(day AS TIMESTAMP(9)),'SYYYY-MM-DD HH24:MI:SS.FF9')",
		"SELECT 1 FROM dual":                             "SELECT 1 FROM dual",
		"SELECT * FROM frozen":                           "cannot be seen",
		"SELECT * FROM wages":                            "does not allow",
		"SELECT * FROM far":                              "does not say",
		"SELECT peek FROM users":                         "stored function",
		"SELECT /*+ INDEX(users m) */ id FROM users":     "index hint",
	})
	for _, sql := range sent {
		if _, err := validator.Validate(Engine{}.Describe().Dialect(), sql, nil); err != nil {
			t.Errorf("%v in:\n%s", err, sql)
		}
	}
	t.Run("SQLcl", func(t *testing.T) { checkGrammar(t, sent...) })
}
