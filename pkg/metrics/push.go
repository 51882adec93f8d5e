package metrics

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/prometheus/client_golang/prometheus/push"
)

// Push sends the metrics to the Pushgateway at an http or https URL, which may
// hold a user and password. It sends nothing unless a load has ended.
//
// Each table is a group of its own, {job="carbonload", table="db.name"}, so one
// table's job leaves the others' metrics alone. Within a group only the metrics
// that were set are replaced, so a failed run keeps the last success time. The
// totals of the process are sent once, in the group of the table loaded last.
// The other groups get zeros for them, which replace an earlier run's totals.
func (m *Metrics) Push(ctx context.Context, gatewayURL string) error {
	gateway, err := url.Parse(gatewayURL)
	if err != nil || gateway.Host == "" || (gateway.Scheme != "http" && gateway.Scheme != "https") {
		// The URL is left out because it may hold a password.
		return errors.New("the Pushgateway's address must be a URL such as http://localhost:9091")
	}
	user := gateway.User
	gateway.User = nil // the client quotes the URL in its errors

	var failures []error
	zeros := New(m.program, m.version).totals
	byName, latest := m.tables.snapshot()
	for name, table := range byName {
		pusher := push.New(gateway.String(), namespace).Grouping("table", name).Gatherer(table.registry)
		if name == latest {
			pusher.Gatherer(m.totals)
		} else {
			pusher.Gatherer(zeros)
		}
		if user != nil {
			password, _ := user.Password()
			pusher.BasicAuth(user.Username(), password)
		}
		if err := pusher.AddContext(ctx); err != nil {
			failures = append(failures, fmt.Errorf("push the metrics of %q: %w", name, err))
		}
	}
	return errors.Join(failures...)
}
