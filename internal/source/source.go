package source

import (
	"bufio"
	"compress/bzip2"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/carbonload/carbonload/internal/storage"
)

// storedBytes reads a file as it is stored, from some offset on.
type storedBytes struct {
	ctx    context.Context
	file   File
	opened storage.File
	at     int64
	// Reads stop just past goal, and grow from there, so that a small window costs a small read.
	goal int64
	// giveUp is the offset at which reading fails with ErrUnproven.
	giveUp int64
	// progress, if set, is told of the bytes read up to goal.
	progress func(int64)
	// err is the last failure, to tell those of storage from those of a decompressor.
	err error
}

func newStoredBytes(ctx context.Context, file File, opened storage.File) *storedBytes {
	return &storedBytes{ctx: ctx, file: file, opened: opened, goal: file.Size, giveUp: math.MaxInt64}
}

func (s *storedBytes) Read(p []byte) (n int, err error) {
	const overshoot = 512
	if s.at >= s.file.Size {
		return 0, io.EOF
	}
	if s.err = s.ctx.Err(); s.err == nil && s.at >= s.giveUp {
		s.err = ErrUnproven
	}
	if s.err != nil {
		return 0, s.err
	}
	p = p[:min(int64(len(p)), s.file.Size-s.at, max(s.goal-s.at, s.at-s.goal)+overshoot)]
	if n, err = s.opened.ReadAt(p, s.at); errors.Is(err, io.EOF) && n < len(p) {
		s.err = changedError(s.file)
	} else if n < len(p) {
		s.err = err
	}
	if counted := min(int64(n), s.goal-s.at); counted > 0 && s.progress != nil {
		s.progress(counted)
	}
	s.at += int64(n)
	return n, s.err
}

// codec is a compression format.
type codec struct {
	extension, name string
	open            func(io.Reader) (io.ReadCloser, error)
}

// maxZstdWindow is the most that the zstd tool accepts without being told otherwise.
const maxZstdWindow = 128 << 20

var codecs = []codec{
	{".gz", "gzip", func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	{".bz2", "bzip2", func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }},
	{".zst", "zstd", func(r io.Reader) (io.ReadCloser, error) {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}},
}

func (f File) codec() *codec {
	for i := range codecs {
		if f.hasExtension(codecs[i].extension) {
			return &codecs[i]
		}
	}
	return nil
}

// decompressed reads a compressed file.
type decompressed struct {
	io.ReadCloser
	stored *storedBytes
}

// decompress returns a file's bytes without their compression, if they have any.
func decompress(stored *storedBytes, readSize int) (io.ReadCloser, error) {
	codec := stored.file.codec()
	if codec == nil {
		return io.NopCloser(stored), nil
	}
	d := decompressed{stored: stored}
	var err error
	if d.ReadCloser, err = codec.open(bufio.NewReaderSize(stored, readSize)); err != nil {
		return nil, d.explain(err)
	}
	return d, nil
}

func (d decompressed) Read(p []byte) (int, error) {
	n, err := d.ReadCloser.Read(p)
	if err != nil && (err != io.EOF || d.stored.err != nil) { //nolint:errorlint // a wrapped EOF would be damage
		err = d.explain(err)
	}
	return n, err
}

func (d decompressed) explain(err error) error {
	switch name := d.stored.file.codec().name; {
	case d.stored.err != nil:
		return d.stored.err
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return formatErrorf(0, "the zstd stream needs a window above the limit of %d MiB; compress the file again without --long", maxZstdWindow>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return formatErrorf(0, "the %s stream is cut off; fetch or write the file again", name)
	default:
		return formatErrorf(0, "the %s stream is damaged, or the file is not what its extension says (%v)", name, err)
	}
}

// decoder returns a transformer from ENCODING to UTF-8. A byte order mark has the last word.
func (r *Reader) decoder() transform.Transformer {
	return unicode.BOMOverride(r.encoding.NewDecoder())
}

// text returns the text of a whole file, as UTF-8.
func (r *Reader) text(stored *storedBytes, readSize int) (io.ReadCloser, error) {
	plain, err := decompress(stored, readSize)
	if err != nil || r.encoding == nil {
		return plain, err
	}
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(bufio.NewReaderSize(plain, readSize), r.decoder()), plain}, nil
}

// pieceSize is how much of a stream is read, or handed between goroutines, at once.
const pieceSize = 128 << 10

// piece is a stretch of a stream's text.
type piece struct {
	buffer [pieceSize]byte
	text   []byte
	stored int64 // the stored bytes that were read to make it
	err    error // what follows it
}

var pieces = sync.Pool{New: func() any { return new(piece) }}

// readAhead decompresses and decodes in a goroutine of its own, while its reader parses.
type readAhead struct {
	ready    chan *piece
	current  *piece
	stop     context.CancelFunc
	progress func(int64)
}

// readAhead starts to read a file's text. It calls progress, if set, only from Read.
func (r *Reader) readAhead(stored *storedBytes, progress func(int64)) (*readAhead, error) {
	a := &readAhead{ready: make(chan *piece, 2), progress: progress}
	stored.ctx, a.stop = context.WithCancel(stored.ctx)
	text, err := r.text(stored, pieceSize)
	if err != nil {
		a.stop()
		return nil, err
	}
	go func() {
		defer close(a.ready)
		defer text.Close()
		for counted, err := int64(0), error(nil); err == nil; {
			p := pieces.Get().(*piece)
			size := 0
			for err = stored.ctx.Err(); size < pieceSize && err == nil; {
				var n int
				n, err = text.Read(p.buffer[size:])
				size += n
			}
			p.text, p.stored, p.err, counted = p.buffer[:size], stored.at-counted, err, stored.at
			a.ready <- p
		}
	}()
	return a, nil
}

func (a *readAhead) Read(p []byte) (int, error) {
	for a.current == nil || len(a.current.text) == 0 {
		if a.current != nil {
			if a.current.err != nil {
				return 0, a.current.err
			}
			pieces.Put(a.current)
		}
		if a.current = <-a.ready; a.progress != nil {
			a.progress(a.current.stored) // even 0 shows that the scan is alive
		}
	}
	n := copy(p, a.current.text)
	a.current.text = a.current.text[n:]
	return n, nil
}

// Close returns once the goroutine has let go of the file.
func (a *readAhead) Close() {
	a.stop()
	for p := range a.ready {
		pieces.Put(p)
	}
}
