package reader

import "github.com/carbonload/carbonload/internal/carbon/format"

// budget counts what is allocated, before it is.
type budget struct{ limit, used int64 }

func (b *budget) left() int64 { return b.limit - b.used }

func (b *budget) take(bytes int64) error {
	if bytes > b.left() {
		return &format.MemoryError{Need: b.used + bytes}
	}
	b.used += bytes
	return nil
}

func (b *budget) unmarshal(data []byte, structure any) (used int, err error) {
	used, memory, err := format.Measure(data)
	if err == nil {
		err = b.take(memory)
	}
	if err != nil {
		return 0, err
	}
	return used, format.Decode(data[:used], structure)
}

// resize gives a buffer a length, and any content. size is that of an item.
func resize[T any](b *budget, buffer *[]T, length, size int) error {
	if length > cap(*buffer) {
		b.used -= int64(cap(*buffer) * size)
		*buffer = nil
		room := length + min(length/16, 1<<16) // The next page may be a little larger.
		if err := b.take(int64(room) * int64(size)); err != nil {
			return err
		}
		*buffer = make([]T, room)
	}
	*buffer = (*buffer)[:length]
	return nil
}
