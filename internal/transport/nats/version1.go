package nats

import (
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
)

// This file lets a fleet be upgraded while programs that speak version 1 still share its queue.

// decodeStatus reads the answer to a poll. A worker of version 1 sends an empty one.
func decodeStatus(message *nats.Msg) (status task.Status, ok bool) {
	switch {
	case len(message.Header) > 0: // the server's word that nobody listens
		return status, false
	case len(message.Data) == 0:
		return task.Status{Worker: "of the first release", Version: 1}, true
	}
	return status, json.Unmarshal(message.Data, &status) == nil
}

// passOn puts a task of version 1 back, if a worker is there that can run it: its coordinator
// would end the load at the first refusal. It is published anew, since such workers count deliveries.
func (c *Conn) passOn(ctx context.Context, message jetstream.Msg) (passed bool) {
	var envelope task.Envelope
	if json.Unmarshal(message.Data(), &envelope) != nil || envelope.Version != 1 {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeouts.Request)
	defer cancel()
	if !c.hasWorker(ctx, envelope.Version) {
		return false
	}
	if _, err := c.js.Publish(ctx, message.Subject(), message.Data()); err == nil {
		_ = message.Ack() // or else the lease lapses
	}
	return true
}

func (c *Conn) hasWorker(ctx context.Context, version int) bool {
	inbox, err := c.nats.SubscribeSync(c.nats.NewInbox())
	if err != nil {
		return false
	}
	defer func() { _ = inbox.Unsubscribe() }()
	ctx, cancel := context.WithTimeout(ctx, timeouts.PollReplies)
	defer cancel()
	for err = c.nats.PublishRequest(pollSubject, inbox.Subject, nil); err == nil; {
		var reply *nats.Msg
		if reply, err = inbox.NextMsgWithContext(ctx); err == nil {
			if status, ok := decodeStatus(reply); ok && status.Version == version {
				return true
			}
		}
	}
	return false
}
