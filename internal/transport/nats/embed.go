package nats

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/timeouts"
)

// Embed starts a NATS server that only this process can reach, and connects to it.
func Embed(ctx context.Context, scratch string) (*Conn, error) {
	// JetStream wants a folder of its own even when every stream is in memory.
	folder, err := os.MkdirTemp(scratch, "carbonload-nats-")
	if err != nil {
		return nil, failure.Environment.Errorf("cannot make a scratch folder (%w); name another with --scratch", err)
	}
	embedded, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: folder, JetStreamMaxMemory: 64 << 20, JetStreamMaxStore: 1 << 20,
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	stop := func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
		os.RemoveAll(folder)
	}
	embedded.Start()
	conn, err := connectInProcess(ctx, embedded)
	if err != nil {
		stop()
		return nil, fmt.Errorf("starting the embedded NATS server: %w", err)
	}
	conn.stopServer = stop
	return conn, nil
}

func connectInProcess(ctx context.Context, embedded *server.Server) (*Conn, error) {
	if !embedded.ReadyForConnections(timeouts.ServerStart) {
		return nil, errors.New("it did not become ready")
	}
	nc, err := nats.Connect("", nats.InProcessServer(embedded), nats.Timeout(timeouts.ServerStart))
	if err != nil {
		return nil, err
	}
	return open(ctx, nc, 0, slog.New(slog.DiscardHandler))
}

// dropQueue spares a server that is about to stop its 50 ms wait for unanswered pulls.
func (c *Conn) dropQueue() {
	ctx, cancel := context.WithTimeout(context.Background(), timeouts.Flush)
	defer cancel()
	_ = c.js.DeleteStream(ctx, streamName) // it only saves time
}
