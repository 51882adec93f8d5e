package parquetread

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/carbonload/carbonload/internal/failure"
)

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
func (r *Reader) newBudget() *budget { return &budget{used: r.file.memory, limit: r.options.Memory} }

// check fails unless size more bytes would fit.
func (b *budget) check(size int64) error {
	if need := b.used + size; need > b.limit {
		// A larger budget also gets larger read buffers, and the next page may be a little larger.
		return failure.Usage.Mark(&MemoryError{Need: need + need/4, Have: b.limit})
	}
	return nil
}

func (b *budget) take(size int64) error {
	if err := b.check(size); err != nil {
		return err
	}
	b.used += size
	return nil
}

// resize gives *buffer the length n, charging any growth to b. Its contents are lost.
func resize[T any](b *budget, buffer *[]T, n int) error {
	if n > cap(*buffer) {
		var element T
		size := int64(unsafe.Sizeof(element))
		capacity := n + min(n/8, 64<<10) // pages differ a little in size
		if err := b.take(int64(capacity-cap(*buffer)) * size); err != nil {
			return err
		}
		*buffer = nil // lets a collection that make sets off free the old one
		*buffer = make([]T, capacity)
	}
	*buffer = (*buffer)[:n]
	return nil
}

func isMemoryError(err error) bool {
	var short *MemoryError
	return errors.As(err, &short)
}
