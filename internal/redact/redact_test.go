package redact

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

func TestIsCredentialName(t *testing.T) {
	for name := range strings.FieldsSeq(`password passwd pwd PasswordHash passwordhash encrypted_password user_pass userpass password_digest
		password_salt pw_hash api_key apiKey APIKEY api_key_hash client_secret secret refresh_token token reset_password_token private_key
		aws_secret_access_key otp_secret password2 token_sha256 recovery_codes credentials smtp_pass hashed_pw private_key_pem
		secret_key_base password_b64 password_base64 jwt database_url sentry_dsn app.jwt_secret primary_conninfo
		ha1 HA1 ha1b digest_ha1 ha1_sha256 nt_hash NTHash nthash user_ntlm_hash lm_hash srp_verifier`) {
		if !IsCredentialName(name) {
			t.Errorf("%s is not classified as a credential", name)
		}
	}
	for name := range strings.FieldsSeq(`token_count password_changed_at token_type tokens tokenizer secretary secret_question has_password
		isSecret password_hint key public_key sort_key hash salt value boarding_pass bypass passenger passport next_page_token api_key_id
		name avatar_url compass database b 2 _ password_encryption jwt_issuer season_pass sha1 alpha1 ha area_ha content_hash film_hash verifier`) {
		if IsCredentialName(name) {
			t.Errorf("%s is classified as a credential", name)
		}
	}
}

// In these cases, « and » enclose what must be masked.
const maskedTexts = `{"smtp_password": "«x\"y»", "host": "mail"}
{"a":{"apiKey":"«k1»","token_count":5,"input_token":1200}}
{"payload": "{\"password\":\"«x»\",\"user\":\"ann\"}"}
{'client_secret': '«abc»', 'id': 1}
"password"=>"«x y»", "a"=>"b"
host=db password=«s3cret» dbname=app
host=db password='«a b»' dbname=app
SELECT * FROM dblink('host=db password=''«a b»'' user=u'::text, 'SELECT 1')
SELECT * FROM dblink('host=db password=«abc»'::text, 'SELECT 1')
Server=x;Password=«a b»;Database=y
Driver={x};PWD={«a;b»};UID=u
{app.jwt_secret=«abc»,work_mem=4MB}
{"app.jwt_secret=«a b»",work_mem=4MB}
https://example.test/a?token=«abc123»&page=2
mysqldump --password=«abc» shop
ALTER ROLE app PASSWORD '«it''s»' VALID UNTIL 'infinity'
CREATE LOGIN a WITH PASSWORD = N'«x1»'
CREATE USER a IDENTIFIED BY '«x1»'
CREATE USER a IDENTIFIED WITH mysql_native_password AS '«*AB12»'
ALTER USER a IDENTIFIED BY "«x1»"
CREATE TABLE a (↵  note text DEFAULT 'x',↵  api_key varchar(40) NOT NULL DEFAULT '«x1»')
OPTIONS (user 'u', password '«x1»')
postgres://app:«p@ss»@db:5432/shop and redis://:«x»@cache
<user>ann</user><password>«x1»</password>
a:1:{s:9:"smtp_pass";s:2:"«x1»";}
---↵smtp_password: «x1»↵host: mail
-----BEGIN RSA PRIVATE KEY-----«↵MIIE↵»-----END RSA PRIVATE KEY-----
-----BEGIN PRIVATE KEY-----«↵MIIE»
{"password": "«truncated»
the login used «Live-pa55word» today
SELECT 1 FROM users u JOIN old o ON u.password = o.password AND u.token=o.token WHERE password=$1 AND pwd=? AND secret=:secret
WHERE password = '' AND name = 'ann' AND kind IN ('password', 'token')
SELECT password::text, 'password' 'x' FROM t
{"password": null, "has_password": "yes", "secret": true, "token": "${TOKEN}", "password_changed_at": "2027-01-01"}
{"reset_password": "Reset your password", "password": "Password"}
{"password": {"type": "string"}}
Forgot your password: click the link. Password: at least eight characters
Send "Authorization: Bearer <token>" with password=<your password>
http://example.test:8080?mail=a@b and https://example.test/a:b@c and mailto:ann@example.test
-----BEGIN PUBLIC KEY-----↵MIIB↵-----END PUBLIC KEY-----
2027-01-08 10:00:00+00 O'Brien said "a=b; c>d"`

func TestMaskText(t *testing.T) {
	for line := range strings.SplitSeq(maskedTexts, "\n") {
		line = strings.ReplaceAll(line, "↵", "\n")
		input, expected := strings.NewReplacer("«", "", "»", "").Replace(line), line
		for strings.Contains(expected, "«") {
			before, rest, _ := strings.Cut(expected, "«")
			_, after, _ := strings.Cut(rest, "»")
			expected = before + Mask + after
		}
		if actual := NewRedactor("Live-pa55word").MaskText(input); actual != expected {
			t.Errorf("actual   %q\nexpected %q", actual, expected)
		}
	}
}

func TestMaskTextKeepsJSONValid(t *testing.T) {
	actual := NewRedactor("").MaskText(`{"credentials": {"a": ["}"]}, "recovery_codes": ["a"], "passcode": 123456, "id": 1.10}`)
	assert.Equal(t, actual, `{"credentials": "***", "recovery_codes": "***", "passcode": "***", "id": 1.10}`)
	assert.Equal(t, jsontext.Value(actual).IsValid(), true)
}

func TestCommonPasswordIsNotMaskedInText(t *testing.T) {
	assert.Equal(t, NewRedactor("postgres").MaskText("owner postgres, password=postgres"), "owner postgres, password=***")
}

func TestSink(t *testing.T) {
	for _, test := range []struct {
		columns, row, expected, masked string
		source                         Source
	}{
		{columns: "id password_hash", row: "1 $2b$x", expected: "1 ***", masked: "password_hash"},
		{columns: "app.jwt_secret", row: "x", expected: "***", masked: "app.jwt_secret"},
		{columns: "name value", row: "smtp_password x", expected: "smtp_password ***", masked: "value"},
		{columns: "setting value", row: "mail/smtp/password x", expected: "mail/smtp/password ***", masked: "value"},
		{columns: "name setting boot_val", row: "app.secret x z", expected: "app.secret *** ***", masked: "setting boot_val"},
		{columns: "column_name column_default", row: "password 'x'::text", expected: "password ***", masked: "column_default"},
		{columns: "value", row: "x", expected: "***", masked: "value", source: Source{FiltersByCredentialName: true}},
		{columns: "id ?column?", row: "1 x", expected: "1 ***", masked: "?column?", source: Source{CredentialIndexes: []int{1}}},
		{columns: "name value", row: "smtp_host x", expected: "smtp_host x", source: Source{FiltersByCredentialName: true}},
		{columns: "hashed_token hashed_secret", row: "0123456789abcdef x", expected: "0123456789abcdef ***", masked: "hashed_secret"},
		{columns: "failed_passwords reset_password", row: "12345 12:30:00", expected: "12345 12:30:00"},
		{columns: "password reset_token", row: "2024-01-01Spring! 2024-01-01T10:00:00Z", expected: "*** 2024-01-01T10:00:00Z", masked: "password"},
		{columns: "column_name data_type", row: "password text", expected: "password text"},
		{columns: "count(token) total_token password word_token", row: "20 123456 t the", expected: "20 123456 t the"},
	} {
		var table result.Table
		sink := NewSink(&table, NewRedactor(""), test.source)
		columns := result.NewColumns(strings.Fields(test.columns))
		for i, column := range columns {
			columns[i].IsShownByRule, columns[i].IsHashed = column.Name == "word_token", strings.HasPrefix(column.Name, "hashed_")
		}
		assert.NoError(t, sink.SetColumns(columns))
		_, err := sink.AddRow(parseRow(test.row))
		assert.NoError(t, err)
		assert.Equal(t, table.Rows[0], parseRow(test.expected))
		assert.Equal(t, strings.Join(sink.MaskedColumns(), " "), test.masked)
	}
}

func parseRow(text string) (row []result.Cell) {
	for value := range strings.FieldsSeq(text) {
		row = append(row, result.Cell{Text: value})
	}
	return row
}

// FuzzMaskText checks that masking only replaces spans: what remains occurs in
// the input, in order.
func FuzzMaskText(f *testing.F) {
	for line := range strings.SplitSeq(maskedTexts, "\n") {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rest := text
		for piece := range strings.SplitSeq(NewRedactor("").MaskText(text), Mask) {
			var found bool
			if _, rest, found = strings.Cut(rest, strings.Trim(piece, `"*`)); !found {
				t.Fatalf("the output holds %q, which the input %q does not", piece, text)
			}
		}
	})
}
