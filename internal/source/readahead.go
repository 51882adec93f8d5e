package source

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/carbonload/carbonload/internal/pipeline"
)

// StreamBuffer is how much of a stream is read, or handed between goroutines, at once.
const StreamBuffer = 128 << 10

// textBuffer holds some of a stream's text.
type textBuffer struct {
	room   [StreamBuffer]byte
	unread []byte
	stored int64 // the stored bytes that were read to make it
}

var textBuffers = sync.Pool{New: func() any { return new(textBuffer) }}

// ReadAhead decompresses and decodes a file on a goroutine of its own, while its reader parses.
type ReadAhead struct {
	buffers  *pipeline.Stream[*textBuffer]
	current  *textBuffer
	progress func(int64)
}

// ReadAhead starts to read the text that decode makes of the file's Stream. It calls progress,
// if set, only from Read. The result must be closed.
func (in *Input) ReadAhead(ctx context.Context, memory int64, decode func(io.Reader) io.Reader, progress func(int64)) *ReadAhead {
	produce := func(ctx context.Context, _ int, emit func(*textBuffer) error) error {
		stream, err := in.Stream(ctx, StreamBuffer, memory)
		if err != nil {
			return err
		}
		text := decode(stream)
		for counted := int64(0); err == nil; counted = stream.stored.At {
			buffer := textBuffers.Get().(*textBuffer)
			err = buffer.fill(text)
			buffer.stored = stream.stored.At - counted
			err = cmp.Or(emit(buffer), err)
		}
		return err // io.EOF too, which Read passes on
	}
	return &ReadAhead{buffers: pipeline.Ordered(ctx, 1, pipeline.Limits{Width: 1, Depth: 2}, produce), progress: progress}
}

func (b *textBuffer) fill(text io.Reader) (err error) {
	size := 0
	for size < len(b.room) && err == nil {
		var n int
		n, err = text.Read(b.room[size:])
		size += n
	}
	b.unread = b.room[:size]
	return err
}

func (a *ReadAhead) Read(p []byte) (n int, err error) {
	for a.current == nil || len(a.current.unread) == 0 {
		if a.current != nil {
			textBuffers.Put(a.current)
		}
		if a.current, err = a.buffers.Next(); err != nil {
			return 0, err
		}
		if a.progress != nil {
			a.progress(a.current.stored) // even 0 shows that the scan is alive
		}
	}
	n = copy(p, a.current.unread)
	a.current.unread = a.current.unread[n:]
	return n, nil
}

// Close returns once the goroutine has let go of the file.
func (a *ReadAhead) Close() { a.buffers.Close() }
