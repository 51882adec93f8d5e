package tabletest

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

// unsynced is local disk without the waits for the device, which no test here could observe.
type unsynced struct{ storage.Store }

func (s unsynced) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	temp := storage.TempBeside(location)
	defer os.Remove(temp)
	if err := storage.WriteFile(ctx, s, temp, data); err != nil {
		return storage.NoEffect(err)
	}
	return storage.NoEffect(os.Link(temp, location))
}

// Before returns the same table, reached through a store that calls
// interrupt just before its first put of a file whose name ends in suffix.
func (f Fixture) Before(suffix string, interrupt func()) Fixture {
	return f.Through(interrupted{f.Store, suffix, sync.OnceFunc(interrupt)})
}

type interrupted struct {
	storage.Store
	suffix    string
	interrupt func()
}

func (s interrupted) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	if strings.HasSuffix(location, s.suffix) {
		s.interrupt()
	}
	return s.Store.PutIfAbsent(ctx, location, data)
}

// Stalled returns the same table as a load sees it that is killed or paused on another
// machine: its heartbeat names no process that can be seen from here, and beats only once.
func (f Fixture) Stalled() Fixture { return f.Through(stalled{f.Store}) }

type stalled struct{ storage.Store }

func (s stalled) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	if folder := storage.Dir(location); storage.Base(folder) == "heartbeat" {
		if !strings.HasPrefix(storage.Base(location), "0-") {
			return nil, failure.Environment.Errorf("the load has stalled")
		}
		location = storage.Join(folder, "0-elsewhere-1-1")
	}
	return s.Store.Create(ctx, location, options)
}

// FailEachCall gives attempt a copy of a table again and again, with a store that fails its first call,
// then its second and so on, both before and after the call takes effect.
func FailEachCall(t *testing.T, original Fixture, attempt func(f Fixture, faulty storage.Store)) {
	for _, moment := range []storagetest.Moment{storagetest.Before, storagetest.After} {
		for call, reached := 1, true; reached && !t.Failed(); call++ {
			synctest.Test(t, func(t *testing.T) {
				f := Fixture{t, original.Store, t.TempDir()}
				Must(t, os.CopyFS(f.Location, os.DirFS(original.Location)))
				faulty := &storagetest.Faulty{Store: f.Store, FailAt: call, Moment: moment}
				defer func() {
					if reached = faulty.Fault() != nil; t.Failed() {
						t.Logf("the fault: %v (%s)", faulty.Fault(), moment)
					}
				}()
				attempt(f, faulty)
			})
		}
	}
}
