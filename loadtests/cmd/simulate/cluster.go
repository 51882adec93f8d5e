package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	natsclient "github.com/nats-io/nats.go"

	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/transport/nats"
	"github.com/carbonload/carbonload/loadtests/datagen"
)

const (
	inputFolder = "input"
	fileSize    = 1_000_000_000
)

// simulatedCluster is the input, a NATS server and the workers, with counts of what they saw.
type simulatedCluster struct {
	server *server.Server
	stop   func()

	tasks, runReads, windows atomic.Int64
	inputReads, combines     atomic.Int64
	messages, largest        atomic.Int64
}

func startCluster(ctx context.Context, folder string, files, workers int) (c *simulatedCluster, err error) {
	if err := makeInput(filepath.Join(folder, inputFolder), files); err != nil {
		return nil, err
	}
	c = &simulatedCluster{}
	c.server, err = server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: folder})
	if err != nil {
		return nil, err
	}
	c.server.Start()
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	c.stop = func() {
		cancel()
		running.Wait()
		c.server.Shutdown()
	}
	if !c.server.ReadyForConnections(time.Minute) {
		return nil, errors.New("nats-server did not become ready")
	}
	if err := c.countMessages(ctx); err != nil {
		return nil, err
	}
	shared := &pretence{counts: c, store: stores.New()}
	for i := range workers {
		conn, err := nats.Connect(ctx, nats.Config{URL: c.server.ClientURL()}, "simulated worker", slog.Default())
		if err != nil {
			return nil, err
		}
		running.Go(func() {
			defer conn.Close()
			if err := shared.serve(ctx, conn, fmt.Sprint("simulated-", i)); err != nil && ctx.Err() == nil {
				slog.Error("a simulated worker stopped", "error", err)
			}
		})
	}
	return c, nil
}

// countMessages listens to every subject: tasks, reports, replies, pulls and acknowledgements.
func (c *simulatedCluster) countMessages(ctx context.Context) error {
	listener, err := natsclient.Connect(c.server.ClientURL())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, listener.Close)
	_, err = listener.Subscribe(">", func(m *natsclient.Msg) {
		c.messages.Add(1)
		c.largest.Store(max(c.largest.Load(), int64(len(m.Data))))
	})
	return err
}

// makeInput gives each file enough rows for the coordinator to find its header.
func makeInput(folder string, files int) error {
	var head bytes.Buffer
	err := datagen.Spec{Shape: datagen.Sales, Rows: 200}.Write(&head)
	for i := 0; i < files && err == nil; i++ {
		err = writeSparse(filepath.Join(folder, fmt.Sprintf("part-%06d.csv", i)), head.Bytes(), fileSize)
	}
	return err
}

func writeSparse(path string, head []byte, size int64) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, head, 0o600), os.Truncate(path, size))
}
