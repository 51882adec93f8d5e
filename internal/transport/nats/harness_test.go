package nats

import (
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/carbonload/carbonload/internal/transport/transporttest"
)

// rig is a real server on loopback, and a connection to it.
type rig struct {
	transporttest.Rig
	options server.Options
	server  *server.Server
	conn    *Conn
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Rig: transporttest.NewRig(t, nil), options: server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(),
	}}
	r.start()
	var err error
	r.conn, err = connect(t, r.server.ClientURL())
	r.Must(err)
	r.Rig = transporttest.NewRig(t, r.conn)
	return r
}

func connect(t *testing.T, url string) (*Conn, error) {
	conn, err := Connect(t.Context(), Config{URL: url}, "test", slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(conn.Close)
	}
	return conn, err
}

func (r *rig) start() {
	var err error
	r.server, err = server.NewServer(r.options.Clone())
	r.Must(err)
	r.server.Start()
	r.Cleanup(r.server.Shutdown)
	r.Until("the server", func() bool { return r.server.ReadyForConnections(time.Second) })
	r.options.Port = r.server.Addr().(*net.TCPAddr).Port
}

func (r *rig) stop() {
	r.server.Shutdown()
	r.server.WaitForShutdown()
}
