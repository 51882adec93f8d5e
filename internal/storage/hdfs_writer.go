package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"syscall"

	"github.com/colinmarc/hdfs/v2"
)

// sendBytes is how much of a file is handed to the client at a time.
const sendBytes = 256 << 10

func (h *hdfsStore) Create(ctx context.Context, location string, options CreateOptions) (Writer, error) {
	writer, err := h.create(ctx, location, options)
	if err != nil {
		return nil, explainHDFS("create", location, err)
	}
	return writer, nil
}

func (h *hdfsStore) create(ctx context.Context, location string, options CreateOptions) (*hdfsWriter, error) {
	upload, err := hdfsCall[*upload]{
		run:     func(s *session) (*upload, error) { return startUpload(s, hdfsPath(location), options) },
		mayPass: h.notTaken,
		discard: func(u *upload) { u.session.release() },
	}.on(ctx, h)
	if err != nil {
		return nil, err
	}
	source, pipe := io.Pipe()
	writer := &hdfsWriter{ctx: ctx, store: h, location: location, pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(writer.done)
		defer context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })()
		writer.err = upload.run(ctx, source)
		source.CloseWithError(writer.err)
	}()
	return writer, nil
}

// hdfsWriter feeds an upload through a pipe. So the caller can prepare more
// data while the last is sent, and can leave an upload that is stuck.
type hdfsWriter struct {
	ctx      context.Context
	store    *hdfsStore
	settled  bool // The file is whole, or has been given up.
	location string
	pipe     *io.PipeWriter
	done     chan struct{}
	err      error // The upload's outcome, once done is closed.
}

func (w *hdfsWriter) Write(p []byte) (n int, err error) {
	if err = w.ctx.Err(); err == nil {
		n, err = w.pipe.Write(p)
	}
	if err != nil {
		return n, explainHDFS("write", w.location, cmp.Or(w.ctx.Err(), err))
	}
	return n, nil
}

func (w *hdfsWriter) Close() error {
	err := w.finish()
	w.settled = w.settled || err == nil
	return explainHDFS("write", w.location, err)
}

func (w *hdfsWriter) Abort() {
	if !w.settled {
		w.settled = true
		w.pipe.CloseWithError(fs.ErrClosed)
		_ = w.store.removeTemp(w.ctx, w.location)
	}
}

func (w *hdfsWriter) finish() error {
	w.pipe.CloseWithError(w.ctx.Err())
	select {
	case <-w.done:
		return w.err
	case <-w.ctx.Done():
		return w.ctx.Err()
	}
}

// upload is a new file on its way to the DataNodes.
type upload struct {
	session   *session
	name      string
	file      *hdfs.FileWriter
	blockSize int64
	durable   bool
}

func startUpload(s *session, name string, options CreateOptions) (*upload, error) {
	blockSize := s.blockSize(cmp.Or(options.BlockSize, s.defaults.BlockSize))
	var file *hdfs.FileWriter
	err := s.withFolders(name, func() (err error) {
		file, err = s.client.CreateFile(name, cmp.Or(s.replication, s.defaults.Replication), blockSize, s.mode(0o666))
		return err
	})
	if err != nil {
		return nil, err
	}
	return &upload{session: s.hold(), name: name, file: file, blockSize: blockSize, durable: options.Durable}, nil
}

// withFolders makes a call that needs the folder of name, which cleanup may remove at any time.
func (s *session) withFolders(name string, call func() error) error {
	for attempt := 1; ; attempt++ {
		if err := call(); !errors.Is(err, fs.ErrNotExist) || attempt == createAttempts {
			return err
		}
		if err := s.client.MkdirAll(path.Dir(name), s.mode(0o777)); err != nil {
			return err
		}
	}
}

// run sends all of source and completes the file.
func (u *upload) run(ctx context.Context, source io.Reader) error {
	defer u.session.release()
	if err := u.refuseErasureCoding(); err != nil {
		return err
	}
	err := u.send(source)
	if err == nil {
		// The NameNode refuses until the DataNodes have told it of the last block.
		err = retry(ctx, u.session.dataNodeTimeout, hdfs.IsErrReplicating, u.file.Close)
	}
	if err == nil {
		return nil
	}
	// Close would pass off what was sent so far as the whole file.
	_ = u.file.Abandon()
	if noDataNode(err) && u.clusterIsFull() {
		return syscall.ENOSPC
	}
	return err
}

// refuseErasureCoding fails if the file has taken an erasure coding policy from
// its folder. The client would write plain copies where stripes belong.
func (u *upload) refuseErasureCoding() error {
	info, err := u.session.client.Stat(u.name)
	if err == nil && isErasureCoded(info) {
		return errErasureCoded
	}
	return err
}

// send never crosses the end of an HDFS block in one write, because a sync covers only the current block.
func (u *upload) send(source io.Reader) error {
	buffer := make([]byte, sendBytes)
	room := u.blockSize
	for {
		n, err := io.ReadFull(source, buffer[:min(sendBytes, room)])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		// An empty write would add a block that can never be completed.
		if n > 0 {
			if _, err := u.file.Write(buffer[:n]); err != nil {
				return err
			}
		}
		room -= int64(n)
		if u.durable && (last || room == 0) {
			if err := u.file.Sync(); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
		room = cmp.Or(room, u.blockSize)
	}
}

// clusterIsFull tells a lack of room from a lack of DataNodes, which the NameNode reports alike.
func (u *upload) clusterIsFull() bool {
	space, err := u.session.client.StatFs()
	return err == nil && space.Capacity > 0 && space.Remaining < uint64(u.blockSize)
}
