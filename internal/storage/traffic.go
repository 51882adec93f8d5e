package storage

import (
	"context"
	"maps"
	"sync"
)

// Traffic counts what a store of objects charges for, by operation.
type Traffic map[string]Usage

// Usage is some requests, and the bytes of their bodies and of their replies' bodies.
type Usage struct {
	Requests int64 `json:"requests"`
	Sent     int64 `json:"bytes_sent"`
	Received int64 `json:"bytes_received"`
}

// Meter adds up Traffic. It is safe for concurrent use, and a nil Meter counts nothing.
type Meter struct {
	mutex   sync.Mutex
	traffic Traffic
}

type meterKey struct{}

// WithMeter returns a context whose requests are counted by a new Meter, and by no other.
func WithMeter(ctx context.Context) (context.Context, *Meter) {
	meter := &Meter{}
	return context.WithValue(ctx, meterKey{}, meter), meter
}

// MeterOf returns the Meter of a context, or nil.
func MeterOf(ctx context.Context) *Meter {
	meter, _ := ctx.Value(meterKey{}).(*Meter)
	return meter
}

// Add counts more of one operation.
func (m *Meter) Add(operation string, more Usage) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.traffic == nil {
		m.traffic = Traffic{}
	}
	sum := m.traffic[operation]
	m.traffic[operation] = Usage{sum.Requests + more.Requests, sum.Sent + more.Sent, sum.Received + more.Received}
}

// AddAll counts what another Meter did.
func (m *Meter) AddAll(traffic Traffic) {
	for operation, usage := range traffic {
		m.Add(operation, usage)
	}
}

// Traffic returns the counts so far, or nil if there are none.
func (m *Meter) Traffic() Traffic {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return maps.Clone(m.traffic)
}
