package timeouts

import (
	"testing"
	"time"
)

func TestRelations(t *testing.T) {
	var retries time.Duration
	for n := 1; n < MaxFailures; n++ {
		retries += Retry(n)
	}
	for _, relation := range []struct {
		shorter, longer time.Duration
		otherwise       string
	}{
		{Heartbeat + Request, Lease, "a slow coordinator costs a worker its lease"},
		{Poll, Pull, "a busy worker can look idle at every poll"},
		{3 * Ping, Outage / 2, "a dead server is noticed too late to find another"},
		{ServerStart, Outage, "a load does not outlive an election"},
		{Request + Poll, Denied, "a coordinator can miss that a worker was denied"},
		{FirstHeartbeat, Heartbeat, "heartbeats speed up"},
		{8 * Reconnect, CoordinatorGone, "attempts are dropped before their coordinator has reconnected"},
		{CoordinatorGone, Lease, "a killed coordinator's tasks hold up its rerun"},
		{2 * Request, CoordinatorSilent, "one lost answer ends an attempt"},
		{CoordinatorSilent, Outage, "a frozen coordinator holds slots that others could use"},
		{Outage, Stall, "an outage of the whole network looks like a stall"},
		{Tick, Poll, "polls are missed"},
		{2*Poll - Tick, PollReplies, "one lost poll hides a worker"},
		{2 * Heartbeat, Silence, "one late heartbeat repeats a task"},
		{2 * Poll, Silence, "one late status loses a worker"},
		{Pull, Silence, "a task is sent again before a worker has asked again"},
		{Skip(1000), Silence, "a task is sent again while a worker pauses"},
		{Lease + Silence, Resend, "the scheduler and the queue both repeat a task"},
		{PollReplies, FirstWorker, "a load gives up before workers have answered"},
		{max(FirstWorker, Lease), WorkerReturn, "a load ends before a frozen worker's lease does"},
		{HoldRefusal, Request, "a worker stops waiting for the answer to its refusal"},
		{2 * Heartbeat, StopAttempts, "files are deleted before attempts have heard of the end"},
		{40 * time.Second, retries, "a DataNode has no time to come back"},
	} {
		if relation.shorter >= relation.longer {
			t.Errorf("%s is not below %s, so %s", relation.shorter, relation.longer, relation.otherwise)
		}
	}
}
