package source

import (
	"bufio"
	"errors"
	"io"
)

// The lines of SKIP_FOOTER must lie within the last FooterLimit bytes. A stream holds back that much, in FooterMemory.
const (
	FooterLimit  = 1 << 20
	FooterMemory = 2 * FooterLimit
)

// Footer is what SKIP_FOOTER drops from a text.
type Footer struct {
	Lines int
	// LastLines returns the offset of the last count lines of text, or -1 if no line end comes before them.
	LastLines func(text []byte, count int) int
}

// Size returns the length of the footer that tail ends with. whole says that nothing comes before tail.
func (f Footer) Size(tail []byte, whole bool) (int, error) {
	if len(tail) > FooterLimit {
		tail, whole = tail[len(tail)-FooterLimit:], false
	}
	start := f.LastLines(tail, f.Lines)
	if start < 0 && !whole {
		return 0, FormatErrorf(0, "the %s of SKIP_FOOTER would pass the limit of %d MiB; check it and LINE_SEPARATOR",
			Plural(f.Lines, "line"), FooterLimit>>20)
	}
	return len(tail) - max(start, 0), nil
}

// Drop returns a text less its footer.
func (f Footer) Drop(text io.Reader) io.Reader {
	if f.Lines == 0 {
		return text
	}
	return &footerCutter{footer: f, text: bufio.NewReaderSize(text, FooterMemory)}
}

// footerCutter stays more than FooterLimit behind its text until it sees the end.
type footerCutter struct {
	footer Footer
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
	if held, c.err = c.text.Peek(FooterMemory); !errors.Is(c.err, io.EOF) {
		c.free = max(0, len(held)-FooterLimit-1)
	} else if footer, err := c.footer.Size(held, true); err != nil {
		c.err = err
	} else {
		c.free = len(held) - footer
	}
}
