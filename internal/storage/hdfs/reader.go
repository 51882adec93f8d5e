package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"syscall"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// windowBytes is how much a stream reads at a time.
	windowBytes = 128 << 10
	// maxIdleStreams bounds what a file keeps between reads: each stream has a
	// window here and a thread on a DataNode.
	maxIdleStreams = 8
)

var (
	errFileChanged    = errors.New("the file was changed or replaced while it was being read")
	errFileUnfinished = errors.New("the file is still being written; wait for its writer to close it, " +
		"or, if that has died, run: hdfs debug recoverLease -path FILE")
)

// ReadRange implements storage.Store.
func (s *Store) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	return storage.OpenRange(ctx, s, location, offset, length)
}

// Open implements storage.Store.
func (s *Store) Open(ctx context.Context, location string) (storage.File, error) {
	c := s.clusterOf(location)
	first, err := c.openStream(ctx, location, c.notAnswered)
	if err != nil {
		return nil, explain("open", location, err)
	}
	return &reader{ctx: ctx, cluster: c, location: location, stat: first.reader.Stat(), idle: []*stream{first}}, nil
}

func (c *cluster) openStream(ctx context.Context, location string, mayPass func(error) bool) (*stream, error) {
	return call[*stream]{
		run:     func(s *session) (*stream, error) { return newStream(s, pathOf(location)) },
		mayPass: mayPass,
		discard: (*stream).close,
	}.on(ctx, c)
}

// reader makes a true io.ReaderAt out of the client's readers, which have a
// position. Each call takes a stream to itself, if possible the one that an
// earlier call left at the right place and still connected.
type reader struct {
	ctx      context.Context
	cluster  *cluster
	location string
	stat     fs.FileInfo

	mu     sync.Mutex
	idle   []*stream // The longest unused comes first.
	closed bool
}

func (f *reader) Info() storage.Info { return infoOf(f.stat) }

func (f *reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, storage.Explain("read", f.location, errors.New("negative offset"))
	}
	wanted := p[:min(int64(len(p)), max(f.stat.Size()-offset, 0))]
	done := 0
	err := storage.Retry(f.ctx, f.cluster.retryTimeout, f.mayPass, func() error {
		n, err := f.read(wanted[done:], offset+int64(done))
		done += n
		return err
	})
	if err == nil && done < len(p) {
		return done, io.EOF
	}
	return done, explain("read", f.location, err)
}

// mayPass picks the errors that a new stream may not meet: it asks where the
// blocks are now, and gets fresh tokens for them.
func (f *reader) mayPass(err error) bool {
	return f.cluster.notAnswered(err) || errors.Is(err, errDataNodeLost) ||
		mentions(err, "no available datanodes") || mentions(err, "read failed: ")
}

func (f *reader) read(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil || len(p) == 0 {
		return 0, err
	}
	s, err := f.take(offset)
	if err != nil {
		return 0, err
	}
	done := s.copyTo(p, offset)
	for done < len(p) {
		next := offset + int64(done)
		fill := func() (*stream, error) { return s, s.fill(next) }
		// After an error the stream is closed, or will be when its read ends.
		if _, err := await(f.ctx, fill, (*stream).close); err != nil {
			return done, err
		}
		done += s.copyTo(p[done:], next)
	}
	f.keep(s)
	return done, nil
}

// take returns a stream for the caller's sole use.
func (f *reader) take(offset int64) (*stream, error) {
	if s, err := f.takeIdle(offset); s != nil || err != nil {
		return s, err
	}
	s, err := f.cluster.openStream(f.ctx, f.location, func(error) bool { return false })
	if err != nil {
		return nil, err
	}
	now := s.reader.Stat()
	if statusOf(now).GetFileId() != statusOf(f.stat).GetFileId() || now.Size() < f.stat.Size() {
		s.close()
		return nil, errFileChanged
	}
	return s, nil
}

// takeIdle returns nil if it is better to open a new stream than to move one that another reader may come back to.
func (f *reader) takeIdle(offset int64) (*stream, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, fs.ErrClosed
	}
	i := slices.IndexFunc(f.idle, func(s *stream) bool { return s.reaches(offset) })
	if i < 0 && len(f.idle) < maxIdleStreams {
		return nil, nil
	}
	i = max(i, 0)
	s := f.idle[i]
	f.idle = slices.Delete(f.idle, i, i+1)
	return s, nil
}

func (f *reader) keep(s *stream) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.idle = append(f.idle, s)
	if f.closed || len(f.idle) > maxIdleStreams {
		f.idle[0].close()
		f.idle = slices.Delete(f.idle, 0, 1)
	}
}

func (f *reader) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.idle {
		s.close()
	}
	f.idle, f.closed = nil, true
	return nil
}

// stream is one reader and the last bytes that it read. It reads into its own
// window, never into a caller's buffer, so that a caller can leave a stuck read.
type stream struct {
	session *session
	reader  *gohdfs.FileReader
	window  []byte
	end     int64 // Where the window ends and the reader stands.
}

func newStream(s *session, name string) (*stream, error) {
	reader, err := s.client.Open(name)
	if err != nil {
		return nil, err
	}
	if reader.Stat().IsDir() {
		return nil, syscall.EISDIR
	}
	if isErasureCoded(reader.Stat()) {
		return nil, errErasureCoded
	}
	// An empty read fetches the list of blocks, which is when HDFS checks the permission.
	if _, err := reader.Read(nil); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// The size of an open file leaves out its last block, whose rows would be lost without a word.
	if _, err := reader.Seek(reader.Stat().Size()+1, io.SeekStart); err == nil {
		return nil, errFileUnfinished
	}
	return &stream{session: s.hold(), reader: reader}, nil
}

func (s *stream) start() int64 { return s.end - int64(len(s.window)) }

// reaches reports whether the stream gets to offset without giving up a connection.
func (s *stream) reaches(offset int64) bool {
	return len(s.window) == 0 || s.start() <= offset && offset < s.end+windowBytes
}

// copyTo copies as much as the window has from offset on.
func (s *stream) copyTo(p []byte, offset int64) int {
	if offset < s.start() || offset >= s.end {
		return 0
	}
	return copy(p, s.window[offset-s.start():])
}

// fill moves the window to offset, or on towards it if it is near. It closes the stream if it fails.
func (s *stream) fill(offset int64) (err error) {
	if offset < s.end || offset >= s.end+windowBytes {
		err = s.seek(offset)
	}
	if err == nil {
		size := int(min(windowBytes, s.reader.Stat().Size()-s.end))
		s.window = slices.Grow(s.window[:0], size)[:size]
		s.end += int64(size)
		_, err = io.ReadFull(s.reader, s.window)
	}
	if err != nil {
		s.close()
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// seek goes by way of the start of the file, which drops the connection. The
// client's Seek mixes up offsets in the file and in the block, and may
// otherwise stay in the wrong block and return its bytes with no error.
func (s *stream) seek(offset int64) (err error) {
	if _, err = s.reader.Seek(0, io.SeekStart); err == nil {
		s.end, err = s.reader.Seek(offset, io.SeekStart)
	}
	return err
}

func (s *stream) close() {
	_ = s.reader.Close()
	s.session.release()
}
