//go:build integration && linux

package cluster_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

// These messages were recorded from the programs of the first release.
const (
	version1Task = `{"version":1,"load":"vgdtkiye3tyw37c3fa2b","id":1,"kind":"scan",` +
		`"plan":"/warehouse/default/a3/_carbonload/vgdtkiye3tyw37c3fa2b/plan.json",` +
		`"span":{"from":{"file":0,"offset":0},"to":{"file":0,"offset":129434}},"proven":true}`
	version1Refusal = `{"task":%d,"attempt":"q3b5vskuo%d","worker":"vm/29099","failure":{"class":"environment",` +
		`"message":"the task has version 2, and this worker knows only version 1; run the same release of the coordinator and the workers"}}`
)

// firstRelease speaks to NATS as those programs do.
type firstRelease struct {
	t    *testing.T
	conn *nats.Conn
	js   jetstream.JetStream
}

func newFirstRelease(table testbed.Table) firstRelease {
	conn, err := nats.Connect(table.NATS.URL)
	table.Must(err)
	table.T.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	table.Must(err)
	_, err = js.CreateStream(table.T.Context(), jetstream.StreamConfig{
		Name: "CARBONLOAD_TASKS", Subjects: []string{"carbonload.tasks.>"}, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage, Replicas: 1,
	})
	table.Must(err)
	return firstRelease{table.T, conn, js}
}

// join is a worker's start.
func (f firstRelease) join() jetstream.Consumer {
	_, err := f.conn.Subscribe("carbonload.workers", func(m *nats.Msg) { _ = m.Respond(nil) })
	testbed.Must(f.t, err)
	consumer, err := f.js.CreateOrUpdateConsumer(f.t.Context(), "CARBONLOAD_TASKS", jetstream.ConsumerConfig{
		Durable: "workers", AckPolicy: jetstream.AckExplicitPolicy, AckWait: 10 * time.Second, MaxAckPending: -1, MaxWaiting: 1 << 16,
	})
	testbed.Must(f.t, err)
	return consumer
}

// publish is a coordinator's start. It returns the load's reports.
func (f firstRelease) publish() *nats.Subscription {
	reports, err := f.conn.SubscribeSync("carbonload.reports.vgdtkiye3tyw37c3fa2b")
	testbed.Must(f.t, err)
	_, err = f.js.Publish(f.t.Context(), "carbonload.tasks.vgdtkiye3tyw37c3fa2b.1", []byte(version1Task))
	testbed.Must(f.t, err)
	return reports
}

func (f firstRelease) refuseAll(consumer jetstream.Consumer) {
	for attempt := 0; !f.conn.IsClosed(); attempt++ {
		var envelope struct {
			Load string
			ID   int
		}
		if message, err := consumer.Next(jetstream.FetchMaxWait(time.Second)); err == nil && json.Unmarshal(message.Data(), &envelope) == nil {
			_, _ = f.conn.Request("carbonload.reports."+envelope.Load, fmt.Appendf(nil, version1Refusal, envelope.ID, attempt), 5*time.Second)
			_ = message.Ack()
		}
	}
}

func TestWorkerOfTheFirstReleaseIsSetAside(t *testing.T) {
	table := newTable(t, 0)
	old := newFirstRelease(table)
	go old.refuseAll(old.join())
	wantRefusal(table, loadFewRows(table), "no worker is left", "knows only version 1; run the same release")
	table.AddWorker()
	table.Coordinate(table.Load(table.Input(0, manyRows))).WantExit(0, setAside, "knows only version 1")
	table.WantRows(manyRows)
}

func TestCoordinatorOfTheFirstReleaseIsRefused(t *testing.T) {
	table := newTable(t, 0)
	reports := newFirstRelease(table).publish()
	table.AddWorker()
	message, err := reports.NextMsg(time.Minute)
	table.Must(err)
	var report struct {
		Task    int
		Failure struct{ Class, Message string }
	}
	table.Must(json.Unmarshal(message.Data, &report))
	if report.Task != 1 || report.Failure.Class != "environment" ||
		report.Failure.Message != "the task has version 1, and this worker knows only version 3; run the same release of the coordinator and the workers" {
		t.Errorf("got the report %s", message.Data)
	}
}

// That coordinator would fail at a refusal, and its worker at an eleventh delivery.
func TestTaskOfTheFirstReleaseWaitsForItsOwnWorker(t *testing.T) {
	table := newTable(t, 0)
	old := newFirstRelease(table)
	busy, reports := old.join(), old.publish()
	table.AddWorker()
	testbed.Until(t, "the task to be passed on 11 times", func() bool { return queuedTasks(table.Cluster).LastSeq > 11 })
	loadFewRows(table).Succeeded()

	message, err := busy.Next(jetstream.FetchMaxWait(time.Minute))
	table.Must(err)
	metadata, err := message.Metadata()
	table.Must(err)
	refusals, _, err := reports.Pending()
	table.Must(err)
	if string(message.Data()) != version1Task || metadata.NumDelivered != 1 || refusals > 0 {
		t.Errorf("after %d deliveries and %d refusals, got %s", metadata.NumDelivered, refusals, message.Data())
	}
}
