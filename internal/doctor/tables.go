package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	// maxCandidateTables allows for a table that is locked, or whose first column is not granted.
	maxCandidateTables = 3

	errNoSample skipError = "no table was read"
)

// A sample is a query for one column of one row of a user's table.
type sample struct {
	table  *engine.Table
	column string
	sql    string
}

// checkCatalog loads the schema twice, since only the second call queries its version.
func (s *suite) checkCatalog(ctx context.Context) (detail string, err error) {
	for range 2 {
		if s.tables, err = s.db.ListTables(ctx); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d tables and views", len(s.tables)), nil
}

func (s *suite) quoteTable(table *engine.Table) string {
	return engine.Qualify(s.db.Engine.SQLBuilder(), table.Schema, table.Name)
}

// listSamples returns the cheapest samples: those of the smallest ordinary tables. A table
// that is known to have rows comes first, since the mask checks then see a value.
func (s *suite) listSamples() (samples []sample) {
	getCost := func(table *engine.Table) uint64 { return uint64(table.Rows - 1) } //nolint:gosec // 0 and -1 wrap, and sort last
	tables := slices.SortedStableFunc(slices.Values(s.tables), func(a, b *engine.Table) int { return cmp.Compare(getCost(a), getCost(b)) })
	builder := s.db.Engine.SQLBuilder()
	for _, table := range tables {
		isUsable := func(c engine.Column) bool { return c.Mask == "" }
		index := slices.IndexFunc(table.Columns, func(c engine.Column) bool { return isUsable(c) && slices.Contains(table.PrimaryKey, c.Name) })
		if index < 0 {
			index = slices.IndexFunc(table.Columns, isUsable)
		}
		if table.View || table.Schema == "" || table.Kind != "" || table.Partitions > 0 || index < 0 {
			continue
		}
		column := table.Columns[index].Name
		samples = append(samples, sample{table, column, builder.BuildLimitedSelect(1, builder.QuoteName(column)+" FROM "+s.quoteTable(table))})
		if len(samples) == maxCandidateTables {
			break
		}
	}
	return samples
}

func (s *suite) checkTable(ctx context.Context) (string, error) {
	var err error = skipError("no ordinary table is visible; check the database's name, the login's SELECT grants and the policy")
	for _, candidate := range s.listSamples() {
		if _, err = s.db.Collect(ctx, newStatement(candidate.sql)); err == nil {
			s.sample = &candidate
			return "", nil
		}
		if ctx.Err() != nil || fault.Is(err, fault.ConnectFailed) {
			break
		}
	}
	return "", redactQuotedText(s.db, err)
}

// listObjects returns the sample's table and the first view, as far as they exist.
func (s *suite) listObjects() (objects []*engine.Table) {
	if s.sample != nil {
		objects = append(objects, s.sample.table)
	}
	if index := slices.IndexFunc(s.tables, func(table *engine.Table) bool { return table.View && table.Schema != "" }); index >= 0 {
		objects = append(objects, s.tables[index])
	}
	return objects
}

func (s *suite) checkDefinition(ctx context.Context) (string, error) {
	objects := s.listObjects()
	if len(objects) == 0 {
		return "", errNoSample
	}
	for _, object := range objects {
		definitions, err := s.db.ListDefinitions(ctx, object)
		if err != nil {
			return "", err
		}
		for _, definition := range definitions {
			if definition.Kind == engine.ViewDefinition && definition.OmissionReason != "" {
				return "", skipError("a view's definition is omitted: " + definition.OmissionReason)
			}
		}
	}
	return "", nil
}

func (s *suite) checkStoredCode(ctx context.Context) (detail string, err error) {
	objects := s.listObjects()
	switch {
	case s.db.Engine.StoredCode() == nil:
		return "", skipError("this database cannot hold code that has side effects")
	case len(objects) == 0:
		return "", errNoSample
	}
	for _, object := range objects {
		err := s.db.CheckStoredCode(ctx, "SELECT * FROM "+s.quoteTable(object), s.buildSelect("7"))
		if fault.Is(err, fault.FunctionNotAllowed) {
			detail = "it refuses the view that it analyzed"
		} else if err != nil {
			return "", err
		}
	}
	return detail, nil
}
