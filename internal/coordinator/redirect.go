package coordinator

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
)

// logName starts with an underscore, so that a LOAD of the whole folder passes over it.
const logName = "_log.jsonl"

// badRecordWriter copies the accepted attempts' spools to files that people can use.
type badRecordWriter struct {
	job *job
	// locate gives the place of a file of this name, which may start with folders.
	locate func(name string) string
	// redirect asks for a file of records for each input that has any, beside the log if that is enabled.
	redirect bool

	log, records *output
	// input is the file that records is for.
	input int
}

func (j *job) writeBadRecords(ctx context.Context, locate func(name string) string, redirect bool) error {
	w := &badRecordWriter{job: j, locate: locate, redirect: redirect, input: -1}
	err := w.copy(ctx)
	if err == nil {
		err = w.endRecords(ctx)
	}
	return errors.Join(err, w.log.close(), w.records.close())
}

func (w *badRecordWriter) copy(ctx context.Context) (err error) {
	j := w.job
	var log *json.Encoder
	if j.options.BadRecordsLogger {
		if w.log, err = w.create(ctx, logName); err != nil {
			return err
		}
		log = json.NewEncoder(w.log)
		log.SetEscapeHTML(false)
	}
	for i := range j.splits {
		split := &j.splits[i]
		if split.tally.BadRecords == 0 {
			continue
		}
		err := split.tally.ReadSpool(ctx, j.env.Store, func(rejection task.Rejection) error {
			if log != nil {
				if err := log.Encode(j.locate(split, rejection)); err != nil {
					return err
				}
			}
			return w.save(ctx, rejection)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// save writes a record's original bytes, under its file's header.
func (w *badRecordWriter) save(ctx context.Context, rejection task.Rejection) error {
	if !w.redirect {
		return nil
	}
	if rejection.File != w.input {
		file, reader := w.job.plan.Files[rejection.File], w.job.reader
		header, err := reader.Header(ctx, file)
		if err = errors.Join(err, w.endRecords(ctx)); err != nil {
			return err
		}
		// The number keeps apart inputs of one name, and the ending says that the text is not compressed.
		stem, _, _ := strings.Cut(storage.Base(file.Location), ".")
		name := fmt.Sprintf("%05d-%.50s%s", rejection.File, stem, reader.BadRecordsExtension(file))
		if w.records, err = w.create(ctx, path.Join(append(reader.ValueFolders(file), name)...)); err != nil {
			return err
		}
		w.input = rejection.File
		if _, err := w.records.Write(header); err != nil {
			return err
		}
	}
	_, err := w.records.Write(rejection.Record.Raw)
	return err
}

// endRecords closes the file of records, if there is one, with its input's footer.
func (w *badRecordWriter) endRecords(ctx context.Context) error {
	if w.records == nil {
		return nil
	}
	footer, err := w.job.reader.Footer(ctx, w.job.plan.Files[w.input])
	if err == nil {
		_, err = w.records.Write(footer)
	}
	return errors.Join(err, w.records.close())
}

// output is a buffered, durable file.
type output struct {
	*bufio.Writer
	file io.Closer
}

func (w *badRecordWriter) create(ctx context.Context, name string) (*output, error) {
	file, err := w.job.env.Store.Create(ctx, w.locate(name), storage.CreateOptions{Durable: true})
	if err != nil {
		return nil, err
	}
	return &output{bufio.NewWriterSize(file, 64<<10), file}, nil
}

// close does nothing to an output that is nil or closed.
func (o *output) close() error {
	if o == nil || o.file == nil {
		return nil
	}
	file := o.file
	o.file = nil
	return errors.Join(o.Flush(), file.Close())
}
