package connection

import (
	"context"
	"slices"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/scanner"
)

// A TieError is the cause of a NO_CONNECTION error when several discovered
// connections rank equally as the default, and the user has not been asked about them.
type TieError struct {
	Options []TieOption
	choice  *defaultChoice
}

// A TieOption is one of the connections that tie.
type TieOption struct {
	ID    string
	Label string // the id and its source
}

func (*TieError) Error() string { return "several connections could be the default" }

// Ask calls prompt, which returns the id that the user chose or "", and reports whether
// there is a default now. Concurrent calls share one prompt. Unless ctx ends first, the
// answer holds for as long as the same connections tie.
func (t *TieError) Ask(ctx context.Context, prompt func() string) bool {
	t.choice.promptMu.Lock()
	defer t.choice.promptMu.Unlock()
	id, isAnswered := t.choice.getAnswer(t.Options)
	if !isAnswered && ctx.Err() == nil {
		if id = prompt(); id != "" || ctx.Err() == nil {
			t.choice.setAnswer(t.Options, id)
		}
	}
	return slices.ContainsFunc(t.Options, func(option TieOption) bool { return option.ID == id })
}

// A defaultChoice is the user's answer to a tie in one workspace.
type defaultChoice struct {
	promptMu sync.Mutex // held while the user is being asked

	mu      sync.Mutex
	options []TieOption
	id      string // empty if the user declined
}

func (c *defaultChoice) getAnswer(options []TieOption) (id string, isAnswered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.options, options) {
		return "", false
	}
	return c.id, true
}

func (c *defaultChoice) setAnswer(options []TieOption, id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options, c.id = options, id
}

// filter returns only the connection that the user chose among tied, or else all of them.
func (c *defaultChoice) filter(tied []scanner.Found) []scanner.Found {
	id, _ := c.getAnswer(listTieOptions(tied))
	if index := slices.IndexFunc(tied, func(found scanner.Found) bool { return found.ID == id }); index >= 0 {
		return tied[index : index+1]
	}
	return tied
}

// findTie returns nil unless report has a tie that the user has not been asked about.
func (c *defaultChoice) findTie(report *scanner.Report) *TieError {
	tied, _ := report.FindDevelopmentDatabases()
	options := listTieOptions(tied)
	if _, isAnswered := c.getAnswer(options); isAnswered || len(options) < 2 || len(options) > maxChoices {
		return nil
	}
	return &TieError{options, c}
}

func listTieOptions(tied []scanner.Found) (options []TieOption) {
	for _, found := range tied {
		options = append(options, TieOption{found.ID, formatChoice(Entry{ID: found.ID, Origin: OriginDiscovered, Source: found.Source})})
	}
	return options
}
