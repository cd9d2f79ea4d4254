package ask

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	chatPath         = "/chat/completions"
	maxResponseBytes = 4 << 20
	// requestTimeout leaves room for a model that runs on a laptop's processor.
	requestTimeout = 5 * time.Minute

	maxRetries      = 2
	firstRetryDelay = 500 * time.Millisecond // doubles; used if there is no Retry-After
	maxRetryDelay   = time.Minute
)

// A Model is a model behind an OpenAI-compatible endpoint.
type Model struct {
	name     string
	endpoint *url.URL
	key      engine.Secret
}

// String says where questions go.
func (m *Model) String() string { return cmp.Or(m.name, "the model") + " at " + m.endpoint.Host }

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// complete returns the model's next message. It sets no temperature or length,
// since providers and their models disagree on which they accept.
func (m *Model) complete(ctx context.Context, messages []message) (string, error) {
	body, err := json.Marshal(struct {
		Model    string    `json:"model,omitempty"`
		Messages []message `json:"messages"`
	}{m.name, messages}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return "", err
	}
	response, err := m.postWithRetries(ctx, body)
	switch {
	case errors.Is(err, context.Canceled):
		return "", fault.New(fault.Timeout, "the question was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return "", fault.New(fault.Timeout, "%s did not answer in time", m).WithHint("Try again, or choose a faster --model.")
	case err != nil:
		return "", fault.New(fault.ConnectFailed, "%s cannot be reached: %.300s", m, m.redactKey(err.Error())).WithHint("Check the network, and --base-url.")
	case len(response.body) > maxResponseBytes:
		return "", fault.New(fault.TooLarge, "%s sent more than %d MB", m, maxResponseBytes>>20).WithHint("Check --base-url.")
	case response.status != http.StatusOK:
		return "", m.newStatusError(response)
	}
	return m.parseCompletion(response.body)
}

type providerResponse struct {
	status     int
	retryAfter string
	body       []byte
}

// isTransient includes 529, which Anthropic sends when it is overloaded.
func (r providerResponse) isTransient() bool {
	return r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError && r.status != http.StatusNotImplemented
}

// postWithRetries retries a transient failure, unless the provider asks for more than maxRetryDelay.
func (m *Model) postWithRetries(ctx context.Context, body []byte) (providerResponse, error) {
	for retryCount := 0; ; retryCount++ {
		response, err := m.post(ctx, body)
		if err != nil || !response.isTransient() || retryCount == maxRetries {
			return response, err
		}
		delay, ok := parseRetryAfter(response.retryAfter, time.Now())
		if !ok {
			delay = firstRetryDelay << retryCount
		}
		if delay > maxRetryDelay {
			return response, nil
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return response, ctx.Err()
		}
	}
}

// parseRetryAfter reads a number of seconds or an HTTP date.
func parseRetryAfter(header string, now time.Time) (delay time.Duration, ok bool) {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second)), true
	}
	date, err := http.ParseTime(header)
	return max(0, date.Sub(now)), err == nil
}

func (m *Model) post(ctx context.Context, body []byte) (providerResponse, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return providerResponse{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if m.key != "" {
		request.Header.Set("Authorization", "Bearer "+string(m.key))
	}
	// A redirect would take the schema, and perhaps the key, where the user did not send them.
	client := http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return providerResponse{}, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	return providerResponse{response.StatusCode, response.Header.Get("Retry-After"), body}, err
}

func (m *Model) newStatusError(response providerResponse) error {
	code, hint := fault.ConnectFailed, "Check --model and --base-url."
	switch status := response.status; {
	case status/100 == 3:
		hint = "No redirect is followed. Give --base-url the final address."
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		hint = "Check the key."
	case response.isTransient():
		code, hint = fault.Busy, "Try again later, and check the account's quota."
	}
	var failure struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	_ = json.Unmarshal(response.body, &failure) // any other form is shown as it is
	text := strings.Join(strings.Fields(cmp.Or(failure.Error.Message, string(response.body))), " ")
	return fault.New(code, "%s answered %d: %.400s", m, response.status, m.redactKey(text)).WithHint("%s", hint)
}

// redactKey is for a provider's message, which may repeat what it was sent.
func (m *Model) redactKey(text string) string {
	if m.key == "" {
		return text
	}
	return strings.ReplaceAll(text, string(m.key), engine.Hidden)
}
