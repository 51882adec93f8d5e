package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/failure"
)

// defaultPatience is how long a call waits for a server to restart or fail over.
const defaultPatience = 20 * time.Second

// hdfsStore is the Store for one HDFS cluster.
type hdfsStore struct {
	sessions *sessions
	patience time.Duration
}

// hdfsCall is a piece of work in a session.
type hdfsCall[T any] struct {
	run func(*session) (T, error)
	// mayPass picks the errors that are worth another try.
	mayPass func(error) bool
	// discard, if set, frees a result that came after the caller had left.
	discard func(T)
}

func (c hdfsCall[T]) on(ctx context.Context, store *hdfsStore) (result T, err error) {
	err = retry(ctx, store.patience, c.mayPass, func() (err error) {
		result, err = await(ctx, func() (T, error) { return use(store.sessions, c.run) }, c.discard)
		return err
	})
	return result, err
}

// do runs work that has no result.
func (h *hdfsStore) do(ctx context.Context, mayPass func(error) bool, run func(*session) error) error {
	call := hdfsCall[struct{}]{mayPass: mayPass, run: func(s *session) (struct{}, error) { return struct{}{}, run(s) }}
	_, err := call.on(ctx, h)
	return err
}

// notTaken picks errors after which any call may be repeated, since it had no
// effect. A cluster that has never answered is more likely a wrong address.
func (h *hdfsStore) notTaken(err error) bool {
	return notReady(err) || h.sessions.reached.Load() && noNameNode(err) && failure.ClassOf(err) == failure.Transient
}

// notAnswered also picks lost replies, for calls that do no harm when made twice.
func (h *hdfsStore) notAnswered(err error) bool {
	return h.notTaken(err) || h.replyLost(err)
}

// replyLost picks errors after which a call may or may not have had its effect.
func (h *hdfsStore) replyLost(err error) bool {
	return h.sessions.reached.Load() && errors.Is(err, errNameNodeLost)
}

func hdfsPath(location string) string {
	_, name := splitHDFS(location)
	return name
}

func (h *hdfsStore) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	temp, err := h.writeTemp(ctx, location, data)
	if err != nil {
		return NoEffect(explainHDFS("create", location, err))
	}
	err = h.do(ctx, h.notTaken, func(s *session) error {
		return renameIfAbsent(s.client, hdfsPath(temp), hdfsPath(location))
	})
	if err == nil {
		return nil
	}
	// A rename that got no answer may still be on its way. Once its source is
	// gone it cannot happen any more, and the caller can trust what it reads back.
	removeErr := h.removeTemp(ctx, temp)
	if class, _ := exception(err); class != "" {
		return NoEffect(explainHDFS("create", location, err))
	}
	if removeErr != nil {
		return failure.UnknownOutcome.Errorf("%w; the file may yet appear", explainHDFS("create", location, err))
	}
	return explainHDFS("create", location, err)
}

// writeTemp writes a durable file beside location, and starts afresh if a server fails meanwhile.
func (h *hdfsStore) writeTemp(ctx context.Context, location string, data []byte) (temp string, err error) {
	mayPass := func(err error) bool {
		return hdfs.IsErrWritePipelineFailed(err) || noDataNode(err) || h.notAnswered(err)
	}
	err = retry(ctx, h.patience, mayPass, func() error {
		temp = TempBeside(location)
		file, err := h.create(ctx, temp, CreateOptions{Durable: true, BlockSize: int64(len(data))})
		if err == nil {
			_, _ = file.pipe.Write(data) // finish has the error.
			err = file.finish()
		}
		if err != nil && (file != nil || h.replyLost(err)) {
			_ = h.removeTemp(ctx, temp) // At worst, a hidden file stays.
		}
		return err
	})
	return temp, err
}

// removeTemp tidies up even after ctx has ended.
func (h *hdfsStore) removeTemp(ctx context.Context, temp string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.patience)
	defer cancel()
	return h.Remove(ctx, temp)
}

func (h *hdfsStore) Stat(ctx context.Context, location string) (Info, error) {
	info, err := hdfsCall[fs.FileInfo]{
		run:     func(s *session) (fs.FileInfo, error) { return s.client.Stat(hdfsPath(location)) },
		mayPass: h.notAnswered,
	}.on(ctx, h)
	if err != nil {
		return Info{}, explainHDFS("look up", location, err)
	}
	return hdfsInfo(info), nil
}

func hdfsStatus(info fs.FileInfo) *hdfs.FileStatus {
	status, _ := info.Sys().(*hdfs.FileStatus)
	return status
}

func isErasureCoded(info fs.FileInfo) bool {
	return hdfsStatus(info).GetEcPolicy() != nil
}

func hdfsInfo(info fs.FileInfo) Info {
	blockSize := int64(hdfsStatus(info).GetBlocksize())
	return Info{Size: info.Size(), ModTime: info.ModTime(), IsDir: info.IsDir(), BlockSize: blockSize}
}

func (h *hdfsStore) List(ctx context.Context, location string) ([]Entry, error) {
	entries, err := hdfsCall[[]Entry]{
		run:     func(s *session) ([]Entry, error) { return listFolder(s.client, hdfsPath(location)) },
		mayPass: h.notAnswered,
	}.on(ctx, h)
	return entries, explainHDFS("list", location, err)
}

func listFolder(client *hdfs.Client, name string) ([]Entry, error) {
	folder, err := client.Open(name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if !folder.Stat().IsDir() {
		return nil, syscall.ENOTDIR
	}
	found, err := folder.Readdir(0)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(found))
	for i, info := range found {
		entries[i] = Entry{Name: info.Name(), IsDir: info.IsDir(), IsLink: info.Mode()&fs.ModeSymlink != 0}
	}
	// The NameNode compares signed bytes, which puts non-ASCII names first.
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

func (h *hdfsStore) Remove(ctx context.Context, location string) error {
	return h.remove(ctx, location, (*hdfs.Client).Remove)
}

func (h *hdfsStore) RemoveAll(ctx context.Context, location string) error {
	return h.remove(ctx, location, (*hdfs.Client).RemoveAll)
}

func (h *hdfsStore) remove(ctx context.Context, location string, remove func(*hdfs.Client, string) error) error {
	err := h.do(ctx, h.notAnswered, func(s *session) error { return remove(s.client, hdfsPath(location)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return explainHDFS("remove", location, err)
}

func (h *hdfsStore) Capabilities(string) Capabilities {
	return Capabilities{Remote: true, BlockSizes: true}
}

func (h *hdfsStore) Resolve(_ context.Context, location string) (string, error) {
	resolved, err := resolve(Join(location))
	return resolved, explain("look up", location, err)
}

func (h *hdfsStore) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	return OpenRange(ctx, h, location, offset, length)
}

func (h *hdfsStore) Rename(ctx context.Context, from, to string) error {
	info, err := h.Stat(ctx, from)
	if err != nil {
		return err
	}
	if err = syscall.EISDIR; !info.IsDir {
		err = h.do(ctx, h.notTaken, func(s *session) error {
			return s.withFolders(hdfsPath(to), func() error { return s.client.Rename(hdfsPath(from), hdfsPath(to)) })
		})
	}
	return explainHDFS(fmt.Sprintf("move %q to", from), to, err)
}
