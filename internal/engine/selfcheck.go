package engine

import "github.com/dbcli-mcp/dbcli-mcp/internal/result"

// A SelfCheck holds the queries with which doctor tests a user's client and server.
type SelfCheck struct {
	// Literals selects one row of edge-case values, which must decode as Expected.
	Literals string
	Expected []result.Cell
	// Login selects one row: the server's version, and 1 if this login has write
	// privileges, else 0.
	Login string
	// Databases, if set, selects the names of the server's databases that this login can open.
	Databases string
	// SlowQuery runs for many seconds, but not forever. It reads no table, uses at most
	// one core, and needs no temporary storage.
	SlowQuery string
	// HashRequirement, if set, returns no row on a server that lacks SHA-256.
	HashRequirement string
	// HashesUTF16 is set if [SQLBuilder.BuildHash] encodes a text value as UTF-16LE, not UTF-8.
	HashesUTF16 bool
	// GranteeQuery selects one row of quoted names. Each replaces {column} in Grants.
	GranteeQuery string
	Grants       []Grant
}

// A Grant is a privilege, beyond SELECT, that some feature needs.
type Grant struct {
	Statement string
	Purpose   string
	// TestQuery returns a row if the login has the privilege, or if this server does
	// not need it. Otherwise it returns no row, or the server rejects it.
	TestQuery string
	// RequiredBy, if set, is the feature whose check fails without the privilege.
	RequiredBy Feature
}

// A Feature is the name of one of doctor's checks.
type Feature string

// The features that a [Grant] can be required by.
const (
	ValuesFeature Feature = "values"
	PlanFeature   Feature = "plan"
)

func (c SelfCheck) isComplete() bool {
	return c.Literals != "" && len(c.Expected) > 0 && c.Login != "" && c.SlowQuery != "" && (c.GranteeQuery != "" || len(c.Grants) == 0)
}
