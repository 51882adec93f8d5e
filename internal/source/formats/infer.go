package formats

import (
	"context"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/infer"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Infer finds the columns of listed files, of which there must be some. The options are LOAD's,
// under lower-case names. The spooler takes the members of archives.
func Infer(ctx context.Context, store storage.Store, spooler *source.Spooler, files []source.File, options map[string]string) (infer.Result, error) {
	parsed, _, err := schema.ParseLoadOptions(options)
	if err != nil {
		return infer.Result{}, failure.Usage.Mark(err)
	}
	reader, err := NewReader(store, source.Spec{FileFormat: parsed.FileFormat, CSV: parsed.CSV, TimeZone: parsed.CSV.TimeZone})
	if err != nil {
		return infer.Result{}, err
	}
	reader.Spooler = spooler
	return infer.Files(ctx, reader, files, options, parsed.CSV)
}
