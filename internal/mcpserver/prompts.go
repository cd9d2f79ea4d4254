package mcpserver

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A prompt is a fixed text, followed by the user's one argument.
type prompt struct {
	name, description string
	argument          mcp.PromptArgument
	text              string
}

func addPrompts(server *mcp.Server) {
	for _, p := range []prompt{
		{
			"explore", "Get to know the database",
			mcp.PromptArgument{Name: "topic", Description: "What to focus on"},
			"Call getSchema, with search if there is a topic. Look at a few rows of the central tables. " +
				"Then say briefly what the database holds and how its tables connect, and suggest three questions that it can answer.",
		},
		{
			"answer", "Answer a question from the data",
			mcp.PromptArgument{Name: "question", Description: "The question, in plain words", Required: true},
			"Answer the question from the database. Call getSchema, with search on a large database, then runSelectQuery in the dialect that it names. " +
				"Check a column's values before you filter on it, and aggregate in SQL. If a query fails, follow its hint. " +
				"Give the answer and the SQL, and say if the result was truncated or masked.",
		},
		{
			"how_to_query", "Show how to query a table",
			mcp.PromptArgument{Name: "table", Description: "The table; leave out for the central ones"},
			"Call getSchema, and write a few useful queries in the dialect that it names: a filter, an aggregate and a join on the foreign keys. " +
				"Write names as it does, quotes included. Each must be one read-only statement. Try each with runSelectQuery, and say what it returns.",
		},
	} {
		server.AddPrompt(&mcp.Prompt{Name: p.name, Description: p.description, Arguments: []*mcp.PromptArgument{&p.argument}}, p.render)
	}
}

func (p prompt) render(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	text := p.text
	if value := strings.TrimSpace(req.Params.Arguments[p.argument.Name]); value != "" {
		text += "\n\nThe " + p.argument.Name + ": " + value
	} else if p.argument.Required {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: p.argument.Name + " is empty"}
	}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
}
