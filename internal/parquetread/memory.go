package parquetread

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/carbonload/carbonload/internal/failure"
)

const (
	// rowCopies covers a long value in the buffer that it is decoded from and in its row, with room to grow.
	rowCopies = 3
	// fixedMemory covers the windows, and a decompressor for any block that we write.
	fixedMemory = 4 << 20

	// leafMemory covers what is kept about each scalar column or member of a file. No scratch file can take that,
	// and loading a table keeps more, so it is allowed beside the budget, for up to maxAllowedLeaves of them.
	leafMemory       = 1 << 10
	maxAllowedLeaves = 64 << 10
)

// MemoryFor returns an Options.Memory that reads any of our blocks in which
// no packed row is longer than longestRow. More memory only saves time.
func MemoryFor(longestRow int64) int64 { return rowCopies*longestRow + fixedMemory }

// MemoryError says that a file cannot be read within Options.Memory.
type MemoryError struct {
	// Need is a budget that gets past the place where reading stopped.
	Need, Have int64
}

func (e *MemoryError) Error() string {
	return fmt.Sprintf("reading the Parquet file needs about %d MiB of memory but has %d MiB; raise --memory",
		(e.Need+1<<20-1)>>20, e.Have>>20)
}

// budget counts the bytes that a scan holds.
type budget struct{ used, limit int64 }

// newBudget starts with what the footer takes.
func (r *Reader) newBudget() budget { return budget{used: r.file.memory, limit: r.options.Memory} }

func (b *budget) free() int64 { return b.limit - b.used }

// check fails unless size more bytes would fit.
func (b *budget) check(size int64) error {
	if size <= b.free() {
		return nil
	}
	need := b.used + size
	headroom := need / 4 // the next row may be a little longer
	return failure.Usage.Mark(&MemoryError{Need: need + headroom, Have: b.limit})
}

func (b *budget) take(size int64) error {
	if err := b.check(size); err != nil {
		return err
	}
	b.used += size
	return nil
}

// release gives back what resize charged for a buffer that is no longer used.
func (b *budget) release(buffer []byte) { b.used -= int64(cap(buffer)) }

func sizeOf[T any]() int64 {
	var value T
	return int64(unsafe.Sizeof(value))
}

// resize gives *buffer the length n, charging any growth to b. Its contents are lost.
func resize[T any](b *budget, buffer *[]T, n int) error {
	const maxSlack = 64 << 10
	if n > cap(*buffer) {
		capacity := n + min(n/8, maxSlack) // pages differ a little in size
		if err := b.take(int64(capacity-cap(*buffer)) * sizeOf[T]()); err != nil {
			return err
		}
		*buffer = nil // if make starts a collection, that can free the old buffer
		*buffer = make([]T, capacity)
	}
	*buffer = (*buffer)[:n]
	return nil
}

// extend lengthens *buffer by n bytes, keeping its contents, and returns the new part.
func extend(b *budget, buffer *[]byte, n int) ([]byte, error) {
	old := *buffer
	if len(old)+n <= cap(old) {
		*buffer = old[:len(old)+n]
	} else if err := resize(b, buffer, len(old)+n); err != nil {
		return nil, err
	} else {
		copy(*buffer, old)
	}
	return (*buffer)[len(old):], nil
}

func isMemoryError(err error) bool {
	_, is := errors.AsType[*MemoryError](err)
	return is
}
