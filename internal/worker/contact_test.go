package worker

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/carbonload/carbonload/internal/transport"
)

func TestContactIsLost(t *testing.T) {
	gone, away, silent := transport.ErrNoCoordinator, transport.ErrDisconnected, context.DeadlineExceeded
	for name, test := range map[string]struct {
		// Reports fail each second: with early, then from the given second with late.
		early       error
		change      int
		late        error
		wantSeconds int
	}{
		"the coordinator was killed":                     {gone, 0, gone, 4},
		"the coordinator is frozen":                      {silent, 0, silent, 11},
		"NATS stays away":                                {away, 0, away, 61},
		"NATS is back, and the coordinator is no more":   {away, 50, gone, 53},
		"NATS is back, and the coordinator has frozen":   {away, 50, silent, 60},
		"NATS goes as the coordinator's time nearly has": {silent, 9, away, 69},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, second := newContact(), 0
			for lost := false; !lost; {
				time.Sleep(time.Second)
				if second++; second < test.change {
					lost = c.lost(test.early)
				} else {
					lost = c.lost(test.late)
				}
			}
			if second != test.wantSeconds {
				t.Errorf("%s: gave up after %d s, want %d s", name, second, test.wantSeconds)
			}
		})
	}
}
