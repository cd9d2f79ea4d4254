package mysql

import (
	"context"
	"errors"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/storedcode"
	"github.com/dbcli-mcp/dbcli-mcp/internal/validator"
)

// listLoadableQueries returns the queries that list loadable functions. MySQL 8's
// components register functions that mysql.func lacks, so only servers without
// the first query's second table may use the second query.
func listLoadableQueries() []string {
	const registered = "SELECT CONVERT(name USING utf8mb4) name FROM mysql.func"
	return []string{registered + " UNION SELECT CONVERT(udf_name USING utf8mb4) FROM performance_schema.user_defined_functions", registered}
}

type loadableFunctions struct {
	// queryNumber is one more than the index of the query that listed them, or zero
	// if the login may not list them. It serves as the version of their keys.
	queryNumber int64
	isListed    map[string]bool // by skeleton
}

func listLoadableFunctions(ctx context.Context, query storedcode.Querier) (loadableFunctions, error) {
	for i, sql := range listLoadableQueries() {
		found, err := query(ctx, sql)
		if rejection, ok := errors.AsType[*engine.SQLError](err); ok && rejection.Missing == engine.MissingTable {
			continue
		} else if ok {
			break
		} else if err != nil {
			return loadableFunctions{}, err
		}
		functions := loadableFunctions{queryNumber: int64(i + 1), isListed: map[string]bool{}}
		for _, row := range found.Rows {
			functions.isListed[validator.Skeleton(row[0].Text)] = true
		}
		return functions, nil
	}
	return loadableFunctions{}, nil
}

// buildEntry returns the entry for an unqualified call of name. isStored says
// whether the login sees a stored routine of that name.
func (f loadableFunctions) buildEntry(name string, isStored bool) storedcode.Entry {
	function := &storedcode.Object{Type: storedcode.Function, Name: name}
	switch {
	case f.isListed[validator.Skeleton(name)]:
		function.Hazard = "is a loadable function, whose native code a read-only transaction does not contain"
	case f.queryNumber == 0 && !isStored:
		function.Hazard = "is no stored function that this login can see, so it may be a loadable one"
	default:
		return storedcode.Entry{Version: f.queryNumber}
	}
	return storedcode.Entry{Version: f.queryNumber, Objects: []*storedcode.Object{function}}
}
