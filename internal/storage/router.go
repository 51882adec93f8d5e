package storage

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
)

// Router is a Store that picks local disk or HDFS by the location. It connects
// to a cluster on first use.
type Router struct {
	life     context.Context
	end      context.CancelFunc
	patience time.Duration
	dial     dialFunc

	mu       sync.Mutex
	clusters map[string]*hdfsStore // By authority.
}

// New returns a Router, which should be closed after use.
func New() *Router {
	life, end := context.WithCancel(context.Background())
	dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
	return &Router{life: life, end: end, patience: defaultPatience, dial: dial, clusters: map[string]*hdfsStore{}}
}

// Close ends the connections to HDFS, those of open files too. It may be called more than once.
func (r *Router) Close() error {
	r.end()
	return nil
}

func (r *Router) storeFor(ctx context.Context, location string) (Store, error) {
	if err := checkLocation(location); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, explain("use", location, err)
	}
	if IsLocal(location) {
		return localStore{}, nil
	}
	authority, _ := splitHDFS(location)
	return r.cluster(authority), nil
}

func (r *Router) cluster(authority string) *hdfsStore {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clusters[authority] == nil {
		pool := &sessions{life: r.life, authority: authority, dial: r.dial}
		r.clusters[authority] = &hdfsStore{sessions: pool, patience: r.patience}
	}
	return r.clusters[authority]
}

// Open implements Store.
func (r *Router) Open(ctx context.Context, location string) (File, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, location)
}

// Create implements Store.
func (r *Router) Create(ctx context.Context, location string, options CreateOptions) (Writer, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.Create(ctx, location, options)
}

// PutIfAbsent implements Store.
func (r *Router) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return NoEffect(err)
	}
	return store.PutIfAbsent(ctx, location, data)
}

// Stat implements Store.
func (r *Router) Stat(ctx context.Context, location string) (Info, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return Info{}, err
	}
	return store.Stat(ctx, location)
}

// List implements Store.
func (r *Router) List(ctx context.Context, location string) ([]Entry, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.List(ctx, location)
}

// Remove implements Store.
func (r *Router) Remove(ctx context.Context, location string) error {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return err
	}
	return store.Remove(ctx, location)
}

// RemoveAll implements Store.
func (r *Router) RemoveAll(ctx context.Context, location string) error {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return err
	}
	return store.RemoveAll(ctx, location)
}

// Capabilities implements Store.
func (r *Router) Capabilities(location string) Capabilities {
	store, err := r.storeFor(context.Background(), location)
	if err != nil {
		return Capabilities{}
	}
	return store.Capabilities(location)
}

// Resolve implements Store.
func (r *Router) Resolve(ctx context.Context, location string) (string, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return "", err
	}
	return store.Resolve(ctx, location)
}

// ReadRange implements Store.
func (r *Router) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.ReadRange(ctx, location, offset, length)
}

// Rename implements Store.
func (r *Router) Rename(ctx context.Context, from, to string) error {
	store, err := r.storeFor(ctx, from)
	if err != nil {
		return err
	}
	target, err := r.storeFor(ctx, to)
	if err != nil {
		return err
	}
	if store != target {
		return failure.Internal.Errorf("move %q to %q: they are in different stores", from, to)
	}
	return store.Rename(ctx, from, to)
}
