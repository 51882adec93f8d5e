package folder

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// index is what one index file says, be it merged or not.
type index struct {
	location string
	// blocks may have a file more than once.
	blocks []Block
	// columns is set only if it was asked for.
	columns []format.Column
}

func (f *files) readIndex(ctx context.Context, location string, keepColumns bool) (found index, err error) {
	found.location = location
	err = f.read(ctx, location, func(data []byte) error {
		parts := [][]byte{data}
		if strings.HasSuffix(location, format.MergedIndexExtension) {
			if parts, err = f.unmerge(data); err != nil {
				return err
			}
		}
		for _, part := range parts {
			if err := f.parseIndex(part, &found); err != nil {
				return err
			}
		}
		return nil
	})
	if !keepColumns {
		found.columns = nil
	}
	return found, err
}

func (f *files) unmerge(data []byte) ([][]byte, error) {
	var names format.MergedNames
	var merged format.MergedContents
	used, err := format.Unmarshal(data, &names, f.memory)
	if err == nil {
		_, err = format.Unmarshal(data[used:], &merged, f.memory)
	}
	if err == nil && len(names.Names) != len(merged.Contents) {
		err = fmt.Errorf("it names %d indexes, and holds %d", len(names.Names), len(merged.Contents))
	}
	return merged.Contents, err
}

func (f *files) parseIndex(data []byte, into *index) error {
	var head format.IndexHead
	used, err := format.Unmarshal(data, &head, f.memory)
	switch {
	case err != nil:
		return err
	case head.Version != format.Version:
		return failure.BadInput.Errorf("%q has CarbonData's format V%d, and only V3 is read; have CarbonData copy the table with INSERT ... SELECT, and read the copy", into.location, head.Version)
	case used == len(data):
		return errors.New("it lists no data file")
	}
	into.columns = head.Columns
	for data = data[used:]; len(data) > 0; data = data[used:] {
		var entry struct { // the start of a format.IndexEntry
			Rows         int64  `thrift:"1,required"`
			File         string `thrift:"2,required"`
			FooterOffset int64  `thrift:"3,required"`
		}
		if used, err = format.Unmarshal(data, &entry, f.memory); err != nil {
			return err
		}
		if !strings.HasSuffix(entry.File, format.DataExtension) {
			return fmt.Errorf("it lists %.200q as a data file", entry.File)
		}
		location := nameIn(storage.Dir(into.location), entry.File)
		if last := len(into.blocks) - 1; last < 0 || into.blocks[last].Location != location {
			into.blocks = append(into.blocks, Block{Location: location, Rows: entry.Rows, FooterOffset: entry.FooterOffset})
		}
	}
	return nil
}

// indexesIn returns the names of the index files among a folder's entries.
func indexesIn(entries []storage.Entry) (names []string) {
	for _, entry := range entries {
		if !entry.IsDir && !hidden(entry.Name) && (strings.HasSuffix(entry.Name, format.IndexExtension) || strings.HasSuffix(entry.Name, format.MergedIndexExtension)) {
			names = append(names, entry.Name)
		}
	}
	return names
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }
