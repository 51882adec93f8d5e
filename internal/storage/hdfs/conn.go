package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const dialTimeout = 10 * time.Second

// Every network error matches the kind of server that it came from.
var (
	errNameNodeLost = errors.New("no answer from the NameNode")
	errDataNodeLost = errors.New("no answer from the DataNode")
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// watched returns a dial function whose connections fail after a silence of
// timeout, and are closed when life or the context of their dial ends.
func (dial dialFunc) watched(life context.Context, timeout time.Duration, lost error) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(life, cancel)
		release := func() { stop(); cancel() }
		conn, err := dial(ctx, network, address)
		if err != nil {
			release()
			return nil, fmt.Errorf("%w: %v", lost, err) //nolint:errorlint // See watchedConn.check.
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		return &watchedConn{Conn: conn, timeout: timeout, lost: lost, release: release}, nil
	}
}

// watchedConn renews its deadline for each read and write. One deadline for a
// whole call would miss the handshakes, and leave no time for a second replica.
type watchedConn struct {
	net.Conn
	timeout time.Duration
	lost    error
	release func()
}

func (c *watchedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.timeout)) // It fails only on a closed connection, as Read will.
	n, err := c.Conn.Read(p)
	return n, c.check(err)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.timeout))
	n, err := c.Conn.Write(p)
	return n, c.check(err)
}

// SetDeadline does nothing, so that the client cannot lift a deadline in force.
func (c *watchedConn) SetDeadline(time.Time) error { return nil }

// check closes a failed connection, which the client forgets to do, and keeps
// only the text of the cause. The client takes io.EOF for the end of a block
// and asks the same DataNode again without end; our callers would take a
// timeout for the end of their context.
func (c *watchedConn) check(err error) error {
	if err == nil {
		return nil
	}
	_ = c.Close()
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: %v closed the connection", c.lost, c.RemoteAddr())
	}
	return fmt.Errorf("%w: %v", c.lost, err) //nolint:errorlint // As above.
}

func (c *watchedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
