package catalog_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/catalog"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A slowCataloger stands in for an engine, so that the test owns the clock.
type slowCataloger struct {
	engine.Catalog
	stamp             uint64
	stampErr, loadErr error
	loads             int
}

func (s *slowCataloger) GetSchemaVersion(context.Context, engine.CatalogQuerier, engine.SchemaVersion) (engine.SchemaVersion, error) {
	return engine.SchemaVersion{Schema: s.stamp}, s.stampErr
}

func (s *slowCataloger) LoadSchema(context.Context, engine.CatalogQuerier) (*engine.Schema, error) {
	s.loads++
	time.Sleep(time.Second)
	return &engine.Schema{}, s.loadErr
}

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, source := catalog.NewCache(), &slowCataloger{stamp: 1}
		check := func(when string, callers, wantLoads int) {
			t.Helper()
			source.loads = 0
			var calls sync.WaitGroup
			for range callers {
				calls.Go(func() {
					if _, err := cache.Schema(t.Context(), source, nil); !errors.Is(err, source.loadErr) {
						t.Errorf("%s: %v", when, err)
					}
				})
			}
			if calls.Wait(); source.loads != wantLoads {
				t.Errorf("%s: %d loads, want %d", when, source.loads, wantLoads)
			}
		}
		check("at first", 8, 1)
		check("with no change", 8, 0)
		source.stamp, source.loadErr = 2, errors.New("lost")
		check("when loading fails", 1, 1)
		source.loadErr = nil
		check("after a change", 8, 1)
		time.Sleep(time.Hour)
		check("much later", 8, 1)
		source.stampErr = &engine.SQLError{Message: "permission denied"}
		check("with no stamp", 1, 1)
		check("with no stamp again", 1, 1)
	})
}
