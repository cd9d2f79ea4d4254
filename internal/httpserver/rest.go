package httpserver

import (
	"encoding/json/jsontext"
	"net/http"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
	"github.com/dbcli-mcp/dbcli-mcp/internal/textfile"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// serveTool takes a tool's arguments as the body, and responds with its text.
func (s *Server) serveTool(w http.ResponseWriter, r *http.Request) {
	tool, err := s.tools.Find(r.PathValue("name"))
	if err != nil {
		writeResponse(w, http.StatusNotFound, jsonType, tools.EncodeRejection(err))
		return
	}
	text, failure := callTool(r, tool)
	switch {
	case failure != nil:
		writeFailure(w, failure.Code, text)
	case strings.IndexAny(text, "{[") == 0 && jsontext.Value(text).IsValid():
		writeResponse(w, http.StatusOK, jsonType, text)
	default:
		writeResponse(w, http.StatusOK, textType, text)
	}
}

func callTool(r *http.Request, tool tools.Tool) (string, *fault.Error) {
	state := getRequestState(r.Context())
	arguments, err := textfile.Decode(state.body) // it may be a saved file, as with curl --data @file
	if err != nil {
		failure := fault.New(fault.BadArgument, "the body is not text").WithHint("Send JSON in UTF-8.")
		return tools.EncodeRejection(failure), failure
	}
	if failure := state.caller.acquireCallSlot(r.Context()); failure != nil {
		return tools.EncodeRejection(failure), failure
	}
	defer state.caller.releaseCallSlot()
	return tool.Call(r.Context(), state.caller.scope, arguments)
}
