package engine

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Options are the settings under connection.options. An engine refuses those
// that its Descriptor does not declare. Listings show every value, so no option
// may hold a secret.
type Options struct {
	SSLMode     SSLMode
	SSLRootCert string
	SSLCert     string
	SSLKey      string
	// Schema is where unqualified names are looked up; on PostgreSQL it may be a
	// comma-separated list.
	Schema string
	Socket string
	// Engine holds the options that only one engine declares.
	Engine OptionMap
}

type sharedField struct {
	name  string
	value *string
}

func (o *Options) listSharedFields() []sharedField {
	return []sharedField{
		{"sslmode", (*string)(&o.SSLMode)}, {"sslrootcert", &o.SSLRootCert}, {"sslcert", &o.SSLCert}, {"sslkey", &o.SSLKey},
		{"schema", &o.Schema}, {"socket", &o.Socket},
	}
}

// Get returns the value of a shared or engine option, or "" if it is not set.
func (o Options) Get(name string) string {
	for _, field := range o.listSharedFields() {
		if field.name == name {
			return *field.value
		}
	}
	return o.Engine.Get(name)
}

// With returns a copy in which a shared or engine option has value. An empty value removes it.
func (o Options) With(name, value string) Options {
	for _, field := range o.listSharedFields() {
		if field.name == name {
			*field.value = value
			return o
		}
	}
	o.Engine = o.Engine.With(name, value)
	return o
}

// All yields the name and value of each option that is set, shared options first.
func (o Options) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, field := range o.listSharedFields() {
			if *field.value != "" && !yield(field.name, *field.value) {
				return
			}
		}
		values := o.Engine.decode()
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !yield(name, values.Get(name)) {
				return
			}
		}
	}
}

// MarshalJSONTo implements [json.MarshalerTo]. All options are members of one object.
func (o Options) MarshalJSONTo(encoder *jsontext.Encoder) error {
	err := encoder.WriteToken(jsontext.BeginObject)
	for name, value := range o.All() {
		err = cmp.Or(err, encoder.WriteToken(jsontext.String(name)), encoder.WriteToken(jsontext.String(value)))
	}
	return cmp.Or(err, encoder.WriteToken(jsontext.EndObject))
}

// UnmarshalJSON implements [json.Unmarshaler]. Names match in any letter case, and
// a number or boolean is read as its text. [Config.ValidateCommon] refuses unknown names.
func (o *Options) UnmarshalJSON(data []byte) error {
	const maxOptions = 100
	var members map[string]jsontext.Value
	if err := json.Unmarshal(data, &members); err != nil || len(members) > maxOptions {
		return fmt.Errorf("options must be an object with at most %d keys", maxOptions)
	}
	*o = Options{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value := string(members[name])
		if kind := members[name].Kind(); kind != '0' && kind != 't' && kind != 'f' {
			if err := json.Unmarshal(members[name], &value); err != nil {
				return fmt.Errorf("options.%.40s must be text", name)
			}
		}
		*o = o.With(strings.ToLower(name), value)
	}
	return nil
}

// An OptionMap holds the options that only one engine declares. It is an
// immutable map that can be compared with ==.
type OptionMap struct{ encoded string }

// Get returns the value of an option, or "" if it is not set.
func (o OptionMap) Get(name string) string { return o.decode().Get(name) }

// With returns a copy in which name has value. An empty value removes the option.
func (o OptionMap) With(name, value string) OptionMap {
	values := o.decode()
	if value == "" {
		values.Del(name)
	} else {
		values.Set(name, value)
	}
	return OptionMap{values.Encode()}
}

// Names lists the options that are set, in sorted order.
func (o OptionMap) Names() []string { return slices.Sorted(maps.Keys(o.decode())) }

// Equal reports whether both hold the same options.
func (o OptionMap) Equal(other OptionMap) bool { return o == other }

func (o OptionMap) decode() url.Values {
	values, _ := url.ParseQuery(o.encoded) // only With writes encoded
	return values
}
