package httpserver

import (
	"github.com/dbcli-mcp/dbcli-mcp/internal/format"
	"github.com/dbcli-mcp/dbcli-mcp/internal/tools"
)

// openAPIFrame is all of the document but its version and its paths.
const openAPIFrame = `"security":[{"bearer":[]}],"components":{` +
	`"securitySchemes":{"bearer":{"type":"http","scheme":"bearer"}},"responses":{` +
	`"Result":{"description":"The tool's text: JSON, or plain text for a schema, CSV or Markdown",` +
	`"content":{"application/json":{"schema":{}},"text/plain":{"schema":{"type":"string"}}}},` +
	`"Failure":{"description":"What went wrong, and what to do next","content":{"application/json":{"schema":{` +
	`"type":"object","required":["success","code","error"],"properties":{` +
	`"success":{"const":false},"code":{"type":"string"},"error":{"type":"string"},"hint":{"type":"string"}}}}}}}}`

type operation struct {
	ID          string `json:"operationId"`
	Description string `json:"description"`
	Body        struct {
		Required bool             `json:"required"`
		Content  map[string]media `json:"content"`
	} `json:"requestBody"`
	Responses map[string]reference `json:"responses"`
}

type media struct {
	Schema tools.Schema `json:"schema"`
}

type reference struct {
	To string `json:"$ref"`
}

// buildOpenAPI returns the OpenAPI document of the REST interface.
func buildOpenAPI(set tools.Set, version string) (string, error) {
	paths := map[string]map[string]operation{}
	for _, tool := range set {
		if tool.HasView { // REST has no view
			continue
		}
		post := operation{ID: tool.Name, Description: tool.Description, Responses: map[string]reference{
			"200": {"#/components/responses/Result"}, "default": {"#/components/responses/Failure"},
		}}
		post.Body.Required, post.Body.Content = len(tool.Input.Required) > 0, map[string]media{jsonType: {tool.Input}}
		paths["/v1/tools/"+tool.Name] = map[string]operation{"post": post}
	}
	info, err := format.JSON(map[string]string{"title": "dbcli-mcp", "version": version})
	if err != nil {
		return "", err
	}
	encoded, err := format.JSON(paths)
	return `{"openapi":"3.1.0","info":` + info + `,"paths":` + encoded + "," + openAPIFrame + "}", err
}
