// Package memory shares a process's budget between its tasks.
//
// A task reserves all that it needs before it starts, and divides that between its stages.
// So no task waits while it holds memory, and the parts cannot add up to more than the budget.
package memory

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Pool is a budget in bytes. It is safe for concurrent use.
type Pool struct {
	size int64
	free *semaphore.Weighted
}

// NewPool returns a pool with nothing reserved.
func NewPool(size int64) *Pool { return &Pool{size: size, free: semaphore.NewWeighted(size)} }

// Size returns the whole budget.
func (p *Pool) Size() int64 { return p.size }

// Reserve waits its turn for this much, or for the whole pool if that is less.
func (p *Pool) Reserve(ctx context.Context, bytes int64) (*Reservation, error) {
	bytes = min(bytes, p.size)
	if err := p.free.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return &Reservation{pool: p, size: bytes, left: bytes}, nil
}

// TryReserve returns nil, rather than wait, if this much is not free or others are waiting.
func (p *Pool) TryReserve(bytes int64) *Reservation {
	if !p.free.TryAcquire(bytes) {
		return nil
	}
	return &Reservation{pool: p, size: bytes, left: bytes}
}

// Reservation is one task's memory. It is not safe for concurrent use.
type Reservation struct {
	pool       *Pool
	size, left int64
}

// Size returns what was reserved.
func (r *Reservation) Size() int64 { return r.size }

// Left returns what no stage has taken.
func (r *Reservation) Left() int64 { return r.left }

// Take gives a stage this much, or all that is left if that is less.
func (r *Reservation) Take(bytes int64) int64 {
	bytes = min(bytes, r.left)
	r.left -= bytes
	return bytes
}

// Rest gives a stage all that is left.
func (r *Reservation) Rest() int64 { return r.Take(r.left) }

// Shrink gives the pool back all but size, and returns how much that was.
func (r *Reservation) Shrink(size int64) int64 {
	surplus := max(0, r.size-size)
	r.pool.free.Release(surplus)
	r.size, r.left = r.size-surplus, max(0, r.left-surplus)
	return surplus
}

// Release returns the memory to the pool. It may be called more than once.
func (r *Reservation) Release() { r.Shrink(0) }
