package json

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/carbonload/carbonload/internal/source"
)

// This file applies ENCODING, SKIP_HEADER and SKIP_FOOTER. A file that any of them changes is read as a stream.

func (f *format) dropsLines() bool { return f.options.SkipHeader > 0 || f.options.SkipFooter > 0 }

// decode returns a file's text as UTF-8.
func (f *format) decode(stream io.Reader, l *layout) io.Reader {
	if !l.Transcoded {
		return stream
	}
	unmarked := transform.Transformer(transform.Nop)
	if f.encoding != nil {
		unmarked = f.encoding.NewDecoder()
	}
	return transform.NewReader(bufio.NewReaderSize(stream, source.StreamBuffer), unicode.BOMOverride(unmarked))
}

// dropLines returns a text less the lines of SKIP_HEADER and SKIP_FOOTER.
func (f *format) dropLines(text io.Reader) io.Reader {
	text = source.Footer{Lines: f.options.SkipFooter, LastLines: lastLines}.Drop(text)
	if f.options.SkipHeader == 0 {
		return text
	}
	return &headerCutter{text: text, lines: f.options.SkipHeader}
}

func (f *format) footerMemory() int64 {
	if f.options.SkipFooter == 0 {
		return 0
	}
	return source.FooterMemory
}

func lastLines(text []byte, count int) int {
	end := len(bytes.TrimSuffix(text, newline))
	for range count {
		if end = bytes.LastIndexByte(text[:end], '\n'); end < 0 {
			return -1
		}
	}
	return end + 1
}

// headerCutter drops the first lines of a text.
type headerCutter struct {
	text  io.Reader
	lines int
}

func (c *headerCutter) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	for c.lines > 0 {
		rest := p[:n]
		for found := true; found && c.lines > 0; {
			if _, rest, found = bytes.Cut(rest, newline); found {
				c.lines--
			}
		}
		if len(rest) > 0 || err != nil {
			return copy(p, rest), err
		}
		n, err = c.text.Read(p)
	}
	return n, err
}

// Header implements source.Format. Bad records are saved in UTF-8, so under ENCODING a byte order mark must say that.
func (f *format) Header(context.Context, *source.Input, int64) ([]byte, error) {
	top := fillerLines(f.options.SkipHeader)
	if f.encoding != nil {
		top = slices.Concat([]byte(byteOrderMark), top)
	}
	return top, nil
}

// Footer implements source.Footed.
func (f *format) Footer(context.Context, *source.Input, int64) ([]byte, error) {
	if bottom := fillerLines(f.options.SkipFooter); len(bottom) < source.FooterLimit {
		return bottom, nil
	}
	return bytes.Repeat(newline, f.options.SkipFooter), nil
}

// fillerLines are not blank, since editors drop blank lines from the end of a file.
func fillerLines(count int) []byte { return bytes.Repeat([]byte("SKIPPED\n"), count) }
