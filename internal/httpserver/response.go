package httpserver

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/dbcli-mcp/dbcli-mcp/internal/auth"
	"github.com/dbcli-mcp/dbcli-mcp/internal/fault"
)

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"
	// transferTimeout is how long a client may take to send a request or read a response.
	transferTimeout = time.Minute
)

// prepareResponse must be called just before a response is written.
func prepareResponse(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// The server's own write timeout would count the query's time too.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout)) // fails only if the write will
}

func writeResponse(w http.ResponseWriter, status int, contentType, body string) {
	prepareResponse(w)
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the client has disconnected
}

func writeFailure(w http.ResponseWriter, code fault.Code, body string) {
	if code == fault.Busy {
		w.Header().Set("Retry-After", "1")
	}
	writeResponse(w, getHTTPStatus(code), jsonType, body)
}

func getHTTPStatus(code fault.Code) int {
	switch code {
	case fault.BadArgument, fault.Unparsable:
		return http.StatusBadRequest
	case auth.Unauthorized:
		return http.StatusUnauthorized
	case auth.Forbidden, fault.NotReadOnly, fault.FunctionNotAllowed, fault.Policy:
		return http.StatusForbidden
	case fault.NoConnection:
		return http.StatusNotFound
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.SQLError:
		return http.StatusUnprocessableEntity
	case fault.Busy:
		return http.StatusTooManyRequests
	case fault.ConnectFailed:
		return http.StatusBadGateway
	case fault.ClientMissing, auth.Unavailable:
		return http.StatusServiceUnavailable
	case fault.Timeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}
