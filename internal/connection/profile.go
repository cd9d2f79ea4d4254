package connection

import (
	"cmp"
	"context"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/profiles"
)

func (r *LocalRegistry) buildProfileRecord(w *workspace, name string, p profiles.Profile) record {
	rec := w.newRecord(name, OriginProfile, w.profiles.FormatConfigPath())
	rec.Limits, rec.config.Type = p.Limits.OrDefaults(), p.DBType
	expansion, err := w.profiles.Expand(p, &r.parser)
	if err = cmp.Or(p.Err, err); err != nil {
		rec.Err = addSubject(rec.formatName(), err)
		return rec
	}
	rec.config, rec.IgnoredKeys = expansion.Config, expansion.IgnoredKeys
	// The project's .env could name the host for the user's own password.
	isTrusted := w.isConfigTrusted && !expansion.UsesDotenv
	r.authorize(&rec, p.Connection.Programs, w.profileBaseDir, expansion.EnvVars, isTrusted)
	password := p.Connection.Password
	switch key, isStored := profiles.ParseSecretReference(password); {
	case isStored && rec.Err == nil:
		rec.config.Password, err = w.profiles.GetPassword(key, rec.formatServer())
		rec.Err = addSubject(rec.formatName(), cmp.Or(err, rec.Engine.ValidateConfig(rec.config)))
	case password == "" && !p.Connection.IsPasswordEmpty:
		r.applyUserPassword(&rec, isTrusted)
	case !isStored && password != "" && len(profiles.ListVariables(password)) == 0 && !w.isConfigTrusted:
		rec.Warning = fault.New(fault.BadArgument, "%s has its password in %s, which may get committed", rec.formatName(), rec.Source).
			WithHint("Write ${DB_PASSWORD} there, and put the value in .env.")
	}
	return rec
}

// SetActive implements [Registry]. It writes activeProfile to the config file.
func (r *LocalRegistry) SetActive(ctx context.Context, name string) (Change, error) {
	w, err := r.getWorkspace()
	if err != nil {
		return Change{}, err
	}
	err = w.profiles.Edit(ctx, func(editor *profiles.Editor) error {
		if spelling, ok := editor.Config.FindName(name); ok {
			editor.SetActiveProfile(spelling)
			return nil
		}
		notFound := fault.New(fault.NoConnection, "there is no profile %s", quoteID(name))
		if len(editor.Config.Profiles) == 0 {
			return notFound.WithHint("Save one with initConfig. Any other connection is chosen by passing connectionId.")
		}
		return notFound.WithHint("The profiles are: %s.", strings.Join(editor.Config.ListNames(), ", "))
	})
	if err != nil {
		return Change{}, err
	}
	return r.describeChange(w, name)
}

// describeChange reads a profile back after an edit.
func (r *LocalRegistry) describeChange(w *workspace, name string) (Change, error) {
	config, err := w.profiles.Load()
	if err != nil {
		return Change{}, err
	}
	name, _ = config.FindName(name)
	isActive, flagDefault := strings.EqualFold(config.ActiveProfile, name), r.getFlagDefault()
	return Change{
		Entry:        r.buildProfileRecord(w, name, config.Profiles[name]).toEntry(r.keyer),
		IsActive:     isActive,
		IsOverridden: isActive && flagDefault != "" && !strings.EqualFold(flagDefault, name),
	}, nil
}
