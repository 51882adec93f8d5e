package json

import (
	"context"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/infer"
	"github.com/carbonload/carbonload/internal/source/json/token"
)

// Sample implements infer.Format. A scan with no columns finds the records.
func (f *format) Sample(ctx context.Context, in *source.Input, sample *infer.Sample) error {
	found, err := f.Inspect(ctx, in, source.DefaultMemory)
	if err != nil {
		return err
	}
	l, isStream := found.Layout.(layout), found.Access == source.Sequential
	if sample.SparseRecords = true; isStream {
		sample.Windows, sample.Partial = sample.Windows[:1], false
	}
	var bad firstBad
	err = sample.EachWindow(ctx, func(window source.Request) error {
		s := f.newScan(in, l, &bad)
		defer s.close()
		w := &watcher{scan: s, sample: sample, last: -1}
		s.enough = func() bool {
			w.look()
			full := isStream && s.window.offset() > sample.HeadSize
			sample.Partial = sample.Partial || full
			return full
		}
		if isStream {
			return s.readStream(ctx, window)
		}
		return s.readChunk(ctx, window)
	})
	if err == nil && sample.Record.IsEmpty() && bad.record != nil {
		return source.FormatErrorf(bad.record.Line, "the file is no table: the record is %s; %s", bad.record.Reason, bad.record.Hint)
	}
	return err
}

// firstBad is a source.Sink that keeps only the first bad record.
type firstBad struct {
	discard
	record *source.BadRecord
}

func (b *firstBad) Reject(bad source.BadRecord) error {
	if b.record == nil {
		b.record = &bad
	}
	return nil
}

// watcher adds each record to a sample, just before a scan reads it.
type watcher struct {
	scan   *scan
	sample *infer.Sample
	tokens token.Scanner
	// last is the offset of the last record that was added.
	last      int64
	unescaped []byte
}

// look adds the record in hand, unless it is not valid, or not yet whole. The scan then reads on, and asks again.
func (w *watcher) look() {
	window, t := &w.scan.window, &w.tokens
	*t = token.Scanner{Text: window.tokens.Text, Transcoded: window.tokens.Transcoded}
	at := pastBlanks(t.Text, window.at)
	if t.Text[at] != '{' || window.origin+int64(at) == w.last {
		return
	}
	if t.Value(at, maxLevels); t.Error != token.None || t.Flaw != token.None {
		return
	}
	w.last = window.origin + int64(at)
	w.members(at, w.sample.Record.Field)
}

func (w *watcher) members(at int, shapeOf func(key []byte) *infer.Shape) int {
	t := &w.tokens
	var more bool
	for at, more = t.Open(at, maxLevels); more; at, more = t.Next(at, '}') {
		key, escaped, next := t.Key(at)
		at = w.value(shapeOf(w.unescape(key, escaped)), next)
	}
	return at
}

func (w *watcher) value(shape *infer.Shape, at int) (end int) {
	switch t := &w.tokens; t.Text[at] {
	case '"':
		end, escaped := t.String(at)
		w.sample.Rules.AddString(shape, w.unescape(t.Text[at+1:end-1], escaped))
		return end
	case '{':
		shape.Object()
		end = w.members(at, shape.Key)
	case '[':
		element := shape.Element()
		var more bool
		for end, more = t.Open(at, maxLevels); more; end, more = t.Next(end, ']') {
			end = w.value(element, end)
		}
	default:
		if end = t.Value(at, maxLevels); !t.IsNull(at) {
			w.sample.Rules.AddLiteral(shape, t.Text[at:end])
		}
	}
	shape.Measure(w.tokens.Text[at:end])
	return end
}

func (w *watcher) unescape(text []byte, escaped bool) []byte {
	if !escaped {
		return text
	}
	w.unescaped = token.AppendUnescaped(w.unescaped[:0], text)
	return w.unescaped
}
