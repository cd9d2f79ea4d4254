package engine

import (
	"context"
	"iter"
	"slices"

	"github.com/dbcli-mcp/dbcli-mcp/internal/result"
)

type packedRowsKey struct{}

// QueryPacked runs a query that may return a row for each column of a database. Each row is valid until the next.
func (db CatalogQuerier) QueryPacked(ctx context.Context, sql string) (iter.Seq[[]result.Cell], error) {
	packed := &result.PackedRows{}
	table, err := db(context.WithValue(ctx, packedRowsKey{}, packed), sql)
	if err != nil {
		return nil, err
	}
	if len(table.Rows) > 0 { // db does not use SelectCatalogSink
		return slices.Values(table.Rows), nil
	}
	return packed.All(), nil
}

// SelectCatalogSink returns the sink to which a [CatalogQuerier] should write. That is table,
// the querier's result, unless ctx comes from [CatalogQuerier.QueryPacked].
func SelectCatalogSink(ctx context.Context, table *result.Table) result.RowSink {
	if packed, ok := ctx.Value(packedRowsKey{}).(*result.PackedRows); ok {
		return packed
	}
	return table
}
