package csv

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
)

// Header returns what must stand above a file's bad records: the byte order mark of an encoded file,
// its sep= line, lines for SKIP_HEADER to drop, and its header.
func (f *format) Header(ctx context.Context, in *source.Input, memory int64) ([]byte, error) {
	l, err := layoutOf(in.File)
	if err != nil {
		return nil, err
	}
	f = f.of(&l)
	top := f.fillerLines(f.options.SkipHeader)
	if l.Announced != "" {
		top = slices.Concat([]byte("sep="+l.Announced), f.lineEnd(), f.fillerLines(max(0, f.options.SkipHeader-1)))
	}
	if l.HeaderStart == l.DataStart && f.encoding == nil {
		return top, nil
	}
	stream, err := in.Stream(ctx, headRead, memory)
	if err != nil {
		return nil, err
	}
	if f.encoding != nil {
		originals := f.originals(stream)
		line, err := originals.between(l.HeaderStart, l.DataStart)
		return slices.Concat(originals.mark, originals.encode(top), line), err
	}
	if _, err := io.CopyN(io.Discard, stream, l.HeaderStart); err != nil {
		return nil, err
	}
	return extend(top, stream, int(l.DataStart-l.HeaderStart))
}

// Footer returns what must stand below a file's bad records: lines for SKIP_FOOTER to drop.
func (f *format) Footer(ctx context.Context, in *source.Input, memory int64) ([]byte, error) {
	l, err := layoutOf(in.File)
	if err != nil || f.options.SkipFooter == 0 {
		return nil, err
	}
	f = f.of(&l)
	bottom := f.fillerLines(f.options.SkipFooter)
	if len(bottom) >= source.FooterLimit {
		bottom = bytes.Repeat(f.lineEnd(), f.options.SkipFooter)
	}
	if f.encoding == nil {
		return bottom, nil
	}
	stream, err := in.Stream(ctx, headRead, memory)
	if err != nil {
		return nil, err
	}
	return f.originals(stream).encode(bottom), nil
}

// fillerLines are not blank, since editors drop blank lines from the end of a file.
func (f *format) fillerLines(count int) []byte {
	return bytes.Repeat(append([]byte("SKIPPED"), f.lineEnd()...), count)
}

// lineEnd ends the lines that are added to saved records, and a last one that lacks its own.
func (f *format) lineEnd() []byte { return []byte(cmp.Or(f.options.LineSeparator, "\n")) }
