// Package ahead fetches parts of objects before they are read, many at once, so that their reader does not wait out a round trip for each.
package ahead

import (
	"context"
	"io"
	"iter"
	"sync"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// A request takes a quarter of the memory, within these limits.
	leastPiece, largestPiece = 256 << 10, 8 << 20
	// maxGap is the most unwanted bytes that are fetched to save a request. They take less time than it would.
	maxGap = 1 << 20
	// mostPieces bounds the requests under way when they are small.
	mostPieces = 128
)

// Extent is the bytes from Start up to End of a file as it was listed.
type Extent struct {
	Location   string
	Info       storage.Info
	Start, End int64
}

// Fetcher works through a list of extents, as far ahead of their reader as its memory allows.
// It only saves time: what it does not have, or could not get, is read from the store as usual.
type Fetcher struct {
	ctx     context.Context
	cancel  context.CancelFunc
	store   storage.Store
	memory  int64
	running sync.WaitGroup

	// mutex is held for a whole read, so no piece is dropped under one.
	mutex sync.Mutex
	// The pieces from first up to next have been started and not dropped, and take held bytes.
	pieces      []*piece
	first, next int
	held        int64
	// places lists the pieces of each file.
	places map[string][]int
}

// Start starts to fetch extents, which should be in the order of their reading. It passes over those that are not in
// a store of objects. The Fetcher must be closed.
func Start(ctx context.Context, store storage.Store, extents iter.Seq[Extent], memory int64) *Fetcher {
	f := &Fetcher{store: store, memory: memory, places: map[string][]int{}}
	f.ctx, f.cancel = context.WithCancel(ctx)
	size := min(max(memory/4, leastPiece), largestPiece)
	for extent := range extents {
		if _, ok := storage.ObjectsAt(store, extent.Location); ok && extent.Info.ETag != "" {
			f.plan(extent, size)
		}
	}
	f.advance(0)
	return f
}

// plan cuts an extent into pieces, and joins it to the one before if that is near.
func (f *Fetcher) plan(e Extent, size int64) {
	e.Start, e.End = max(e.Start, 0), min(e.End, e.Info.Size)
	if len(f.pieces) > 0 {
		if last := f.pieces[len(f.pieces)-1]; last.Location == e.Location && last.Start <= e.Start && e.Start <= last.End+maxGap {
			last.End = max(last.End, min(e.End, last.Start+size))
			e.Start = max(e.Start, last.End)
		}
	}
	for ; e.Start < e.End; e.Start += size {
		f.places[e.Location] = append(f.places[e.Location], len(f.pieces))
		f.pieces = append(f.pieces, &piece{Extent: Extent{e.Location, e.Info, e.Start, min(e.End, e.Start+size)}})
	}
}

// advance starts as many pieces as fit. To make room it drops those before the one that is being read.
func (f *Fetcher) advance(reading int) {
	for f.next < len(f.pieces) {
		switch p := f.pieces[f.next]; {
		case f.next < reading && f.first == f.next: // The reader has skipped it.
			f.first, f.next = reading, reading
		case f.next >= reading && f.held+p.size() <= f.memory && f.next-f.first < mostPieces:
			p.prepare(f.ctx)
			f.running.Go(func() { p.fetch(f.store) })
			f.held, f.next = f.held+p.size(), f.next+1
		case f.first < reading:
			f.pieces[f.first].drop()
			f.held, f.first = f.held-f.pieces[f.first].size(), f.first+1
		default:
			return
		}
	}
}

// read copies as many bytes as the piece that holds the first of them has.
func (f *Fetcher) read(location string, p []byte, offset int64) int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	places := f.places[location]
	for len(places) > 0 && places[0] < f.first {
		places = places[1:]
	}
	f.places[location] = places
	for _, place := range places {
		if found := f.pieces[place]; found.Start <= offset && offset < found.End {
			if f.advance(place); place >= f.next {
				return 0
			}
			return found.read(p, offset)
		}
	}
	return 0
}

// Close stops the fetching and frees the memory. The files that it serves must have been closed.
func (f *Fetcher) Close() {
	f.cancel()
	f.running.Wait()
	for _, p := range f.pieces[f.first:f.next] {
		p.drop()
	}
}

// Serve returns a file that takes what it can from the Fetcher, which may be nil.
func (f *Fetcher) Serve(location string, file storage.File) storage.File {
	if f == nil || len(f.pieces) == 0 {
		return file
	}
	return servedFile{file, f, location}
}

type servedFile struct {
	storage.File
	fetcher  *Fetcher
	location string
}

func (s servedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		more := s.fetcher.read(s.location, p[n:], offset+int64(n))
		if more == 0 {
			more, err = s.File.ReadAt(p[n:], offset+int64(n))
			return n + more, err
		}
		n += more
	}
	return n, nil
}

// slabSize is the step in which a piece arrives. A reader can start on the first slab while the others are on their way.
const slabSize = 256 << 10

var slabs = sync.Pool{New: func() any { return new([slabSize]byte) }}

// piece is what one request fetches.
type piece struct {
	Extent
	ctx    context.Context
	cancel context.CancelFunc
	// arriving has room for every slab, and is closed after the last or a failure.
	arriving chan []byte
	arrived  [][]byte
}

func (p *piece) size() int64 { return p.End - p.Start }

func (p *piece) prepare(ctx context.Context) {
	p.ctx, p.cancel = context.WithCancel(ctx)
	p.arriving = make(chan []byte, p.size()/slabSize+1)
}

func (p *piece) fetch(store storage.Store) {
	defer close(p.arriving)
	_ = failure.Catch(func() error { // The reader meets any lasting error itself.
		objects, _ := storage.ObjectsAt(store, p.Location)
		file, err := objects.OpenListed(p.ctx, p.Location, p.Info)
		if err != nil {
			return err
		}
		defer file.Close()
		stream, err := file.Stream(p.ctx, p.Start, p.size())
		if err != nil {
			return err
		}
		defer stream.Close()
		for left := p.size(); left > 0 && err == nil; left -= slabSize {
			slab := newSlab(left)
			if _, err = io.ReadFull(stream, slab); err == nil {
				p.arriving <- slab
			}
		}
		return err
	})
}

func newSlab(left int64) []byte {
	if left < slabSize {
		return make([]byte, left)
	}
	return slabs.Get().(*[slabSize]byte)[:]
}

// read waits for the slab that holds an offset, and copies from it. It returns 0 if that will not come.
func (p *piece) read(data []byte, offset int64) int {
	place, within := int((offset-p.Start)/slabSize), (offset-p.Start)%slabSize
	for len(p.arrived) <= place {
		slab, open := <-p.arriving
		if !open {
			return 0
		}
		p.arrived = append(p.arrived, slab)
	}
	return copy(data, p.arrived[place][within:])
}

func (p *piece) drop() {
	p.cancel()
	for _, slab := range p.arrived {
		if len(slab) == slabSize {
			slabs.Put((*[slabSize]byte)(slab))
		}
	}
	for range p.arriving { //nolint:revive // What was never read goes to the garbage collector.
	}
	p.arrived = nil
}
