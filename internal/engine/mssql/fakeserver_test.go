package mssql

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
)

// A fakeServer speaks as much of TDS, SQL Server's protocol, as go-sqlcmd needs.
// It runs no SQL: handleBatch decides what each batch prints.
type fakeServer struct {
	port        int
	tls         *tls.Config // nil for a server without TLS
	handleBatch func(c *peer, batch string)
	// loginErrors are the messages with which the first logins fail.
	loginErrors []string
	// isStrict makes it speak TDS 8, in which TLS precedes the prelogin.
	isStrict bool

	mu      sync.Mutex
	logins  []login
	batches []string
}

type login struct {
	User, Password, Database string
	IsEncrypted, IsReadOnly  bool
}

const fakePassword = `p@ss; "é" $(x)`

// The types of packet.
const (
	packetBatch     = 0x01
	packetReply     = 0x04
	packetAttention = 0x06
	packetPrelogin  = 0x12
)

func (s *fakeServer) start(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s.port = listener.Addr().(*net.TCPAddr).Port
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(&peer{Conn: conn})
		}
	}()
}

func (s *fakeServer) getLog() ([]login, []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.logins), slices.Clone(s.batches)
}

func (s *fakeServer) serve(c *peer) {
	defer c.Close()
	if !s.acceptLogin(c) {
		return
	}
	for kind, data := c.receive(); kind != 0; kind, data = c.receive() {
		if kind == packetAttention {
			c.finish(0x20)
			continue
		}
		batch := "not a batch"
		if kind == packetBatch {
			text, _ := decodeUTF16(data[binary.LittleEndian.Uint32(data):])
			batch = string(text)
		}
		s.mu.Lock()
		s.batches = append(s.batches, batch)
		s.mu.Unlock()
		s.handleBatch(c, batch)
	}
}

func (s *fakeServer) acceptLogin(c *peer) bool {
	const encryptOn, encryptNotSupported = 1, 2
	if s.isStrict {
		c.Conn = tls.Server(c.Conn, s.tls)
	}
	kind, options := c.receive()
	if kind != packetPrelogin {
		return false
	}
	encryption := byte(encryptNotSupported)
	// The second option, after the version, is the client's request.
	if request := options[binary.BigEndian.Uint16(options[6:])]; s.tls != nil && request != encryptNotSupported {
		encryption = encryptOn
	}
	c.send(packetReply, []byte{0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xFF, 16, 0, 0, 0, 0, 0, encryption})
	if encryption == encryptOn && !s.isStrict {
		carrier := &handshakeCarrier{Conn: c.Conn}
		secure := tls.Server(carrier, s.tls)
		if secure.Handshake() != nil { //nolint:noctx // it ends with the client
			return false
		}
		carrier.isDone, c.Conn = true, secure
	}
	if kind, options = c.receive(); kind == 0 {
		return false
	}
	part := func(at int) []byte {
		start, units := binary.LittleEndian.Uint16(options[at:]), binary.LittleEndian.Uint16(options[at+2:])
		return options[start : start+2*units]
	}
	text := func(data []byte) string {
		decoded, _ := decodeUTF16(data)
		return string(decoded)
	}
	for i, b := range part(44) {
		part(44)[i] = (b^0xA5)<<4 | (b^0xA5)>>4
	}
	l := login{text(part(40)), text(part(44)), text(part(68)), encryption == encryptOn, options[26]&0x20 != 0}
	s.mu.Lock()
	s.logins = append(s.logins, l)
	loginCount := len(s.logins)
	s.mu.Unlock()
	if loginCount <= len(s.loginErrors) {
		c.raise(40613, 14, s.loginErrors[loginCount-1])
		c.finish(2)
		return false
	}
	if l.Password != fakePassword {
		c.raise(18456, 14, "Login failed for user '"+l.User+"'.")
		c.finish(2)
		return false
	}
	c.token(0xAD, []byte{1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0})
	c.finish(0)
	return true
}

// A peer is one connection to the fake server.
type peer struct {
	net.Conn
	pending  []byte
	showPlan bool
}

// receive returns the next message, or a kind of 0 once the connection is closed.
func (c *peer) receive() (kind byte, data []byte) {
	for header := make([]byte, 8); header[1]&1 == 0; kind = header[0] {
		if _, err := io.ReadFull(c.Conn, header); err != nil {
			return 0, nil
		}
		body := make([]byte, binary.BigEndian.Uint16(header[2:])-8)
		if _, err := io.ReadFull(c.Conn, body); err != nil {
			return 0, nil
		}
		data = append(data, body...)
	}
	return kind, data
}

func (c *peer) send(kind byte, data []byte) {
	for last := byte(0); last == 0; {
		n := min(len(data), 4088)
		if n == len(data) {
			last = 1
		}
		_, _ = c.Write(slices.Concat([]byte{kind, last, byte((n + 8) >> 8), byte(n + 8), 0, 0, 1, 0}, data[:n]))
		data = data[n:]
	}
}

func (c *peer) token(kind byte, body []byte) {
	c.pending = append(binary.LittleEndian.AppendUint16(append(c.pending, kind), uint16(len(body))), body...)
}

func (c *peer) doneToken(status byte) {
	c.pending = append(append(c.pending, 0xFD, status), make([]byte, 11)...)
}

// finish sends the pending tokens as a whole answer.
func (c *peer) finish(status byte) {
	c.doneToken(status)
	c.send(packetReply, c.pending)
	c.pending = nil
}

// print adds a result set of one nvarchar(max) value.
func (c *peer) print(line string) {
	text := encodeUTF16(line)
	c.pending = append(c.pending, 0x81, 1, 0, 0, 0, 0, 0, 1, 0, 0xE7, 0xFF, 0xFF, 9, 4, 0xD0, 0, 0x34, 0, 0xD1)
	c.pending = binary.LittleEndian.AppendUint64(c.pending, uint64(len(text)))
	c.pending = binary.LittleEndian.AppendUint32(c.pending, uint32(len(text)))
	c.pending = append(append(c.pending, text...), 0, 0, 0, 0)
	c.doneToken(1)
}

// raise adds an error, or up to level 10 a notice.
func (c *peer) raise(number uint32, level byte, message string) {
	text, kind := encodeUTF16(message), byte(0xAA)
	if level <= 10 {
		kind = 0xAB
	}
	body := append(binary.LittleEndian.AppendUint32(nil, number), 1, level)
	body = append(binary.LittleEndian.AppendUint16(body, uint16(len(text)/2)), text...)
	c.token(kind, append(body, 0, 0, 1, 0, 0, 0))
}

// A handshakeCarrier wraps a TLS handshake in prelogin packets, as TDS does.
type handshakeCarrier struct {
	peer
	unread bytes.Buffer
	isDone bool
}

func (h *handshakeCarrier) Read(p []byte) (int, error) {
	if h.isDone {
		return h.Conn.Read(p)
	}
	if h.unread.Len() == 0 {
		_, data := h.receive()
		h.unread.Write(data)
	}
	return h.unread.Read(p)
}

func (h *handshakeCarrier) Write(p []byte) (int, error) {
	if h.isDone {
		return h.Conn.Write(p)
	}
	h.send(packetPrelogin, p)
	return len(p), nil
}
