package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// The gap between a journal's pages is a small share of the load's time so far, which is then all that a crash can lose.
const (
	pageGapShare             = 200
	leastPageGap, maxPageGap = 10 * time.Millisecond, 5 * time.Second
)

// journal notes what a resumable load has done, by key, for the coordinator that may follow. Nothing waits
// for a note: work whose note was lost is only done again. A nil journal notes nothing and recalls nothing.
type journal struct {
	term *loaddir.Term
	// earlier holds the notes of the terms before.
	earlier page
	// scope starts each key. It names what all later work depends on.
	scope string

	mutex     sync.Mutex
	unwritten page
	noted     chan struct{}
	pages     int
}

type page map[string]json.RawMessage

func openJournal(ctx context.Context, term *loaddir.Term) (*journal, error) {
	l := &journal{term: term, earlier: page{}, unwritten: page{}, noted: make(chan struct{}, 1)}
	if term.Number == 0 {
		return l, nil
	}
	pages, err := term.ReadPages(ctx)
	for _, data := range pages {
		_ = json.Unmarshal(data, &l.earlier) // a damaged one adds nothing
	}
	return l, err
}

// resumed reports whether another coordinator has worked on the load.
func (l *journal) resumed() bool { return l != nil && l.term.Number > 0 }

// recall fills in the value that an earlier term noted last under a key, if there is one.
func (l *journal) recall(key string, value any) bool {
	return l.resumed() && json.Unmarshal(l.earlier[l.scope+key], value) == nil
}

// note does not wait on storage.
func (l *journal) note(key string, value any) {
	if l == nil {
		return
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // notes are plain data
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.unwritten[l.scope+key] = encoded
	select {
	case l.noted <- struct{}{}:
	default:
	}
}

// writePages writes the notes as they come, until stop is closed.
func (l *journal) writePages(ctx context.Context, stop <-chan struct{}) (err error) {
	for started := time.Now(); ; {
		select {
		case <-stop:
			return err
		case <-l.noted:
		}
		if failed := l.flush(ctx); err == nil && !errors.Is(failed, ctx.Err()) {
			err = failed
		}
		select {
		case <-stop:
		case <-time.After(min(max(time.Since(started)/pageGapShare, leastPageGap), maxPageGap)):
		}
	}
}

// flush writes the notes that no page has yet. If it fails, they wait for the next.
func (l *journal) flush(ctx context.Context) error {
	l.mutex.Lock()
	notes := l.unwritten
	l.unwritten = page{}
	l.mutex.Unlock()
	if len(notes) == 0 {
		return nil
	}
	l.pages++
	data, err := json.Marshal(notes)
	if err == nil {
		err = l.term.WritePage(ctx, l.pages, data)
	}
	if err != nil {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		maps.Copy(notes, l.unwritten)
		l.unwritten = notes
	}
	return err
}
