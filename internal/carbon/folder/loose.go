package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// loose is what lies in a folder without a schema, and below it.
type loose struct {
	indexes, data []string
	// deltas has the names of those in a folder, under the folder joined with their stem.
	deltas map[string][]string
}

// openLoose takes every data file that an index lists, as CarbonData does. It returns the index that gave the columns.
func (t *Table) openLoose(ctx context.Context) (newest string, err error) {
	t.Loose = true
	found := loose{deltas: map[string][]string{}}
	if err := t.checkNotWithinTable(ctx); err != nil {
		return "", err
	}
	if err := t.walk(ctx, t.location, &found); err != nil {
		return "", err
	}
	if len(found.indexes) == 0 {
		return "", failure.BadInput.Errorf("%q is not a CarbonData table: it has neither %s nor %s files", t.location, format.SchemaFile, format.IndexExtension)
	}
	latest := int64(-1)
	for _, location := range found.indexes {
		if _, stamp := splitName(storage.Base(location)); stamp >= latest {
			newest, latest = location, stamp
		}
	}
	blocks := make([][]Block, len(found.indexes))
	err = pipeline.ForEach(len(blocks), pipeline.StorageCalls, func(i int) error {
		index, err := t.files.readIndex(ctx, found.indexes[i], found.indexes[i] == newest)
		if blocks[i] = index.blocks; index.columns != nil {
			t.Stored.Columns = index.columns
		}
		return err
	})
	t.takeLoose(distinct(slices.Concat(blocks...)), found)
	return newest, err
}

func (t *Table) takeLoose(blocks []Block, found loose) {
	listed, valued := map[string]bool{}, ""
	for i, block := range blocks {
		folder := storage.Dir(block.Location)
		stem, _ := splitName(storage.Base(block.Location))
		blocks[i].Deltas, listed[block.Location] = found.deltas[storage.Join(folder, stem)], true
		if folder != t.location && strings.Contains(storage.Base(folder), "=") {
			valued = folder
		}
	}
	if stray := slices.DeleteFunc(found.data, func(location string) bool { return listed[location] }); len(stray) > 0 {
		t.warn("data files that no index lists are not read, since their writer has not finished: %d, such as %q", len(stray), stray[0])
	}
	if valued != "" {
		t.warn("the names of folders such as %q do not become columns; input_file_name() has them", valued)
	}
	t.loose = blocks
}

func (t *Table) warn(text string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(text, args...))
}

// checkNotWithinTable refuses a part of a table in which dead segments may lie with live ones.
func (t *Table) checkNotWithinTable(ctx context.Context) error {
	for folder := t.location; ; {
		name := storage.Base(folder)
		if name != "Fact" && name != "Part0" && !strings.HasPrefix(name, "Segment_") && !strings.Contains(name, "=") {
			return nil
		}
		folder = storage.Dir(folder)
		switch _, err := t.files.store.Stat(ctx, storage.Join(folder, format.SchemaFile)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case strings.HasPrefix(storage.Base(t.location), "Segment_"):
			t.warn("%q is one segment of the table %q, and is read whether or not it is live there", t.location, folder)
			return nil
		default:
			return failure.BadInput.Errorf("%q is a part of the CarbonData table %q, which alone says what is live; give that folder, and choose rows with WHERE", t.location, folder)
		}
	}
}

func (t *Table) walk(ctx context.Context, folder string, found *loose) error {
	entries, err := t.files.list(ctx, folder)
	if err != nil {
		return err
	}
	if err := t.checkLoose(ctx, folder, entries); err != nil {
		return err
	}
	for _, name := range indexesIn(entries) {
		found.indexes = append(found.indexes, storage.Join(folder, name))
	}
	for _, entry := range entries {
		switch location := storage.Join(folder, entry.Name); {
		case hidden(entry.Name):
		case entry.IsDir:
			if err := t.walk(ctx, location, found); err != nil {
				return err
			}
		case strings.HasSuffix(entry.Name, format.DataExtension):
			found.data = append(found.data, location)
		case strings.HasSuffix(entry.Name, format.DeltaExtension):
			stem, _ := splitName(entry.Name)
			found.deltas[storage.Join(folder, stem)] = append(found.deltas[storage.Join(folder, stem)], entry.Name)
		}
	}
	return nil
}

// checkLoose refuses a folder that is some kind of table.
func (t *Table) checkLoose(ctx context.Context, folder string, entries []storage.Entry) error {
	if _, found := find(entries, "_delta_log"); found {
		return failure.BadInput.Errorf("%q is a Delta table; write delta in place of carbondata before its path", folder)
	}
	var described []storage.Entry
	if metadata, _ := find(entries, format.MetadataFolder); metadata.IsDir {
		var err error
		if described, err = t.files.list(ctx, storage.Join(folder, format.MetadataFolder)); err != nil {
			return err
		}
	}
	_, exporting := find(entries, "_carbonload")
	switch _, defined := find(described, storage.Base(format.SchemaFile)); {
	case defined:
		return failure.BadInput.Errorf("%q holds the CarbonData table %q; give the folder of one table", t.location, folder)
	case exporting:
		return failure.BadInput.Errorf("%q is an export that has not finished; wait for it, or run it again", folder)
	case slices.ContainsFunc(described, func(entry storage.Entry) bool { return strings.HasPrefix(entry.Name, storage.Base(format.StatusFile)) }):
		return failure.BadInput.Errorf("%q has segments but no %s; a table whose schema is kept only in the Hive metastore is not read", folder, format.SchemaFile)
	}
	return nil
}
