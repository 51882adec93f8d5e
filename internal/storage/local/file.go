package local

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/carbonload/carbonload/internal/storage"
)

// writebackBytes is how much of a durable file gathers before it is sent on its way to disk.
const writebackBytes = 8 << 20

type reader struct {
	ctx  context.Context
	file *os.File
	info storage.Info
}

func (f *reader) Info() storage.Info { return f.info }

func (f *reader) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, explain("read", f.file.Name(), err)
	}
	n, err := f.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, explain("read", f.file.Name(), err)
}

func (f *reader) Close() error {
	return explain("close", f.file.Name(), f.file.Close())
}

type writer struct {
	ctx     context.Context
	file    *os.File
	durable bool
	written int64
	sent    int64 // Write-back has been started up to here.
	settled bool  // The file is whole, or has been given up.
	err     error // The first failure; the file can never be whole after it.
}

func (w *writer) Write(p []byte) (n int, err error) {
	if w.err == nil {
		w.err = w.ctx.Err()
	}
	if w.err == nil {
		n, w.err = w.file.Write(p)
		w.written += int64(n)
	}
	// Only whole stretches are sent, so that no page is written twice.
	if end := w.written - w.written%writebackBytes; w.durable && end > w.sent {
		startWriteback(w.file, w.sent, end-w.sent)
		w.sent = end
	}
	return n, explain("write", w.file.Name(), w.err)
}

func (w *writer) Close() error {
	err := w.err
	if err == nil {
		err = w.ctx.Err()
	}
	if err == nil && w.durable {
		err = w.file.Sync()
	}
	if closeErr := w.file.Close(); err == nil {
		err = closeErr
	}
	if err == nil && w.durable {
		err = syncName(w.file.Name())
	}
	w.settled = w.settled || err == nil
	return explain("write", w.file.Name(), err)
}

func (w *writer) Abort() {
	if !w.settled {
		w.settled = true
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}
