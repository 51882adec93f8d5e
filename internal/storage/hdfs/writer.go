package hdfs

import (
	"cmp"
	"context"
	"io"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// Create implements storage.Store.
func (s *Store) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	c := s.clusterOf(location)
	file, err := c.create(ctx, location, options)
	if err != nil {
		return nil, c.explainCreate(location, err)
	}
	return file, nil
}

func (c *cluster) create(ctx context.Context, location string, options storage.CreateOptions) (*writer, error) {
	upload, err := call[*upload]{
		run:     func(s *session) (*upload, error) { return startUpload(s, c.dataNodes, pathOf(location), options) },
		mayPass: c.notTaken,
		discard: func(u *upload) { u.session.release() },
	}.on(ctx, c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	source, pipe := io.Pipe()
	w := &writer{ctx: ctx, cancel: cancel, cluster: c, location: location, id: upload.blocks.fileID, pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		defer context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })()
		w.err = failure.Catch(func() error { return upload.run(ctx, source) })
		source.CloseWithError(w.err)
	}()
	return w, nil
}

// explainCreate marks only a lost reply as retryable: create has already waited out the rest.
func (c *cluster) explainCreate(location string, cause error) error {
	err := explain("create", location, cause)
	if c.replyLost(cause) {
		return storage.Retryable(err)
	}
	return err
}

// explainUpload marks the failure of a server as retryable.
func (c *cluster) explainUpload(action, location string, cause error) error {
	err := explain(action, location, cause)
	if gohdfs.IsErrWritePipelineFailed(cause) || noDataNode(cause) || c.notAnswered(cause) {
		return storage.Retryable(err)
	}
	return err
}

// writer feeds an upload through a pipe. So the caller can prepare more
// data while the last is sent, and can leave an upload that is stuck.
type writer struct {
	ctx            context.Context
	cancel         context.CancelFunc
	cluster        *cluster
	location       string
	id             uint64
	pipe           *io.PipeWriter
	whole, aborted bool
	done           chan struct{}
	err            error // The upload's outcome, once done is closed.
}

func (w *writer) Write(p []byte) (n int, err error) {
	if err = w.ctx.Err(); err == nil {
		n, err = w.pipe.Write(p)
	}
	if err != nil {
		return n, w.cluster.explainUpload("write", w.location, cmp.Or(w.ctx.Err(), err))
	}
	return n, nil
}

func (w *writer) Close() error {
	return w.cluster.explainUpload("write", w.location, w.finish())
}

func (w *writer) finish() error {
	if w.whole {
		return nil
	}
	defer w.cancel()
	w.pipe.CloseWithError(w.ctx.Err())
	select {
	case <-w.done:
	case <-w.ctx.Done():
	}
	err := w.ctx.Err()
	if err == nil {
		err = w.err
	}
	w.whole = err == nil
	return err
}

func (w *writer) Abort() {
	if !w.whole && !w.aborted {
		w.aborted = true
		w.cancel()
		_ = w.cluster.discard(w.ctx, w.location)
	}
}
