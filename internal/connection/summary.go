package connection

import (
	"cmp"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A Summary is the JSON form of an [Entry].
type Summary struct {
	ID     string `json:"id"`
	DBType string `json:"dbType"`
	Address
	Source string `json:"source,omitempty"`
	Stage  string `json:"stage,omitempty"`
	ErrorInfo
}

// An Address says where a database is. Its password is always [engine.Hidden].
type Address struct {
	Host     string         `json:"host,omitempty"`
	Port     int            `json:"port,omitzero"`
	Database string         `json:"database"`
	Username string         `json:"username,omitempty"`
	Password string         `json:"password"`
	Options  engine.Options `json:"options,omitzero"`
	// Via names the tunnel or container through which the server is reached.
	Via string `json:"via,omitempty"`

	instance string
}

// ErrorInfo says why a connection cannot be used. It is zero if it can.
type ErrorInfo struct {
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

// NewErrorInfo describes err, which may be nil, with its operator-only detail.
func NewErrorInfo(err error) ErrorInfo {
	if err == nil {
		return ErrorInfo{}
	}
	known := fault.From(err)
	return ErrorInfo{known.Error(), known.Hint}
}

// Summarize returns the JSON form of e.
func (e Entry) Summarize() Summary {
	return Summary{e.ID, e.DBType, e.Address, e.Source, e.Stage, NewErrorInfo(e.Err)}
}

// Summarize returns the JSON form of each entry. It is never nil.
func (l Listing) Summarize() []Summary {
	summaries := make([]Summary, len(l.Entries))
	for i, e := range l.Entries {
		summaries[i] = e.Summarize()
	}
	return summaries
}

func (r record) getAddress() Address {
	c := r.config
	a := Address{Host: c.Host, Port: c.Port, Database: c.Database, Username: c.Username, Password: engine.Hidden, Via: r.route.describe()}
	if r.Engine == nil {
		return a
	}
	d := r.Engine.Describe()
	// The value of an undeclared option may be a misplaced password.
	for name, value := range c.Options.All() {
		if slices.ContainsFunc(d.Options, func(spec engine.OptionSpec) bool { return spec.Name == name }) {
			a.Options = a.Options.With(name, value)
		}
	}
	a.instance = d.GetInstance(c)
	c.Port = cmp.Or(c.Port, d.DefaultPort)
	switch {
	case d.IsEmbedded():
		a.Database = r.workspace.profiles.FormatPath(c.Database)
	case c.HasHostList() && c.ValidateHosts() == nil:
		a.Host, a.Port = engine.JoinHosts(c.ListHosts()), 0
	case c.Host != "" && a.instance == "":
		a.Port = c.Port
	}
	return a
}

// Format returns the address as user@host:port/database.
func (a Address) Format() string {
	server := engine.HostPort{Host: a.Host, Port: a.Port}
	if a.instance != "" {
		server.Host += `\` + a.instance
	}
	text := cmp.Or(a.Options.Socket, server.String())
	if text != "" {
		text += "/"
	}
	if a.Username != "" {
		text = a.Username + "@" + text
	}
	return text + a.Database
}
