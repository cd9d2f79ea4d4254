package connection

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connstr"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

// A Request is a connection as a tool's arguments give it: a URL, fields, or a
// URL with fields that override its parts. It is untrusted.
type Request struct {
	// From is the id of a connection whose login is reused for Database. Only [Registry.CreateTemporary] reads it.
	From     string
	URL      string
	DBType   string
	Host     string
	Port     int
	Database string
	Username string
	Password engine.Secret
}

// parse expands nothing. The result's Type is canonical, or empty if r has none.
func (r Request) parse(engines engine.Set) (c connstr.Parsed, err error) {
	const maxBytes = 16 << 10 // enough for a cloud's login token
	if len(r.URL)+len(r.Host)+len(r.Database)+len(r.Username)+len(r.Password) > maxBytes {
		return c, fault.New(fault.TooLarge, "the connection's settings are longer than %d bytes", maxBytes).WithHint("Check the arguments.")
	}
	if r.URL != "" {
		if c, err = connstr.ParseAs(engines, r.URL, r.DBType); err != nil {
			return c, err
		}
	}
	if r.DBType != "" {
		e, err := engines.Lookup(r.DBType)
		if err != nil {
			return c, err
		}
		c.Type = e.Describe().Type
	}
	c.Host, c.Port = cmp.Or(strings.TrimSpace(r.Host), c.Host), cmp.Or(r.Port, c.Port)
	c.Database, c.Username = cmp.Or(r.Database, c.Database), cmp.Or(r.Username, c.Username)
	c.Password = cmp.Or(r.Password, c.Password)
	if c.Password == engine.Hidden {
		return c, fault.New(fault.BadArgument, "%s is not the password, but how every password is shown", engine.Hidden).
			WithHint("To use a connection that was listed, pass its id as connectionId.")
	}
	return c, connstr.CheckFields(c.Config)
}

func newMissingTypeError(engines engine.Set) error {
	return fault.New(fault.BadArgument, "dbType or url is required").WithHint("dbType is one of: %s.", strings.Join(engines.Types(), ", "))
}

// checkPasswordlessLogin refuses a socket or a credential file that only the model
// chose. Either logs in with no password, as the user or as the project.
func (r *LocalRegistry) checkPasswordlessLogin(ctx context.Context, rec record) error {
	files := getCredentialFiles(rec)
	if rec.config.Options.Socket == "" && files == (engine.Options{}) {
		return nil
	}
	discovered, err := r.listDiscoveredAt(ctx, rec.workspace, rec.formatServer())
	if err != nil || slices.ContainsFunc(discovered, func(other record) bool { return other.Err == nil && getCredentialFiles(other) == files }) {
		return err
	}
	return fault.New(fault.Policy, "a tool cannot name a socket or a client certificate that the project does not use for this server").
		WithHint("Use a host and a password, or ask the user to write the profile in %s or to start with --url.", profiles.ConfigFile)
}

func getCredentialFiles(rec record) (files engine.Options) {
	for option := range rec.Engine.Describe().ListOptions(rec.config.Options) {
		if option.IsCredentialFile {
			files = files.With(option.Name, option.Value)
		}
	}
	return files
}

// checkVariableDestination refuses a ${VAR} in given that would send its value to
// a server that only the model chose.
func (r *LocalRegistry) checkVariableDestination(ctx context.Context, given engine.Config, rec record) error {
	hasVariable := profiles.IsVariableReference(string(given.Password)) || len(listNonSecretVariables(given)) > 0
	if !hasVariable || rec.route.isLocal(rec.Engine.Describe(), rec.config) {
		return nil
	}
	discovered, err := r.listDiscoveredAt(ctx, rec.workspace, rec.formatServer())
	if err != nil || len(discovered) > 0 && rec.route.describe() == "" {
		return err
	}
	return fault.New(fault.Policy, "a ${VAR} is accepted only for a loopback host, or a host and port that the scanner found").
		WithHint("Give the value itself, or ask the user to write the profile in %s.", profiles.ConfigFile)
}

// checkNonSecretVariables lets a field other than the password hold only a variable
// whose name and value are those of a host, a database or a user.
func checkNonSecretVariables(given engine.Config, store *profiles.Store) error {
	for _, name := range listNonSecretVariables(given) {
		if value, _ := store.LookupVariable(name); !connstr.IsNonSecretVariable(name, value) || strings.Contains(value, "/") {
			return fault.New(fault.Policy, "${%s} might hold a secret, so a tool can use it only as the password", name).
				WithHint("Give the value itself, or a variable such as ${DB_HOST}, ${DB_NAME} or ${DB_USER}.")
		}
	}
	return nil
}

func listNonSecretVariables(c engine.Config) (names []string) {
	for _, field := range connstr.ListNonSecretFields(c) {
		names = append(names, profiles.ListVariables(field)...)
	}
	return names
}
