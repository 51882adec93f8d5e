package csv

import (
	"context"
	"io"

	"github.com/carbonload/carbonload/internal/source"
)

func (f *format) footer() source.Footer {
	return source.Footer{Lines: f.options.SkipFooter, LastLines: f.lines().LastLines}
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
		if footer, err := f.footer().Size(tail, whole); err == nil || size >= source.FooterLimit {
			return int64(footer), err
		}
	}
}

// withoutFooter returns a stream's text less the lines of SKIP_FOOTER.
func (f *format) withoutFooter(text io.Reader) io.Reader { return f.footer().Drop(text) }
