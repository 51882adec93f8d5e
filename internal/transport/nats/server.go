package nats

import (
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/task"
)

const (
	// oldestServer is the oldest release that is tested. It is Debian 12's.
	oldestServer = "2.9.10"
	// oldestSafePurge is the oldest release from which a purge of one subject is known to spare the others.
	// In 2.9.10 it moves the consumer past their messages, which are then never delivered.
	oldestSafePurge = "2.10.7"
)

// checkServer refuses a server that loads could not rely on.
func checkServer(nc *nats.Conn, address string) error {
	if version := nc.ConnectedServerVersion(); isOlder(version, oldestServer) {
		return failure.Environment.Errorf("NATS at %s has version %.40q; upgrade it to %s or later", address, version, oldestServer)
	}
	// A report that is too large cannot even be refused: its task would be run again for ever.
	if limit := nc.MaxPayload(); limit < task.MaxMessage {
		return failure.Environment.Errorf("NATS at %s takes messages of up to %d bytes; raise its max_payload to at least %d", address, limit, task.MaxMessage)
	}
	return nil
}

func isOlder(version, than string) bool {
	return slices.Compare(versionNumbers(version), versionNumbers(than)) < 0
}

func versionNumbers(version string) []int {
	numbers := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2]) // what is missing counts as 0
	return numbers
}
