package csv

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/carbonload/carbonload/internal/source"
)

// The lines of SKIP_FOOTER must lie within the last footerLimit bytes. A stream holds back that much, in footerMemory.
const (
	footerLimit  = 1 << 20
	footerMemory = 2 * footerLimit
)

// footerSize returns the length of the footer that tail ends with. whole says that nothing comes before tail.
func (f *format) footerSize(tail []byte, whole bool) (int, error) {
	if len(tail) > footerLimit {
		tail, whole = tail[len(tail)-footerLimit:], false
	}
	start := f.lines().LastLines(tail, f.options.SkipFooter)
	if start < 0 && !whole {
		return 0, source.FormatErrorf(0, "the %s of SKIP_FOOTER would pass the limit of %d MiB; check it and LINE_SEPARATOR",
			source.Plural(f.options.SkipFooter, "line"), footerLimit>>20)
	}
	return len(tail) - max(start, 0), nil
}

// measureFooter returns the length of the footer of a file that can be read from anywhere.
func (f *format) measureFooter(ctx context.Context, in *source.Input) (int64, error) {
	for size := headRead; ; size *= 16 {
		stored := in.Cursor(ctx)
		stored.At = max(0, in.File.Size-int64(size))
		whole := stored.At == 0
		tail, err := extend(nil, stored, size)
		if err != nil {
			return 0, err
		}
		if footer, err := f.footerSize(tail, whole); err == nil || size >= footerLimit {
			return int64(footer), err
		}
	}
}

// withoutFooter returns a stream's text less the lines of SKIP_FOOTER.
func (f *format) withoutFooter(text io.Reader) io.Reader {
	if f.options.SkipFooter == 0 {
		return text
	}
	return &footerCutter{format: f, text: bufio.NewReaderSize(text, footerMemory)}
}

// footerCutter stays more than footerLimit behind its text until it sees the end.
type footerCutter struct {
	format *format
	text   *bufio.Reader
	free   int   // the buffered bytes that are known to lie above the footer
	err    error // what follows them
}

func (c *footerCutter) Read(p []byte) (int, error) {
	if c.free == 0 && c.err == nil {
		c.fill()
	}
	if c.free == 0 {
		return 0, c.err
	}
	n, err := c.text.Read(p[:min(len(p), c.free)])
	c.free -= n
	return n, err
}

func (c *footerCutter) fill() {
	var held []byte
	if held, c.err = c.text.Peek(footerMemory); !errors.Is(c.err, io.EOF) {
		c.free = max(0, len(held)-footerLimit-1)
	} else if footer, err := c.format.footerSize(held, true); err != nil {
		c.err = err
	} else {
		c.free = len(held) - footer
	}
}
