package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// cluster makes calls to the NameNodes of one cluster, and repeats those that it safely can.
type cluster struct {
	sessions     *sessions
	dataNodes    *dataNodes
	retryTimeout time.Duration
}

// call is some work in a session.
type call[T any] struct {
	run func(*session) (T, error)
	// mayPass picks the errors that are worth another try.
	mayPass func(error) bool
	// discard, if set, frees a result that came after the caller had left.
	discard func(T)
}

func (work call[T]) on(ctx context.Context, c *cluster) (result T, err error) {
	err = storage.Retry(ctx, c.retryTimeout, work.mayPass, func() (err error) {
		result, err = await(ctx, func() (T, error) { return use(c.sessions, work.run) }, work.discard)
		return err
	})
	return result, err
}

// do runs work that has no result.
func (c *cluster) do(ctx context.Context, mayPass func(error) bool, run func(*session) error) error {
	work := call[struct{}]{mayPass: mayPass, run: func(s *session) (struct{}, error) { return struct{}{}, run(s) }}
	_, err := work.on(ctx, c)
	return err
}

// notTaken picks errors after which any call may be repeated, since it had no
// effect. A cluster that has never answered is more likely a wrong address.
func (c *cluster) notTaken(err error) bool {
	return notReady(err) || c.sessions.reached.Load() && noNameNode(err) && failure.ClassOf(err) == failure.Transient
}

// notAnswered also picks lost replies, for calls that do no harm when made twice.
func (c *cluster) notAnswered(err error) bool {
	return c.notTaken(err) || c.replyLost(err)
}

// replyLost picks errors after which a call may or may not have had its effect.
func (c *cluster) replyLost(err error) bool {
	return c.sessions.reached.Load() && errors.Is(err, errNameNodeLost)
}

func (c *cluster) stat(ctx context.Context, location string) (fs.FileInfo, error) {
	return call[fs.FileInfo]{
		run:     func(s *session) (fs.FileInfo, error) { return s.client.Stat(pathOf(location)) },
		mayPass: c.notAnswered,
	}.on(ctx, c)
}

func (c *cluster) remove(ctx context.Context, location string, remove func(*gohdfs.Client, string) error) error {
	err := c.do(ctx, c.notAnswered, func(s *session) error { return remove(s.client, pathOf(location)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return explain("remove", location, err)
}

// cleanupContext gives work that must follow a call some time, even after the call's ctx has ended.
func (c *cluster) cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), c.retryTimeout)
}

// discard removes a file of ours, even after ctx has ended.
func (c *cluster) discard(ctx context.Context, location string) error {
	ctx, cancel := c.cleanupContext(ctx)
	defer cancel()
	return c.remove(ctx, location, (*gohdfs.Client).Remove)
}
