package loaddir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	heartbeatInterval = 2 * time.Second
	// HeartbeatTimeout is how long a heartbeat is watched before it counts as stopped.
	HeartbeatTimeout = 3 * heartbeatInterval
	heartbeatLooks   = 24
	// clockSkew is the most by which the store's clock is taken to differ from this machine's.
	clockSkew = time.Minute
)

// heartbeatFolder holds an empty file named <count>-<process>, whose count goes up while the load runs.
// Watching it needs no agreement between clocks, and no overwriting. A load that was resumed has several.
func heartbeatFolder(loadID string) string { return path.Join(WorkRoot, loadID, "heartbeat") }

// StartHeartbeat beats once, and then until stop is called. A cancelled load still has to
// clean up, so cancelling ctx does not stop it.
func (t Tree) StartHeartbeat(ctx context.Context, loadID string) (stop func() error, err error) {
	return t.beatFrom(ctx, loadID, 0)
}

// JoinHeartbeat is StartHeartbeat for a load that may have beats already, even of this process.
func (t Tree) JoinHeartbeat(ctx context.Context, loadID string) (stop func() error, err error) {
	return t.beatFrom(ctx, loadID, time.Now().UnixMicro())
}

func (t Tree) beatFrom(ctx context.Context, loadID string, first int64) (stop func() error, err error) {
	beat := func(n int64) string {
		return t.Locate(fmt.Sprintf("%s/%d-%s", heartbeatFolder(loadID), first+n, thisProcess()))
	}
	if err := storage.WriteFile(ctx, t.Store, beat(0), nil); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	ticker, stopping, stopped := time.NewTicker(heartbeatInterval), make(chan struct{}), make(chan error)
	go func() {
		defer ticker.Stop()
		stopped <- failure.Catch(func() error {
			for n, last := int64(1), int64(0); ; n++ {
				select {
				case <-stopping:
					return nil
				case <-ticker.C:
					// At worst, missed beats get the load fenced, and its commit says so.
					if storage.WriteFile(ctx, t.Store, beat(n), nil) == nil {
						_ = t.Store.Remove(ctx, beat(last))
						last = n
					}
				}
			}
		})
	}()
	return func() error { close(stopping); return <-stopped }, nil
}

// Disown removes a stopped heartbeat if it can, so that the load counts as ended even while its process lives.
func (t Tree) Disown(ctx context.Context, loadID string) {
	_ = t.Store.RemoveAll(ctx, t.Locate(heartbeatFolder(loadID)))
}

// Running returns those of these loads that may be running, sorted. It may watch them for HeartbeatTimeout.
//
// A stopped heartbeat does not tell a killed load from a paused one. On the load's own machine, its process does.
// Elsewhere the load counts as running until its last beat is older than grace.
func (t Tree) Running(ctx context.Context, loadIDs []string, grace time.Duration) ([]string, error) {
	stopped := map[string][]string{}
	for _, id := range loadIDs {
		beats, err := t.beats(ctx, id)
		if err != nil {
			return nil, err
		}
		if paused, err := t.mayBePaused(ctx, id, beats, grace); err != nil {
			return nil, err
		} else if !paused {
			stopped[id] = beats
		}
	}
	for look := 0; look < heartbeatLooks && len(stopped) > 0; look++ {
		if err := awaitLook(ctx); err != nil {
			return nil, err
		}
		for _, id := range slices.Collect(maps.Keys(stopped)) {
			beats, err := t.beats(ctx, id)
			if err != nil {
				return nil, err
			}
			if !slices.Equal(beats, stopped[id]) {
				delete(stopped, id)
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(loadIDs)), func(id string) bool {
		_, dead := stopped[id]
		return dead
	}), nil
}

func (t Tree) beats(ctx context.Context, loadID string) ([]string, error) {
	entries, err := t.list(ctx, heartbeatFolder(loadID))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names, err
}

// mayBePaused reports whether a load counts as running even if its heartbeat has stopped.
func (t Tree) mayBePaused(ctx context.Context, loadID string, beats []string, grace time.Duration) (bool, error) {
	for _, beat := range beats {
		if process, ok := localProcess(beat); ok {
			if process.exists() {
				return true, nil
			}
		} else if recent, err := t.isRecent(ctx, loadID, beat, grace); err != nil || recent {
			return recent, err
		}
	}
	return false, nil
}

// Silent reports whether a load's coordinator is dead or frozen. It may watch it for HeartbeatTimeout.
func (t Tree) Silent(ctx context.Context, loadID string) (bool, error) {
	beats, err := t.beats(ctx, loadID)
	if err != nil {
		return false, err
	}
	for range heartbeatLooks {
		if active, err := t.mayBeActive(ctx, loadID, beats); err != nil || !active {
			return err == nil, err
		}
		if err := awaitLook(ctx); err != nil {
			return false, err
		}
		if now, err := t.beats(ctx, loadID); err != nil || !slices.Equal(now, beats) {
			return false, err
		}
	}
	return true, nil
}

// mayBeActive reports whether only watching can show that these beats have stopped.
func (t Tree) mayBeActive(ctx context.Context, loadID string, beats []string) (bool, error) {
	for _, beat := range beats {
		if process, ok := localProcess(beat); ok && (!process.exists() || process.isStopped()) {
			continue
		}
		if recent, err := t.isRecent(ctx, loadID, beat, HeartbeatTimeout+clockSkew); err != nil || recent {
			return recent, err
		}
	}
	return false, nil
}

func (t Tree) isRecent(ctx context.Context, loadID, beat string, age time.Duration) (bool, error) {
	info, err := t.Store.Stat(ctx, t.Locate(path.Join(heartbeatFolder(loadID), beat)))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil // The next beat has replaced it.
	}
	return err == nil && age > 0 && time.Since(info.ModTime) < age, err
}

// localProcess returns the process that wrote a beat, if that ran on this machine.
func localProcess(beat string) (process, bool) {
	_, name, _ := strings.Cut(beat, "-")
	process, ok := parseProcess(name)
	return process, ok && process.isLocal()
}

func awaitLook(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(HeartbeatTimeout / heartbeatLooks):
		return nil
	}
}
