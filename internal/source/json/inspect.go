package json

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/json/token"
	"github.com/carbonload/carbonload/pkg/row"
)

const (
	// Inspect learns from so many records, or from those that start in so many bytes.
	headRecords = 100
	headSize    = 1 << 20
	// peekSize is how much it takes to tell the kind of a file.
	peekSize = 4 << 10
)

// Inspect learns a file's layout by scanning its first records, and more until one has a column.
func (f *format) Inspect(ctx context.Context, in *source.Input, memory int64) (found source.Inspection, err error) {
	stream, err := in.Stream(ctx, peekSize, memory)
	if err != nil {
		return found, err
	}
	l, text, err := f.recognize(in.File, stream)
	if err != nil {
		return found, err
	}
	s := f.newScan(in, l, discard{})
	defer s.close()
	s.open(text, 0, int(min(memory/4, source.MaxRecordSize)))
	if err := s.readHead(); err != nil {
		return found, err
	}
	s.learnKeys(&l)
	found.Warnings = extraWarnings(l.Extra)
	if in.File.Compressed() || l.Array || l.Transcoded || f.dropsLines() || s.notLines {
		found.Access = source.Sequential
	}
	found.Layout, found.DecoderMemory = l, stream.Memory()+f.footerMemory()
	return found, nil
}

// recognize tells the encoding and the framing of a stream by its first bytes, and returns all its text.
func (f *format) recognize(file source.File, stream io.Reader) (l layout, text io.Reader, err error) {
	head, text, err := peek(stream)
	if err != nil {
		return l, nil, err
	}
	if advice := source.NotText(file, head); advice != "" {
		return l, nil, source.FormatErrorf(0, "the file is not JSON text: %s", advice)
	}
	l.Transcoded = bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) ||
		f.encoding != nil && !bytes.HasPrefix(head, []byte(byteOrderMark))
	if head, text, err = peek(f.dropLines(f.decode(text, &l))); err != nil {
		return l, nil, err
	}
	if source.LooksBinary(head) || len(head) >= 4 && bytes.Count(head[:4], []byte{0}) >= 2 && len(bytes.Trim(head[:4], "\x00")) > 0 {
		return l, nil, source.FormatErrorf(0, "the file is not JSON text: it starts with binary data; if it is compressed, "+
			"give it its codec's extension, if it is UTF-16 without a byte order mark, set ENCODING, and if it is UTF-32, convert it to UTF-8")
	}
	l.Array = startsArray(bytes.TrimPrefix(head, []byte(byteOrderMark)))
	return l, text, nil
}

// peek returns the first bytes of a text, and a reader of all of it.
func peek(text io.Reader) ([]byte, io.Reader, error) {
	buffered := bufio.NewReaderSize(text, peekSize)
	head, err := buffered.Peek(peekSize)
	if errors.Is(err, io.EOF) {
		return head, bytes.NewReader(head), nil
	}
	return head, buffered, err
}

// startsArray reports whether a text is one array, rather than lines of which the first is a bad record.
func startsArray(head []byte) bool {
	t := token.Scanner{Text: slices.Concat(head, make([]byte, token.Slack))}
	start := t.Space(0)
	if t.Text[start] != '[' {
		return false
	}
	end := t.Value(start, 1+maxLevels)
	return t.Space(end) == t.End() || bytes.Contains(t.Text[start:end], newline) || t.Text[pastBlanks(t.Text, end)] != '\n'
}

func (s *scan) readHead() error {
	p := s.packer
	needsColumn := len(p.record.object.byName) > 0
	s.enough = func() bool {
		return (p.anyColumn || !needsColumn) && (s.report.Records >= headRecords || s.window.offset() >= headSize)
	}
	err := s.readAll()
	if large, ok := errors.AsType[*source.TooLargeError](err); ok {
		if p.anyColumn {
			return nil
		}
		return &source.MemoryError{Need: 4 * int64(large.Size), What: "a record"}
	}
	if err != nil || p.anyColumn || !needsColumn || s.report.Records == s.report.BadRecords {
		return err
	}
	var keys []string
	for _, k := range p.keys {
		keys = append(keys, k.path)
	}
	if len(keys) == 0 {
		return nil
	}
	return source.FormatErrorf(0, "no record has any of the table's columns, only the keys %s; name the columns as the keys are named, or, %s",
		source.QuoteSome(keys), unwrapHint)
}

// learnKeys notes in a layout what the keys that were met show.
func (s *scan) learnKeys(l *layout) {
	p := s.packer
	met := map[*member]bool{}
	for _, k := range p.keys {
		if met[k.member] = true; k.exact {
			l.setExact(k.member.id)
		}
	}
	for place, column := range s.in.Columns {
		if packed, err := s.in.FolderValue(column); met[&p.record.object.members[place]] && (packed != nil || err != nil) {
			l.Own = append(l.Own, place)
		}
	}
	for _, k := range p.keys {
		outranked := k.member != nil && !k.exact && l.isExact(k.member.id)
		if (k.count > 0 || outranked) && len(l.Extra) <= namedExtras && !slices.Contains(l.Extra, shortPath(k)) {
			l.Extra = append(l.Extra, shortPath(k))
		}
	}
}

func extraWarnings(keys []string) []string {
	if len(keys) == 0 {
		return nil
	}
	warning := "not loading keys that the table does not take: " + source.QuoteSome(keys[:min(len(keys), namedExtras)])
	if len(keys) > namedExtras {
		warning += ", and more"
	}
	return []string{warning}
}

// discard is a source.Sink that keeps nothing.
type discard struct{}

func (discard) Rows(*row.Batch, []int64) error { return nil }
func (discard) Reject(source.BadRecord) error  { return nil }
