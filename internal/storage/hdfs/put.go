package hdfs

import (
	"context"
	"errors"
	"io/fs"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// PutIfAbsent implements storage.Store by a rename that does not overwrite.
// The NameNode does that atomically, and other Delta writers commit the same way.
func (s *Store) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	c := s.clusterOf(location)
	return storage.RetryPut(ctx, c.retryTimeout, location, func() error { return c.putOnce(ctx, location, data) })
}

func (c *cluster) putOnce(ctx context.Context, location string, data []byte) error {
	temp := storage.TempBeside(location)
	id, err := c.writeTemp(ctx, temp, location, data)
	if err != nil {
		return storage.NoEffect(err)
	}
	cause := c.do(ctx, c.notTaken, func(s *session) error { return renameIfAbsent(s.client, pathOf(temp), pathOf(location)) })
	if cause == nil {
		return nil
	}
	err = explain("create", location, cause)
	// A rename that got no answer may still be on its way. Once its source is gone it cannot happen any more.
	lookErr := c.discard(ctx, temp)
	if class, _ := exception(cause); class != "" {
		return storage.NoEffect(err)
	}
	var found fs.FileInfo
	if lookErr == nil {
		ctx, cancel := c.cleanupContext(ctx)
		defer cancel()
		found, lookErr = c.stat(ctx, location)
	}
	switch {
	case errors.Is(lookErr, fs.ErrNotExist):
		return storage.NoEffect(storage.Retryable(err))
	case lookErr != nil:
		return failure.UnknownOutcome.Errorf("%w; the file may yet appear", err)
	case statusOf(found).GetFileId() != id:
		return storage.NoEffect(explain("create", location, fs.ErrExist))
	default:
		return nil
	}
}

// writeTemp writes the durable file that is to become location, and returns its id, which a rename keeps.
func (c *cluster) writeTemp(ctx context.Context, temp, location string, data []byte) (id uint64, err error) {
	file, err := c.create(ctx, temp, storage.CreateOptions{Durable: true, BlockSize: int64(len(data))})
	if err != nil {
		if c.replyLost(err) {
			_ = c.discard(ctx, temp) // At worst, a hidden file stays.
		}
		return 0, c.explainCreate(location, err)
	}
	defer file.Abort()
	_, _ = file.pipe.Write(data) // finish has the error.
	return file.id, c.explainUpload("create", location, file.finish())
}
