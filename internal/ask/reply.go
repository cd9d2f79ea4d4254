package ask

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

// A messageContent is the text of a reply, which providers send as a string or as an array of parts.
type messageContent string

// UnmarshalJSON implements [json.Unmarshaler].
func (c *messageContent) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" || part.Type == "output_text" { // a reasoning part may hold a draft of the SQL
			text.WriteString(part.Text)
		}
	}
	*c = messageContent(text.String())
	return nil
}

func (m *Model) parseCompletion(body jsontext.Value) (string, error) {
	var completion struct {
		Choices []struct {
			Message struct {
				Content messageContent `json:"content"`
			} `json:"message"`
			FinishReason string `json:"finish_reason"`
		} `json:"choices"`
	}
	if json.Unmarshal(body, &completion) != nil || len(completion.Choices) == 0 {
		return "", fault.New(fault.ConnectFailed, "%s did not answer with a chat completion", m).WithHint("Check --base-url, which usually ends in /v1.")
	}
	choice := completion.Choices[0]
	// A prefix of a statement may be a statement too, with another meaning.
	if choice.FinishReason == "length" || choice.FinishReason == "content_filter" {
		return "", fault.New(fault.TooLarge, "the reply of %s was cut short (%s)", m, choice.FinishReason).WithHint("Ask in other words, or choose another --model.")
	}
	return string(choice.Message.Content), nil
}

// extractSQL returns the first fenced block of a reply, or else all of it.
func extractSQL(reply string) string {
	// Some local models print their reasoning first.
	if _, rest, ok := strings.Cut(reply, "</think>"); ok && strings.HasPrefix(strings.TrimSpace(reply), "<think>") {
		reply = rest
	}
	const fence = "```"
	_, block, fenced := strings.Cut(reply, fence+"sql\n")
	if fenced {
		block = "\n" + block
	} else { // a fence without a label within a line may be in a string
		_, block, fenced = strings.Cut("\n"+strings.TrimSpace(reply), "\n"+fence)
	}
	if !fenced {
		return strings.TrimSpace(reply)
	}
	if label, rest, ok := strings.Cut(block, "\n"); ok && len(strings.Fields(label)) <= 1 {
		block = rest
	} else {
		block = strings.TrimPrefix(block, "sql ")
	}
	block, _, _ = strings.Cut(block, "\n"+fence)
	return strings.TrimSpace(strings.TrimSuffix(block, fence))
}
