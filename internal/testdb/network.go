package testdb

import (
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Network stands between clients and a server, to make it slow or faulty.
type Network struct {
	// Server is the server as seen through the network.
	Server *Server

	delay  atomic.Int64
	logins atomic.Int64
	trips  atomic.Int64

	mu    sync.Mutex
	links []*networkLink
}

type networkLink struct {
	client, server net.Conn
	silent         atomic.Bool
	serverSentLast atomic.Bool
	trips          atomic.Int64
}

// NewNetwork starts a Network to s on a loopback port.
func NewNetwork(t testing.TB, s *Server) *Network {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	through := *s
	through.Connection.Port = listener.Addr().(*net.TCPAddr).Port
	n := &Network{Server: &through}
	t.Cleanup(func() {
		listener.Close()
		n.Drop()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+strconv.Itoa(s.Connection.Port))
			if err != nil {
				client.Close()
				continue
			}
			n.addLink(&networkLink{client: client, server: server})
		}
	}()
	return n
}

func (n *Network) addLink(link *networkLink) {
	n.logins.Add(1)
	n.mu.Lock()
	n.links = append(n.links, link)
	n.mu.Unlock()
	go n.forward(link, link.client, link.server)
	go n.forward(link, link.server, link.client)
}

func (n *Network) forward(link *networkLink, from net.Conn, to io.WriteCloser) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	defer close(inFlight)
	go func() {
		for p := range inFlight {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction notices the end
		}
		if !link.silent.Load() {
			to.Close()
		}
	}()
	for buffer := make([]byte, 64<<10); ; {
		size, err := from.Read(buffer)
		if err != nil {
			return
		}
		if link.serverSentLast.Swap(from == link.server) && from == link.client {
			n.trips.Add(1)
			link.trips.Add(1)
		}
		if !link.silent.Load() {
			inFlight <- packet{append([]byte(nil), buffer[:size]...), time.Now().Add(time.Duration(n.delay.Load()))}
		}
	}
}

// SetRoundTrip delays each direction by half of d.
func (n *Network) SetRoundTrip(d time.Duration) { n.delay.Store(int64(d / 2)) }

// Connections returns how many connections clients have made.
func (n *Network) Connections() int { return int(n.logins.Load()) }

// Trips returns how often a client has sent data after receiving some.
func (n *Network) Trips() int { return int(n.trips.Load()) }

// FirstConnectionTrips is [Network.Trips] for the first connection alone. It omits
// the lock checks of a slow statement, which use another connection and delay nothing.
func (n *Network) FirstConnectionTrips() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.links) == 0 {
		return 0
	}
	return int(n.links[0].trips.Load())
}

// Drop closes the connections that exist.
func (n *Network) Drop() {
	n.forEachLink(func(link *networkLink) {
		link.client.Close()
		link.server.Close()
	})
}

// Silence makes the connections that exist lose all data, without closing.
func (n *Network) Silence() { n.forEachLink(func(link *networkLink) { link.silent.Store(true) }) }

func (n *Network) forEachLink(do func(*networkLink)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, link := range n.links {
		do(link)
	}
}
