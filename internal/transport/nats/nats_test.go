package nats

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/transport"
	"github.com/carbonload/carbonload/internal/transport/transporttest"
)

func TestSuite(t *testing.T) {
	t.Parallel()
	for name, test := range transporttest.Suite {
		t.Run(name, func(t *testing.T) { test(newRig(t).Rig) })
	}
}

// JetStream's default stops a consumer at 1000 unacknowledged messages, over all workers.
func TestOverAThousandTasksRunAtOnce(t *testing.T) {
	r := newRig(t)
	worker := r.Worker().(*consumer)
	shared, err := worker.attach(t.Context())
	r.Must(err)
	if config := shared.CachedInfo().Config; config.MaxAckPending != -1 || config.MaxWaiting < 10_000 {
		t.Errorf("the consumer allows %d leases and %d waiting workers", config.MaxAckPending, config.MaxWaiting)
	}
}

func TestQueueComesBackAfterARestart(t *testing.T) {
	r := newRig(t)
	channel, worker := r.Load("load", 1, 2), r.Worker()
	r.Answer(channel, func(task.Report) task.Answer { return task.Yes })
	old := r.Take(worker, 1)
	r.stop()
	r.Until("the loss to be noticed", func() bool { return r.conn.Ready() != nil })
	// Were a report buffered, it would arrive when it was no longer true.
	_, reportErr := old.Report(t.Context(), "load", task.Report{})
	_, nextErr := worker.Next(t.Context())
	for _, err := range []error{reportErr, nextErr, channel.Poll(), channel.Publish(t.Context(), task.Task{})} {
		if !errors.Is(err, transport.ErrDisconnected) {
			t.Errorf("a call without NATS gave %v", err)
		}
	}

	r.start()
	r.Until("a new connection", func() bool { return r.conn.Ready() == nil })
	r.Publish(channel, "load", 3)
	r.Take(worker, 3)
	if answer, err := old.Report(t.Context(), "load", task.Report{}); answer != task.Yes {
		t.Errorf("the coordinator and the worker no longer hear each other: %v", err)
	}
}

// The client's defaults give up after two minutes, and take four to notice a dead server.
func TestConnectionNeverGivesUp(t *testing.T) {
	options := newRig(t).conn.nats.Opts
	if noticed := options.PingInterval * time.Duration(options.MaxPingsOut+1); options.MaxReconnect >= 0 || noticed > 15*time.Second {
		t.Errorf("it reconnects %d times, and notices a dead server after %s", options.MaxReconnect, noticed)
	}
}

func TestSmallPayloadLimitIsRefused(t *testing.T) {
	r := newRig(t)
	r.stop()
	r.options.MaxPayload = task.MaxMessage - 1
	r.start()
	_, err := connect(t, r.server.ClientURL())
	storagetest.WantFailure(t, err, failure.Environment, "raise its max_payload to at least 262144")
}

func TestOldServerIsRefused(t *testing.T) {
	for _, version := range []string{"2.9.9", "2.8.40", "1.10.11", "2.9.0-beta.20"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() { // no more of the protocol than the greeting
			defer listener.Close()
			if client, err := listener.Accept(); err == nil {
				defer client.Close()
				fmt.Fprintf(client, "INFO {\"version\":%q,\"max_payload\":1048576}\r\n", version)
				for lines := bufio.NewScanner(client); lines.Scan(); {
					if lines.Text() == "PING" {
						fmt.Fprint(client, "PONG\r\n")
					}
				}
			}
		}()
		_, err = connect(t, listener.Addr().String())
		storagetest.WantFailure(t, err, failure.Environment, version, "upgrade it to 2.9.10 or later")
	}
}

// The server's defaults listen on every interface, and share one folder between processes.
func TestEmbeddedServersAreSeparateAndLeaveNothing(t *testing.T) {
	scratch := t.TempDir()
	var rigs []transporttest.Rig
	var conns []*Conn
	for id := range 2 {
		conn, err := Embed(t.Context(), scratch)
		r := transporttest.NewRig(t, conn)
		r.Must(err)
		if address := conn.nats.ConnectedAddr(); address != "pipe" {
			t.Errorf("connected through %q", address)
		}
		r.Load("load", id)
		rigs, conns = append(rigs, r), append(conns, conn)
	}
	rigs[1].Take(rigs[1].Worker(), 1)
	for _, conn := range conns {
		conn.Close()
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the scratch folder holds %v; error: %v", left, err)
	}
}

func TestMistakesInSettingsShowNoSecret(t *testing.T) {
	const server = "nats://127.0.0.1:4222"
	for _, config := range []Config{
		{URL: "nats://user:%secret@127.0.0.1"},
		{URL: "nats://secret/token@127.0.0.1"},
		{URL: server + ", user:1#secret@127.0.0.1"},
		{URL: server, Password: "secret"},
		{URL: server, Credentials: "-----BEGIN secret"},
		{URL: server, Certificate: "nats_test.go", Key: "-----BEGIN secret"},
	} {
		if err := config.check(); failure.ClassOf(err) != failure.Usage || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v gave %v", config, err)
		}
	}
	several := Config{URL: "nats://user:secret@a:1, tls://b:2,secret@c"}
	if err := several.check(); err != nil || several.address() != "a:1, tls://b:2,c" {
		t.Errorf("got the address %q; error: %v", several.address(), err)
	}
}
