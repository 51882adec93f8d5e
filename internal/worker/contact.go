package worker

import (
	"errors"
	"time"

	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
)

// contact decides how long an attempt goes on while its reports fail.
type contact struct {
	// answered is the time of the last answer.
	answered time.Time
	// timeout is that of the way in which every report since then has failed.
	timeout time.Duration
	since   time.Time
}

func newContact() contact { return contact{answered: time.Now()} }

// lost takes the error of a report that has just failed.
func (c *contact) lost(err error) bool {
	timeout := timeouts.CoordinatorSilent - timeouts.Request // this report has already waited
	switch {
	case errors.Is(err, transport.ErrNoCoordinator):
		timeout = timeouts.CoordinatorGone
	case errors.Is(err, transport.ErrDisconnected):
		timeout = timeouts.Outage
	}
	if timeout != c.timeout {
		c.timeout, c.since = timeout, time.Now()
	}
	// The second limit is for a connection that comes and goes.
	return time.Since(c.since) >= timeout || time.Since(c.answered) > timeouts.Outage+timeouts.CoordinatorSilent
}
