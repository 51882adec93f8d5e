package storagetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// Folder is a test's place in a store. Its methods take names relative to Root, and fail the test on an error.
type Folder struct {
	T     *testing.T
	Store storage.Store
	Root  string
}

// NewRouter returns a Router that is closed when the test ends.
func NewRouter(t *testing.T) *stores.Router {
	router := stores.New()
	t.Cleanup(func() { _ = router.Close() })
	return router
}

// Local returns a new folder on local disk.
func Local(t *testing.T) Folder {
	return Folder{t, NewRouter(t), t.TempDir()}
}

// HDFS returns a new folder in the cluster at $CARBONLOAD_TEST_HDFS, which is removed when the test ends.
func HDFS(t *testing.T) Folder {
	t.Helper()
	cluster := os.Getenv("CARBONLOAD_TEST_HDFS")
	if cluster == "" {
		t.Fatal("CARBONLOAD_TEST_HDFS is not set; run loadtests/hdfs/cluster.sh up DIR PORT, and source DIR/env")
	}
	f := Folder{t, NewRouter(t), storage.Join(cluster, "test-"+rand.Text())}
	t.Cleanup(func() { f.Must(f.Store.RemoveAll(context.WithoutCancel(t.Context()), f.Root)) })
	return f
}

// Through returns the same folder as another store sees it.
func (f Folder) Through(store storage.Store) Folder {
	f.Store = store
	return f
}

// At returns the location of a name.
func (f Folder) At(name string) string { return storage.Join(f.Root, name) }

func (f Folder) hasObjects() bool { return f.Store.Capabilities(f.Root).Objects }

// Must ends the test unless err is nil.
func (f Folder) Must(err error) {
	f.T.Helper()
	if err != nil {
		f.T.Fatal(err)
	}
}

// Create starts a file.
func (f Folder) Create(name string, options storage.CreateOptions) storage.Writer {
	f.T.Helper()
	file, err := f.Store.Create(f.T.Context(), f.At(name), options)
	f.Must(err)
	return file
}

// Write adds data to a file.
func (f Folder) Write(file io.Writer, data []byte) {
	f.T.Helper()
	if n, err := file.Write(data); err != nil || n != len(data) {
		f.T.Fatalf("wrote %d of %d bytes: %v", n, len(data), err)
	}
}

// Put makes a file, with the smallest blocks that HDFS has.
func (f Folder) Put(name string, data []byte) {
	f.T.Helper()
	file := f.Create(name, storage.CreateOptions{BlockSize: MiB})
	f.Write(file, data)
	f.Must(file.Close())
}

// Open opens a file until the test ends.
func (f Folder) Open(name string) storage.File {
	f.T.Helper()
	file, err := f.Store.Open(f.T.Context(), f.At(name))
	f.Must(err)
	f.T.Cleanup(func() { _ = file.Close() })
	return file
}

// WantFile checks all that a file holds.
func (f Folder) WantFile(name string, want []byte) {
	f.T.Helper()
	got, err := storage.ReadFile(f.T.Context(), f.Store, f.At(name))
	if err != nil || !bytes.Equal(got, want) {
		f.T.Errorf("%q holds %d bytes (%.20q), %v; want %d (%.20q)", name, len(got), got, err, len(want), want)
	}
}

// WantRange checks one read of a file that holds data.
func (f Folder) WantRange(file io.ReaderAt, data []byte, offset int64, length int) {
	f.T.Helper()
	got := make([]byte, length)
	if n, err := file.ReadAt(got, offset); err != nil || !bytes.Equal(got[:n], data[offset:][:length]) {
		f.T.Errorf("a read of %d bytes at %d gave %d that are not the file's; error: %v", length, offset, n, err)
	}
}

// WantNames checks what a folder holds.
func (f Folder) WantNames(folder string, want ...string) {
	f.T.Helper()
	entries, err := f.Store.List(f.T.Context(), f.At(folder))
	if f.hasObjects() && errors.Is(err, fs.ErrNotExist) {
		err = nil // It has no empty folders.
	}
	if err != nil || !slices.EqualFunc(entries, want, func(e storage.Entry, name string) bool { return e.Name == name }) {
		f.T.Errorf("folder %q holds %v, %v; want %q", folder, entries, err, want)
	}
}

// WantError checks that err matches target, names the location and has a class.
func (f Folder) WantError(err, target error, name string) {
	f.T.Helper()
	if !errors.Is(err, target) || !strings.Contains(err.Error(), strconv.Quote(f.At(name))) {
		f.T.Errorf("got error %v; want %q about %q", err, target, name)
	}
	if err != nil && failure.ClassOf(failure.Internal.Default(err)) == failure.Internal {
		f.T.Errorf("the error %v has no class", err)
	}
}

// WantNoEffect checks that a PutIfAbsent has failed, and that the store vouches for it.
func (f Folder) WantNoEffect(err error) {
	f.T.Helper()
	if !storage.HadNoEffect(err) {
		f.T.Errorf("got error %v; want one that had no effect", err)
	}
}

// Noise returns bytes that depend only on size, and in which no stretch is like another.
func Noise(size int) []byte {
	var seed [32]byte
	copy(seed[:], strconv.Itoa(size))
	data := make([]byte, size)
	_, _ = mathrand.NewChaCha8(seed).Read(data) // It never fails.
	return data
}

// ReadRange returns all that a ranged read gives.
func ReadRange(ctx context.Context, store storage.Store, location string, offset, length int64) ([]byte, error) {
	stream, err := store.ReadRange(ctx, location, offset, length)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return io.ReadAll(stream)
}

// CallAll calls each method of a store that works on one location, and returns the errors by method.
func CallAll(ctx context.Context, store storage.Store, location string) map[string]error {
	errs := map[string]error{}
	_, errs["Open"] = storage.ReadFile(ctx, store, location)
	_, errs["Stat"] = store.Stat(ctx, location)
	_, errs["List"] = store.List(ctx, location)
	_, errs["ReadRange"] = ReadRange(ctx, store, location, 0, 1)
	errs["Create"] = storage.WriteFile(ctx, store, location, nil)
	errs["PutIfAbsent"] = store.PutIfAbsent(ctx, location, nil)
	errs["Remove"] = store.Remove(ctx, location)
	errs["RemoveAll"] = store.RemoveAll(ctx, location)
	return errs
}

// WantFailure checks the class of an error, and that it says each of the texts.
func WantFailure(t *testing.T, err error, class failure.Class, texts ...string) {
	t.Helper()
	if err == nil || failure.ClassOf(err) != class || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(err.Error(), text) }) {
		t.Errorf("got error %v (%s); want one of class %s that says %q", err, failure.ClassOf(err), class, texts)
	}
}
