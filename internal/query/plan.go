package query

import "context"

// CollectAuxiliary is [Database.Collect] for a statement that supports the caller's
// own, such as a sample. The audit record keeps the caller's statement.
func (db *Database) CollectAuxiliary(ctx context.Context, stmt Statement) (Result, error) {
	callerFields := db.audit
	defer func() { db.audit = callerFields }()
	return db.Collect(ctx, stmt)
}

// FindIndexSimulator reports whether the server can plan with hypothetical indexes.
// extensionSchema is for [engine.PlanOptions].
func (db *Database) FindIndexSimulator(ctx context.Context) (extensionSchema string, isAvailable bool, err error) {
	rules := db.Engine.Describe().Plans
	if rules.ExtensionQuery == "" {
		return "", rules.Simulator != "", nil
	}
	table, err := db.queryCatalog(ctx, rules.ExtensionQuery)
	if err != nil || len(table.Rows) == 0 {
		return "", false, err
	}
	return table.Rows[0][0].Text, true, nil
}
