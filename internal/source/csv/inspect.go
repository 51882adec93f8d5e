package csv

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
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
	raw := &head{input: stream}
	if raw.grow(); raw.failure() != nil {
		return found, raw.failure()
	}
	l := layout{UTF16: f.encoding == nil && hasUTF16Mark(raw.text)}
	f = f.of(&l)
	text := f.decode(io.MultiReader(bytes.NewReader(raw.text), stream), headRead)
	switch {
	case in.File.Compressed() || f.encoding != nil:
		found.Access, text = source.Sequential, f.withoutFooter(text)
	case f.options.SkipFooter > 0:
		if l.FooterSize, err = f.measureFooter(ctx, in); err != nil {
			return found, err
		}
		text = io.LimitReader(text, in.File.Size-l.FooterSize)
	}
	h := &head{input: text}
	h.grow()
	if err := cmp.Or(h.failure(), f.checkIsText(in, raw.text, h.text)); err != nil {
		return found, err
	}
	i := &inspection{format: f, in: in, head: h, layout: l}
	err = i.findLayout()
	found.Layout, found.Warnings = i.layout, i.warnings
	if found.Access == source.Sequential {
		found.DecoderMemory = f.streamMemory(stream.Memory())
	}
	return found, cmp.Or(h.failure(), err)
}

// checkIsText refuses a file that is plainly not text, given its first bytes before and after decoding.
func (f *format) checkIsText(in *source.Input, raw, decoded []byte) error {
	advice := cmp.Or(source.NotText(in.File, raw), f.encodingAdvice(decoded))
	if advice == "" && !f.excusesBinary(in.Columns, decoded) && source.LooksBinary(raw) {
		advice = "it starts with binary data; if it is compressed, unpack it or give it its codec's extension, and if it is UTF-16, set ENCODING"
	}
	if advice != "" {
		return source.FormatErrorf(0, "the file is not CSV text: %s", advice)
	}
	return nil
}

// excusesBinary reports whether a file that starts with this text need not be refused for looking binary.
func (f *format) excusesBinary(columns []source.Column, text []byte) bool {
	switch {
	case f.options.Header && !f.options.HeaderOptional: // it is refused unless it has one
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

// inspection is the search for one file's layout.
type inspection struct {
	format   *format
	in       *source.Input
	head     *head
	layout   layout
	warnings []string
}

func (i *inspection) warn(format string, args ...any) {
	i.warnings = append(i.warnings, fmt.Sprintf(format, args...))
}

func (i *inspection) findLayout() error {
	options := &i.format.options
	dialects := i.skipTop()
	var header *line
	var dialect *lex.Dialect
	if options.Header && !options.HeaderOptional {
		var err error
		if header, err = i.findHeader(dialects); err != nil {
			return err
		}
	}
	if header != nil {
		dialect = header.dialect
	} else {
		dialect = i.chooseDialect(dialects)
		header = i.judgeFirstLine(dialect)
	}
	i.useDelimiter(dialect.Delimiter())
	if header != nil {
		i.layout.HeaderStart, i.layout.DataStart, i.layout.DataLine, i.layout.Header = header.start, header.end, header.linesAfter, header.fingerprint
	}
	shapes := i.firstShapes(dialect)
	if err := i.placeColumns(header, shapes); err != nil {
		return err
	}
	// Only a habit is excused: in a lone record, a surplus field may come from a delimiter in a value.
	trailing := shape{fields: i.layout.Fields + 1, endsInDelimiter: true}
	if len(shapes) > 0 && !slices.ContainsFunc(shapes, func(s shape) bool { return s != trailing }) {
		i.layout.TrailingDelimiter = true
		i.warn("ignoring the delimiter at the end of each record")
	}
	return nil
}

// skipTop passes over a byte order mark, a sep= line and the lines of SKIP_HEADER.
// It returns the dialects that the file may have, the likeliest first.
func (i *inspection) skipTop() []*lex.Dialect {
	f, h, l := i.format, i.head, &i.layout
	if bytes.HasPrefix(h.text, []byte(utf8Mark)) {
		h.drop(len(utf8Mark))
	}
	if f.options.Dialect == "" || f.options.Dialect == schema.CarbonData { // from a database, it would be a value
		l.Announced = announced(h.text, f.lines())
	}
	skipped, dialects := f.options.SkipHeader, f.dialects
	if l.Announced != "" {
		skipped, dialects = max(skipped, 1), slices.Concat(f.dialects, f.dialectsOf(l.Announced))
		if f.options.Delimiter == "" {
			dialects = slices.Concat(f.dialectsOf(l.Announced), f.dialects)
		}
	}
	h.dropLines(skipped, f.lines())
	l.HeaderStart, l.DataStart, l.DataLine = h.offset, h.offset, h.line
	return dialects
}

// chooseDialect serves a file with no header to go by. CarbonData reads only the first character
// of a long DELIMITER, and so do we if the first line has that but not the whole.
func (i *inspection) chooseDialect(dialects []*lex.Dialect) *lex.Dialect {
	columns := max(len(i.format.options.FileHeader), len(namesRead(i.in.Columns)))
	if len(dialects) > 1 && i.isCutShort(dialects[1].Delimiter()) && columns > 1 {
		if first := i.firstLine(dialects[1]); first != nil && len(first.names) > 1 && !first.holdsDelimiter {
			return dialects[1]
		}
	}
	return dialects[0]
}

// isCutShort reports whether a delimiter is only the start of DELIMITER.
func (i *inspection) isCutShort(delimiter string) bool {
	rest, found := strings.CutPrefix(i.format.options.Delimiter, delimiter)
	return found && rest != ""
}

func (i *inspection) useDelimiter(delimiter string) {
	i.layout.Delimiter = delimiter
	switch given, announced := i.format.options.Delimiter, i.layout.Announced; {
	case i.isCutShort(delimiter):
		i.warn("DELIMITER %q is longer than one character and is not in the first line; only %q is used", given, delimiter)
	case announced != "" && announced != delimiter:
		i.warn("splitting fields at %q, though the sep= line names %q", delimiter, announced)
	case given != "" && given != delimiter:
		i.warn("splitting fields at %q, as the sep= line says, and not at DELIMITER", delimiter)
	}
}

// placeColumns finds each column's field, by FILEHEADER, by the header or by its place in the table.
func (i *inspection) placeColumns(header *line, shapes []shape) error {
	names := i.format.options.FileHeader
	switch {
	case len(names) > 0:
	case header != nil:
		names = header.names
	default:
		names = i.in.NamesInOrder(commonestWidth(shapes))
		if len(names) < len(namesRead(i.in.Columns)) && i.format.options.MissingColumnsAreNull {
			i.warn("the first records have %s separated by %q, so only that many columns are read", source.Plural(len(names), "field"), i.layout.Delimiter)
		}
	}
	m := i.in.Match(names)
	fault := m.Ambiguous
	if len(m.Missing) > 0 {
		fault = fmt.Errorf("lacks %s: %s%s", source.Plural(len(m.Missing), "column"), source.QuoteSome(m.Missing), missingAdvice(m))
	}
	if fault != nil && len(i.format.options.FileHeader) > 0 {
		return failure.Usage.Errorf("FILEHEADER %w", fault)
	} else if fault != nil {
		return source.FormatErrorf(i.layout.DataLine, "the header %v", fault)
	}
	i.layout.place(m, len(names))
	warnings, err := i.in.Bind(m)
	i.warnings = append(i.warnings, warnings...)
	return err
}

// shape is the outline of a record.
type shape struct {
	fields          int
	endsInDelimiter bool
}

// firstShapes returns those of the rows in the first lines of data.
func (i *inspection) firstShapes(dialect *lex.Dialect) (shapes []shape) {
	scanner := i.format.scanHead(i.head, i.layout.DataStart, dialect)
	defer scanner.Close()
	for record := scanner.Next(); record != nil && record.Line < headerLines; record = scanner.Next() {
		if i.format.kindOf(record, &i.layout, dialect).isRow() && !record.IsBlank() {
			shapes = append(shapes, shape{record.Len(), endsInDelimiter(record)})
		}
	}
	return shapes
}

func commonestWidth(shapes []shape) (width int) {
	counts := map[int]int{}
	for _, s := range shapes {
		if counts[s.fields]++; counts[s.fields] > counts[width] {
			width = s.fields
		}
	}
	return width
}
