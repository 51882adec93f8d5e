package csv

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Inspect learns a file's layout.
func (f *format) Inspect(ctx context.Context, in *source.Input, memory int64) (found source.Inspection, err error) {
	if _, err := f.rules.NewPacker(f.dialects[0], in.Columns, nil); err != nil {
		return found, failure.Usage.Mark(err)
	}
	stream, err := in.Stream(ctx, headRead, memory)
	if err != nil {
		return found, err
	}
	h, err := f.readHead(in, stream)
	if err != nil {
		return found, err
	}
	found.Layout, found.Warnings, err = f.findLayout(h, namesRead(in.Columns))
	found.DecoderMemory = f.decompressors() * stream.Memory()
	if in.File.Compressed() || f.encoding != nil {
		found.Access = source.Sequential
	}
	return found, err
}

// readHead reads the first bytes of a file, and refuses one that is plainly not text.
func (f *format) readHead(in *source.Input, stream io.Reader) (*head, error) {
	raw := &head{input: stream}
	raw.grow()
	h := raw
	if f.encoding != nil {
		h = &head{input: f.decode(io.MultiReader(bytes.NewReader(raw.text), stream), headRead)}
		h.grow()
	}
	if err := cmp.Or(raw.failure(), h.failure()); err != nil {
		return nil, err
	}
	advice := cmp.Or(source.NotText(in.File, raw.text), f.encodingAdvice(h.text))
	if advice == "" && !f.excusesBinary(in.Columns, h.text) && source.LooksBinary(raw.text) {
		advice = "it starts with binary data; if it is compressed, unpack it or give it its codec's extension, and if it is UTF-16, set ENCODING"
	}
	if advice != "" {
		return nil, source.FormatErrorf(0, "the file is not CSV text: %s", advice)
	}
	return h, nil
}

// excusesBinary reports whether a file that starts with this text need not be refused for looking binary.
func (f *format) excusesBinary(columns []source.Column, text []byte) bool {
	switch {
	case f.options.Header: // it is refused unless it has one
		return true
	case bytes.HasPrefix(text, []byte{0}): // as Hadoop's compressed blocks do
		return false
	}
	// Any bytes may stand in another encoding, in a field that is not loaded, and in a BINARY one.
	return f.encoding != nil || len(f.options.FileHeader) > len(namesRead(columns)) ||
		slices.ContainsFunc(columns, func(c source.Column) bool { return c.Type.Kind == schema.Binary && f.options.BinaryDecoder == "" })
}

// namesRead returns the columns that a file must hold.
func namesRead(columns []source.Column) (names []string) {
	for _, column := range columns {
		if column.Constant == nil {
			names = append(names, column.Name)
		}
	}
	return names
}

func (f *format) findLayout(h *head, needed []string) (l layout, notes []string, err error) {
	l.Delimiter = f.dialects[0].Delimiter()
	if bytes.HasPrefix(h.text, []byte(utf8Mark)) {
		l.HeaderStart, l.DataStart = int64(len(utf8Mark)), int64(len(utf8Mark))
	}
	names := f.options.FileHeader
	if f.options.Header {
		if names, notes, err = f.findHeader(h, &l, needed); err != nil {
			return l, nil, err
		}
	}
	if len(names) == 0 {
		names = needed
	}
	extra, err := l.place(needed, names)
	if err != nil && f.options.Header {
		return l, nil, source.FormatErrorf(l.DataLine, "the header %v", err)
	} else if err != nil {
		return l, nil, failure.Usage.Errorf("FILEHEADER %w", err)
	}
	if len(extra) > 0 {
		notes = append(notes, source.ExtraColumnsWarning(extra))
	}
	if l.TrailingDelimiter = f.hasTrailingDelimiters(h, l); l.TrailingDelimiter {
		notes = append(notes, "ignoring the delimiter at the end of each record")
	}
	return l, notes, h.failure()
}

// hasTrailingDelimiters reports whether every one of a file's first records has one empty field too many.
// Only such a habit is excused: in a lone record, the surplus may come from a delimiter in a value.
func (f *format) hasTrailingDelimiters(h *head, l layout) (found bool) {
	scanner := f.scanHead(h, l.DataStart, f.dialectOf(l.Delimiter))
	defer scanner.Close()
	for record := scanner.Next(); record != nil && record.Line < headerLines; record = scanner.Next() {
		if record.IsComment() || record.IsBlank() {
			continue
		}
		if fields := l.Fields; record.Len() != fields+1 || !endsInDelimiter(record) {
			return false
		}
		found = true
	}
	return found
}
