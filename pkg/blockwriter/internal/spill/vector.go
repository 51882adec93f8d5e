package spill

import (
	"bytes"
	"io"
	"unsafe"
)

// Element is what a Vector can hold.
type Element interface{ byte | int32 | int64 }

// Vector is a sequence whose start may have been moved to a File.
type Vector[T Element] struct {
	// Tail is the part that is in memory. Callers append to it.
	Tail []T

	file    *File
	extents []extent
	spilled int
}

// Len returns the number of elements, spilled ones included.
func (v *Vector[T]) Len() int { return v.spilled + len(v.Tail) }

// Allocated returns the bytes of memory that the tail has, used or not.
func (v *Vector[T]) Allocated() int { return len(asBytes(v.Tail[:cap(v.Tail)])) }

// Reserve returns room for n elements after the tail. It grows by doubling,
// which leaves less garbage than append does.
func (v *Vector[T]) Reserve(n int) []T {
	size := len(v.Tail)
	if size+n > cap(v.Tail) {
		v.Tail = append(make([]T, 0, max(size+n, 2*size)), v.Tail...)
	}
	return v.Tail[size : size+n]
}

// Expect makes room for the tail to become so many times as long, and a little more, which spares it the doubling.
func (v *Vector[T]) Expect(factor float64) {
	if n := int(factor * float64(len(v.Tail))); n > cap(v.Tail) {
		v.Tail = append(make([]T, 0, n+n/8), v.Tail...)
	}
}

// Extend takes the first n elements that Reserve returned into the tail.
func (v *Vector[T]) Extend(n int) { v.Tail = v.Tail[:len(v.Tail)+n] }

// Spill moves the tail to the file, which must be the same until Reset.
func (v *Vector[T]) Spill(file *File) error {
	err := v.store(file, v.Tail)
	v.Tail = v.Tail[:0]
	return err
}

// AppendSpilled appends elements straight to the file, with no copy in memory.
func (v *Vector[T]) AppendSpilled(file *File, elements []T) error {
	if err := v.Spill(file); err != nil {
		return err
	}
	return v.store(file, elements)
}

func (v *Vector[T]) store(file *File, elements []T) error {
	if len(elements) == 0 {
		return nil
	}
	at, err := file.append(asBytes(elements))
	v.file, v.extents, v.spilled = file, append(v.extents, at), v.spilled+len(elements)
	return err
}

// Reset empties the vector and keeps its memory.
func (v *Vector[T]) Reset() { v.Tail, v.extents, v.spilled = v.Tail[:0], v.extents[:0], 0 }

// Release gives up the memory of an empty tail.
func (v *Vector[T]) Release() { v.Tail = nil }

// Load returns every element, followed by at least padding elements of spare capacity.
// It reads them into buffer only if the tail will not do.
func (v *Vector[T]) Load(buffer *[]T, padding int) ([]T, error) {
	if v.spilled == 0 && cap(v.Tail)-len(v.Tail) >= padding {
		return v.Tail, nil
	}
	if cap(*buffer) < v.Len()+padding {
		*buffer = make([]T, v.Len()+v.Len()/8+padding)
	}
	return v.Reader().Next(buffer, v.Len())
}

// Reader returns a reader of the elements from the first on.
func (v *Vector[T]) Reader() *Reader[T] {
	parts := make([]io.Reader, 0, len(v.extents)+1)
	for _, at := range v.extents {
		parts = append(parts, v.file.reader(at))
	}
	return &Reader[T]{io.MultiReader(append(parts, bytes.NewReader(asBytes(v.Tail)))...), v.Len()}
}

// Reader reads a Vector in parts whose sizes do not depend on where it was spilled.
type Reader[T Element] struct {
	source io.Reader
	left   int
}

// Left returns the number of elements not yet read.
func (r *Reader[T]) Left() int { return r.left }

// Next reads n elements into buffer, or all that are left if those are fewer.
func (r *Reader[T]) Next(buffer *[]T, n int) ([]T, error) {
	n = min(n, r.left)
	if cap(*buffer) < n {
		*buffer = make([]T, n)
	}
	elements := (*buffer)[:n]
	r.left -= n
	if _, err := io.ReadFull(r.source, asBytes(elements)); err != nil {
		return nil, err
	}
	return elements, nil
}

// asBytes views elements in the machine's byte order, which will do for a file that only this process reads.
func asBytes[T Element](elements []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(elements))), len(elements)*int(unsafe.Sizeof(T(0))))
}
