package engine_test

import (
	"fmt"
	"testing"

	"github.com/dbcli-mcp/dbcli-mcp/internal/assert"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/engine/postgres"
)

// fakeEngine is PostgreSQL with another descriptor.
type fakeEngine struct {
	postgres.Engine
	descriptor *engine.Descriptor
}

func (e fakeEngine) Describe() *engine.Descriptor { return e.descriptor }

func TestNewSetRejectsIncompleteDescriptor(t *testing.T) {
	for field, clearField := range map[string]func(*engine.Descriptor){
		"SQLRules.DeniedFunctions": func(d *engine.Descriptor) { d.SQLRules.DeniedFunctions = nil },
		"SQLRules.DeniedTables":    func(d *engine.Descriptor) { d.SQLRules.DeniedTables = nil },
		"DefaultPort":              func(d *engine.Descriptor) { d.DefaultPort = 0 },
	} {
		source := postgres.Engine{}.Describe()
		d := &engine.Descriptor{
			Type: source.Type, Title: source.Title, DefaultPort: source.DefaultPort, Client: source.Client, Install: source.Install,
			Detection: source.Detection, SQLRules: source.SQLRules, Masking: source.Masking, SelfCheck: source.SelfCheck,
			Diagnostics: source.Diagnostics,
		}
		clearField(d)
		_, err := engine.NewSet(fakeEngine{descriptor: d})
		assert.Contains(t, fmt.Sprint(err), field+" is empty")
	}
}

func TestNewSetRejectsDuplicateName(t *testing.T) {
	_, err := engine.NewSet(postgres.Engine{}, postgres.Engine{})
	assert.Contains(t, fmt.Sprint(err), `"postgres" is already registered`)
}
