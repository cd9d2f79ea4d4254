package savedquery

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

const (
	maxParameters = 100
	maxListLength = 1000 // Oracle's limit for IN
)

// A Type is the type of a parameter, or of the elements of a list.
type Type string

// The parameter types.
const (
	Text      Type = "text"
	Integer   Type = "integer"
	Decimal   Type = "decimal"
	Boolean   Type = "boolean"
	Date      Type = "date"
	Timestamp Type = "timestamp"
)

// getExample returns a valid value of t, or an empty string if t is not a parameter type.
func (t Type) getExample() string {
	return map[Type]string{
		Text: "1", Integer: "1", Decimal: "1.5", Boolean: "true", Date: "2024-01-31", Timestamp: "2024-01-31 23:59:59",
	}[t]
}

// A Parameter is one declaration in a header.
type Parameter struct {
	Name   string
	Type   Type
	IsList bool
	// Default is nil for a required parameter.
	Default *Argument
}

// String returns the declaration.
func (p Parameter) String() string {
	declaration := p.Name + " " + string(p.Type)
	if p.IsList {
		declaration += "[]"
	}
	if p.Default != nil {
		declaration += " = " + p.Default.text
	}
	return declaration
}

// An Argument is a parameter's value as a caller gave it.
type Argument struct {
	text   string
	isJSON bool
}

// NewTextArgument returns the value of key=value on a command line. A list is a
// JSON array, or values with commas.
func NewTextArgument(text string) Argument { return Argument{text: text} }

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Argument) UnmarshalJSON(data []byte) error {
	*a = Argument{text: string(data), isJSON: true}
	return nil
}

var declarationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^:?([\pL_][\pL\pN_]*)\s+(\w+)\s*(\[\s*\])?\s*(?:(=)\s*(.*))?$`)
})

func parseParameter(declaration string) (Parameter, error) {
	match := declarationPattern().FindStringSubmatch(declaration)
	if match == nil {
		return Parameter{}, fmt.Errorf("%.60q is not NAME TYPE or NAME TYPE = DEFAULT", declaration)
	}
	p := Parameter{Name: match[1], Type: Type(strings.ToLower(match[2])), IsList: match[3] != ""}
	if p.Type.getExample() == "" {
		return Parameter{}, fmt.Errorf("parameter %s has the unknown type %.40q; use text, integer, decimal, boolean, date or timestamp", p.Name, match[2])
	}
	if match[4] == "" {
		return p, nil
	}
	text := match[5]
	if strings.EqualFold(text, "null") {
		text = "null"
	}
	p.Default = &Argument{text: text, isJSON: jsontext.Value(text).IsValid()}
	if !p.Default.isJSON && p.Type == Text { // otherwise quotes or a comment would become part of the value
		return Parameter{}, fmt.Errorf(`the default of %s is not JSON; write text as "a", and a list as ["a", "b"]`, p.Name)
	}
	_, err := p.parseValues(*p.Default)
	return p, err
}

// A value is NULL, or text in the canonical form of its parameter's type.
type value struct {
	text   string
	isNull bool
}

// parseValues returns one value, or the elements of a list.
func (p Parameter) parseValues(argument Argument) ([]value, error) {
	elements := []Argument{argument}
	if p.IsList {
		var err error
		if elements, err = splitList(argument); err != nil {
			return nil, fmt.Errorf("parameter %s: %w", p.Name, err)
		}
	}
	values := make([]value, len(elements))
	for i, element := range elements {
		var err error
		if values[i], err = parseValue(p.Type, element); err != nil {
			return nil, fmt.Errorf("parameter %s: %w", p.Name, err)
		}
	}
	return values, nil
}

func splitList(argument Argument) (elements []Argument, err error) {
	switch {
	case strings.HasPrefix(argument.text, "["):
		if json.Unmarshal([]byte(argument.text), &elements) != nil {
			return nil, errors.New(`the list is not a JSON array such as ["a", "b"]`)
		}
	case argument.isJSON:
		return []Argument{argument}, nil
	case argument.text != "":
		for element := range strings.SplitSeq(argument.text, ",") {
			elements = append(elements, NewTextArgument(strings.TrimSpace(element)))
		}
	}
	if len(elements) > maxListLength {
		return nil, fmt.Errorf("the list has %d values, and the limit is %d", len(elements), maxListLength)
	}
	return elements, nil
}

func parseValue(t Type, argument Argument) (value, error) {
	text := argument.text
	if argument.isJSON {
		switch jsontext.Value(text).Kind() {
		case 'n':
			return value{isNull: true}, nil
		case '[', '{':
			return value{}, fmt.Errorf("expected one %s value, got an array or an object", t)
		case '"':
			if err := json.Unmarshal([]byte(argument.text), &text); err != nil {
				return value{}, err
			}
		}
	}
	if t == Text {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return value{}, errors.New("text must be UTF-8 with no NUL character")
		}
		return value{text: text}, nil
	}
	canonical, ok := canonicalize(t, strings.TrimSpace(text))
	if !ok {
		return value{}, fmt.Errorf("%.60q is not a valid %s, such as %s", text, t, t.getExample())
	}
	return value{text: canonical}, nil
}

// decimalPattern has no exponent, which would make the literal a float on some engines.
var decimalPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-?[0-9]{1,38}(\.[0-9]{1,38})?$`) })

func canonicalize(t Type, text string) (canonical string, ok bool) {
	switch t {
	case Integer:
		number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
		return strconv.FormatInt(number, 10), err == nil
	case Decimal:
		if !strings.Contains(text, ".") { // otherwise a division by it would be an integer division
			text += ".0"
		}
		return text, decimalPattern().MatchString(text)
	case Boolean:
		isTrue, err := strconv.ParseBool(strings.ToLower(text))
		return strconv.FormatBool(isTrue), err == nil
	case Date:
		date, err := time.Parse(time.DateOnly, text)
		return text, err == nil && date.Year() > 0
	default:
		for _, layout := range []string{time.DateTime, "2006-01-02 15:04", time.DateOnly} {
			if timestamp, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
				return timestamp.Format(time.DateTime + ".999999"), timestamp.Year() > 0 && timestamp.Nanosecond()%int(time.Microsecond) == 0
			}
		}
		return "", false
	}
}

// buildLiterals returns the SQL that replaces a reference to p.
func (p Parameter) buildLiterals(e engine.Engine, values []value) string {
	if len(values) == 0 { // IN () is not valid SQL, and NOT IN (NULL) would match no row
		return "SELECT " + buildLiteral(e, p.Type, value{text: p.Type.getExample()}) + " FROM " + e.Describe().Literals.OrStandard().OneRowTable + " WHERE 1 = 0"
	}
	literals := make([]string, len(values))
	for i, v := range values {
		literals[i] = buildLiteral(e, p.Type, v)
	}
	return strings.Join(literals, ", ")
}

func buildLiteral(e engine.Engine, t Type, v value) string {
	rules := e.Describe().Literals.OrStandard()
	switch {
	case v.isNull:
		return "NULL"
	case t == Text:
		return e.SQLBuilder().QuoteText(v.text)
	case t == Date:
		return fmt.Sprintf(rules.Date, v.text)
	case t == Timestamp:
		return fmt.Sprintf(rules.Timestamp, v.text)
	case t == Boolean && v.text == "true":
		return rules.True
	case t == Boolean:
		return rules.False
	case strings.HasPrefix(v.text, "-"): // a cast binds more tightly than a sign
		return "(" + v.text + ")"
	}
	return v.text
}
