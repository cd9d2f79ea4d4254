package mcpserver

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dbcli-mcp/dbcli-mcp/internal/connection"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	connectionInputKey = "connection"
	// elicitTimeout bounds the wait for a client that declares elicitation and never responds.
	elicitTimeout = 2 * time.Minute
)

// findTie returns the tie that made a call fail, if the client can show a form for it.
func findTie(req *mcp.CallToolRequest, failure *fault.Error) *connection.TieError {
	if failure == nil {
		return nil
	}
	capabilities := req.ClientCapabilities()
	// A capability that names no mode means forms.
	if capabilities == nil || capabilities.Elicitation == nil || capabilities.Elicitation.Form == nil && capabilities.Elicitation.URL != nil {
		return nil
	}
	tie, _ := errors.AsType[*connection.TieError](failure)
	return tie
}

type choiceSchema struct {
	Type       string                  `json:"type"`
	Title      string                  `json:"title,omitempty"`
	Enum       []string                `json:"enum,omitempty"`
	Properties map[string]choiceSchema `json:"properties,omitempty"`
	Required   []string                `json:"required,omitempty"`
}

func buildConnectionForm(tie *connection.TieError) *mcp.ElicitParams {
	field := choiceSchema{Type: "string", Title: "Database"}
	lines := []string{"Which of this project's databases should dbcli-mcp read by default?"}
	for _, option := range tie.Options {
		field.Enum = append(field.Enum, option.ID)
		// A file name is the project's text, and must not add lines to the form.
		lines = append(lines, "- "+strings.Trim(strconv.Quote(option.Label), `"`))
	}
	schema := choiceSchema{Type: "object", Properties: map[string]choiceSchema{connectionInputKey: field}, Required: []string{connectionInputKey}}
	return &mcp.ElicitParams{Mode: "form", Message: strings.Join(lines, "\n"), RequestedSchema: schema}
}

// newConnectionInputRequest makes a sessionless client repeat its call with the user's answer.
func newConnectionInputRequest(req *mcp.CallToolRequest, tie *connection.TieError) *mcp.CallToolResult {
	requests := mcp.InputRequestMap{}
	if req.Params.InputResponses[rootsInputKey] != nil { // the repeated call carries only what is requested here
		requests = newRootsRequest()
	}
	requests[connectionInputKey] = buildConnectionForm(tie)
	return &mcp.CallToolResult{InputRequests: requests}
}

// askForConnection reports whether the user chose a default connection.
func askForConnection(ctx context.Context, req *mcp.CallToolRequest, tie *connection.TieError) bool {
	return tie.Ask(ctx, func() string {
		answer, _ := req.Params.InputResponses[connectionInputKey].(*mcp.ElicitResult)
		if !isSessionless(req) {
			elicitContext, cancel := context.WithTimeout(ctx, elicitTimeout)
			defer cancel()
			answer, _ = req.Session.Elicit(elicitContext, buildConnectionForm(tie)) // without an answer, the call's error lists the choices
		}
		if answer == nil || answer.Action != "accept" {
			return ""
		}
		id, _ := answer.Content[connectionInputKey].(string)
		return id
	})
}
