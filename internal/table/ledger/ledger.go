// Package ledger keeps a table's record of the files that it has loaded.
//
// Each load writes one list of its files before it commits, and the commit names it. A list never changes. So that
// a search need not open them all, every 8 lists are merged into one more, every 8 of those again, and so on.
// A merged list is only a copy: its name says what it holds, and whoever misses it makes it.
package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

const fanIn = 8

// Entry is one file as one load found it.
type Entry struct {
	Path    string
	Size    int64
	ModTime time.Time
	ETag    string
	// Rows counts those that the load took from it.
	Rows int64
	// List is the place in Ledger.Lists of the list that it came from. Write does not need it.
	List int
}

// Info returns what the store said of the file.
func (e Entry) Info() storage.Info {
	return storage.Info{Size: e.Size, ModTime: e.ModTime, ETag: e.ETag}
}

// ByPath is the order of a list.
func ByPath(a, b Entry) int { return strings.Compare(a.Path, b.Path) }

// Ledger is the record as one version of a table has it.
type Ledger struct {
	Folder
	// Lists are the names of all that the table has committed, in that order. Any one of them alone will do too.
	Lists []string
	// SaveMerges lets a search store the merged lists that it had to make.
	SaveMerges bool
}

// span is count lists from first on. The count is a power of fanIn, and divides first.
type span struct{ first, count int }

// spans returns the fewest that cover the ledger.
func (l Ledger) spans() (spans []span) {
	for first := 0; first < len(l.Lists); {
		count := 1
		for first+count*fanIn <= len(l.Lists) {
			count *= fanIn
		}
		spans, first = append(spans, span{first, count}), first+count
	}
	return spans
}

// Find calls found for each entry that has one of these sorted paths, one call at a time and in no set order.
// Of a long list it reads only the parts where they could be.
func (l Ledger) Find(ctx context.Context, paths []string, found func(place int, entry Entry)) error {
	if len(paths) == 0 {
		return nil
	}
	var calling sync.Mutex
	spans := l.spans()
	return pipeline.ForEach(len(spans), pipeline.StorageCalls, func(i int) error {
		return l.read(ctx, spans[i:i+1], func(readers []*listReader) error {
			r, place := readers[0], 0
			r.chunks = slices.DeleteFunc(r.chunks, func(c chunk) bool {
				next, _ := slices.BinarySearch(paths, c.first)
				return next == len(paths) || paths[next] > c.last
			})
			for r.next() {
				for place < len(paths) && paths[place] < string(r.path) {
					place++
				}
				if place < len(paths) && paths[place] == string(r.path) {
					calling.Lock()
					found(place, r.entry(paths[place]))
					calling.Unlock()
				}
			}
			return r.err
		})
	})
}

// Each passes on the entries in order of path, and then of list, until yield returns false.
func (l Ledger) Each(ctx context.Context, yield func(Entry) bool) error {
	return l.read(ctx, l.spans(), func(readers []*listReader) error { return merge(readers, yield) })
}

// read calls use with a reader for each span.
func (l Ledger) read(ctx context.Context, spans []span, use func([]*listReader) error) error {
	readers, files := make([]*listReader, len(spans)), make([]storage.File, len(spans))
	defer func() {
		for _, file := range files {
			if file != nil {
				_ = file.Close() // It was only read.
			}
		}
	}()
	width := pipeline.StorageCalls
	if len(spans) > 0 && spans[0].count > fanIn {
		width = 1 // Each may have to be merged from many more.
	}
	err := pipeline.ForEach(len(spans), width, func(i int) (err error) {
		if files[i], err = l.open(ctx, spans[i]); err != nil {
			return err
		}
		readers[i] = &listReader{
			file: files[i], firstList: spans[i].first, lists: spans[i].count,
			explain: func(cause error) error { return l.damaged(spans[i], cause) },
		}
		return readers[i].readIndex(files[i].Info().Size)
	})
	if err != nil {
		return err
	}
	return use(readers)
}

// location names a merged list after the last one in it, which no other table and no other span of that size has.
func (l Ledger) location(s span) string {
	name := l.Lists[s.first+s.count-1]
	if s.count > 1 {
		name = fmt.Sprintf("%s.%d", name, s.count)
	}
	return l.locate(name)
}

func (l Ledger) damaged(s span, cause error) error {
	fix := "restore it from a backup, since without it SKIP_LOADED_FILES could load a file twice"
	if s.count > 1 {
		fix = "delete it, and it will be made again"
	}
	return failure.TableDamaged.Errorf("cannot use the list of loaded files %q: %w; %s", l.location(s), cause, fix)
}

func (l Ledger) open(ctx context.Context, s span) (storage.File, error) {
	if name := l.Lists[s.first+s.count-1]; !listName.MatchString(name) {
		return nil, failure.TableDamaged.Errorf("the log of %q gives %.80q as the name of a list of loaded files", l.Table, name)
	}
	file, err := l.Store.Open(ctx, l.location(s))
	switch {
	case err == nil:
		return file, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case s.count == 1:
		return nil, l.damaged(s, fs.ErrNotExist)
	}
	data, err := l.mergeParts(ctx, s)
	if err != nil {
		return nil, err
	}
	if l.SaveMerges {
		_ = l.Store.PutIfAbsent(ctx, l.location(s), data) // It only saves time, and the next search tries again.
	}
	return fileInMemory{bytes.NewReader(data)}, nil
}

func (l Ledger) mergeParts(ctx context.Context, whole span) ([]byte, error) {
	parts, size := make([]span, fanIn), whole.count/fanIn
	for i := range parts {
		parts[i] = span{whole.first + i*size, size}
	}
	var merged listWriter
	err := l.read(ctx, parts, func(readers []*listReader) error {
		return merge(readers, func(entry Entry) bool {
			entry.List -= whole.first
			merged.add(entry)
			return true
		})
	})
	return merged.finish(), err
}

type fileInMemory struct{ *bytes.Reader }

func (f fileInMemory) Info() storage.Info { return storage.Info{Size: f.Size()} }
func (fileInMemory) Close() error         { return nil }
