// Package carbon loads CarbonData's own tables. Package folder finds their live files, and package reader decodes those.
package carbon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/folder"
	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/carbon/reader"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/typed"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Driver describes the format. A data file does not say which of its rows are live, so files must come from List.
var Driver = source.Driver{
	Name: "carbondata", Extensions: []string{format.DataExtension}, RandomAccess: true, BadRecordsExtension: ".csv", New: newFormat,
}

// model is a Spec's Model.
type model struct {
	Columns []format.Column `json:"columns"`
	// ByName says that the files share only the names of their columns.
	ByName bool `json:"by_name,omitempty"`
}

// layout is what the table says of one file.
type layout struct {
	Indexed *reader.Indexed `json:"indexed,omitempty"`
	Deltas  []string        `json:"deltas,omitempty"`
	// Blocklets is set by Inspect, to their offsets, if each must be read by one scan.
	Blocklets []int64 `json:"blocklets,omitempty"`
}

func layoutOf(in *source.Input) (found layout, err error) {
	if len(in.File.Layout) > 0 {
		err = json.Unmarshal(in.File.Layout, &found)
	}
	return found, failure.Internal.Mark(err)
}

// List returns the files of a table, and the Spec.Model that they are to be read with.
func List(ctx context.Context, table *folder.Table) (files []source.File, shared json.RawMessage, err error) {
	blocks, err := table.Blocks(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, block := range blocks {
		file := source.File{Location: block.Location, Size: block.Info.Size, ModTime: block.Info.ModTime, ETag: block.Info.ETag}
		if file.Layout, err = json.Marshal(layout{Indexed: &reader.Indexed{Rows: block.Rows, FooterOffset: block.FooterOffset}, Deltas: block.Deltas}); err != nil {
			return nil, nil, err
		}
		files = append(files, file)
	}
	shared, err = json.Marshal(model{Columns: table.Stored.Columns, ByName: table.Loose})
	return files, shared, err
}

type carbonFormat struct {
	force  bool
	byName bool
	// columns are the table's, by name, and ids holds theirs and those of the dropped ones.
	columns map[string]format.Node
	ids     map[string]bool
}

// newFormat without a Model looks for the Spec's columns by name.
func newFormat(spec source.Spec) (source.Format, error) {
	var table model
	if spec.Model != nil {
		if err := json.Unmarshal(spec.Model, &table); err != nil {
			return nil, err
		}
	} else if spec.FileFormat == "carbondata" {
		table = model{Columns: format.ColumnsOf(schema.Table{Columns: spec.Columns}, schema.Settings{}), ByName: true}
	}
	nodes, err := format.Tree(table.Columns)
	f := &carbonFormat{force: spec.Force, byName: table.ByName, columns: map[string]format.Node{}, ids: map[string]bool{}}
	for _, node := range nodes {
		if f.ids[strings.ToLower(node.ID)] = true; !node.Dropped {
			f.columns[node.OwnName()] = node
		}
	}
	return f, err
}

// mostFetched lets a scan read a blocklet of the default size in one request, and decode it beside that.
const mostFetched = 72 << 20

// Inspect checks that a file is whole, and that its columns fit the table's.
func (f *carbonFormat) Inspect(_ context.Context, in *source.Input, memory int64) (source.Inspection, error) {
	found := source.Inspection{Access: source.Paged}
	listed, err := layoutOf(in)
	if err != nil {
		return found, err
	}
	file, _, err := f.open(in, listed, memory)
	if err != nil {
		return found, explain(err)
	}
	// Part of a blocklet takes two reads for each column, which cost nothing only on local disk.
	if starts, largest := file.Blocklets(); in.Store.Capabilities(in.File.Location).Remote {
		listed.Blocklets = starts
		found.Layout, found.DecoderMemory = listed, 2*min(largest, mostFetched)
	}
	if foreign := f.foreignColumns(file); len(foreign) > 0 {
		found.Warnings = []string{fmt.Sprintf("%s that the table does not know, which CarbonData does not read either: %s",
			source.Plural(len(foreign), "column"), source.QuoteSome(foreign))}
	}
	return found, nil
}

// foreignColumns names those of a file that the table never had. A segment that was added from another table has nothing else.
func (f *carbonFormat) foreignColumns(file *reader.File) (names []string) {
	for _, node := range file.Columns {
		_, named := f.columns[node.OwnName()]
		if !node.Dropped && !f.ids[strings.ToLower(node.ID)] && (!named || !f.byName && !node.GoesByName()) {
			names = append(names, node.Name)
		}
	}
	return names
}

// Header implements source.Format.
func (*carbonFormat) Header(context.Context, *source.Input, int64) ([]byte, error) { return nil, nil }

func (f *carbonFormat) open(in *source.Input, listed layout, memory int64) (*reader.File, *reader.Scanner, error) {
	file, err := reader.Open(in, in.File.Size, memory, listed.Indexed)
	if err != nil {
		return nil, nil, err
	}
	wanted := make([]reader.Column, len(in.Columns))
	for i, column := range in.Columns {
		node, known := f.columns[column.Name]
		if column.Constant == nil && (!known || node.SchemaType().String() != column.Type.String()) {
			return nil, nil, failure.Internal.Errorf("the CarbonData table has no column %q of type %s", column.Name, column.Type)
		}
		wanted[i] = reader.Column{Node: node, Constant: column.Constant}
	}
	scanner, err := file.Bind(wanted, f.byName)
	return file, scanner, err
}

// Scan takes the blocklets, or else the pages, that start in the chunk.
func (f *carbonFormat) Scan(ctx context.Context, in *source.Input, request source.Request, sink source.Sink) (source.Report, error) {
	request.End = max(request.Start, request.End)
	rules := typed.Rules{Force: f.force}
	listed, err := layoutOf(in)
	whole := listed.Blocklets != nil
	if err != nil || whole && !slices.ContainsFunc(listed.Blocklets, func(start int64) bool { return request.Start <= start && start < request.End }) {
		return typed.NewScan(in, request, sink, rules, 0, 0).Finish(err)
	}
	file, scanner, err := f.open(in, listed, request.Memory)
	if err != nil {
		return source.Report{Start: request.Start, End: request.End}, explain(err)
	}
	from, first := file.Locate(request.Start, whole)
	to, end := file.Locate(request.End, whole)
	scan := typed.NewScan(in, request, sink, rules, first, end)
	if from == to {
		return scan.Finish(nil)
	}
	for _, name := range listed.Deltas {
		if err := applyDelta(ctx, in, scanner, name); err != nil {
			return scan.Finish(explain(err))
		}
	}
	var takeErr error
	err = scanner.Scan(ctx, reader.Request{From: from, To: to, LongestRow: request.MaxRecord, Take: func(batch *row.Batch, numbers []int64) error {
		takeErr = scan.Take(batch, numbers, nil)
		return takeErr
	}})
	return scan.Finish(cmp.Or(takeErr, explain(err)))
}

func applyDelta(ctx context.Context, in *source.Input, scanner *reader.Scanner, name string) error {
	location := storage.Join(storage.Dir(in.File.Location), name)
	info, err := in.Store.Stat(ctx, location)
	if err != nil {
		return err
	}
	stored, err := in.Store.ReadRange(ctx, location, 0, info.Size)
	if err != nil {
		return err
	}
	defer stored.Close()
	delta := &watchedReader{Reader: stored}
	err = scanner.Delete(delta)
	if _, short := errors.AsType[*format.MemoryError](err); err == nil || short || delta.err != nil {
		return cmp.Or(delta.err, err)
	}
	return source.FormatErrorf(0, "its delete delta %q is damaged: %v", name, err)
}

// watchedReader tells a failure of the store from one of whatever parses its bytes.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != io.EOF {
		w.err = cmp.Or(w.err, err)
	}
	return n, err
}

// explain turns an error of package reader into one of package source.
func explain(err error) error {
	if short, ok := errors.AsType[*format.MemoryError](err); ok {
		// Half of the memory may go to reading ahead.
		return &source.MemoryError{Need: 2 * short.Need, What: "a page of each column of the CarbonData file"}
	}
	if err != nil && failure.ClassOf(err) == failure.BadInput {
		return source.FormatErrorf(0, "%v", err)
	}
	return err
}
