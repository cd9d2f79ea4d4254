// Package mcptest drives any MCP server as a child process, for tests and
// benchmarks. It speaks the wire format itself, so that it can time a reply
// before decoding it, and can send invalid messages.
package mcptest

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Client is a running server and the pipes to it. It is safe for concurrent use.
type Client struct {
	Cmd   *exec.Cmd
	Stdin io.WriteCloser
	// Exited is closed when the server has ended.
	Exited chan struct{}
	// ProtocolVersion is the version of MCP that the client asked for.
	ProtocolVersion string

	toolMeta jsontext.Value // sent with each tool call, in a version that has no initialization

	mu      sync.Mutex
	lastID  int
	pending map[int]*Call
}

// A Reply is the server's answer to a request.
type Reply struct {
	Result jsontext.Value
	// Text is a tool's text, a block a line, or the protocol's error.
	Text   string
	Failed bool
	// Took is the time from sending the request to reading the reply's last byte.
	Took time.Duration
}

// A Call is a request in progress.
type Call struct {
	id    int
	sent  time.Time
	reply chan Reply
}

// Start starts cmd and initializes it. The server ends with the test.
func Start(t testing.TB, cmd *exec.Cmd) *Client {
	t.Helper()
	c := startProcess(t, cmd)
	c.initialize(t)
	return c
}

// StartLatest is [Start], but uses the current version of MCP if the server has it.
func StartLatest(t testing.TB, cmd *exec.Cmd) *Client {
	t.Helper()
	const version = "2026-07-28"
	const meta = `{"io.modelcontextprotocol/protocolVersion":"` + version + `","io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"mcptest","version":"1"}}`
	c := startProcess(t, cmd)
	var discovered struct {
		SupportedVersions []string `json:"supportedVersions"`
	}
	reply := c.Request("server/discover", jsontext.Value(`{"_meta":`+meta+`}`)).Wait()
	if json.Unmarshal(reply.Result, &discovered) == nil && slices.Contains(discovered.SupportedVersions, version) {
		c.ProtocolVersion = version
		c.toolMeta = jsontext.Value(meta)
	} else {
		c.initialize(t)
	}
	return c
}

func startProcess(t testing.TB, cmd *exec.Cmd) *Client {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	c := &Client{Cmd: cmd, Stdin: stdin, Exited: make(chan struct{}), pending: map[int]*Call{}}
	go c.read(t, stdout)
	t.Cleanup(c.Close)
	return c
}

func (c *Client) initialize(t testing.TB) {
	t.Helper()
	c.ProtocolVersion = "2025-06-18"
	params := jsontext.Value(`{"protocolVersion":"` + c.ProtocolVersion + `","capabilities":{},"clientInfo":{"name":"mcptest","version":"1"}}`)
	if reply := c.Request("initialize", params).Wait(); reply.Failed {
		t.Fatalf("%s did not initialize: %s", c.Cmd.Path, reply.Text)
	}
	c.send(message{Method: "notifications/initialized"})
}

// Close ends the server's input, and then the server if it stays.
func (c *Client) Close() {
	c.Stdin.Close()
	select {
	case <-c.Exited:
	case <-time.After(3 * time.Second):
		_ = c.Cmd.Process.Kill() // fails only if it has just ended
		<-c.Exited
	}
}

type message struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id,omitzero"`
	Method  string `json:"method"`
	Params  any    `json:"params,omitzero"`
}

func (c *Client) send(m message) {
	m.Version = "2.0"
	line, _ := json.Marshal(m)               // callers pass what encodes
	_, _ = c.Stdin.Write(append(line, '\n')) // if the server has gone, read fails every call
}

// Request sends a request without waiting.
func (c *Client) Request(method string, params any) *Call {
	call := &Call{reply: make(chan Reply, 1)}
	c.mu.Lock()
	if c.pending == nil {
		c.mu.Unlock()
		call.reply <- Reply{Failed: true, Text: "the server has ended"}
		return call
	}
	c.lastID++
	call.id, call.sent = c.lastID, time.Now()
	c.pending[call.id] = call
	c.mu.Unlock()
	c.send(message{ID: call.id, Method: method, Params: params})
	return call
}

// Tool calls a tool without waiting.
func (c *Client) Tool(name string, arguments any) *Call {
	return c.Request("tools/call", struct {
		Name      string         `json:"name"`
		Arguments any            `json:"arguments"`
		Meta      jsontext.Value `json:"_meta,omitzero"`
	}{name, arguments, c.toolMeta})
}

// SQL is the arguments of a query tool.
func SQL(sql string) map[string]string { return map[string]string{"sql": sql} }

// Cancel tells the server that a call is cancelled. It then gets no reply.
func (c *Client) Cancel(call *Call) {
	c.send(message{Method: "notifications/cancelled", Params: map[string]int{"requestId": call.id}})
}

// Wait returns the reply, or a failure if none arrives within two minutes.
func (call *Call) Wait() Reply {
	const timeout = 2 * time.Minute
	select {
	case reply := <-call.reply:
		return reply
	case <-time.After(timeout):
		return Reply{Failed: true, Text: "no reply within " + timeout.String()}
	}
}

// Poll returns the reply if it has arrived.
func (call *Call) Poll() (reply Reply, hasArrived bool) {
	select {
	case reply = <-call.reply:
		return reply, true
	default:
		return Reply{}, false
	}
}

func (c *Client) read(t testing.TB, stdout io.Reader) {
	for lines := bufio.NewReaderSize(stdout, 1<<20); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		if err := c.deliver(line, time.Now()); err != nil {
			t.Errorf("not protocol on standard output: %.200s", line)
		}
	}
	_ = c.Cmd.Wait() // an early end shows as calls that fail
	c.mu.Lock()
	for _, call := range c.pending {
		call.reply <- Reply{Failed: true, Text: "the server has ended"}
	}
	c.pending = nil
	c.mu.Unlock()
	close(c.Exited)
}

func (c *Client) deliver(line []byte, arrived time.Time) error {
	var response struct {
		ID     int            `json:"id"`
		Method string         `json:"method"`
		Result jsontext.Value `json:"result"`
		Error  jsontext.Value `json:"error"`
	}
	if err := json.Unmarshal(line, &response); err != nil || response.Method != "" {
		return err
	}
	reply := Reply{Result: response.Result, Text: string(response.Error), Failed: response.Error != nil}
	var result struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		IsError bool `json:"isError"`
	}
	if json.Unmarshal(response.Result, &result) == nil {
		var text []byte
		for _, block := range result.Content {
			text = append(append(text, block.Text...), '\n')
		}
		reply.Text, reply.Failed = string(text[:max(0, len(text)-1)]), result.IsError
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.pending[response.ID]; call != nil {
		delete(c.pending, response.ID)
		reply.Took = arrived.Sub(call.sent)
		call.reply <- reply
	}
	return nil
}
