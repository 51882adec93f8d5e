//go:build integration

package hdfs_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage/hdfs"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

// network stands between one client and the real servers, and breaks its
// connections. The servers stay well, so other tests can use them meanwhile.
type network struct {
	mu          sync.Mutex
	down        bool   // No new connection can be made.
	silent      bool   // What the DataNodes send is lost.
	cutAfter    int    // If positive, a DataNode hangs up after this many more bytes either way.
	loseRequest string // The next NameNode call of this name is lost.
	loseReply   string // The reply to the next NameNode call of this name is lost.
	downOnLoss  bool   // A lost reply takes the network down.
}

// unreliable returns the folder as a client sees it through a new network.
func unreliable(f storagetest.Folder, retryTimeout time.Duration) (storagetest.Folder, *network) {
	n := &network{}
	store := hdfs.NewWith(n.dial, retryTimeout)
	f.T.Cleanup(func() { _ = store.Close() })
	return f.Through(store), n
}

// useDataNodeTimeout replaces the Hadoop configuration with one that only shortens that timeout.
func useDataNodeTimeout(t *testing.T, milliseconds string) {
	hdfs.UseHadoopConf(t, map[string]string{"dfs.client.socket-timeout": milliseconds})
}

func (n *network) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

// wantFaultsSpent checks that the faults that were set up have happened.
func (n *network) wantFaultsSpent(t *testing.T) {
	t.Helper()
	n.locked(func() {
		if n.cutAfter > 0 || n.loseRequest != "" || n.loseReply != "" {
			t.Errorf("a fault never happened: cut after %d, request %q, reply %q", n.cutAfter, n.loseRequest, n.loseReply)
		}
	})
}

func (n *network) dial(ctx context.Context, kind, address string) (net.Conn, error) {
	var down bool
	if n.locked(func() { down = n.down }); down {
		return nil, net.ErrClosed
	}
	conn, err := new(net.Dialer).DialContext(ctx, kind, address)
	if err != nil {
		return nil, err
	}
	return &link{Conn: conn, network: n}, nil
}

// link is one connection. The network's lock guards its fields.
type link struct {
	net.Conn
	*network
	toNameNode bool
	replyLost  bool
}

func (l *link) Write(p []byte) (int, error) {
	var lost, cut bool
	l.locked(func() {
		l.toNameNode = l.toNameNode || bytes.HasPrefix(p, []byte("hrpc"))
		lost, l.replyLost, cut = l.calls(&l.loseRequest, p), l.calls(&l.loseReply, p), l.cuts(len(p))
	})
	if lost || cut {
		_ = l.Close()
		return len(p), nil
	}
	return l.Conn.Write(p)
}

func (l *link) Read(p []byte) (int, error) {
	for {
		n, err := l.Conn.Read(p)
		var hangUp, silent bool
		l.locked(func() {
			hangUp, silent = l.replyLost || l.cuts(n), l.silent && !l.toNameNode
			l.down = l.down || l.replyLost && l.downOnLoss
		})
		if hangUp {
			return 0, io.EOF
		}
		if err != nil || !silent {
			return n, err
		}
	}
}

// calls reports whether the request is a call of the method, which it then clears.
func (l *link) calls(method *string, request []byte) bool {
	if !l.toNameNode || *method == "" || !strings.Contains(string(request), string(rune(len(*method)))+*method) {
		return false
	}
	*method = ""
	return true
}

func (l *link) cuts(size int) bool {
	if l.toNameNode || l.cutAfter <= 0 {
		return false
	}
	l.cutAfter -= size
	return l.cutAfter <= 0
}
