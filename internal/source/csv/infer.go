package csv

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/infer"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Sample implements infer.Format. Once it knows the fields, it reads them as a load into STRING columns would.
func (f *format) Sample(ctx context.Context, in *source.Input, sample *infer.Sample) error {
	top, err := f.readTop(ctx, in, sample)
	if err != nil || len(top.records) == 0 {
		return err
	}
	options, labels := f.options, f.options.FileHeader
	if len(labels) == 0 {
		if labels, err = top.findNames(sample, &options); err != nil {
			return err
		}
	}
	if !options.Header && options.Delimiter == "" && !top.announced && len(labels) > 1 {
		options.Delimiter = top.delimiter
		if err := sample.Settle("delimiter", top.delimiter); err != nil {
			return err
		}
	}
	if !utf8.ValidString(strings.Join(labels, ",")) {
		return source.FormatErrorf(0, "the header is not valid UTF-8; name the file's encoding with ENCODING")
	}
	fields := &fieldSampler{sample: sample, shapes: make([]infer.Shape, len(labels))}
	spellings := source.UniqueSpellings(labels)
	if err := fields.read(ctx, *in, options, infer.NamesOf(spellings)); err != nil {
		return err
	}
	if last := len(labels) - 1; options.Header && last > 0 && labels[last] == "" && !fields.lastIsUsed {
		spellings = spellings[:last] // only a trailing delimiter
	}
	for i, spelling := range spellings {
		*sample.Record.Column(spelling, labels[i]) = fields.shapes[i]
	}
	return nil
}

// readTop returns the first records of a file, under the delimiter that suits them.
func (f *format) readTop(ctx context.Context, in *source.Input, sample *infer.Sample) (*top, error) {
	stream, err := in.Stream(ctx, headRead, source.DefaultMemory)
	if err != nil {
		return nil, err
	}
	raw := &head{input: stream}
	raw.grow()
	l := layout{UTF16: f.encoding == nil && hasUTF16Mark(raw.text)}
	f = f.of(&l)
	h := &head{input: f.withoutFooter(f.decode(io.MultiReader(bytes.NewReader(raw.text), stream), headRead))}
	h.grow()
	bare := format{options: f.options, encoding: f.encoding}
	bare.options.Header = false // no header vouches for the file
	if err := cmp.Or(raw.failure(), h.failure(), bare.checkIsText(in, raw.text, h.text)); err != nil {
		return nil, err
	}
	if jsonStart.Match(h.text) && f.options.Delimiter == "" {
		return nil, source.FormatErrorf(0, "the file has no CSV header, and %s", jsonHint)
	}
	i := &inspection{format: f, in: in, head: h, layout: l}
	dialects := i.skipTop()[:1]
	if f.options.Delimiter == "" && i.layout.Announced == "" {
		dialects = f.dialectsOf(usualDelimiters...)
	}
	found, err := i.bestTop(dialects, sample)
	return found, cmp.Or(h.failure(), err)
}

// findNames returns the header, or an empty name for each field, and sets options.Header to say which.
func (t *top) findNames(sample *infer.Sample, options *schema.CSVOptions) ([]string, error) {
	header, verdict := t.findHeader(sample)
	switch settled, given := sample.Option("header"); {
	case given:
		verdict = map[bool]verdictOnHeader{true: isHeader, false: isRow}[options.Header]
	case verdict == isHeader || verdict == isRow:
	case settled == "false", verdict == undecided && options.HeaderOptional: // databases write none unless asked to
		verdict = isRow
	case verdict == undecided:
		return nil, undecidedError(header)
	default:
		sample.Warnings = append(sample.Warnings, "taking the first line for a header by its words alone; header => false makes it a row")
	}
	options.Header, options.HeaderOptional = verdict != isRow, false
	if err := sample.Settle("header", strconv.FormatBool(options.Header)); err != nil || options.Header {
		return header, err
	}
	if _, given := sample.Option("header"); !given {
		sample.Warnings = append(sample.Warnings, "the first line holds values, so it is a row, and the columns are named _c0 and so on; fileheader names them, and header => true makes it the header")
	}
	if earlier := sample.Width(); earlier > 0 && earlier != t.width && !options.MissingColumnsAreNull {
		return nil, source.FormatErrorf(0, "the file has %s but an earlier one has %d, and no header says which are which; MISSING_COLUMNS='NULL' takes them in order",
			source.Plural(t.width, "field"), earlier)
	}
	return make([]string, t.width), nil
}

// fieldSampler is a source.Sink for rows of strings.
type fieldSampler struct {
	sample *infer.Sample
	shapes []infer.Shape
	// lastIsUsed says that the last field has had some text.
	lastIsUsed bool
	// guessed says that the window in hand may have been misread, so its first bad record ends it.
	guessed, isStream bool
}

var errSampled = errors.New("the sample is large enough")

func (s *fieldSampler) read(ctx context.Context, in source.Input, options schema.CSVOptions, names []string) error {
	f, err := newFormat(source.Spec{CSV: options, TimeZone: options.TimeZone})
	if err != nil {
		return err
	}
	for _, name := range names {
		in.Columns = append(in.Columns, source.Column{Name: name, Type: schema.Type{Kind: schema.String}, Long: true})
	}
	found, err := f.Inspect(ctx, &in, source.DefaultMemory)
	if err != nil {
		return err
	}
	if in.File.Layout, err = json.Marshal(found.Layout); err != nil {
		return err
	}
	in.File.Access, s.isStream = found.Access, found.Access == source.Sequential
	first := &s.sample.Windows[0]
	if first.End = min(first.End+found.Layout.(layout).DataStart, in.File.Size); s.isStream {
		first.End, s.sample.Windows, s.sample.Partial = in.File.Size, s.sample.Windows[:1], false
	}
	return s.sample.EachWindow(ctx, func(window source.Request) error {
		s.guessed = !window.Proven
		if _, err := f.Scan(ctx, &in, window, s); !errors.Is(err, errSampled) {
			return err
		}
		s.sample.Partial = true
		return nil
	})
}

func (s *fieldSampler) Rows(batch *row.Batch, offsets []int64) error {
	for i := range batch.Len() {
		var field []byte
		rest := batch.Row(i)
		for place := range s.shapes {
			if field, rest = row.Next(rest); field != nil {
				s.sample.Rules.AddField(&s.shapes[place], field)
			}
		}
		s.lastIsUsed = s.lastIsUsed || len(bytes.TrimSpace(field)) > 0
	}
	return s.stopPast(slices.Max(offsets))
}

func (s *fieldSampler) Reject(bad source.BadRecord) error {
	if s.guessed {
		return errSampled
	}
	return s.stopPast(bad.Offset)
}

func (s *fieldSampler) stopPast(offset int64) error {
	if s.isStream && offset > s.sample.HeadSize {
		return errSampled
	}
	return nil
}
