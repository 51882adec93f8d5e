package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// leastRequest takes hardly longer to come than one byte does.
	leastRequest = 64 << 10
	// A reader that goes on where its last request ended asks for growth times as much, up to largestRequest.
	growth         = 16
	largestRequest = 256 << 20
	// mostStreams lets each column of a wide Parquet file be read in order.
	mostStreams = 64
)

// file turns reads that follow one another into few requests. It keeps their replies open,
// so the network fetches ahead of the reader and no buffer is needed.
type file struct {
	object
	ctx  context.Context
	info storage.Info
	// start holds the first bytes, if Open has read them.
	start []byte

	mutex  sync.Mutex
	closed bool
	// idle holds the streams that no read is using, the longest unused first.
	idle []sizedStream
}

// sizedStream remembers how much it asked for.
type sizedStream struct {
	*stream
	size int64
}

// Open implements storage.Store. The one request that finds a small file also reads it.
func (s *Store) Open(ctx context.Context, location string) (storage.File, error) {
	o, err := s.at("open", location)
	if err != nil {
		return nil, err
	}
	if o.key == "" {
		return nil, o.explain("open", fs.ErrNotExist)
	}
	first, err := o.stream(ctx, "", 0, leastRequest)
	f := &file{object: o, ctx: ctx}
	if errors.Is(err, io.ErrUnexpectedEOF) { // An empty object has no range.
		f.info, err = o.head(ctx)
	} else if err == nil {
		defer first.Close()
		f.info, f.start = first.info, make([]byte, min(first.info.Size, leastRequest))
		_, err = io.ReadFull(first, f.start)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// OpenListed implements storage.Objects.
func (s *Store) OpenListed(ctx context.Context, location string, info storage.Info) (storage.Object, error) {
	o, err := s.at("open", location)
	if err != nil {
		return nil, err
	}
	return &file{object: o, ctx: ctx, info: info}, nil
}

func (f *file) Info() storage.Info { return f.info }

func (f *file) Stream(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
	return f.stream(ctx, f.info.ETag, offset, length)
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	if err := f.checkRead(offset); err != nil {
		return 0, f.explain("read", err)
	}
	within := p[:max(0, min(int64(len(p)), f.info.Size-offset))]
	if offset < int64(len(f.start)) {
		n = copy(within, f.start[offset:])
	}
	for n < len(within) && err == nil {
		var more int
		more, err = f.readSome(within[n:], offset+int64(n))
		n += more
	}
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) checkRead(offset int64) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	switch {
	case f.closed:
		return fs.ErrClosed
	case offset < 0:
		return fs.ErrInvalid
	}
	return f.ctx.Err()
}

// readSome reads up to the end of one request.
func (f *file) readSome(p []byte, offset int64) (n int, err error) {
	s, found := f.take(offset)
	if found && offset < s.end {
		_, err = io.CopyN(io.Discard, s, offset-s.offset)
	} else {
		if found {
			_ = s.Close()
		} else if offset == int64(len(f.start)) {
			s.size = offset
		}
		s.size = max(int64(len(p)), leastRequest, min(growth*s.size, largestRequest))
		s.stream, err = f.stream(f.ctx, f.info.ETag, offset, min(s.size, f.info.Size-offset))
	}
	if err != nil {
		return 0, err
	}
	if n, err = io.ReadFull(s, p[:min(int64(len(p)), s.end-offset)]); err == nil {
		f.keep(s)
	}
	return n, err
}

// take returns the stream that stands nearest before an offset, if skipping to there is quicker than a request.
func (f *file) take(offset int64) (s sizedStream, found bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	best := -1
	for i, idle := range f.idle {
		if gap := offset - idle.offset; gap >= 0 && gap <= leastRequest && offset <= idle.end && (best < 0 || idle.offset > f.idle[best].offset) {
			best = i
		}
	}
	if best >= 0 {
		s = f.idle[best]
		f.idle = slices.Delete(f.idle, best, best+1)
	}
	return s, best >= 0
}

func (f *file) keep(s sizedStream) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.idle = append(f.idle, s); f.closed || len(f.idle) > mostStreams {
		_ = f.idle[0].Close()
		f.idle = f.idle[1:]
	}
}

func (f *file) Close() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, s := range f.idle {
		_ = s.Close()
	}
	f.closed, f.idle = true, nil
	return nil
}
