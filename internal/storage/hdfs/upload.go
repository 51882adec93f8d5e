package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"syscall"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/carbonload/carbonload/internal/storage"
)

// sendBytes is how much of a file is handed to the client at a time.
const sendBytes = 256 << 10

// upload is a new file on its way to the DataNodes.
type upload struct {
	session   *session
	name      string
	file      *gohdfs.FileWriter
	blocks    *blockChain
	blockSize int64
	durable   bool
}

func startUpload(s *session, nodes *dataNodes, name string, options storage.CreateOptions) (*upload, error) {
	blockSize := s.blockSize(cmp.Or(options.BlockSize, s.defaults.BlockSize))
	var file *gohdfs.FileWriter
	err := s.withFolders(name, func() (err error) {
		file, err = s.client.CreateFile(name, cmp.Or(s.replication, s.defaults.Replication), blockSize, s.mode(0o666))
		return err
	})
	if err != nil {
		return nil, err
	}
	blocks := newBlockChain(s, nodes, name, file)
	return &upload{session: s.hold(), name: name, file: file, blocks: blocks, blockSize: blockSize, durable: options.Durable}, nil
}

// run sends all of source and completes the file.
func (u *upload) run(ctx context.Context, source io.Reader) error {
	defer u.session.release()
	if err := u.refuseErasureCoding(); err != nil {
		return err
	}
	err := u.send(ctx, source)
	if err == nil {
		err = u.blocks.complete(ctx)
	}
	if err == nil {
		return nil
	}
	// The file stays open, so that what was sent so far cannot pass for the whole.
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

// send never crosses the end of an HDFS block in one write: a sync covers only the current
// block, and the client must not start the next by itself.
func (u *upload) send(ctx context.Context, source io.Reader) error {
	buffer := make([]byte, sendBytes)
	room := u.blockSize
	for {
		n, err := io.ReadFull(source, buffer[:min(sendBytes, room)])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		// A block with nothing in it could never be completed.
		if n > 0 && room == u.blockSize {
			if err := u.blocks.startNext(ctx); err != nil {
				return err
			}
		}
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
