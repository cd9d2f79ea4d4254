package tools

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

type sampleArguments struct {
	connectionArgument
	SQL     string   `json:"sql" required:""`
	MaxRows Int      `json:"maxRows"`
	Check   bool     `json:"check"`
	Tables  []string `json:"tables"`
}

func decodeSample(text string) (decoded sampleArguments, err error) {
	err = buildSchema(reflect.TypeFor[sampleArguments]()).decode([]byte(text), &decoded)
	return decoded, err
}

func TestBadArgumentsNameTheirCause(t *testing.T) {
	for text, expected := range map[string]string{
		`{"sql":"a","connection":"b"}`:          `there is no argument "connection"`,
		`{"SQL":true}`:                          "sql must be of type string",
		`{"sql":1}`:                             "sql must be of type string",
		`{"sql":"a","connectionId":["b"]}`:      "connectionId must be of type string",
		`{"sql":"a","maxRows":"many"}`:          "maxRows must be of type integer",
		`{"sql":"a","check":"yes"}`:             "check must be of type boolean",
		`{"sql":"a","tables":"t"}`:              "tables must be of type array",
		`{"sql":"a","tables":[1]}`:              "tables must be of type array",
		`{"sql":"a"} x`:                         "not one JSON object",
		`["a"]`:                                 "not one JSON object",
		`{"sql":` + strings.Repeat("[", 16<<20): "not one JSON object",
		`{"sql":"a","SQL":"b"}`:                 `"SQL" is given twice`,
		`{"sql":"a","max_rows":[]}`:             "maxRows must be of type integer",
		`{"sql":"\ud83d"}`:                      "surrogate pair",
		"{\"sql\":\"caf\xe9\"}":                 "invalid UTF-8",
		"null":                                  "sql is missing",
		" \n":                                   "sql is missing",
	} {
		_, err := decodeSample(text)
		assert.ErrorCode(t, err, fault.BadArgument, expected)
	}
}

// FuzzArguments checks that a failure is a BAD_ARGUMENT, and that accepted arguments survive a round trip.
func FuzzArguments(f *testing.F) {
	f.Add(` {"SQL":"a\u00e9\ud83d\ude00\n","maxRows":"5","tables":["t"],"check":true,"connectionId":null}` + "\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		decoded, err := decodeSample(text)
		if err != nil {
			assert.ErrorCode(t, err, fault.BadArgument)
			return
		}
		assert.Equal(t, decoded.SQL != "" && jsontext.Value(text).IsValid(), true)
		encoded, err := json.Marshal(decoded, json.FormatNilSliceAsNull(true))
		assert.NoError(t, err)
		redecoded, err := decodeSample(string(encoded))
		assert.NoError(t, err)
		assert.Equal(t, redecoded, decoded, cmp.AllowUnexported(sampleArguments{}))
	})
}

func TestArgumentsAreDecodedLeniently(t *testing.T) {
	decoded, err := decodeSample(`{"SQL":"a\u00e9\ud83d\ude00","max_rows":"5","tables":["t"],"check":true,"connectionId":null}`)
	assert.NoError(t, err)
	assert.Equal(t, decoded, sampleArguments{SQL: "aé😀", MaxRows: 5, Check: true, Tables: []string{"t"}}, cmp.AllowUnexported(sampleArguments{}))
}
