package source

import (
	"context"
	"io"
	"math"
)

// Cursor reads a file as it is stored, from some offset on.
type Cursor struct {
	// At is the offset of the next read.
	At int64
	// Reads stop just past Goal, and grow from there, so that a small chunk costs a small read.
	Goal int64
	// GiveUp is the offset at which reading fails with ErrUnproven.
	GiveUp int64
	// Progress, if set, is told of the bytes read up to Goal.
	Progress func(bytes int64)

	ctx context.Context
	in  *Input
	// err is the last failure, to tell those of storage from those of a decompressor.
	err error
}

// Cursor returns a cursor at the start of the file, whose goal is its end.
func (in *Input) Cursor(ctx context.Context) *Cursor {
	return &Cursor{ctx: ctx, in: in, Goal: in.File.Size, GiveUp: math.MaxInt64}
}

func (c *Cursor) Read(p []byte) (n int, err error) {
	const overshoot = 512
	if c.At >= c.in.File.Size {
		return 0, io.EOF
	}
	if c.err = c.ctx.Err(); c.err == nil && c.At >= c.GiveUp {
		c.err = ErrUnproven
	}
	if c.err != nil {
		return 0, c.err
	}
	p = p[:min(int64(len(p)), c.in.File.Size-c.At, max(c.Goal-c.At, c.At-c.Goal)+overshoot)]
	if n, err = c.in.ReadAt(p, c.At); n < len(p) {
		c.err = err
	}
	if counted := min(int64(n), c.Goal-c.At); counted > 0 && c.Progress != nil {
		c.Progress(counted)
	}
	c.At += int64(n)
	return n, c.err
}
