package storage_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"testing"
	"testing/synctest"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

func TestShrunkenFileIsNotReadAsWhole(t *testing.T) {
	f := storagetest.Local(t)
	f.Put("file", []byte("0123456789"))
	_, err := storage.ReadFile(t.Context(), shrinking{f.Store}, f.At("file"))
	f.WantError(err, io.ErrUnexpectedEOF, "file")
}

// shrinking cuts each file short as soon as it is open.
type shrinking struct{ storage.Store }

func (s shrinking) Open(ctx context.Context, location string) (storage.File, error) {
	file, err := s.Store.Open(ctx, location)
	return file, errors.Join(err, os.Truncate(location, 1))
}

// flaky fails its first Creates in a way that may pass, after they have made an empty file if they could.
type flaky struct {
	storage.Store
	lostReplies, failedCloses int
}

var errFlaky = storage.Retryable(errors.New("the server is away"))

func (s *flaky) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	file, err := s.Store.Create(ctx, location, options)
	switch {
	case s.lostReplies > 0:
		s.lostReplies--
		if err == nil {
			_ = file.Close()
		}
		return nil, errFlaky
	case s.failedCloses > 0 && err == nil:
		s.failedCloses--
		return failingClose{file}, nil
	default:
		return file, err
	}
}

// failingClose leaves its file behind, as when the server is still away for Abort.
type failingClose struct{ storage.Writer }

func (w failingClose) Close() error { return errors.Join(w.Writer.Close(), errFlaky) }

func TestWriteFileStartsAfresh(t *testing.T) {
	f := storagetest.Local(t)
	f.Must(storage.WriteFile(t.Context(), &flaky{Store: f.Store, lostReplies: 2, failedCloses: 2}, f.At("file"), []byte("data")))
	f.WantFile("file", []byte("data"))
}

func TestWriteFileKeepsAFileThatItDidNotMake(t *testing.T) {
	f := storagetest.Local(t)
	f.Put("file", []byte("kept"))
	err := storage.WriteFile(t.Context(), &flaky{Store: f.Store, lostReplies: 1}, f.At("file"), []byte("data"))
	f.WantError(err, fs.ErrExist, "file")
	f.WantFile("file", []byte("kept"))
}

func TestWriteFileBacksOffAndGivesUp(t *testing.T) {
	f := storagetest.Local(t)
	synctest.Test(t, func(t *testing.T) {
		store := &flaky{Store: f.Store, lostReplies: 1000}
		err := storage.WriteFile(t.Context(), store, f.At("file"), nil)
		if tries := 1000 - store.lostReplies; !errors.Is(err, errFlaky) || tries < 20 || tries > 40 {
			t.Errorf("got %v after %d tries; want the server's error after about 30", err, tries)
		}
	})
}

func TestFailedWriteFileLeavesNothing(t *testing.T) {
	f := storagetest.Local(t)
	err := storage.WriteFile(t.Context(), &storagetest.Faulty{Store: f.Store, FailAt: 2}, f.At("file"), []byte("data"))
	f.WantError(err, storagetest.ErrInjected, "file")
	f.WantNames("")
}

func TestIsTemp(t *testing.T) {
	for name, want := range map[string]bool{
		storage.Base(storage.TempBeside("/log/commit")): true,
		"00000000000000000001.json":                     false,
		".notes.tmp":                                    false,
		// Spark's, which is not ours to remove.
		".00000000000000000001.json.0b5f8f0e-6f6b-4c0e-9d55-3f1a7c2e9b11.tmp": false,
	} {
		if storage.IsTemp(name) != want {
			t.Errorf("IsTemp(%q) = %t", name, !want)
		}
	}
}
