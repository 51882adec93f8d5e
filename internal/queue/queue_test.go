package queue

import (
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/task"
)

// A client that fetches ahead would hold all the tasks, with their leases running.
func TestBusyWorkerHoardsNothing(t *testing.T) {
	r := newRig(t)
	r.publish(r.channel, 1, 2, 3, 4)
	r.take(r.worker(), 1)
	other := r.worker()
	for id := 2; id <= 4; id++ {
		if lease := r.take(other, id); lease.Deliveries() != 1 {
			t.Errorf("task %d had been given to the busy worker", id)
		}
	}
}

// JetStream's default stops a consumer at 1000 unacknowledged messages, over all workers.
func TestOverAThousandTasksRunAtOnce(t *testing.T) {
	r := newRig(t)
	worker := r.worker()
	r.must(worker.join(t.Context()))
	if config := worker.consumer.CachedInfo().Config; config.MaxAckPending != -1 || config.MaxWaiting < 10_000 {
		t.Errorf("the consumer allows %d leases and %d waiting workers", config.MaxAckPending, config.MaxWaiting)
	}
}

func TestEmptyQueueIsNoError(t *testing.T) {
	if lease, err := newRig(t).worker().Next(t.Context()); lease != nil || err != nil {
		t.Errorf("got %v, %v", lease, err)
	}
}

func TestOnlyALeaseThatIsNotRenewedLapses(t *testing.T) {
	r := newRig(t)
	r.publish(r.channel, 1, 2)
	renewed := r.take(r.worker(), 1)
	r.take(r.worker(), 2)
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(leaseTime / 20) {
			renewed.Renew()
		}
	}()
	if lease := r.take(r.worker(), 2); lease.Deliveries() != 2 {
		t.Errorf("the task has been delivered %d times", lease.Deliveries())
	}
}

// The coordinator must be able to see that the task is gone, and its new holder must still be heard.
func TestStaleHolderCanFinishATaskUnderTheNewOne(t *testing.T) {
	r := newRig(t)
	r.answer(r.channel, func(report task.Report) bool { return report.Attempt == "new" })
	r.publish(r.channel, 1)
	first := r.worker()
	stale := r.take(first, 1)
	r.must(first.conn.nats.Publish(stale.message.Reply(), []byte("-NAK"))) // as if the lease had lapsed
	current := r.take(r.worker(), 1)
	stale.Finish()
	r.awaitQueued(r.channel)
	for attempt, lease := range map[string]*Lease{"stale": stale, "new": current} {
		if wanted, err := lease.Report(t.Context(), "load", task.Report{Attempt: attempt}); err != nil || wanted != (attempt == "new") {
			t.Errorf("the %s attempt was answered %v, %v", attempt, wanted, err)
		}
	}
}

// With a limit on deliveries, the task would stay in the stream and never be handed out again.
func TestTaskIsDeliveredHoweverOften(t *testing.T) {
	r := newRig(t)
	r.publish(r.channel, 1)
	worker := r.worker()
	for want := uint64(1); want <= 30; want++ {
		lease := r.take(worker, 1)
		if lease.Deliveries() != want {
			t.Fatalf("delivery %d is counted as %d", want, lease.Deliveries())
		}
		lease.Release()
	}
}

// With a message id, JetStream would drop the second for two minutes, and report success.
func TestTaskCanBePublishedAgain(t *testing.T) {
	r := newRig(t)
	worker := r.worker()
	for range 2 {
		r.publish(r.channel, 1)
		r.take(worker, 1).Finish()
		r.awaitQueued(r.channel)
	}
}

// A purge alone tells no worker.
func TestWithdrawTellsWorkersAndSparesOtherLoads(t *testing.T) {
	r := newRig(t)
	ended := make(chan string, 1)
	worker, err := r.connect().Consume(func(load string) { ended <- load })
	r.must(err)
	other := r.open("load2")
	r.publish(r.channel, 1, 2)
	r.publish(other, 3)
	r.take(worker, 1)
	r.must(r.channel.Withdraw(t.Context()))
	r.until("the worker to be told", func() bool { return len(ended) > 0 })
	if load := <-ended; load != "load" {
		t.Errorf("the worker was told of %q", load)
	}
	r.awaitQueued(r.channel)
	r.take(worker, 3)
}

func TestReportToNobodyFailsAtOnce(t *testing.T) {
	r := newRig(t)
	r.publish(r.channel, 1)
	lease := r.take(r.worker(), 1)
	r.channel.Close()
	r.must(r.channel.conn.nats.Flush())
	if _, err := lease.Report(t.Context(), "load", task.Report{}); !errors.Is(err, ErrNoCoordinator) {
		t.Errorf("got %v", err)
	}
}

func TestQueueComesBackAfterARestart(t *testing.T) {
	r := newRig(t)
	r.answer(r.channel, func(task.Report) bool { return true })
	worker := r.worker()
	r.publish(r.channel, 1, 2)
	old := r.take(worker, 1)
	r.stop()
	r.until("the loss to be noticed", func() bool { return worker.conn.Ready() != nil })
	// Were it buffered, it would arrive when it was no longer true.
	if _, err := old.Report(t.Context(), "load", task.Report{}); err == nil || errors.Is(err, ErrNoCoordinator) {
		t.Errorf("a report without NATS gave %v", err)
	}
	if _, err := worker.Next(t.Context()); err == nil || !strings.Contains(err.Error(), "not connected to NATS") {
		t.Errorf("asking for a task without NATS gave %v", err)
	}

	r.start()
	r.awaitQueued(r.channel)
	r.publish(r.channel, 2)
	r.take(worker, 2)
	if wanted, err := old.Report(t.Context(), "load", task.Report{}); !wanted || !r.channel.WorkerAnswers(t.Context()) {
		t.Errorf("the coordinator and the worker no longer hear each other: %v", err)
	}
}

// The client's defaults give up after two minutes, and take four to notice a dead server.
func TestConnectionNeverGivesUp(t *testing.T) {
	options := newRig(t).channel.conn.nats.Opts
	if noticed := options.PingInterval * time.Duration(options.MaxPingsOut+1); options.MaxReconnect >= 0 || noticed > 15*time.Second {
		t.Errorf("it reconnects %d times, and notices a dead server after %s", options.MaxReconnect, noticed)
	}
}

func TestSmallPayloadLimitIsRefused(t *testing.T) {
	r := newRig(t)
	r.stop()
	r.options.MaxPayload = task.MaxMessage - 1
	r.start()
	_, err := Connect(t.Context(), Config{URL: r.server.ClientURL()}, "test", slog.New(slog.DiscardHandler))
	storagetest.WantFailure(t, err, failure.Environment, "raise its max_payload to at least 262144")
}

// The server's defaults listen on every interface, and share one folder between processes.
func TestEmbeddedServersAreSeparateAndLeaveNothing(t *testing.T) {
	r, scratch := &rig{T: t}, t.TempDir()
	var channels []*Channel
	for range 2 {
		conn, err := Embed(t.Context(), scratch)
		r.must(err)
		if address := conn.nats.ConnectedAddr(); address != "pipe" {
			t.Errorf("connected through %q", address)
		}
		channel, err := conn.OpenChannel("load")
		r.must(err)
		channels = append(channels, channel)
	}
	r.publish(channels[0], 1)
	r.awaitQueued(channels[0], 1)
	r.awaitQueued(channels[1])
	for _, channel := range channels {
		channel.conn.Close()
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
		{URL: server, Certificate: "queue_test.go", Key: "-----BEGIN secret"},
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
