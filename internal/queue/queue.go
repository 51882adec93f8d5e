// Package queue is the former name of transport/nats.
package queue

import "github.com/carbonload/carbonload/internal/transport/nats"

// Config is nats.Config.
type Config = nats.Config
