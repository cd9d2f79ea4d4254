package mysql

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"

	"github.com/dbcli-mcp/dbcli-mcp/internal/engine"
)

// A tlsProxy relays a client's connections from a loopback port, but only those
// on which the server offers TLS. The client then starts TLS, and the proxy
// sees only ciphertext. Checking on a connection of our own would prove
// nothing about the client's, and checking after the login would be too late.
type tlsProxy struct {
	listener net.Listener
	stop     context.CancelFunc
	relays   sync.WaitGroup

	mu      sync.Mutex
	lastErr error
}

var errNoTLS = errors.New("TLS is required, but the server does not offer it")

func startTLSProxy(ctx context.Context, host string, port int) (*tlsProxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, engine.NewLoginError(err.Error(), engine.LoginUnreachable)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &tlsProxy{listener: listener, stop: stop}
	p.relays.Go(func() {
		// A client that is interrupted connects a second time, to stop its query.
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() {
				defer client.Close()
				if err := relayConnection(ctx, client, net.JoinHostPort(host, strconv.Itoa(port))); err != nil {
					p.mu.Lock()
					defer p.mu.Unlock()
					p.lastErr = err
				}
			})
		}
	})
	return p, nil
}

func (p *tlsProxy) getAddress() (host string, port int) {
	address := p.listener.Addr().(*net.TCPAddr)
	return address.IP.String(), address.Port
}

func relayConnection(ctx context.Context, client net.Conn, address string) error {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close(); client.Close() })()
	greeting, err := readGreeting(server)
	if err != nil {
		return err
	}
	// The relay ends when either side closes, and the client reports that.
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, io.MultiReader(bytes.NewReader(greeting), server))
	return nil
}

// readGreeting returns the server's first packet if it offers TLS, or if it is
// an error, after which a client sends nothing.
func readGreeting(server io.Reader) ([]byte, error) {
	const (
		headerSize, maxSize      = 4, 1024
		handshakeType, errorType = 10, 0xff
		versionToCapabilities    = 4 + 8 + 1 // the connection's id, a salt and a filler
		offersTLS                = 0x0800
	)
	packet := make([]byte, headerSize+maxSize)
	if _, err := io.ReadFull(server, packet[:headerSize]); err != nil {
		return nil, errors.New("the server sent no greeting")
	}
	size := binary.LittleEndian.Uint32(packet) // its last byte, the sequence number, is zero
	if size == 0 || size > maxSize {
		return nil, errNoTLS
	}
	packet = packet[:headerSize+size]
	body := packet[headerSize:]
	if _, err := io.ReadFull(server, body); err != nil {
		return nil, errors.New("the server sent an incomplete greeting")
	}
	_, rest, _ := bytes.Cut(body, []byte{0})
	if body[0] == errorType || body[0] == handshakeType && len(rest) >= versionToCapabilities+2 &&
		binary.LittleEndian.Uint16(rest[versionToCapabilities:])&offersTLS != 0 {
		return packet, nil
	}
	return nil, errNoTLS
}

// getError returns the reason why the latest connection was rejected, or nil.
func (p *tlsProxy) getError() error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastErr
}

func (p *tlsProxy) close() {
	if p != nil {
		p.listener.Close()
		p.stop()
		p.relays.Wait()
	}
}
