// Package shuffletest holds the tests that every shuffle.Store must pass.
package shuffletest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/shuffle"
)

// Run tests a kind of store. open returns an empty one.
func Run(t *testing.T, open func(*testing.T) shuffle.Store) {
	t.Run("runs written at once read back at any offset", func(t *testing.T) {
		store := open(t)
		sizes := []int{0, 1, 70_000, 1 << 20, 5<<20 + 3}
		err := pipeline.ForEach(len(sizes), len(sizes), func(i int) error {
			name, data := fmt.Sprint(i, ".run"), make([]byte, sizes[i])
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data) // it never fails
			if err := write(t, store, name, data); err != nil {
				return err
			}
			return readAtRandom(t, store, name, data)
		})
		if err != nil {
			t.Error(err)
		}
	})
	t.Run("a run that was removed, or never made, does not exist", func(t *testing.T) {
		store := open(t)
		if err := write(t, store, "removed.run", []byte("rows")); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"removed.run", "unknown.run"} {
			if err := store.Remove(t.Context(), name); err != nil {
				t.Errorf("removing %s: %v", name, err)
			}
			if _, err := store.Open(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("opening %s: %v", name, err)
			}
		}
	})
}

func write(t *testing.T, store shuffle.Store, name string, data []byte) error {
	file, err := store.Create(t.Context(), name)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(data, 300_000) {
		if _, err := file.Write(part); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	return file.Close()
}

func readAtRandom(t *testing.T, store shuffle.Store, name string, data []byte) error {
	file, err := store.Open(t.Context(), name)
	if err != nil {
		return err
	}
	defer file.Close()
	return pipeline.ForEach(40, 4, func(i int) error {
		random := rand.New(rand.NewPCG(uint64(i), 0))
		offset, got := random.IntN(len(data)+1), make([]byte, 1+random.IntN(2<<20))
		want := data[offset:min(len(data), offset+len(got))]
		n, err := file.ReadAt(got, int64(offset))
		if !bytes.Equal(got[:n], want) || n < len(got) && !errors.Is(err, io.EOF) {
			return fmt.Errorf("%s: reading %d bytes at %d gave %d bytes, other than those written, and %w", name, len(got), offset, n, err)
		}
		return nil
	})
}
