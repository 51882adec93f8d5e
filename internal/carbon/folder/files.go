package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// files reads what describes a table. It is safe for concurrent use.
type files struct {
	store storage.Store
	// memory is the most that the files being read may have, and the most that one structure of them may decode to.
	memory   int64
	reading  *semaphore.Weighted
	listings sync.Map // of folders to func() ([]storage.Entry, error)
}

func newFiles(store storage.Store, memory int64) *files {
	return &files{store: store, memory: memory / 4, reading: semaphore.NewWeighted(memory / 4)}
}

// list asks the store once for each folder.
func (f *files) list(ctx context.Context, folder string) ([]storage.Entry, error) {
	listing, _ := f.listings.LoadOrStore(folder, sync.OnceValues(func() ([]storage.Entry, error) { return f.store.List(ctx, folder) }))
	return listing.(func() ([]storage.Entry, error))()
}

func find(entries []storage.Entry, name string) (storage.Entry, bool) {
	place, found := slices.BinarySearchFunc(entries, name, func(entry storage.Entry, name string) int { return strings.Compare(entry.Name, name) })
	if !found {
		return storage.Entry{}, false
	}
	return entries[place], true
}

// read passes a file to parse, whose errors mean damage unless they have a class.
func (f *files) read(ctx context.Context, location string, parse func(data []byte) error) error {
	file, err := f.store.Open(ctx, location)
	if err != nil {
		return missing(err, location)
	}
	defer file.Close()
	size := file.Info().Size
	if size > f.memory {
		return tooLarge(location, size)
	}
	if err := f.reading.Acquire(ctx, size); err != nil {
		return err
	}
	defer f.reading.Release(size)
	data := make([]byte, size)
	if n, err := file.ReadAt(data, 0); n < len(data) {
		return fmt.Errorf("read %q: %w", location, err)
	}
	err = parse(data)
	if short, ok := errors.AsType[*format.MemoryError](err); ok {
		return tooLarge(location, short.Need)
	} else if err != nil && failure.ClassOf(err) != failure.BadInput {
		return damaged(location, err)
	}
	return err
}

func (f *files) readJSON(ctx context.Context, location string, into any) error {
	return f.read(ctx, location, func(data []byte) error { return json.Unmarshal(data, into) })
}

func tooLarge(location string, need int64) error {
	return failure.Environment.Errorf("%q does not fit in memory; raise --memory to %dMiB or more", location, 4*need>>20+1)
}

// missingError matches fs.ErrNotExist.
type missingError struct{ location string }

func (e missingError) Is(target error) bool { return target == fs.ErrNotExist }

func (e missingError) Error() string {
	return fmt.Sprintf("the CarbonData table refers to %q, which does not exist; if the table was copied, copy all of it, while nothing changes it", e.location)
}

func missing(err error, location string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return failure.BadInput.Mark(missingError{location})
	}
	return err
}

// measure sets each block's Info, from its folder's listing if that has it, and makes sure that its deltas exist.
func (f *files) measure(ctx context.Context, blocks []Block) error {
	return pipeline.ForEach(len(blocks), pipeline.StorageCalls, func(i int) error {
		block := &blocks[i]
		folder := storage.Dir(block.Location)
		entries, err := f.list(ctx, folder)
		if err != nil {
			return missing(err, folder)
		}
		for _, delta := range block.Deltas {
			if _, found := find(entries, delta); !found {
				return missing(fs.ErrNotExist, storage.Join(folder, delta))
			}
		}
		entry, found := find(entries, storage.Base(block.Location))
		if !found || entry.IsDir {
			return missing(fs.ErrNotExist, block.Location)
		} else if entry.HasInfo() {
			block.Info = storage.Info{Size: entry.Size, ModTime: entry.ModTime, ETag: entry.ETag}
			return nil
		}
		block.Info, err = f.store.Stat(ctx, block.Location)
		return missing(err, block.Location)
	})
}

// nameIn returns the location of a file that another names, which cannot lead out of the folder.
func nameIn(folder, name string) string {
	return storage.Join(folder, path.Base(path.Clean("/"+strings.ReplaceAll(name, `\`, "/"))))
}

// splitName divides the name of a data file, an index or a delta at its time, which is 0 if it has none.
func splitName(name string) (stem string, stamp int64) {
	cut := strings.LastIndexByte(name, '-')
	if strings.HasSuffix(name, format.MergedIndexExtension) {
		cut = strings.LastIndexByte(name, '_')
	}
	digits, _, _ := strings.Cut(name[cut+1:], ".")
	return name[:max(cut, 0)], timeOf(digits)
}

func timeOf(digits string) int64 {
	stamp, _ := strconv.ParseInt(digits, 10, 64)
	return stamp
}
