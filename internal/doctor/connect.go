package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/cli"
	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/query"
	"github.com/dbcli-mcp/dbcli-mcp/internal/savedquery"
)

const (
	checkTimeout = 30 * time.Second
	// totalTimeout starts after the login, which has a timeout of its own.
	totalTimeout = 2 * time.Minute
)

// A ConnectionStatus describes a database after a successful login.
type ConnectionStatus struct {
	ID              string `json:"id"`
	DatabaseVersion string `json:"databaseVersion"`
	// CanWrite is set if the login has a privilege to change data.
	CanWrite bool `json:"canWrite"`
	// IsExact is set if the values check passed.
	IsExact bool `json:"exact"`
}

// Connect logs in to db, and adds to r the result of each hop and each feature.
// It returns the errors that belong to no check.
func (r *Report) Connect(ctx context.Context, db *query.Database, clients cli.Launcher) error {
	login, err := db.GetLoginInfo(ctx)
	if err != nil {
		r.addHops(ctx, db, clients, db.RedactError(err))
		return nil
	}
	r.addHops(ctx, db, clients, nil)
	r.Connection = &ConnectionStatus{ID: db.ID, DatabaseVersion: login.ServerVersion, CanWrite: login.CanWrite}
	if login.CanWrite {
		r.Add(Warning, fault.New(fault.NotReadOnly, "the login of %s could write, although dbcli-mcp sends it only reads", db.ID).
			WithHint("Prefer a login that can only SELECT: the server then enforces what dbcli-mcp checks."))
	}

	ctx, cancel := context.WithTimeout(ctx, totalTimeout)
	defer cancel()
	(&suite{report: r, db: db, rules: db.Engine.Describe().SelfCheck}).runAll(ctx)
	r.Connection.IsExact = slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Name == string(engine.ValuesFeature) && c.Status == Passed })
	for _, problem := range savedquery.CheckAll(ctx, db) {
		r.Add(Error, problem)
	}
	return r.CheckPolicy(ctx, db)
}

// CheckPolicy adds the policy's rules that match nothing in a database.
func (r *Report) CheckPolicy(ctx context.Context, db *query.Database) error {
	findings, err := db.FindUnusedRules(ctx)
	for _, finding := range findings {
		r.Add(Warning, finding)
	}
	return err
}

// A suite runs the feature checks on one database.
type suite struct {
	report *Report
	db     *query.Database
	rules  engine.SelfCheck

	missingGrants  []engine.Grant
	tables         []*engine.Table
	sample         *sample // nil unless the table check passed
	diagnoseChecks []diagnoseCheck
	// abortReason is set once the connection is lost.
	abortReason error
}

// A checkFunc returns a detail for the report, and a [skipError] if it cannot run.
type checkFunc func(context.Context) (detail string, err error)

func (s *suite) runAll(ctx context.Context) {
	s.run(ctx, "grants", s.checkGrants)
	s.run(ctx, engine.ValuesFeature, s.checkValues)
	s.run(ctx, "catalog", s.checkCatalog)
	s.run(ctx, "table", s.checkTable)
	s.run(ctx, "definition", s.checkDefinition)
	s.run(ctx, "fingerprint", s.checkFingerprint)
	s.run(ctx, "redact mask", s.checkRedactMask)
	s.run(ctx, "hash mask", s.checkHashMask)
	s.run(ctx, "stored code", s.checkStoredCode)
	s.run(ctx, engine.PlanFeature, s.checkPlan)
	s.run(ctx, "row limit", s.checkRowLimit)
	s.run(ctx, "cancel", s.checkCancel)
	s.run(ctx, "diagnose", s.checkDiagnose)
	for _, check := range s.diagnoseChecks {
		s.report.addResult(check.name, "", check.err)
	}
}

func (s *suite) run(ctx context.Context, name engine.Feature, check checkFunc) {
	if s.abortReason != nil {
		s.report.addResult(string(name), "", s.abortReason)
		return
	}
	checkCtx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	detail, err := check(checkCtx)
	if err != nil && checkCtx.Err() != nil {
		err = fault.New(fault.Timeout, "it was stopped: a check may take %v, and all of them %v", checkTimeout, totalTimeout).
			WithHint("Try again when the server is less busy.")
	}
	if ctx.Err() != nil || fault.Is(err, fault.ConnectFailed) {
		s.abortReason = skipError("the checks ended at the " + string(name) + " check")
	}
	s.report.addResult(string(name), detail, s.classifyError(name, err))
}

// classifyError turns the errors that show no defect into a [skipError], and redacts the others.
func (s *suite) classifyError(name engine.Feature, err error) error {
	if _, isSkipped := errors.AsType[skipError](err); err == nil || isSkipped {
		return err
	}
	failure := s.db.RedactError(err)
	grantIndex := slices.IndexFunc(s.missingGrants, func(grant engine.Grant) bool { return grant.RequiredBy == name })
	switch {
	case failure.Code == fault.SQLError && grantIndex >= 0:
		return skipError("needs " + s.missingGrants[grantIndex].Statement)
	case failure.Code == fault.Policy, failure.Code == fault.FunctionNotAllowed, failure.Code == fault.Busy:
		return skipError(failure.Error())
	}
	return failure
}

// findEntry returns the listed connection with an id, or the zero Entry.
func (r *Report) findEntry(id string) connection.Entry {
	for _, entry := range r.entries {
		if entry.ID == id {
			return entry
		}
	}
	return connection.Entry{}
}
