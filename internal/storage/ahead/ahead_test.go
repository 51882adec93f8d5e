package ahead_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/ahead"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

var content = storagetest.Noise(3 << 20)

// bucket has the same content under every name. It counts what is asked of it.
type bucket struct {
	storage.Store
	storage.Objects
	storage.File
	// breakEvery makes every so many streams fail halfway.
	breakEvery               int64
	streams, streamed, reads atomic.Int64
}

func (*bucket) Capabilities(string) storage.Capabilities { return storage.Capabilities{Objects: true} }

func (*bucket) Close() error { return nil }

func (b *bucket) OpenListed(context.Context, string, storage.Info) (storage.Object, error) {
	return b, nil
}

func (b *bucket) ReadAt(p []byte, offset int64) (int, error) {
	b.reads.Add(1)
	return bytes.NewReader(content).ReadAt(p, offset)
}

func (b *bucket) Stream(_ context.Context, offset, length int64) (io.ReadCloser, error) {
	b.streamed.Add(length)
	if n := b.streams.Add(1); b.breakEvery > 0 && n%b.breakEvery == 0 {
		return io.NopCloser(io.MultiReader(bytes.NewReader(content[offset:][:length/2]), iotest.ErrReader(errors.New("broken")))), nil
	}
	return io.NopCloser(bytes.NewReader(content[offset:][:length])), nil
}

func extent(file int, start, end int64) ahead.Extent {
	return ahead.Extent{Location: fmt.Sprint("s3://b/", file), Info: storage.Info{Size: int64(len(content)), ETag: "x"}, Start: start, End: end}
}

func (b *bucket) wantRead(t rapid.TB, f *ahead.Fetcher, e ahead.Extent) {
	got := make([]byte, e.End-e.Start)
	if n, err := f.Serve(e.Location, b).ReadAt(got, e.Start); err != nil || !bytes.Equal(got[:n], content[e.Start:e.End]) {
		t.Fatalf("%+v gave %d bytes that are not the file's; error: %v", e, n, err)
	}
}

func TestAnyReadGetsTheFilesBytes(t *testing.T) {
	extents := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) ahead.Extent {
		start := rapid.Int64Range(0, 2<<20).Draw(t, "start")
		return extent(rapid.IntRange(0, 2).Draw(t, "file"), start, start+rapid.Int64Range(0, 1<<20).Draw(t, "size"))
	}), 1, 8)
	rapid.Check(t, func(t *rapid.T) {
		b, planned := &bucket{breakEvery: rapid.Int64Range(0, 4).Draw(t, "breakEvery")}, extents.Draw(t, "planned")
		f := ahead.Start(t.Context(), b, slices.Values(planned), rapid.Int64Range(0, 4<<20).Draw(t, "memory"))
		defer f.Close()
		for _, e := range rapid.Permutation(slices.Concat(planned, extents.Draw(t, "others"))).Draw(t, "reads") {
			b.wantRead(t, f, e)
		}
	})
}

func TestPlannedReadsAreServedWithinTheMemory(t *testing.T) {
	const memory = 2 << 20
	var planned []ahead.Extent
	for file := range 300 { // Two windows that lie close together take one request.
		planned = append(planned, extent(file, 0, 1000), extent(file, 50_000, 51_000))
	}
	planned = append(planned, extent(300, 0, 3<<20))
	b := &bucket{}
	f := ahead.Start(t.Context(), b, slices.Values(planned), memory)
	for i, e := range planned {
		if started := b.streamed.Load(); started > int64(i/2)*51_000+memory {
			t.Fatalf("%d bytes were asked for before read %d", started, i)
		}
		b.wantRead(t, f, e)
	}
	if f.Close(); b.streams.Load() != 300+6 || b.reads.Load() != 0 {
		t.Errorf("%d requests ahead, and %d others", b.streams.Load(), b.reads.Load())
	}
}
