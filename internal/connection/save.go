package connection

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"unicode"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
	"github.com/dbcli-mcp/dbcli-mcp/internal/trust"
)

// Save implements [Registry]. The first profile becomes the active one. A password
// goes to the secrets file, unless it is one ${VAR}.
func (r *LocalRegistry) Save(ctx context.Context, name string, request Request, limits profiles.Limits) (Change, error) {
	parsed, err := request.parse(r.settings.Engines)
	if err = cmp.Or(checkProfileName(name), err, limits.CheckWithin(profiles.Limits{TimeoutSeconds: 600, MaxRows: 10_000})); err != nil {
		return Change{}, err
	}
	w, err := r.getWorkspace()
	if err != nil {
		return Change{}, err
	}
	given, isPasswordDropped, areProgramsDropped := parsed.Config, false, false
	err = w.profiles.Edit(ctx, func(editor *profiles.Editor) error {
		name, _ := editor.Config.FindName(name)
		old := editor.Config.Profiles[name]
		// The part that could not be read might be a password that must not move.
		if old.Err != nil {
			return addSubject("profile "+name, old.Err)
		}
		p, rec, err := r.applyRequest(ctx, w, old, given, request.URL != "")
		if err != nil {
			return err
		}
		reference := profiles.FormatSecretReference(name)
		switch {
		case given.Password == "" || rec.Engine.Describe().IsEmbedded():
		case p.Connection.Programs.PasswordCommand != "":
			return fault.New(fault.Policy, "profile %s gets its password from passwordCommand, which no tool can change", name).
				WithHint("Leave password out, or save a profile under another name.")
		case profiles.IsVariableReference(string(given.Password)):
			p.Connection.Password = string(given.Password)
		default:
			p.Connection.Password = reference
			editor.SetPassword(name, rec.formatServer(), given.Password)
		}
		if old.Connection.Password == reference && p.Connection.Password != reference {
			editor.RemovePassword(name)
		}
		p.Limits.TimeoutSeconds = cmp.Or(limits.TimeoutSeconds, p.Limits.TimeoutSeconds)
		p.Limits.MaxRows = cmp.Or(limits.MaxRows, p.Limits.MaxRows)
		isPasswordDropped = p.Connection.Password == "" && (old.Connection.Password != "" || old.Connection.URL != p.Connection.URL)
		areProgramsDropped = old.Connection.Programs != p.Connection.Programs
		if len(editor.Config.Profiles) == 0 {
			editor.SetActiveProfile(name)
		}
		editor.SetProfile(name, p)
		return r.checkTrustedWrite(w, p, given)
	})
	if err != nil {
		return Change{}, err
	}
	change, err := r.describeChange(w, name)
	change.IsPasswordDropped, change.AreProgramsDropped, change.IgnoredKeys = isPasswordDropped, areProgramsDropped, parsed.IgnoredKeys
	return change, err
}

// applyRequest applies a tool's arguments, but for the password, to a profile. It
// also returns the normalized connection of the new profile.
func (r *LocalRegistry) applyRequest(ctx context.Context, w *workspace, old profiles.Profile, given engine.Config, isFromURL bool) (p profiles.Profile, after record, err error) {
	if err := checkNonSecretVariables(given, w.profiles); err != nil {
		return p, after, err
	}
	before, _, beforeErr := r.previewProfile(w, old)
	p = mergeProfile(old, given, isFromURL, before.config.Type)
	if p.DBType == "" && p.Connection.URL == "" {
		return p, after, newMissingTypeError(r.settings.Engines)
	}
	after, _, err = r.previewProfile(w, p)
	// Nothing that was meant for the old server goes to a new one, nor to the same
	// one as a user, or under options such as a role, that the model chose.
	if err != nil || beforeErr != nil || !isSameLogin(before, after) {
		if p.Connection.URL != "" {
			return p, after, cmp.Or[error](err, fault.New(fault.BadArgument, "the profile is written as a url").WithHint("Give the whole new url."))
		}
		if err != nil && given.Host == "" && given.Port == 0 {
			return p, after, err // dropping the login would not remove the cause
		}
		e, lookupErr := r.settings.Engines.Lookup(p.DBType)
		if lookupErr != nil {
			return p, after, lookupErr
		}
		dropLogin(&p.Connection, e.Describe(), given)
		if after, _, err = r.previewProfile(w, p); err != nil {
			return p, after, err
		}
		if err := r.checkPasswordlessLogin(ctx, after); err != nil {
			return p, after, err
		}
	}
	if after.Engine.Describe().IsEmbedded() {
		p.Connection = profiles.Connection{URL: p.Connection.URL, Database: p.Connection.Database, Options: p.Connection.Options}
		return p, after, nil
	}
	after.config.Password = cmp.Or(given.Password, after.config.Password)
	return p, after, cmp.Or(after.Engine.ValidateConfig(after.config), r.checkVariableDestination(ctx, given, after))
}

func isSameLogin(a, b record) bool {
	return a.formatServer() == b.formatServer() && a.config.Username == b.config.Username && a.config.Options == b.config.Options
}

// checkTrustedWrite keeps the model from writing what needs approval into a file
// that is used without approval.
func (r *LocalRegistry) checkTrustedWrite(w *workspace, p profiles.Profile, given engine.Config) error {
	if !r.settings.TrustProject && !w.isConfigTrusted || given == (engine.Config{}) {
		return nil
	}
	rec, envVars, err := r.previewProfile(w, p)
	if err != nil {
		return err
	}
	pending, err := r.approvals.Pending(w.Dir, listRequiredApprovals(rec, envVars)...)
	if err != nil || len(pending) == 0 {
		return err
	}
	return trust.Refusal(w.Dir, "this profile", pending).
		WithHint("No tool can approve this. Ask the user to write the profile in %s.", w.profiles.FormatConfigPath())
}

// previewProfile normalizes a profile, whether or not it is approved or its password
// is available. envVars are the variables that our environment supplies, or might.
func (r *LocalRegistry) previewProfile(w *workspace, p profiles.Profile) (rec record, envVars []string, err error) {
	for _, name := range profiles.ListVariables(p.Connection.Password) {
		if _, isFromDotenv := w.profiles.LookupVariable(name); !isFromDotenv {
			envVars = append(envVars, name)
		}
	}
	p.Connection.Password = ""
	expansion, err := w.profiles.Expand(p, &r.parser)
	if leakErr := r.checkNonSecretFields(expansion.Config, expansion.EnvVars); leakErr != nil {
		return record{}, nil, cmp.Or(err, leakErr)
	}
	rec = record{config: expansion.Config, workspace: w}
	if e, lookupErr := r.settings.Engines.Lookup(rec.config.Type); lookupErr == nil {
		if _, ok := e.Describe().FindOption(rec.config.Options, func(o engine.Option) bool { return o.BorrowsIdentity }); !ok {
			rec.config.Password = "placeholder" // some engines' validation requires one
		}
	}
	rec.route.Programs = p.Connection.Programs
	err = cmp.Or(err, r.settings.normalize(&rec, w.profileBaseDir))
	return rec, append(envVars, expansion.EnvVars...), err
}

// mergeProfile overrides a profile with what a tool gave, but for the password.
func mergeProfile(p profiles.Profile, given engine.Config, isFromURL bool, oldType string) profiles.Profile {
	switch {
	case given.Type != "" && given.Type != oldType:
		p = profiles.Profile{DBType: given.Type, Limits: p.Limits}
	case isFromURL:
		p.DBType, p.Connection = given.Type, profiles.Connection{Password: p.Connection.Password, IsPasswordEmpty: p.Connection.IsPasswordEmpty, Programs: p.Connection.Programs}
	}
	c := &p.Connection
	c.Host = cmp.Or(given.Host, c.Host)
	c.Database = cmp.Or(given.Database, c.Database)
	c.Username = cmp.Or(given.Username, c.Username)
	c.Options = cmp.Or(given.Options, c.Options)
	if given.Port != 0 {
		c.Port = strconv.Itoa(given.Port)
	}
	return p
}

// dropLogin removes what a moved profile kept of its old login: the password,
// any variable, its programs, and every other credential. TLS settings stay.
func dropLogin(c *profiles.Connection, d *engine.Descriptor, given engine.Config) {
	hasVariable := func(text string) bool { return len(profiles.ListVariables(text)) > 0 }
	dropIfVariable := func(field *string, isGiven bool) {
		if !isGiven && hasVariable(*field) {
			*field = ""
		}
	}
	// Without the empty password, the profile would get the one in the user's .pgpass.
	c.Password, c.IsPasswordEmpty, c.Programs = "", d.FindUserPassword != nil, profiles.Programs{}
	dropIfVariable(&c.Database, given.Database != "")
	dropIfVariable(&c.Username, given.Username != "")
	dropIfVariable(&c.Port, false)
	if given.Options != (engine.Options{}) {
		return
	}
	for option := range d.ListOptions(c.Options) {
		isTLS := option.Name == "sslmode" || option.Name == "sslrootcert"
		if option.IsCredentialFile || option.BorrowsIdentity || option.Name == "socket" || !isTLS && hasVariable(option.Value) {
			c.Options = c.Options.With(option.Name, "")
		}
	}
}

func checkProfileName(name string) error {
	isInvalid := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._- ", r)
	}
	if name == "" || len(name) > 64 || name != strings.TrimSpace(name) || strings.ContainsFunc(name, isInvalid) {
		return fault.New(fault.BadArgument, "profileName must be 1 to 64 letters, digits, dots, dashes or underscores").
			WithHint("Use a name such as dev.")
	}
	return nil
}
